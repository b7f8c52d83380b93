// The public interface against closed forms and plain formulas, in one program that any toolchain
// builds without a test framework. The fits are large enough to take the fast methods.
#if defined(_WIN32)
#include <windows.h>

#include <complex>  // libstdc++ removes min and max once; other standard libraries keep them
#define min(a, b) (((a) < (b)) ? (a) : (b))
#define max(a, b) (((a) > (b)) ? (a) : (b))
#endif

#include <lsq/lsq.hpp>

#if defined(_WIN32)
#if !defined(near) || !defined(far) || !defined(min) || !defined(max)
#error "lsq must give back the macros of <windows.h>"
#endif
#undef min
#undef max
#endif

#include <cstdio>

#include "support/data.hpp"

namespace test {
namespace {

int failures = 0;

void check(const char* what, bool holds) {
  if (holds) return;
  std::printf("FAILED: %s\n", what);
  std::fflush(stdout);
  ++failures;
}

void check(const char* what, double found, double allowed) {
  if (found > allowed) std::printf("An error of %g, where %g is allowed. ", found, allowed);
  check(what, found <= allowed);
}

template <class Call>
bool is_refused(const Call& call) {
  try {
    static_cast<void>(call());
  } catch (const lsq::Error&) {
    return true;
  }
  return false;
}

VectorXd counting(Index n, double first) {
  return VectorXd::LinSpaced(n, first, first + static_cast<double>(n - 1));
}

MatrixXd beside(const VectorXd& left, const VectorXd& right) {
  MatrixXd both(left.size(), 2);
  both << left, right;
  return both;
}

void check_small_fits() {
  // By hand: Sxx = Syy = 35/2 and Sxy = 31/2, so the slope is 31/35 and the RSS is 132/35.
  const VectorXd x = counting(6, 0), y = vec({1, 3, 2, 5, 4, 6});
  const auto line = lsq::ols(lsq::polynomial(1), x, y);
  check("a line", error(line.coefficients(), vec({9. / 7, 31. / 35})), 1e-14);
  check("its standard error", error(line.standard_errors()[1], std::sqrt(66.) / 35), 1e-13);
  check("its summary", line.summary().find("0.885714") != std::string::npos);

  // Whole numbers below 2⁵³, so the data are exact. Only sums in twice the precision recover them.
  const VectorXd years = counting(40, 1980), t = years.array() - 2000;
  const VectorXd quartic = t.cwiseAbs2().cwiseAbs2(), binomial = vec({16e12, -32e9, 24e6, -8e3, 1});
  check("a quartic in years",
        error(lsq::ols(lsq::polynomial(4), years, quartic).coefficients(), binomial), 1e-13);
  lsq::Accumulator stream(lsq::polynomial(4), 1);
  for (Index i = 0; i < years.size(); ++i) stream.add_one(years[i], quartic[i]);
  check("a stream", error(stream.solve().coefficients(), binomial), 1e-13);

  // The line through t² at t − 2, t − 1 and t is 2(t − 1)·u − (t − 1)² + 2/3.
  const MatrixXd windows = lsq::rolling(lsq::polynomial(1), x, VectorXd(x.cwiseAbs2()), 3);
  check("rolling windows", error(windows.row(5).transpose(), vec({2. / 3 - 16, 8})), 1e-13);

  using Long = lsq::Vector<long double>;
  const Long slope =
      lsq::ols(lsq::polynomial(1), Long(x.cast<long double>()), Long(y.cast<long double>()))
          .coefficients();
  check("long double",
        std::abs(35 * slope[1] - 31) < 500 * std::numeric_limits<long double>::epsilon());
}

/// Each row comes twice, with opposite noise, so the coefficients are exactly those of the signal.
void check_large_fits() {
  constexpr Index half = 10'000;
  Random random(1);
  const VectorXd e = random.normal(half);
  VectorXd noise(2 * half);
  noise << e, -e;

  const MatrixXd x = random.normal(half, 13).replicate(2, 1);
  const MatrixXd theta = beside(counting(14, 1), counting(14, -20));
  MatrixXd y = beside(noise, noise);
  for (Index r = 0; r < 2; ++r) {
    y.col(r).array() += theta(0, r);
    for (Index j = 0; j < x.cols(); ++j) y.col(r) += theta(j + 1, r) * x.col(j);
  }
  const auto dense = lsq::ols(lsq::polynomial(1), x, y);
  check("two responses", error(dense.coefficients(), theta), 1e-12);
  check("their values", error(dense.predict(x), y - beside(noise, noise), 1), 1e-11);
  check("their bands", error(dense.confidence_band(x).value, y - beside(noise, noise), 1), 1e-11);
  check("their RSS", error(dense.rss()[1], noise.squaredNorm()), 1e-11);

  const VectorXd u = random.uniform(half).replicate(2, 1), cube = u.array().cube();
  const VectorXd waves = 1 + (4 * std::numbers::pi * u).array().sin();
  const auto recovers = [&](const auto& basis, const VectorXd& signal) {
    return error(lsq::ols(basis, u, VectorXd(signal + noise)).predict(u), signal, 1);
  };
  check("a polynomial", recovers(lsq::polynomial(7), cube), 1e-11);
  check("a spline", recovers(lsq::bspline(3, lsq::quantile_knots(3, 50, u)), cube), 1e-11);
  check("Fourier terms", recovers(lsq::fourier(3, 1), waves), 1e-11);

  // The last of these quantiles is at 8,000 × 280,000 / 8,000, past 2³¹ on the way.
  const VectorXd knots = lsq::quantile_knots(0, 8000, counting(280'001, 0));
  check("knots of many rows", error(knots, 35 * counting(8001, 0), 1), 1e-15);
}

/// The intercept of the weighted line in x − query, by the textbook's sums.
template <class Weight>
double local_line(const VectorXd& x, const VectorXd& y, double query, const Weight& weight) {
  double s0 = 0, s1 = 0, s2 = 0, t0 = 0, t1 = 0;
  for (Index i = 0; i < x.size(); ++i) {
    const double d = x[i] - query, w = weight(std::abs(d));
    s0 += w, s1 += w * d, s2 += w * d * d, t0 += w * y[i], t1 += w * d * y[i];
  }
  return (s2 * t0 - s1 * t1) / (s0 * s2 - s1 * s1);
}

void check_local_fits() {
  constexpr Index n = 20'000, sampled = 10;
  constexpr double k = 0.02;
  Random random(2);
  const VectorXd x = random.uniform(n), y = (9 * x).array().sin() + random.normal(n).array();
  const auto formula = [&](const auto& weight) {
    VectorXd values(sampled);
    for (Index q = 0; q < sampled; ++q) values[q] = local_line(x, y, x[q], weight);
    return values;
  };
  const VectorXd gaussian = formula([](double d) { return std::exp(-d * d / (2 * k * k)); });
  const auto curve = lsq::lwr(x, y, lsq::gaussian(k));
  check("a Gaussian curve", error(curve.fitted().head(sampled), gaussian, 1), 1e-10);
  check("one query", error(curve.predict_at(x[0]), gaussian[0], 1), 1e-10);
  check("two local responses",
        error(lsq::lwr(x, beside(y, -y), lsq::gaussian(k)).predict(x).topRows(sampled),
              beside(gaussian, -gaussian), 1),
        1e-10);
  const VectorXd tricube =
      formula([](double d) { return d < k ? std::pow(1 - std::pow(d / k, 3), 3) : 0; });
  check("a tricube curve",
        error(lsq::lwr(x, y, lsq::tricube(k)).fitted().head(sampled), tricube, 1), 1e-10);

  // A local line reproduces a plane, and the bisquare gives no weight to a row 50σ off.
  const MatrixXd plane = random.uniform(n, 2), queries = plane.topRows(2000);
  const VectorXd height = 1 + 2 * plane.col(0).array() - 3 * plane.col(1).array();
  check("a Gaussian surface",
        error(lsq::lwr(plane, height, lsq::gaussian(0.1)).predict(queries), height.head(2000), 1),
        1e-10);
  check("lowess",
        error(lsq::lowess(x, VectorXd(2 * x), {.robust_iterations = 0}).fitted(), 2 * x, 1), 1e-10);
  VectorXd spoiled = y;
  spoiled[7] = 50;
  check("an outlier", lsq::lowess(x, spoiled).robustness_weights()[7] == 0);

  VectorXd asked = x, expected = 2 * x;
  asked[3] = expected[3] = std::strtod("nan", nullptr);
  check("a NaN query",
        error(lsq::lwr(x, VectorXd(2 * x), lsq::gaussian(k)).predict(asked), expected, 1), 1e-10);
}

/// A file from x86-64, of the line 0.9 + 1.4x. Saving it again must give every bit back.
void check_saved_fit() {
  const char* const path = "tests/reference/stored/1_line.lsq";
  std::ifstream file(path);
  const auto fit = lsq::load(file, lsq::polynomial(1));
  check("a loaded fit", error(fit.predict_at(10.0), 14.9), 1e-15);
  std::ostringstream original, again;
  original << std::ifstream(path).rdbuf();
  lsq::save(again, fit);
  check("a fit that is saved again", again.str() == original.str());
}

void check_bad_input() {
  const VectorXd x = counting(1000, 0);
  for (const char* text : {"nan", "inf"}) {
    VectorXd bad = x;
    bad[501] = std::strtod(text, nullptr);
    check("a bad x in ols", is_refused([&] { return lsq::ols(lsq::polynomial(1), bad, x); }));
    check("a bad y in ols", is_refused([&] { return lsq::ols(lsq::polynomial(1), x, bad); }));
    check("a bad x in lwr", is_refused([&] { return lsq::lwr(bad, x, lsq::gaussian(1)); }));
    check("a bad y in lwr", is_refused([&] { return lsq::lwr(x, bad, lsq::gaussian(1)); }));
  }
}

}  // namespace
}  // namespace test

int main() {
  test::check_small_fits();
  test::check_large_fits();
  test::check_local_fits();
  test::check_saved_fit();
  test::check_bad_input();
  return test::failures == 0 ? 0 : 1;
}
