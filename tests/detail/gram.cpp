#include "lsq/detail/linalg/syrk.hpp"

#include "support/big.hpp"
#include "support/catch.hpp"
#include "support/data.hpp"

namespace test {

TEST_CASE("Gram kernels match plain loops, the exact one to twice the precision") {
  using namespace lsq::detail;
  Big::precision = 8;
  const Index leading = GENERATE(1, 4, 7, 10, 141), extra = GENERATE(0, 1, 6), rows = 256;
  CAPTURE(leading, extra);
  const GramShape shape{leading, leading + extra};
  Random random(1);
  MatrixXd block = MatrixXd::Zero(rows, shape.padded());
  block.leftCols(shape.columns) = random.normal(rows, shape.columns).array().exp();
  const VectorXd norms = block.colwise().norm();

  for_each_instruction_set([&] {
    VectorXd plain = VectorXd::Zero(shape.entries()), high = plain, low = plain;
    const double* z = block.data();
    syrk<false, double>({shape, z, z, rows, rows, plain.data()});
    syrk<true, double>(
        {shape, z, z, rows, rows, high.data(), 0, nullptr, 0, norms.data(), low.data()});
    double plain_error = 0, exact_error = 0;
    for (Index j = 0; j < shape.columns; ++j) {
      for (Index i = 0; i <= j; ++i) {
        if ((i >= leading && i != j) || (leading > 100 && (i + j) % 13 != 0)) continue;
        const Index at = shape.at(i, j);
        REQUIRE(std::isfinite(high[at] + low[at]));  // as a Big must be
        Big want;
        for (Index r = 0; r < rows; ++r) want = want + Big(block(r, i)) * Big(block(r, j));
        const auto missing = static_cast<double>((want - Big(high[at]) - Big(low[at])).value());
        plain_error = std::max(plain_error, error(plain[at], static_cast<double>(want.value())));
        exact_error = std::max(exact_error, error(missing, 0, norms[i] * norms[j]));
      }
    }
    CHECK(plain_error < 2e-15);
    CHECK(exact_error < 5e-29);
  });
}

}  // namespace test
