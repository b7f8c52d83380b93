// Geographically weighted regression: the price of floor area differs from place to place.
#include <cstdio>
#include <lsq/lsq.hpp>

int main() {
  // Made-up houses. The columns are km east, km north and floor area.
  Eigen::MatrixXd houses = 10 * Eigen::MatrixXd::Random(2000, 3);
  houses.col(2) = 5 * houses.col(2).array() + 100;
  const auto true_rate = [](const auto& east) { return 3 + 0.1 * east; };
  const Eigen::ArrayXd price = 50 + true_rate(houses.col(0).array()) * houses.col(2).array() +
                               10 * Eigen::ArrayXd::Random(2000);

  // The kernel sees the place, and the basis sees the area.
  const auto fit = lsq::lwr(lsq::on_columns({2}, lsq::linear()), houses, price,
                            lsq::bisquare(lsq::neighbours(150)), {.distance_columns = {0, 1}});

  for (const double east : {-8.0, 0.0, 8.0}) {
    const Eigen::Vector3d house(east, 0, 100);
    std::printf("%+.0f km east: %.2f ± %.2f per m² (true %.2f)\n", east,
                fit.coefficients_at(house)[1], fit.standard_errors_at(house)[1], true_rate(east));
  }
}
