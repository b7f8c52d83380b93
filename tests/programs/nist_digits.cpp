// Prints, as a Markdown table, the fewest correct digits of any coefficient on each of NIST's sets.
#include <Eigen/Cholesky>
#include <Eigen/QR>
#include <cstdio>

#include "global/nist.hpp"
#include "lsq/ols.hpp"

int main() {
  using test::MatrixXd;
  if (test::nist_folder().empty()) {
    std::fputs("Set LSQ_NIST to the folder that holds NIST's data sets.\n", stderr);
    return 1;
  }
  std::puts(
      "| Set | `ols` | its standard errors | `Accumulator` | Eigen `colPivHouseholderQr` | Eigen "
      "`householderQr` | Normal equations |");
  std::puts("|---|--:|--:|--:|--:|--:|--:|");
  for (const test::NistSet& set : test::nist_sets()) {
    set.with_basis([&](const auto& basis) {
      const auto digits = [&](const test::VectorXd& theta) {
        return test::digits(theta, set.coefficients);
      };
      const auto fit = lsq::ols(basis, set.x, set.y);
      lsq::Accumulator accumulator(basis, set.x.cols());
      for (lsq::Index i = 0; i < set.y.size(); ++i) accumulator.add_one(set.x.row(i), set.y[i]);
      const MatrixXd x = lsq::design_matrix(basis, set.x), gram = x.transpose() * x;
      std::printf(
          "| %s | %.1f | %.1f | %.1f | %.1f | %.1f | %.1f |\n", set.name.c_str(),
          digits(fit.coefficients()), test::digits(fit.standard_errors(), set.standard_errors),
          digits(accumulator.solve().coefficients()), digits(x.colPivHouseholderQr().solve(set.y)),
          digits(x.householderQr().solve(set.y)), digits(gram.ldlt().solve(x.transpose() * set.y)));
    });
  }
}
