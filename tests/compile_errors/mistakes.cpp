// Likely mistakes. `check` compiles each alone, and looks for the words after it in the error.
#include <lsq/lsq.hpp>

struct NoBasis {};

void mistake(const Eigen::VectorXd& x, const Eigen::VectorXd& y, const Eigen::VectorXf& floats) {
#if MISTAKE == 1  // this type is not a basis
  (void)lsq::ols(NoBasis{}, x, y);
#elif MISTAKE == 2  // this type is not a basis
  (void)lsq::lwr(NoBasis{}, x, y, lsq::gaussian(1.0));
#elif MISTAKE == 3  // .cast<double>()
  (void)lsq::ols(lsq::linear(), floats, y);
#elif MISTAKE == 4  // .cast<double>()
  (void)lsq::lwr(x, floats, lsq::gaussian(1.0));
#elif MISTAKE == 5  // linear()
  (void)lsq::ols(x, y);
#elif MISTAKE == 6  // use row_functions()
  (void)lsq::design_matrix(lsq::functions([](const Eigen::MatrixXd* m) { return m->sum(); }), x);
#elif MISTAKE == 7  // needs a basis that has a constant
  (void)lsq::no_intercept(lsq::identity());
#endif
}
