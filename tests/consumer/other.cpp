#include <lsq/lsq.hpp>

/// So wide a kernel gives the global line.
double local_value(const std::vector<double>& x, const std::vector<double>& y, double at) {
  return lsq::lwr(x, y, lsq::gaussian(1e7)).predict_at(at);
}
