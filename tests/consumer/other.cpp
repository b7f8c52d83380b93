#include <lsq/lsq.hpp>

/// So wide a kernel gives the global line.
lsq::AnyFit local_line(const std::vector<double>& x, const std::vector<double>& y) {
  return lsq::lwr(x, y, lsq::gaussian(1e7));
}
