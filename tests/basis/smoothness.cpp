#include "basis/catalogue.hpp"
#include "lsq/ols.hpp"

namespace {

using lsq::AnyBasis;
using lsq::Index;
using test::MatrixXd;
using test::VectorXd;

/// The sum of the squared second differences down each column.
double roughness(const MatrixXd& c) {
  double total = 0;
  for (Index j = 0; j < c.cols(); ++j) {
    for (Index i = 2; i < c.rows(); ++i) {
      total += std::pow(c(i, j) - 2 * c(i - 1, j) + c(i - 2, j), 2);
    }
  }
  return total;
}

}  // namespace

TEST_CASE("The smoothness penalty sums the second differences of each spline") {
  const auto seven = lsq::on_columns({0}, test::cubic());
  const auto five = lsq::on_columns({1}, lsq::bspline(2, lsq::uniform_knots(2, 3, 0, 1)));
  const auto check = [](const auto& basis, const VectorXd& theta, double want) {
    const MatrixXd penalty = lsq::smoothness_penalty(basis, 2);
    REQUIRE(penalty.rows() == theta.size());
    CHECK(test::error(theta.dot(penalty.lazyProduct(theta)), want) < 1e-13);
  };
  VectorXd c = test::Random(5).normal(35);
  CHECK(lsq::smoothness_penalty(test::cubic(), 1) == lsq::difference_penalty(7));
  CHECK(test::error(lsq::smoothness_penalty(test::cubic(), 1, 0.3),
                    0.3 * lsq::difference_penalty(7)) < 1e-13);

  VectorXd second = VectorXd::Zero(5);
  second.tail(4) = c.segment(7, 4);
  const double both = roughness(c.head(7)) + roughness(second);
  check(seven + five, c.head(11), both);
  check(AnyBasis(seven) + AnyBasis(five), c.head(11), both);
  check(seven + five + lsq::linear(), c.head(13), both);
  check(lsq::identity() + seven, c.head(9), roughness(c.segment(2, 7)));

  c[0] = 0;
  const MatrixXd grid = MatrixXd::Map(c.data(), 5, 7);
  const double surface = roughness(grid) + roughness(grid.transpose());
  check(lsq::tensor(seven, five), c, surface);
  check(lsq::no_intercept(lsq::tensor(seven, five)), c.tail(34), surface);
  CHECK(
      test::fails_with("with a bspline", [] { return lsq::smoothness_penalty(lsq::linear(), 1); }));
}

TEST_CASE("A penalised sum of splines does not depend on which of them loses a column") {
  test::Random random(6);
  const MatrixXd x = random.uniform(200, 2);
  const VectorXd noise = random.normal(200), plane = 3 * x.col(0) - 2 * x.col(1);
  const AnyBasis a = lsq::on_columns({0}, test::cubic()), b = lsq::on_columns({1}, test::cubic());
  const auto fitted = [&](const AnyBasis& basis, const VectorXd& y, double lambda) -> VectorXd {
    return lsq::ols(basis, x, y, {.penalty = lsq::smoothness_penalty(basis, 2, lambda)}).predict(x);
  };
  CHECK(test::error(fitted(a + b, noise, 3), fitted(b + a, noise, 3), 1) < 1e-12);
  for (const double power : {10.5, 14.5}) {
    CHECK(test::error(fitted(a + b, plane, std::pow(10, power)), plane, 1) < 1e-9);
  }
}
