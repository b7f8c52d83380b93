// The method for small fits, in `ols` and in a stream, and the quick ways to predict.
#include "global/formula.hpp"
#include "support/catch.hpp"

namespace test {
namespace {

/// Whether the small method answers, so that a test knows which path it has checked.
template <class B>
bool is_small(const B& basis, const MatrixXd& x, const VectorXd& y, const VectorXd& w = {}) {
  using namespace lsq::detail;
  Dataset<double> data{view<double>("x", x), view<double>("y", y)};
  if (w.size() > 0) data.w = view<double>("w", w);
  const lsq::Options options;
  Buffer<std::byte, 8, 8> packed;
  return fit_small(BasisRef<double>(basis), data, settings_of<double>(options), packed);
}

template <class A>
bool is_small_stream(const A& accumulator) {
  using namespace lsq::detail;
  Buffer<std::byte, 8, 8> packed;
  return solve_small_stream(FitAccess::erased(accumulator), nullptr, packed);
}

/// Options that change no digit, but that the small method leaves to the general one.
lsq::Options general_method() { return {.ridge = 1e-300}; }

template <class Fit>
void check_small(const Fit& fit, const Formula& want, const MatrixXd& x) {
  CHECK(error(fit.coefficients(), want.coefficients) < 1e-13);
  CHECK(overall_error(fit.predict(x), want.fitted) < 1e-12);
  CHECK(error(fit.predict_at(x.row(1)), want.fitted(1), want.fitted.norm()) < 1e-12);
  CHECK(error(fit.rss(), want.rss(0)) < 1e-13);
  CHECK(error(fit.standard_errors(), want.standard_errors(fit.observations())) < 1e-12);
}

template <class Fit>
void check_same_statistics(const Fit& fit, const Fit& want, const MatrixXd& x) {
  CHECK(error(fit.coefficients(), want.coefficients(), 1e-3) < 1e-10);
  CHECK(error(fit.standard_errors(), want.standard_errors()) < 1e-11);
  CHECK(error(fit.adjusted_r_squared(), want.adjusted_r_squared(), 1) < 1e-11);
  CHECK(error(fit.bic(), want.bic(), 1) < 1e-11);
  CHECK(error(fit.degrees_of_freedom(), want.degrees_of_freedom()) < 1e-11);
  CHECK(error(fit.condition_number(), want.condition_number()) < 1e-5);
  CHECK(error(fit.prediction_band(x).upper, want.prediction_band(x).upper, 1) < 1e-10);
}

}  // namespace

TEST_CASE("Small fits are answered, and match the formula") {
  using Shape = std::array<Index, 2>;
  const Shape shape = GENERATE(Shape{3, 1}, Shape{7, 2}, Shape{8, 2}, Shape{20, 3}, Shape{33, 4},
                               Shape{47, 7}, Shape{70, 15});
  const double offset = GENERATE(0.0, -3.0, 1.7e9), noise = GENERATE(1.0, 1e-9);
  const bool weighted = GENERATE(false, true);
  const Index n = shape[0], d = shape[1];
  CAPTURE(n, d, offset, noise, weighted);
  Random random(21);
  const MatrixXd centred = random.normal(n, d), x = centred.array() + offset;
  const VectorXd y = 2 + (centred * random.normal(d) + noise * random.normal(n)).array();
  const VectorXd w = weighted ? VectorXd(0.1 + random.uniform(n).array()) : VectorXd();
  const auto fit = [&](const auto& basis, const MatrixXd& design,
                       const lsq::Options& options = {}) {
    return weighted ? lsq::wls(basis, design, y, w, options) : lsq::ols(basis, design, y, options);
  };
  const MatrixXd first = side_by_side({VectorXd::Ones(n), x}),
                 last = side_by_side({x, VectorXd::Constant(n, -0.3)});
  const Formula with_first(first, y, w), with_last(last, y, w), without(centred, y, w);
  for_each_instruction_set([&] {
    CHECK(is_small(lsq::polynomial(1), x, y, w));
    CHECK(is_small(lsq::identity(), first, y, w));
    CHECK(is_small(lsq::identity(), last, y, w));
    CHECK(is_small(lsq::identity(), centred, y, w));
    check_small(fit(lsq::polynomial(1), x), with_first, x);
    check_small(fit(lsq::identity(), first), with_first, first);
    check_small(fit(lsq::identity(), last), with_last, last);
    check_small(fit(lsq::identity(), centred), without, centred);
  });
  if (noise < 1 || offset > 0) return;
  for (const MatrixXd& design : {first, last, centred}) {
    check_same_statistics(fit(lsq::identity(), design),
                          fit(lsq::identity(), design, general_method()), design);
  }
}

TEST_CASE("Small polynomial fits are answered, and match the formula") {
  const Index degree = GENERATE(0, 2, 3, 6);
  const double offset = GENERATE(0.0, 2000.0), unit = GENERATE(1.0, 1e-20);
  CAPTURE(degree, offset, unit);
  Random random(22);
  const VectorXd x = unit * (offset + random.uniform(41).array()), y = random.normal(41);
  CHECK(is_small(lsq::polynomial(degree), x, y));
  check_small(lsq::ols(lsq::polynomial(degree), x, y), Formula::polynomial(degree, x, y), x);
}

TEST_CASE("The small method passes on what it cannot certify") {
  Random random(23);
  const MatrixXd x = random.normal(30, 2);
  const VectorXd y = random.normal(30), dummy = (x.col(0).array() > 0).cast<double>();
  const auto line = lsq::polynomial(1);
  CHECK(is_small(line, x, y));
  CHECK_FALSE(is_small(line, side_by_side({x, x.col(0) + 1e-5 * y}), y));
  CHECK_FALSE(is_small(line, 1 + 1e-15 * x.array(), y));  // within rounding of the ones
  CHECK_FALSE(is_small(line, dummy, 2 * dummy));          // zero has no relative error
  CHECK_FALSE(is_small(lsq::identity(), side_by_side({dummy, 1 - dummy.array()}), y));
  for (const double bad : {lsq::detail::not_a_number<double>, 1e308}) {
    for (const Index at : {0, 29, 30, 59, 89}) {
      MatrixXd spoilt = side_by_side({VectorXd::Ones(30), x});
      spoilt(at) = bad;
      CHECK_FALSE(is_small(lsq::identity(), spoilt, y));
    }
  }
}

TEST_CASE("A small fit is the same in each layout") {
  Random random(24);
  const Index n = GENERATE(5, 21);
  const Eigen::MatrixXf single = random.normal(n, 2).cast<float>();
  const MatrixXd x = single.cast<double>();
  const VectorXd y = random.normal(n), want = lsq::ols(lsq::polynomial(1), x, y).coefficients();
  const Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor> by_rows = x;
  const std::vector<double> numbers(y.begin(), y.end());
  const auto fit = lsq::ols(lsq::polynomial(1), by_rows, numbers);
  CHECK(fit.coefficients() == want);
  CHECK(error(fit.predict_at(single.row(2)), fit.predict(x)[2], 1) < 1e-15);
  CHECK(error(fit.predict(by_rows), fit.predict(x), 1) < 1e-15);
}

TEST_CASE("Predictions from many columns are X·θ") {
  Random random(25);
  const MatrixXd x = random.normal(4099, GENERATE(1, 4, 11)), y = random.normal(4099, 2);
  const auto fit = lsq::ols(lsq::identity(), x, y);
  for_each_instruction_set(
      [&] { CHECK(overall_error(fit.predict(x), x.lazyProduct(fit.coefficients())) < 1e-14); });
}

TEST_CASE("Predictions hold where the slope underflows") {
  const MatrixXd x = 1e140 * vec({1, 2, 3, 5});
  const VectorXd y = 1e-200 * vec({3, 5, 7, 11});  // 2x + 1, in other units
  const VectorXd fitted = lsq::ols(lsq::polynomial(1), x, y).predict(x);
  CHECK((fitted.array() / y.array() - 1).abs().maxCoeff() < 1e-14);
}

TEST_CASE("A small stream is answered, and gives what the general method does") {
  const double factor = GENERATE(1.0, 0.97);
  Random random(26);
  const auto run = [&](const auto& basis, const MatrixXd& x) {
    lsq::Accumulator small(basis, x.cols()), general(basis, x.cols(), general_method());
    for (Index i = 0; i < x.rows(); ++i) {
      const double y = 50 + x(i, 0) + random.normal(), w = 0.5 + random.uniform();
      for (auto* accumulator : {&small, &general}) {
        accumulator->forget(factor);
        accumulator->add_one(x.row(i), y, w);
      }
      if (i <= 40 || i % 7 != 0) continue;
      CAPTURE(factor, x.cols(), i);
      CHECK(is_small_stream(small));
      check_same_statistics(small.solve(), general.solve(), x);
    }
  };
  const MatrixXd x = random.normal(100, 3);
  run(lsq::polynomial(1), x.array() + 1e3);
  run(lsq::polynomial(2), x.leftCols(2));
  run(lsq::polynomial(3), x.col(0));
  run(lsq::identity(), x);
  run(lsq::identity(), side_by_side({x, VectorXd::Constant(100, 3)}));
}

TEST_CASE("A pending row can end a constant column") {
  Random random(27);
  MatrixXd x = side_by_side({VectorXd::Ones(50), random.normal(50, 2)});
  x(49, 0) = 2;
  const VectorXd y = random.normal(50);
  lsq::Accumulator accumulator(lsq::identity(), 3);
  for (Index i = 0; i < 50; ++i) accumulator.add_one(x.row(i), y[i]);
  check_small(accumulator.solve(), Formula(x, y), x);
}

TEST_CASE("track follows the recursion of directional forgetting") {
  constexpr double factor = 0.95;
  Random random(28);
  const MatrixXd x = side_by_side({VectorXd::Ones(90), 3 + random.normal(90, 2).array()});
  const VectorXd y = random.normal(90);
  const auto run = [&](const auto& basis, const MatrixXd& points, Index first) {
    const MatrixXd design = x.rightCols(3 - first);
    lsq::Accumulator accumulator(basis, points.cols());
    accumulator.add(points.topRows(10), y.head(10));
    const Formula start(design.topRows(10), y.head(10));
    MatrixXd p = start.inverse;
    VectorXd theta = start.coefficients;
    double rss = start.rss(0), rows = 10;
    for (Index i = 10; i < 90; ++i) {
      accumulator.track(points.row(i), y[i], factor);
      const VectorXd h = design.row(i);
      const double leverage = h.dot(p.lazyProduct(h)), novelty = 16 * (leverage / (1 - factor) - 1);
      p /= std::pow(factor, std::min(1.0, novelty * novelty));
      const VectorXd image = p.lazyProduct(h);
      const double before = h.dot(image), widened = leverage / factor, miss = y[i] - h.dot(theta);
      const double after = widened / (1 + widened);  // the variances of hᵀθ.
      p += ((after - before) / (before * before)) * image.lazyProduct(image.transpose());
      theta += image * (after / before * miss);
      rss = factor * rss + miss * miss / (1 + widened), rows = factor * rows + 1;
    }
    const auto fit = accumulator.solve();
    CHECK(error(fit.coefficients(), theta) < 1e-10);
    CHECK(error(fit.rss(), rss) < 1e-10);
    CHECK(error(accumulator.observations(), rows) < 1e-13);
    CHECK(error(fit.covariance(), p * fit.sigma() * fit.sigma()) < 1e-10);
  };
  run(lsq::polynomial(1), x.rightCols(2), 0);
  run(lsq::identity(), x, 0);
  run(lsq::identity(), x.rightCols(2), 1);
}

TEST_CASE("A step of track in place gives what the general method does") {
  using namespace lsq::detail;
  const Index d = GENERATE(1, 2, 3, 7);
  const double origin = GENERATE(0.0, 1.7e9);
  const bool faded = GENERATE(false, true);
  Random random(30);
  const MatrixXd x = origin + random.normal(140, d).array();
  const VectorXd y = origin + random.normal(140).array();
  lsq::Accumulator quick(lsq::polynomial(1), d, {.skip_missing = true});
  quick.add(x.topRows(40), y.head(40));
  if (faded) quick.forget(0.5);
  auto general = quick;
  for (Index i = 40; i < 140; ++i) {
    const VectorXd point = x.row(i < 90 ? i : 90);  // it comes to rest
    quick.track(point, y[i], 0.9);
    general.add_one(point, not_a_number<double>);  // a pending count takes the general method
    general.track(point, y[i], 0.9);
  }
  const auto fit = quick.solve(), want = general.solve();
  CHECK(error(fit.coefficients(), want.coefficients()) < 1e-11);
  CHECK(error(fit.covariance(), want.covariance()) < 1e-11);
  CHECK(error(fit.rss(), want.rss()) < 1e-11);
  CHECK(error(quick.observations(), general.observations()) < 1e-13);

  const auto stream = FitAccess::erased(quick);
  const VectorXd point = x.row(90);
  const Dataset<double> row{point_view<double>("x", point), view<double>("y", y[90])};
  CHECK(SmallTracker::track(stream, 0.9, row, const_cast<Bytes&>(stream.sums)));
}

TEST_CASE("track does not wind up at rest, and follows a change as forget does") {
  constexpr double factor = 0.99;
  const double origin = GENERATE(0.0, 1.7e9);
  Random random(29);
  lsq::Accumulator tracking(lsq::polynomial(1), 1), forgetting = tracking;
  double slope = 2;
  const auto tick = [&](double x) {
    const double y = 1 + slope * x + 0.01 * random.normal();
    tracking.track(origin + x, y, factor);
    forgetting.forget(factor);
    forgetting.add_one(origin + x, y);
  };
  const auto miss = [&](const auto& accumulator) {
    return std::abs(accumulator.solve().coefficients()[1] - slope);
  };
  for (int i = 0; i < 50; ++i) tick(0.25);  // a start at rest, where the slope is aliased
  CHECK(tracking.solve().rank() == 1);
  for (int i = 0; i < 500; ++i) tick(random.normal());
  for (int i = 0; i < 6000; ++i) tick(0.5);
  tick(0.5001);
  CHECK(miss(tracking) < 0.01);
  CHECK(miss(forgetting) > 1);
  CHECK(std::abs(tracking.solve().sigma() / 0.01 - 1) < 0.25);

  for (int i = 0; i < 500; ++i) tick(random.normal());
  slope = 3;
  const auto ticks_to_follow = [&, ticks = std::array<int, 2>{}]() mutable {
    for (int i = 0; i < 1000; ++i) {
      tick(random.normal());
      ticks[0] += miss(tracking) > 0.1 ? 1 : 0, ticks[1] += miss(forgetting) > 0.1 ? 1 : 0;
    }
    return ticks;
  }();
  CAPTURE(ticks_to_follow[0], ticks_to_follow[1]);
  CHECK(std::abs(ticks_to_follow[0] - ticks_to_follow[1]) < 0.3 * ticks_to_follow[1]);
}

TEST_CASE("track refuses bad input, and then changes nothing") {
  constexpr double missing = lsq::detail::not_a_number<double>;
  lsq::Accumulator strict(lsq::polynomial(1), 1),
      lenient(lsq::polynomial(1), 1, {.skip_missing = true});
  for (const double x : {0.0, 1.0, 3.0}) strict.track(x, x * x, 1);
  CHECK(fails_with("factor of track", [&] { strict.track(1.0, 1.0, 0); }));
  CHECK(fails_with("y is NaN", [&] { strict.track(1.0, missing, 0.9); }));
  CHECK(fails_with("predictors", [&] { strict.track({1, 2}, 1.0, 0.9); }));
  CHECK(error(strict.solve().coefficients(), vec({-6.0 / 7, 22.0 / 7})) < 1e-14);  // Sxy/Sxx
  lenient.track(missing, 1.0, 0.9);
  CHECK(lenient.observations() == 0);
}

}  // namespace test
