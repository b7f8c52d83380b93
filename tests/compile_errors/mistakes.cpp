// Likely mistakes. `check` compiles each alone, and looks for the words after it in the error.
#include <deque>
#include <lsq/lsq.hpp>

struct NoBasis {};

void mistake(const Eigen::VectorXd& x, const Eigen::VectorXd& y, const Eigen::VectorXf& floats) {
#if MISTAKE == 1  // this type is not a basis
  (void)lsq::ols(NoBasis{}, x, y);
#elif MISTAKE == 2   // this type is not a basis
  (void)lsq::lwr(NoBasis{}, x, y, lsq::gaussian(1.0));
#elif MISTAKE == 3   // .cast<double>()
  (void)lsq::ols(lsq::linear(), floats, y);
#elif MISTAKE == 4   // .cast<double>()
  (void)lsq::lwr(x, floats, lsq::gaussian(1.0));
#elif MISTAKE == 5   // linear()
  (void)lsq::ols(x, y);
#elif MISTAKE == 6   // use row_functions()
  (void)lsq::design_matrix(lsq::functions([](const Eigen::MatrixXd* m) { return m->sum(); }), x);
#elif MISTAKE == 7   // needs a basis that has a constant
  (void)lsq::no_intercept(lsq::identity());
#elif MISTAKE == 8   // Call lsq::wls
  (void)lsq::ols(lsq::linear(), x, y, y);
#elif MISTAKE == 9   // Copy any other container
  (void)lsq::ols(lsq::linear(), std::deque<double>(3), y);
#elif MISTAKE == 10  // a kernel is not a basis
  (void)lsq::ols(lsq::gaussian(1.0), x, y);
#elif MISTAKE == 11  // a kernel is not a basis
  (void)lsq::lwr(lsq::gaussian(1.0), x, y);
#elif MISTAKE == 12  // lsq::polynomial(degree)
  (void)lsq::ols(3, x, y);
#elif MISTAKE == 13  // a function is not a basis
  (void)lsq::ols([](double t) { return t * t; }, x, y);
#elif MISTAKE == 14  // the basis is the first argument
  (void)lsq::ols(x, y, lsq::linear());
#elif MISTAKE == 15  // wls needs weights
  (void)lsq::wls(lsq::linear(), x, y);
#elif MISTAKE == 16  // takes a kernel with its bandwidth
  (void)lsq::lwr(x, y, lsq::neighbours(30));
#elif MISTAKE == 17  // wrap a pointer in a std::span
  (void)lsq::lwr(x.data(), y.data(), lsq::gaussian(1.0));
#elif MISTAKE == 18  // {.span = 0.3}
  (void)lsq::loess(x, y, 0.3);
#endif
}
