// Least squares over one's own functions: a trend and a yearly cycle.
#include <cmath>
#include <iostream>
#include <lsq/lsq.hpp>
#include <numbers>

int main() {
  constexpr double turn = 2 * std::numbers::pi;
  const Eigen::ArrayXd year = Eigen::ArrayXd::LinSpaced(240, 2000, 2020);
  const Eigen::ArrayXd level = 370 + 2.1 * (year - 2000) + 3 * (turn * year).sin() +
                               0.5 * Eigen::ArrayXd::Random(year.size());

  // H(t) = θ₀ + θ₁·t + θ₂·sin 2πt + θ₃·cos 2πt. The constant is supplied.
  const auto basis =
      lsq::functions([](double t) { return t; }, [](double t) { return std::sin(turn * t); },
                     [](double t) { return std::cos(turn * t); });
  const auto fit = lsq::ols(basis, year, level);

  const auto theta = fit.coefficients();
  std::cout << "rise a year: " << theta[1] << " (true 2.1)\n"
            << "size of the cycle: " << std::hypot(theta[2], theta[3]) << " (true 3)\n"
            << "level in 2025: " << fit.predict_at(2025) << " (true 422.5)\n";
}
