// Local regression of a crash test at three bandwidths: too small, right and too large.
// The data are from Silverman (1985), JRSS B 47: head acceleration in g against time in ms.
#include <cstdio>
#include <fstream>
#include <lsq/lsq.hpp>

int main() {
  std::ifstream file(EXAMPLE_DATA "/mcycle.csv");
  std::string header;
  std::getline(file, header);
  std::vector<double> time, acceleration;
  char comma = 0;
  for (double t = 0, a = 0; file >> t >> comma >> a;) {
    time.push_back(t);
    acceleration.push_back(a);
  }

  std::puts("bandwidth  parameters  error of prediction  at 21 ms");
  for (const double k : {0.3, 1.5, 10.0}) {
    const auto curve = lsq::lwr(time, acceleration, lsq::gaussian(k));
    std::printf("%9.1f  %10.1f  %17.1f g  %6.1f g\n", k, curve.effective_parameters(),
                std::sqrt(curve.loo_cv()), curve.predict_at(21));
  }
  std::puts("The first follows the noise, and the last flattens the impact.");
}
