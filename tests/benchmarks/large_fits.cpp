// Prints the seconds that large fits take, for `weights` to compare two builds.
#include <chrono>
#include <cstdio>
#include <lsq/lsq.hpp>

namespace {

void measure(const char* name, const auto& call) {
  double least = 1e9;
  for (int i = 0; i < 9; ++i) {
    const auto start = std::chrono::steady_clock::now();
    [[maybe_unused]] const volatile double result = call();
    least = std::min(
        least, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  std::printf("%s %g\n", name, least);
}

}  // namespace

int main() {
  const Eigen::MatrixXd X = Eigen::MatrixXd::Random(1'000'000, 8);
  const Eigen::VectorXd x = X.col(0), y = X.col(1) + Eigen::VectorXd::Random(X.rows());
  const auto spline = lsq::bspline(3, lsq::uniform_knots(3, 50, x));
  measure("ols", [&] { return lsq::ols(X, y).coefficients()[0]; });
  measure("polynomial", [&] { return lsq::ols(lsq::polynomial(3), x, y).predict(x)[0]; });
  measure("spline", [&] { return lsq::ols(spline, x, y).coefficients()[0]; });
  measure("lwr", [&] { return lsq::lwr(x, y, 0.04).fitted()[0]; });
  measure("lowess", [&] { return lsq::lowess(x, y).fitted()[0]; });
}
