// The default curve: it is the formula at the degree and width that it reports, and it stays
// sensible on the data that mislead cross-validation. Expected values are the curves that made the
// data.
#include "formula.hpp"
#include "lsq/lwr.hpp"
#include "support/catch.hpp"

using namespace test;

namespace {

constexpr double one_turn = 2 * std::numbers::pi;

VectorXd sine_of(const VectorXd& angle) { return angle.array().sin(); }
VectorXd even_points(Index n) { return VectorXd::LinSpaced(n, 0, 1); }
double rms_of(const VectorXd& miss) { return std::sqrt(miss.array().square().mean()); }

template <class Band>
double share_covered(const Band& band, const VectorXd& truth) {
  return (band.lower.array() <= truth.array() && truth.array() <= band.upper.array())
      .template cast<double>()
      .mean();
}

/// Each term is 0.6 times the one before, and an innovation.
VectorXd autoregressive(Random& random, Index n) {
  VectorXd noise = random.normal(n);
  for (Index i = 1; i < n; ++i) noise[i] += 0.6 * noise[i - 1];
  return noise;
}

}  // namespace

TEST_CASE("the default curve is the formula at its degree and width") {
  for (const Index n : {40, 6000}) {
    Random random(1);
    const VectorXd x = (0.7 * random.normal(n)).array().exp(), w = random.uniform(n).array() + 0.5;
    const VectorXd y = sine_of(2 * x) + 0.2 * random.normal(n);
    const auto fit = lsq::lwr(x, y, w, lsq::gaussian(lsq::automatic()));
    CHECK(fit.width_at(x.maxCoeff()) > 1.5 * fit.width_at(1.0));

    lsq::detail::local::Census census;
    lsq::detail::local::census = &census;
    const VectorXd fitted = fit.fitted(), slopes = fit.derivative(x);
    lsq::detail::local::census = nullptr;
    CHECK((n < 1000 || census[lsq::detail::local::Method::interpolation] > n));

    const auto degree = static_cast<int>(fit.degree());
    for (Index i = 0; i < 3; ++i) {
      const LocalFormula formula{.x = x, .y = y, .width = fit.width_at(x[i]), .w = w};
      CHECK(error(fitted[i], formula.polynomial(degree, vec({x[i]})).value, 1) < 1e-10);
      if (i == 0) {
        CHECK(error(slopes[i], formula.polynomial(degree, vec({x[i]}), 1).value, 1) < 1e-9);
      }
    }
    for (Index i = 0; i < n; i += n / 40) CHECK(error(fitted[i], fit.predict_at(x[i]), 1) < 1e-10);
  }
}

TEST_CASE("the default bandwidth gives the same fit again, and is still a number") {
  const Csv data = reference("data/mcycle");
  const VectorXd x = data.x(), y = data.y();
  const auto fit = lsq::lwr(x, y);
  const auto again = lsq::lwr(x, y, lsq::gaussian(fit.bandwidth()));
  CHECK(again.degree() == fit.degree());
  CHECK(again.confidence_band(x).upper == fit.confidence_band(x).upper);

  const double k = fit.bandwidth();
  CHECK((fit.width_at(15) < k && k < fit.width_at(57)));
  const auto wider = lsq::lwr(x, y, lsq::gaussian(2 * fit.bandwidth()));
  CHECK(error(wider.width_at(50), 2 * fit.width_at(50)) < 1e-14);
  CHECK(error(lsq::lwr(x, y, 1.5).width_at(50), 1.5) < 1e-14);
  CHECK(error(fit.width_at(70), std::hypot(fit.width_at(x.maxCoeff()), 70 - x.maxCoeff())) < 1e-12);
  CHECK(fails_with("predictor", [&] { return fit.width_at(50, 1); }));

  for (const Index degree : {0, 1, 3, 4}) {
    const auto named = lsq::lwr(lsq::polynomial(degree), x, y);
    CHECK(named.degree() == degree);
    CHECK(rms_of(named.fitted() - fit.fitted()) < 8);  // the noise is about 23
  }
}

TEST_CASE("the default curve ignores order, units and copies of the data") {
  const Csv data = reference("data/mcycle");
  const VectorXd x = data.x(), y = data.y();
  const auto band = lsq::lwr(x, y).confidence_band(x);
  CHECK(error(lsq::lwr(x.reverse(), y.reverse()).predict(x), band.value, 50) < 1e-9);
  const VectorXd moved = 1e-7 * x.array() + 3e-5, scaled = 1e9 * y.array() - 4e10;
  CHECK(error((lsq::lwr(moved, scaled).fitted().array() + 4e10) / 1e9, band.value, 50) < 1e-9);
  const auto twice = lsq::lwr(x.replicate(2, 1), y.replicate(2, 1)).confidence_band(x);
  CHECK(error(twice.value, band.value, 50) < 1e-9);
  CHECK(error((twice.upper - twice.lower).mean(), (band.upper - band.lower).mean()) < 0.2);
}

