// A basis type of one's own: a line with a kink. It works in both solvers.
#include <iostream>
#include <lsq/lsq.hpp>

/// 1, x, max(x − knee, 0).
struct BrokenLine {
  double knee;

  static lsq::Index size(lsq::Index /*predictors*/) { return 3; }

  void evaluate(lsq::ConstRows<> x, lsq::Rows<> out) const {
    out.col(0).setOnes();
    out.col(1) = x.col(0);
    out.col(2) = (x.col(0).array() - knee).max(0.0);
  }

  /// Optional: says that the first column is 1, for `no_intercept` and `+`.
  static lsq::Index unit_sum(lsq::Index /*predictors*/) { return 1; }
};
static_assert(lsq::Basis<BrokenLine>);

int main() {
  const Eigen::ArrayXd strain = Eigen::ArrayXd::LinSpaced(200, 0, 5);
  const Eigen::ArrayXd stress =
      (200 * strain).min(360 + 20 * strain) + 5 * Eigen::ArrayXd::Random(strain.size());

  const BrokenLine basis{.knee = 2};
  const Eigen::VectorXd theta = lsq::ols(basis, strain, stress).coefficients();
  std::cout << "slope below the knee: " << theta[1] << " (true 200)\n"
            << "slope above the knee: " << theta[1] + theta[2] << " (true 20)\n";

  const auto curve = lsq::lwr(basis, strain, stress, lsq::gaussian(0.5));
  std::cout << "local fit at the knee: " << curve.predict_at(2.0) << " (true 400)\n";
}
