// A sensor's calibration, from noisy readings to a C function for its firmware.
#include <iostream>
#include <lsq/lsq.hpp>
#include <sstream>

int main() {
  // Counts of a 24-bit converter, and the temperature that a reference thermometer showed.
  const Eigen::ArrayXd share = Eigen::ArrayXd::LinSpaced(120, 0, 1);
  const Eigen::ArrayXd counts = (2e6 + 1.2e7 * share).round();
  Eigen::ArrayXd celsius = 70 * (1 + 3 * share).log() + 0.1 * Eigen::ArrayXd::Random(120);
  celsius[40] += 15;  // a bad reading

  // The curve rises, is exact at the ice point, and pays no heed to outliers.
  const auto spline = lsq::bspline(3, lsq::uniform_knots(3, 5, counts));
  const auto fit =
      lsq::ols(spline, counts, celsius,
               {.loss = lsq::tukey(), .constraints = {lsq::through(2e6, 0.0), lsq::increasing()}});
  std::cout << "noise: " << fit.sigma() << " C; weight of the bad reading: "
            << lsq::robustness_weights(fit, counts, celsius)[40] << '\n';

  const auto alarm = fit.invert(80, 2e6, 1.4e7);
  std::cout << "80 C is at " << std::lround(alarm.value) << " counts, or with 95% confidence from "
            << std::lround(alarm.lower) << " to " << std::lround(alarm.upper) << '\n';

  std::stringstream file;  // or a std::ofstream, and later a std::ifstream
  lsq::save(file, fit);
  const auto kept = lsq::load(file, spline);
  std::cout << '\n' << lsq::to_c<float>(kept, "celsius_from_counts");
}
