// A smooth trend plus a yearly cycle, in time stamps of seconds since 1970.
#include <iostream>
#include <lsq/lsq.hpp>
#include <numbers>

int main() {
  constexpr double start = 1.7e9, year = 365.25 * 86400;
  const Eigen::ArrayXd years = Eigen::ArrayXd::LinSpaced(3000, 0, 8);
  const Eigen::ArrayXd time = start + year * years;
  const Eigen::ArrayXd level = (1 + years).log() + 3 * (2 * std::numbers::pi * time / year).sin() +
                               0.2 * Eigen::ArrayXd::Random(time.size());

  const auto trend = lsq::bspline(3, lsq::uniform_knots(3, 4, time));
  const auto cycle = lsq::fourier(2, year);
  const auto fit = lsq::ols(trend + cycle, time, level);

  std::cout << fit.summary({"time"}) << "\nThe true cycle is 3·sin1(time).\n";
}
