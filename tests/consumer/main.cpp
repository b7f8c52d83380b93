// This file and other.cpp both use lsq, so a definition that is not inline fails to link.
#include <lsq/lsq.hpp>

double local_value(const std::vector<double>& x, const std::vector<double>& y, double at);

int main() {
  const std::vector<double> x{0, 1, 2, 3, 4, 5}, y{1, 3, 2, 5, 4, 6};
  const double want = 9.0 / 7 + 31.0 / 35 * 2;
  const double global = lsq::ols(lsq::linear(), x, y).predict_at(2.0);
  return std::abs(global - want) < 1e-12 && std::abs(local_value(x, y, 2) - want) < 1e-9 ? 0 : 1;
}