TEST_CASE("the default curve does not follow rows that are partly repeated") {
  Random random(2);
  const VectorXd x = random.uniform(60), y = sine_of(one_turn * x) + 0.3 * random.normal(60);
  const VectorXd more_x = x.replicate(2, 1).topRows(110), more_y = y.replicate(2, 1).topRows(110);
  CHECK(rms_of(lsq::lwr(more_x, more_y).predict(x) - sine_of(one_turn * x)) < 0.15);
}

TEST_CASE("the default curve of a few rows is neither flat nor interpolating") {
  const VectorXd x = even_points(12), eight = even_points(8);
  int interpolating = 0;
  for (std::uint64_t seed = 0; seed < 40; ++seed) {
    const VectorXd y = sine_of(one_turn * x) + 0.3 * Random(seed).normal(12);
    interpolating += lsq::lwr(x, y).effective_parameters() > 9 ? 1 : 0;
  }
  CHECK(interpolating <= 2);
  const VectorXd wave = sine_of(one_turn * eight);
  CHECK(rms_of(lsq::lwr(eight, wave + 0.05 * Random(1).normal(8)).fitted() - wave) < 0.15);

  CHECK(lsq::lwr(vec({2}), vec({7})).predict_at(3) == 7);
  CHECK(error(lsq::lwr(vec({2, 2}), vec({7, 9})).predict_at(3), 8) < 1e-12);
  for (Index n = 2; n <= 5; ++n) {
    const VectorXd few = even_points(n), line = 3 * few.array() + 1;
    CHECK(error(lsq::lwr(few, line).predict_at(0.3), 1.9) < 1e-10);
    const auto rough = lsq::lwr(few, Random(3).uniform(n)).confidence_band(x);
    CHECK((rough.value.minCoeff() > -0.25 && rough.value.maxCoeff() < 1.25));
    CHECK(rough.upper.allFinite() == (n > 2));
  }
}

TEST_CASE("the default curve bridges a gap, and keeps the detail beside it") {
  for (std::uint64_t seed = 0; seed < 10; ++seed) {
    Random random(seed);
    VectorXd x = random.uniform(400);
    x.tail(200).array() += 9;
    const VectorXd truth = x + sine_of(20 * x);
    const auto fit = lsq::lwr(x, truth + 0.2 * random.normal(400));
    CHECK(rms_of(fit.fitted() - truth) < 0.1);
    // The data lie between -1 and 11. The curve may leave that by a quarter of it.
    const VectorXd across = fit.predict(1 + 8 * even_points(300).array());
    CHECK((across.minCoeff() > -4 && across.maxCoeff() < 14));
  }
}

TEST_CASE("the default curve serves a far row, and x on a logarithmic scale") {
  Random random(1);
  VectorXd x = random.uniform(300);
  const VectorXd truth = sine_of(8 * x), y = truth + 0.2 * random.normal(300);
  CHECK(rms_of(lsq::lwr(VectorXd((20 * x).array().exp()), y).fitted() - truth) < 0.15);
  for (const double far : {10.0, 1e3, 1e9}) {
    x[0] = far;
    const auto fit = lsq::lwr(x, y);
    CHECK(rms_of(fit.fitted() - truth) < 0.1);
    CHECK(fit.predict(far * even_points(200)).cwiseAbs().maxCoeff() <
          1.5 * y.cwiseAbs().maxCoeff());
  }
}

TEST_CASE("the default curve does not chase an error that tied rows share") {
  Random random(7);
  const VectorXd levels = random.uniform(40), x = levels.replicate(10, 1);
  const VectorXd y = x + 0.3 * random.normal(40).replicate(10, 1) + 0.2 * random.normal(400);
  CHECK(lsq::lwr(x, y).effective_parameters() < 5);
}

