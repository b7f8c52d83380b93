// Geographically weighted regression: the price of floor area differs from place to place.
#include <cstdio>
#include <lsq/lsq.hpp>

int main() {
  // Made-up houses around the date line. The columns are longitude, latitude and floor area.
  const Eigen::ArrayXd east = Eigen::ArrayXd::Random(2000);  // degrees from the line
  Eigen::MatrixXd houses(2000, 3);
  houses.col(0) = (east > 0).select(east - 180, east + 180);
  houses.col(1) = Eigen::ArrayXd::Random(2000) - 17;
  houses.col(2) = 50 * Eigen::ArrayXd::Random(2000) + 100;
  const Eigen::ArrayXd true_rate = 3 + east;
  const Eigen::ArrayXd price =
      50 + true_rate * houses.col(2).array() + 10 * Eigen::ArrayXd::Random(2000);

  // The kernel sees the place, and the basis sees the area.
  const auto fit = lsq::lwr(lsq::on_columns({2}, lsq::linear()), houses, price,
                            lsq::bisquare(lsq::neighbours(150)),
                            {.distance_columns = {0, 1}, .metric = lsq::great_circle()});
  const Eigen::MatrixXd effects = fit.coefficients(houses);
  const Eigen::MatrixXd errors = fit.coefficient_errors(houses);
  const Eigen::VectorXd r_squared = fit.local_r_squared();

  for (Eigen::Index i = 0; i < 4; ++i) {
    std::printf("%+7.2f°: %.2f ± %.2f per m² (true %.2f), R² %.2f within %.0f km\n", houses(i, 0),
                effects(i, 1), errors(i, 1), true_rate[i], r_squared[i],
                fit.width_at(houses.row(i)));
  }
}
