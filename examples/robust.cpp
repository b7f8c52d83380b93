// Smoothing a signal in which one reading in twenty is a spike.
#include <iostream>
#include <lsq/lsq.hpp>

int main() {
  const Eigen::ArrayXd time = Eigen::ArrayXd::LinSpaced(400, 0, 10), signal = time.sin();
  Eigen::ArrayXd readings = signal + 0.1 * Eigen::ArrayXd::Random(400);
  for (lsq::Index i = 7; i < readings.size(); i += 20) readings[i] += 8;

  const auto plain = lsq::lowess(time, readings, {.span = 0.08, .robust_iterations = 0});
  const auto robust = lsq::lowess(time, readings, {.span = 0.08});

  std::cout << "worst error without reweighting: "
            << (plain.fitted().array() - signal).abs().maxCoeff() << '\n'
            << "worst error with it:             "
            << (robust.fitted().array() - signal).abs().maxCoeff() << '\n'
            << "readings given no weight:        "
            << (robust.robustness_weights().array() == 0).count() << " (20 spikes)\n";
}
