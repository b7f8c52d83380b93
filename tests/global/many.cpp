// Many fits in one call, against a fit to each window or group.
#include "lsq/many.hpp"

#include <functional>
#include <set>

#include "global/formula.hpp"
#include "lsq/constraints.hpp"
#include "lsq/robust.hpp"
#include "support/catch.hpp"

namespace test {
namespace {

using Rows = std::vector<Index>;

struct ManyRows {
  MatrixXd x;
  MatrixXd y;
  VectorXd w;
};

Rows rows_from(Index first, Index end) {
  Rows rows;
  for (Index i = std::max<Index>(first, 0); i < end; ++i) rows.push_back(i);
  return rows;
}

MatrixXd picked_rows(const MatrixXd& all, const Rows& rows) {
  MatrixXd some(std::ssize(rows), all.cols());
  for (Index at = 0; const Index row : rows) some.row(at++) = all.row(row);
  return some;
}

/// Each fit, which has rows_of(i), must be that of `wls`: both are within the promised error.
void check_each_fit(const lsq::Fits& fits, const lsq::AnyBasis& basis, const ManyRows& data,
                    const std::function<Rows(Index)>& rows_of, Index least = 1,
                    const lsq::Options& options = {}) {
  double coefficients = 0, statistics = 0;
  for (Index i = 0; i < fits.size(); ++i) {
    CAPTURE(i);
    const Rows rows = rows_of(i);
    const VectorXd w = picked_rows(data.w, rows);
    REQUIRE(fits.observations()[i] == (w.array() > 0).count());
    VectorXd theta = fits.coefficients().row(i), errors = fits.standard_errors().row(i);
    if (fits.observations()[i] < least) {
      REQUIRE((theta.array().isNaN().all() && std::isnan(fits.sigma()(i, 0))));
      continue;
    }
    const auto fit =
        lsq::wls(basis, picked_rows(data.x, rows), picked_rows(data.y, rows), w, options);
    const VectorXd want = fit.coefficients().reshaped(), its = fit.standard_errors().reshaped();
    for (const Index j : fit.aliased()) REQUIRE((std::isnan(theta[j]) && std::isnan(errors[j])));
    for (Index j = 0; j < theta.size() && !fit.aliased().empty(); ++j) {
      if (std::isnan(theta[j])) theta[j] = want[j], errors[j] = its[j];
    }
    coefficients = std::max(coefficients, error(theta, want));
    statistics = std::max({statistics, error(errors, its), error(fits.sigma().row(i), fit.sigma()),
                           error(fits.r_squared().row(i), fit.r_squared(), 1)});
  }
  CHECK(coefficients < 2e-13);
  CHECK(statistics < 2e-12);
}

void check_trailing(const lsq::AnyBasis& basis, const ManyRows& data, Index window,
                    const lsq::Options& options = {}) {
  const lsq::Fits fits =
      lsq::rolling_fits(basis, data.x, data.y, data.w, lsq::trailing(window).at_least(2), options);
  check_each_fit(
      fits, basis, data, [&](Index i) { return rows_from(i + 1 - window, i + 1); }, 2, options);
  const Index full = fits.size() - window + 1;
  CHECK(error(lsq::rolling(basis, data.x, data.y, data.w, window, options).bottomRows(full),
              fits.coefficients().bottomRows(full)) < 2e-13);
}

TEST_CASE("Each of the rolling fits is the fit to its window") {
  const Index n = 150, window = GENERATE(9, 40);
  Random random(23);
  const MatrixXd y = random.normal(n, 2), x = random.normal(n, 2);
  const VectorXd ones = VectorXd::Ones(n), w = (random.uniform(n).array() - 0.1).max(0);
  const VectorXd dummy = (sequence(n) / 50).array().floor(), unit = random.uniform(n);
  MatrixXd wild_x = x, wild_y = y;
  wild_x(30, 0) = 1e7, wild_y(70, 1) = -1e40, wild_y(20, 0) = 1e9;
  const auto check = [&](const char* name, const lsq::AnyBasis& basis, const ManyRows& data,
                         const lsq::Options& options = {}) {
    CAPTURE(name, window);
    check_trailing(basis, data, window, options);
  };
  for_each_instruction_set([&] {
    check("plane", lsq::polynomial(1), {x, y, w});
    check("epoch", lsq::polynomial(3), {sequence(n, 1.7e9), y.array() + 1e6, ones});
  });
  check("mixed powers", lsq::polynomial(2), {x.array() + 100, y, w});
  check("outliers", lsq::polynomial(1), {wild_x, wild_y, ones});
  check("dummy", lsq::polynomial(1), {side_by_side({x.col(0), dummy}), y, w});
  check("dependent", lsq::polynomial(1), {side_by_side({unit, 273.15 + unit.array()}), y, ones});
  check("tiny units", lsq::polynomial(1), {1e-140 * x, 1e-100 * y, w});
  check("late intercept", lsq::identity(), {side_by_side({unit, ones}), y, w});
  check("no intercept", lsq::identity(), {x, y, w});
  check("wide", lsq::identity(), {random.normal(n, window / 3), y, ones});
  check("spline", lsq::bspline(1, {0, 0, 0.5, 1, 1}), {unit, y, w});
  check("growing wave", lsq::tensor(lsq::polynomial(1), lsq::fourier(1, 2.3)), {9 * unit, y, w});
  check("sine at Nyquist", lsq::fourier(1, 2.0), {sequence(n, 1000), y, w});
  check("ridge", lsq::polynomial(1), {x, y, w}, {.ridge = 0.5});
  check("ridge at an offset", lsq::polynomial(1), {x.array() + 1e9, y, ones}, {.ridge = 0.5});
  const lsq::Options pinned{.constraints = lsq::through(vec({1, 2}), 3)};
  wild_x(100, 1) = 1e40;
  check("constraint", lsq::polynomial(1), {x, y.col(0), w}, pinned);
  const MatrixXd after =
      lsq::rolling(lsq::AnyBasis(lsq::polynomial(1)), wild_x, y, w, window, pinned);
  const MatrixXd never = lsq::rolling(lsq::AnyBasis(lsq::polynomial(1)), x, y, w, window, pinned);
  CHECK(error(after.middleRows(70, 30), never.middleRows(70, 30)) < 2e-13);
  CHECK(error(after.bottomRows(50 - window), never.bottomRows(50 - window)) < 2e-13);
  check("known variance", lsq::polynomial(1), {x, y, w}, {.known_variance = true});
}

TEST_CASE("An outlier that has left the window leaves no trace") {
  const VectorXd x = sequence(9000, 1.7e9), noise = Random(3).normal(9000);
  const MatrixXd clean = lsq::rolling(lsq::linear(), x, noise, 50);
  CHECK(clean.topRows(49).array().isNaN().all());
  for (const double size : {1e4, 1e9, 1e15, 1e200}) {
    VectorXd y = noise, moved = x;
    y[4820] = size, moved[4831] += size;
    CHECK(error(lsq::rolling(lsq::linear(), moved, y, 50).bottomRows(4119),
                clean.bottomRows(4119)) < 2e-13);
  }
}

TEST_CASE("A window in time holds the rows of its half-open interval") {
  const Index n = 200;
  Random random(29);
  std::vector<std::int64_t> time(n, 1'700'000'000'000'000'001);  // no double holds it
  for (std::size_t i = 1; i < time.size(); ++i) {
    time[i] = time[i - 1] + static_cast<std::int64_t>(i % 70 == 0 ? 100 : 3 * random.uniform());
  }
  const VectorXd x = random.normal(n);
  const ManyRows data{side_by_side({x, (sequence(n) / 90).array().floor()}), random.normal(n),
                      VectorXd::Ones(n)};
  const auto rows_of = [&](Index i) {
    Rows rows;
    for (Index j = 0; j < n; ++j) {
      const std::int64_t age = time.data()[i] - time.data()[j];
      if (age >= 0 && age < 20) rows.push_back(j);
    }
    return rows;
  };
  const lsq::AnyBasis line = lsq::polynomial(1);
  const auto window = lsq::trailing(20, time);
  check_each_fit(lsq::rolling_fits(line, data.x, data.y, window), line, data, rows_of);
  check_each_fit(lsq::rolling_fits(line, x, data.y, window.at_least(8)), line, {x, data.y, data.w},
                 rows_of, 8);
}

TEST_CASE("Rounded times keep a window's length, and whole ones are exact") {
  const VectorXd x = sequence(200);
  const auto counts = [&](const lsq::Trailing& window) -> VectorXd {
    return lsq::rolling_fits(lsq::linear(), x, x, window).observations().tail(190).cast<double>();
  };
  const VectorXd five = VectorXd::Constant(190, 5);
  CHECK(counts(lsq::trailing(0.5, 0.1 * x)) == five);
  CHECK(counts(lsq::trailing(0.005, sequence(200, 1.7e9, 0.001))) == five);
  CHECK(counts(lsq::trailing(0.5, (0.1 * x).cast<float>())) == five);
  CHECK(counts(lsq::trailing(5, sequence(200, 1.6e7).cast<float>())) == five);
}

TEST_CASE("Groups under a spline of many knots, some of which they do not reach") {
  Random random(47);
  ManyRows data{random.uniform(900), random.normal(900), VectorXd::Ones(900)};
  data.x.bottomRows(300) /= 2;
  const lsq::AnyBasis spline = lsq::bspline(1, lsq::uniform_knots(1, 20, 0.0, 1.0));
  const lsq::Fits fits = lsq::by_group(spline, data.x, data.y, (sequence(900) / 300).cast<int>());
  check_each_fit(fits, spline, data, [](Index i) { return rows_from(300 * i, 300 * i + 300); });
  CHECK(fits.coefficients().row(2).head(8).allFinite());
}

TEST_CASE("Each group is the fit to its rows") {
  const Index n = 2000;
  Random random(31);
  ManyRows data{sequence(n, 1.7e9), random.normal(n, 2), (random.uniform(n).array() - 0.1).max(0)};
  std::vector<std::int64_t> ids(n);
  for (std::int64_t& id : ids) {
    id = (static_cast<std::int64_t>(20 * std::exp(random.normal())) - 30) * 1'000'000'007;
  }
  const lsq::AnyBasis basis = lsq::polynomial(2);
  for (const bool sorted : {false, true}) {
    if (sorted) std::sort(ids.begin(), ids.end());
    const lsq::Fits fits = lsq::by_group(basis, data.x, data.y, data.w, ids);
    const std::set<std::int64_t> keys(ids.begin(), ids.end());
    REQUIRE(std::equal(keys.begin(), keys.end(), fits.keys().begin(), fits.keys().end()));
    check_each_fit(fits, basis, data, [&](Index i) {
      Rows rows = rows_from(0, n);
      std::erase_if(rows, [&](Index row) { return ids.data()[row] != fits.keys()[i]; });
      return rows;
    });
  }
}

TEST_CASE("A loss is applied to each group") {
  const ManyRows data{sequence(60), Random(53).normal(60).array().cube(), VectorXd::Ones(60)};
  const lsq::AnyBasis line = lsq::polynomial(1);
  const lsq::Options robust{.loss = lsq::huber()};
  check_each_fit(
      lsq::by_group(line, data.x, data.y, data.w, (sequence(60) / 30).cast<int>(), robust), line,
      data, [](Index i) { return rows_from(30 * i, 30 * i + 30); }, 1, robust);
}

TEST_CASE("A long group among short ones is fitted alike") {
  const VectorXd x = sequence(9000), y = Random(5).normal(9000);
  const Eigen::VectorXi ids = (x.array() >= 10).cast<int>() + (x.array() >= 8990).cast<int>();
  const lsq::Fits fits = lsq::by_group(lsq::linear(), x, y, ids);
  for (const auto& [i, first, size] : {std::array{0, 0, 10}, {1, 10, 8980}, {2, 8990, 10}}) {
    const VectorXd own_x = x.segment(first, size), own_y = y.segment(first, size);
    const VectorXd want = lsq::ols(lsq::linear(), own_x, own_y).standard_errors();
    CHECK(error(fits.standard_errors().row(i).transpose(), want) < 2e-12);
  }
}

TEST_CASE("Many fits in float are rounded once, and refuse what float cannot hold") {
  Random random(37);
  const Eigen::VectorXf x = sequence(60, 1000).cast<float>(), y = random.normal(60).cast<float>();
  const VectorXd wide_x = x.cast<double>(), wide_y = y.cast<double>();
  const lsq::BasicFits<float> fits = lsq::rolling_fits(lsq::linear(), x, y, lsq::trailing(12));
  const lsq::Fits want = lsq::rolling_fits(lsq::linear(), wide_x, wide_y, lsq::trailing(12));
  CHECK(error(fits.coefficients().cast<double>(), want.coefficients()) < 1e-7);
  CHECK(error(fits.standard_errors().cast<double>(), want.standard_errors()) < 1e-7);
  const Eigen::VectorXf small = 1e-30F * x, large = 1e30F * y;
  CHECK(fails_with("a float cannot hold",
                   [&] { return lsq::rolling(lsq::linear(), small, large, 12); }));
  CHECK(fails_with("a float cannot hold", [&] {
    return lsq::rolling(lsq::linear(), Eigen::VectorXf(1e30F * x), Eigen::VectorXf(1e-30F * y), 12);
  }));
}

TEST_CASE("Misuse of many fits names its cause") {
  const VectorXd x = sequence(6);
  VectorXd y = x;
  const auto roll = [&](const lsq::Trailing& window) {
    return lsq::rolling_fits(lsq::polynomial(2), x, y, window);
  };
  const auto group = [&](const std::vector<int>& ids, const lsq::Options& options = {}) {
    return lsq::by_group(lsq::linear(), x, y, ids, options);
  };
  CHECK(fails_with("time goes backwards in row 2", [] {
    return lsq::trailing(1, vec({0, 2, 1}));
  }));
  CHECK(fails_with("the duration is 0", [&] { return lsq::trailing(0, x); }));
  CHECK(fails_with("but time has 2", [&] { return roll(lsq::trailing(1, vec({0, 1}))); }));
  CHECK(fails_with("too short for degree 2", [&] { return roll(lsq::trailing(2)); }));
  CHECK(fails_with("window is 7", [&] { return roll(lsq::trailing(7)); }));
  CHECK(fails_with("at_least is 5", [] { return lsq::trailing(4).at_least(5); }));
  CHECK(fails_with("but ids has 2", [&] { return group({1, 2}); }));
  y[1] = lsq::detail::not_a_number<double>;
  CHECK(fails_with("time is not finite in row 1", [&] { return lsq::trailing(1, y); }));
  CHECK(fails_with("y is NaN in row 1", [&] { return group({2, 2, 2, 1, 1, 1}); }));
  CHECK(group({2, 2, 2, 1, 1, 1}, {.skip_missing = true}).observations()[1] == 2);

  const auto filter = [&](lsq::SavitzkyGolayOptions options) {
    return [&, options] { return lsq::savitzky_golay(y, options); };
  };
  CHECK(fails_with("must be odd", filter({.window = 4})));
  CHECK(fails_with("window is 7", filter({.window = 7})));
  CHECK(fails_with("too short for degree 3", filter({.window = 3, .degree = 3})));
  CHECK(fails_with("derivative is 3", filter({.window = 5, .derivative = 3})));
  CHECK(fails_with("step is 0", filter({.window = 5, .step = 0})));
  CHECK(fails_with("y is NaN in row 1", filter({.window = 5})));
}

TEST_CASE("The Savitzky-Golay filter gives SciPy's values") {
  // scipy.signal.savgol_filter(y, window, degree, deriv, delta, mode="interp"), in SciPy 1.18.1.
  const VectorXd y = vec({2, 2, 5, 2, 1, 0, 1, 4, 9, 3, -1, 6});
  CHECK(error(lsq::savitzky_golay(y, {5, 2, 0, 1}),
              vec({1.65714285714285, 3.17142857142857, 3.54285714285714, 2.85714285714286,
                   0.657142857142856, 0.171428571428571, 0.999999999999998, 5.11428571428571,
                   6.77142857142857, 3.34285714285714, 3.17142857142857, 3.85714285714285}),
              1) < 1e-11);
  CHECK(error(lsq::savitzky_golay(y, {7, 3, 1, 0.5}),
              vec({6.34126984126981, 1.65079365079364, -1.37301587301587, -2.73015873015873,
                   -3.3968253968254, 0.365079365079367, 5.92063492063492, 5.62698412698413,
                   -2.57142857142857, -2.35714285714282, 0.857142857142886, 7.07142857142857}),
              1) < 1e-11);
  CHECK(error(lsq::savitzky_golay(y, {9, 4, 2, 0.25}),
              vec({-42.6728826728829, -29.4452214452216, -16.4413364413365, -3.66122766122766,
                   8.89510489510437, 47.0675990675989, 15.3566433566429, -38.6480186480196,
                   -28.4786324786324, 8.65578865578917, 72.7552447552458, 163.819735819738}),
              1) < 1e-11);
  CHECK(error(lsq::savitzky_golay(y, {11, 5, 3, 2}),
              vec({0.14111669580414, 0.167449737762204, 0.167340472027956, 0.140788898601395,
                   0.0877950174825219, 0.00835882867132882, -0.377021416083914, -0.257593968531471,
                   0.090198863636358, 0.66635708041957, 1.47088068181816, 2.50376966783214}),
              1) < 1e-11);
}

TEST_CASE("The Savitzky-Golay filter is the polynomial fit to each window") {
  const Index n = 3300, window = GENERATE(7, 101), half = window / 2;
  const MatrixXd y = Random(41).normal(n, 2).array() + 1e9;
  const VectorXd x = sequence(window, 0, 0.5);
  for_each_instruction_set([&] {
    const MatrixXd slopes =
        lsq::savitzky_golay(y, {.window = window, .degree = 5, .derivative = 1, .step = 0.5});
    for (const Index i : {Index{0}, half - 1, half, 1535 + half, 1536 + half, n - half, n - 1}) {
      const Index first = std::clamp<Index>(i - half, 0, n - window);
      const VectorXd own = y.col(1).segment(first, window).array() - 1e9;
      const double want = lsq::ols(lsq::polynomial(5), x, own).derivative(x[i - first]);
      CHECK(error(slopes(i, 1), want, 1) < 1e-13);
    }
  });
  const VectorXd short_y = Random(43).normal(49);  // degree 48 passes through all of them
  CHECK(error(lsq::savitzky_golay(short_y, {.window = 49, .degree = 48}), short_y, 1) < 1e-13);
}

}  // namespace
}  // namespace test