TEST_CASE("the default curve keeps fine detail and seasons") {
  Random random(4);
  const VectorXd x = random.uniform(3000), wave = sine_of(150 * x);
  CHECK(rms_of(lsq::lwr(x, wave + 0.3 * random.normal(3000)).fitted() - wave) < 0.08);
  const VectorXd years = 20 * even_points(241), seasons = years + 3 * sine_of(one_turn * years);
  CHECK(rms_of(lsq::lwr(years, seasons + 0.5 * random.normal(241)).fitted() - seasons) < 0.4);
  const VectorXd many = random.uniform(24'000),
                 ripple = sine_of(3 * many) + 0.3 * sine_of(3000 * many);
  CHECK(rms_of(lsq::lwr(many, ripple + 0.3 * random.normal(24'000)).fitted() - ripple) < 0.1);
}

TEST_CASE("the default band covers the curve under correlated noise") {
  const VectorXd x = even_points(200), truth = sine_of(one_turn * x);
  double honest = 0, textbook = 0, parameters = 0;
  constexpr int runs = 30;
  for (std::uint64_t seed = 0; seed < runs; ++seed) {
    Random random(seed);
    const VectorXd y = truth + 0.3 * autoregressive(random, 200);
    const auto fit = lsq::lwr(x, y);
    parameters += fit.effective_parameters() / runs;
    honest += share_covered(fit.confidence_band(x), truth) / runs;
    const auto plain = lsq::lwr(x, y, lsq::gaussian(fit.bandwidth()), {.honest_bands = false});
    textbook += share_covered(plain.confidence_band(x), truth) / runs;
  }
  CHECK(parameters < 10);
  CHECK(honest > 0.88);
  CHECK(textbook < 0.75);
}

TEST_CASE("an honest band is as wide as the noise is where it stands") {
  const Csv data = reference("data/mcycle");
  const VectorXd x = data.x(), y = data.y(), places = vec({8, 33});
  const auto half_widths = [&](const auto& fit) -> VectorXd {
    return fit.prediction_band(places).upper - fit.predict(places);
  };
  for (const VectorXd& half :
       {half_widths(lsq::lwr(x, y)), half_widths(lsq::lwr(x, y, 1.5, {.honest_bands = true}))}) {
    CHECK(half[0] < 0.5 * half[1]);
  }
  const VectorXd line = 40 * even_points(400),
                 fan = line + line.cwiseProduct(Random(8).normal(400));
  const VectorXd about_line = half_widths(lsq::lwr(line, fan));
  CHECK(about_line[0] < 0.6 * about_line[1]);
  const VectorXd textbook = half_widths(lsq::lwr(x, y, 1.5));
  CHECK(textbook[0] > textbook[1]);
  CHECK(fails_with("level", [&] { return lsq::lwr(x, y).confidence_band(places, 95); }));
}

TEST_CASE("the default curve serves robust fits and several responses") {
  Random random(5);
  const VectorXd x = random.uniform(300), truth = sine_of(15 * x);
  MatrixXd y = truth.replicate(1, 2) + 0.1 * random.normal(300, 2);
  y.col(1) *= 1e6;
  const auto both = lsq::lwr(x, y).confidence_band(x);
  CHECK(rms_of(both.value.col(1) / 1e6 - truth) < 0.04);
  const MatrixXd widths = both.upper - both.lower;
  CHECK(error(widths.col(1).mean() / 1e6, widths.col(0).mean()) < 0.3);

  VectorXd spoiled = y.col(0);
  spoiled.head(15).array() += 30;
  const auto robust = lsq::lwr(x, spoiled, {.robust_iterations = 3}).confidence_band(x);
  CHECK(rms_of(robust.value - truth) < 0.05);
  CHECK((robust.upper - robust.lower).mean() < 0.25);
}

TEST_CASE("several predictors get a width each") {
  Random random(6);
  MatrixXd x = random.uniform(300, 2);
  const VectorXd wave = sine_of(8 * x.col(0)), noise = 0.3 * random.normal(300), y = wave + noise;
  const auto fit = lsq::lwr(x, y);
  CHECK(fit.width_at({0.5, 0.5}, 1) > 5 * fit.width_at({0.5, 0.5}, 0));
  CHECK(rms_of(fit.fitted() - wave) < 0.1);
  CHECK(share_covered(fit.confidence_band(x), wave) > 0.85);

  const auto map = lsq::lwr(x, y, {.distance_columns = {0, 1}});
  CHECK(error(map.width_at({0.5, 0.5}, 1), map.bandwidth()) < 1e-14);

  x.col(1) = x.col(1).array().round();
  const VectorXd opposed = wave.array() * (1 - 2 * x.col(1).array());
  CHECK(rms_of(lsq::lwr(x, opposed + noise).fitted() - opposed) < 0.11);
}
