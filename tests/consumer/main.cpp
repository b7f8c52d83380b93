// This file and other.cpp both make fits, so a definition that is not inline fails to link.
#include <lsq/lsq.hpp>

lsq::AnyFit local_line(const std::vector<double>& x, const std::vector<double>& y);
bool predicts(const lsq::AnyFit& fit, double at, double value);

int main() {
  const std::vector<double> x{0, 1, 2, 3, 4, 5}, y{1, 3, 2, 5, 4, 6};
  const double want = 9.0 / 7 + 31.0 / 35 * 2;  // the closed form of a line
  return predicts(lsq::ols(lsq::linear(), x, y), 2, want) && predicts(local_line(x, y), 2, want)
             ? 0
             : 1;
}
