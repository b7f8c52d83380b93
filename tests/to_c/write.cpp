// Prints a C program: functions from `to_c`, and a main that holds each to its fit's predictions.
#include <cstdio>
#include <lsq/ols.hpp>
#include <lsq/to_c.hpp>

#include "support/data.hpp"

using namespace test;

namespace {

std::string checks;

/// The error allowed is a share of the range of y.
template <class Real, class B>
void write(const char* name, const B& basis, const MatrixXd& x, const VectorXd& y, double share) {
  const auto fit = lsq::ols(basis, x, y);
  std::puts(lsq::to_c<Real>(fit, name).c_str());
  const MatrixXd points = x.cast<Real>().template cast<double>();
  const VectorXd values = fit.predict(points);
  std::ostringstream calls;
  calls << std::hexfloat;
  for (Index i = 0; i < x.rows(); ++i) {
    calls << "  check(\"" << name << "\", (double)" << name << '(';
    for (Index v = 0; v < x.cols(); ++v) {
      calls << (v > 0 ? ", " : "") << points(i, v) << (sizeof(Real) == 4 ? "f" : "");
    }
    calls << "), " << values[i] << ", " << share * (y.maxCoeff() - y.minCoeff()) << ");\n";
  }
  checks += calls.str();
}

template <class Real>
void write_all(const std::string& prefix, double origin, double share) {
  Random random(1);
  const MatrixXd u = random.uniform(200, 2);
  const VectorXd t = u.col(0), x = 100 * t.array() + origin;
  const VectorXd y =
      (6 * t).array().sin() + u.col(1).array().square() + 0.01 * random.normal(200).array();
  const MatrixXd both = 100 * u.array() + origin;
  const auto spline = lsq::bspline(3, lsq::quantile_knots(3, 6, x.head(100)));
  const auto one = [&](const char* name, const auto& basis, const MatrixXd& points) {
    write<Real>((prefix + name).c_str(), basis, points, y, share);
  };
  one("constant", lsq::polynomial(0), x);
  one("line", lsq::polynomial(1), x);
  one("surface", lsq::polynomial(3), both);
  one("chebyshev", lsq::chebyshev(6, origin - 0.1, origin + 100.3), x);
  one("spline", spline, x);
  one("seasons", lsq::polynomial(1) + lsq::fourier(3, 17.3), x);
  one("product", tensor(on_columns({0}, spline), on_columns({1}, lsq::polynomial(1))), both);
}

}  // namespace

int main() {
  write_all<float>("f_", 2000, 2e-6);
  write_all<double>("d_", 1.7e9, 1e-13);

  const Eigen::ArrayXd u = Eigen::ArrayXd::LinSpaced(300, 0, 1);
  const VectorXd counts = (9e6 + 7.7e6 * u).round(),
                 y = 20 + 80 * (1 + 3 * u).log() + 0.01 * Random(2).normal(300).array();
  write<float>("counts", lsq::polynomial(7), counts, y, 1e-6);

  std::printf(R"(#include <stdio.h>
static int failed;
static void check(const char *name, double got, double want, double allowed) {
  if (got - want <= allowed && want - got <= allowed) return;
  printf("%%s gives %%.17g, not %%.17g\n", name, got, want);
  failed = 1;
}
int main(void) {
%s  return failed;
}
)",
              checks.c_str());
}
