// The default curve: the degree and width that it picks, and a confidence band around it.
#include <cstdio>
#include <lsq/lsq.hpp>

int main() {
  const Eigen::ArrayXd x = 3 * (Eigen::ArrayXd::Random(500) + 1);
  const Eigen::ArrayXd y = x.sin() + 0.5 * Eigen::ArrayXd::Random(500);

  const auto curve = lsq::lwr(x, y);
  std::printf("degree %td, width %.3f in the middle, %.1f effective parameters, sigma %.3f\n",
              curve.degree(), curve.width_at(3), curve.effective_parameters(), curve.sigma());

  const Eigen::VectorXd grid = Eigen::VectorXd::LinSpaced(7, 0, 6);
  const auto [value, lower, upper] = curve.confidence_band(grid);
  std::puts("x   sin x     fit          95% band");
  for (lsq::Index i = 0; i < grid.size(); ++i) {
    std::printf("%.0f  %6.3f  %6.3f  [%6.3f, %6.3f]\n", grid[i], std::sin(grid[i]), value[i],
                lower[i], upper[i]);
  }
}
