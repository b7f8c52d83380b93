#include "basis/catalogue.hpp"

using lsq::design_matrix;
using lsq::Index;
using lsq::on_columns;
using test::fails_with;
using test::MatrixXd;
using test::vec;

namespace {

/// The least that a basis can be: for double only, and with no extras.
struct Cube {
  static Index size(Index /*d*/) { return 1; }
  static void evaluate(lsq::ConstRows<> x, lsq::Rows<> out) { out = x.leftCols(1).array().cube(); }
};

}  // namespace

TEST_CASE("A sum of bases holds the constant once") {
  const MatrixXd x{{2, 3}};
  const auto first = on_columns({0}, lsq::polynomial(2));
  const auto second = on_columns({1}, lsq::linear());
  CHECK(design_matrix(first + second, x) == MatrixXd{{1, 2, 4, 3}});
  CHECK(design_matrix(first + lsq::polynomial(0), x) == MatrixXd{{1, 2, 4}});
  CHECK(design_matrix(Cube{} + first + second, x) == MatrixXd{{8, 1, 2, 4, 3}});
  CHECK(design_matrix(no_intercept(Cube{} + first + second), x) == MatrixXd{{8, 2, 4, 3}});
  CHECK(concat(second, first).names({"a", "b"}) ==
        std::vector<std::string>{"(Intercept)", "b", "a", "a^2"});

  const auto hats = on_columns({0}, lsq::bspline(1, {0, 0, 8, 8}));
  CHECK(design_matrix(hats + second, x) == MatrixXd{{0.75, 0.25, 3}});
  CHECK(design_matrix(second + hats, x) == MatrixXd{{1, 3, 0.25}});
}

TEST_CASE("A tensor holds every product, and knows its monomials") {
  const auto basis = tensor(on_columns({0}, lsq::polynomial(2)), on_columns({1}, lsq::linear()));
  CHECK(design_matrix(basis, MatrixXd{{2, 3}}) == MatrixXd{{1, 3, 2, 6, 4, 12}});
  CHECK(basis.names({"a", "b"}) ==
        std::vector<std::string>{"(Intercept)", "b", "a", "a*b", "a^2", "a^2*b"});
  std::vector<lsq::Term> terms(6);
  lsq::detail::describe_terms(basis, 2, terms);
  for (const lsq::Term& term : terms) CHECK(term.kind != lsq::Term::Kind::other);
}

TEST_CASE("A basis too wide for the stack gives the same columns") {
  const MatrixXd x = test::Random(5).uniform(150, 200);
  CHECK(design_matrix(no_intercept(lsq::linear()), x) == x);
}

TEST_CASE("on_columns takes a list that is made at run time") {
  const std::vector<Index> columns{2, 0};
  CHECK(design_matrix(on_columns(columns, lsq::linear()), MatrixXd{{5, 6, 7}}) ==
        MatrixXd{{1, 7, 5}});
}

TEST_CASE("Combinators pass on just the extras that their parts have") {
  const auto safe = tensor(lsq::linear(), on_columns({0, 1}, lsq::linear())) + lsq::linear();
  using Safe = std::remove_const_t<decltype(safe)>;
  CHECK(lsq::detail::traits_of<double>(safe).thread_safe);
  STATIC_REQUIRE(lsq::DifferentiableBasis<Safe, long double>);
  STATIC_REQUIRE(lsq::detail::static_size<Safe>(3) == 15);
  STATIC_REQUIRE(lsq::detail::static_size<Safe>(Eigen::Dynamic) == Eigen::Dynamic);

  const auto plain = no_intercept(lsq::linear() + tensor(on_columns({0}, Cube{}), Cube{}));
  using Plain = std::remove_const_t<decltype(plain)>;
  STATIC_REQUIRE(lsq::Basis<Plain>);
  STATIC_REQUIRE(!lsq::Basis<Plain, long double>);
  STATIC_REQUIRE(!lsq::DifferentiableBasis<Plain>);
  CHECK(!lsq::detail::traits_of<double>(plain).thread_safe);
  STATIC_REQUIRE(lsq::BandedBasis<decltype(on_columns({0}, test::cubic()))>);
}

TEST_CASE("Combinators refuse wrong columns and sizes past the limit") {
  const auto refuses = [](const char* words, const auto& basis) {
    return fails_with(words, [&] { return design_matrix(basis, vec({1})); });
  };
  const auto wide = lsq::polynomial(5000);
  CHECK(refuses("only columns 0 to 0", on_columns({1}, lsq::linear())));
  CHECK(refuses("8192", wide + wide));
  CHECK(refuses("8192", lsq::identity() + lsq::polynomial(std::numeric_limits<Index>::max())));
  CHECK(
      refuses("8192", tensor(tensor(tensor(wide, wide), wide), tensor(wide, tensor(wide, wide)))));
  CHECK(refuses("no columns", no_intercept(lsq::polynomial(0))));
  CHECK(fails_with("count from 0", [] { return on_columns({-1}, lsq::linear()); }));
  CHECK(fails_with("column 1 twice", [] { return on_columns({1, 1}, lsq::linear()); }));
  CHECK(fails_with("at least one", [] { return on_columns(std::vector<Index>(), lsq::linear()); }));
}
