#include "lsq/detail/linalg/ldlt.hpp"

#include "support/catch.hpp"
#include "support/data.hpp"

namespace test {

TEMPLATE_TEST_CASE("Cholesky solves dense and banded systems", "", double,
                   lsq::detail::DoubleDouble<double>) {
  using namespace lsq::detail;
  using N = TestType;
  const Index m = GENERATE(2, 9, 70), band = GENERATE(0, 3), width = GENERATE(1, 11);
  CAPTURE(m, band, width);
  Random random(2);
  SymmetricMatrix<N> g;
  g.reset(m, band);
  for (Index j = 1; j < m; ++j) {
    for (Index i = j; i < g.end(j); ++i) {
      g(i, j) = N(i == j ? static_cast<double>(m) : random.uniform());
    }
  }
  Buffer<N, 16> want, b;
  want.assign_zeros(m * width);
  for (Index i = width; i < m * width; ++i) want[i] = N(random.normal());

  for_each_instruction_set([&] {
    b.assign_zeros(m * width);
    g.subtract_product(b.data(), want.data(), width);
    Ldlt<N> factor{{g, band, Padding::whole_packs}};
    factor.factor([](Index j, double /*pivot*/) { return j > 0; });
    factor.solve(b.data(), width);
    double worst = 0;
    for (Index i = 0; i < m * width; ++i) {
      worst = std::max(worst, error(rounded(b[i] + want[i]), 0, 1));
    }
    CHECK(worst < (is_double_double<N> ? 1e-29 : 1e-14));
  });
}

}  // namespace test
