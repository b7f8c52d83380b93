// The statistics of a fit: a summary, a prediction with its limits, and the row that matters most.
#include <iostream>
#include <lsq/lsq.hpp>

int main() {
  const Eigen::ArrayXd speed = Eigen::ArrayXd::LinSpaced(40, 5, 30);
  Eigen::ArrayXd distance = speed + 0.08 * speed.square() + 4 * Eigen::ArrayXd::Random(40);
  distance[36] += 20;  // a slip of the pen

  const auto fit = lsq::ols(lsq::polynomial(2), speed, distance);
  std::cout << fit.summary({"speed"}) << '\n';

  const auto band = fit.prediction_band(std::vector{25.0});
  std::cout << "at speed 25: " << band.value[0] << ", and 95% of new values from " << band.lower[0]
            << " to " << band.upper[0] << '\n';

  lsq::Index row = 0;
  const double cook = lsq::influence(fit, speed, distance).cooks_distance.maxCoeff(&row);
  std::cout << "most influential: row " << row << ", with Cook's distance " << cook << '\n';

  const Eigen::MatrixXd robust = lsq::robust_covariance(fit, speed, distance, lsq::Robust::hc3);
  std::cout << "robust standard errors: " << robust.diagonal().cwiseSqrt().transpose() << '\n';
}
