// What every basis must do, whatever its columns are.
#include <set>

#include "basis/catalogue.hpp"

namespace {

using lsq::Index;
using lsq::Term;
using test::MatrixXd;

/// More rows than a chunk of scratch holds, and no multiple of a pack.
MatrixXd law_points(Index d) { return test::Random(2).uniform(2101, d); }

}  // namespace

TEST_CASE("A basis gives the same values in every precision and on every kernel") {
  test::for_each_basis([](const auto& basis, Index d) {
    const MatrixXd x = law_points(d);
    const lsq::Matrix<long double> wide = x.cast<long double>();
    const MatrixXd exact = lsq::design_matrix(basis, wide).template cast<double>();
    test::for_each_instruction_set(
        [&] { CHECK(test::error(lsq::design_matrix(basis, x), exact, 1) < 1e-14); });
  });
}

TEST_CASE("A basis fills its block and nothing else, and a row does not depend on the others") {
  test::for_each_basis([](const auto& basis, Index d) {
    const MatrixXd x = law_points(d), all = lsq::design_matrix(basis, x);
    for (const Index rows : {0, 1, 7, 19}) {
      MatrixXd got = MatrixXd::Constant(rows + 4, all.cols() + 2, 42), want = got;
      basis.evaluate(lsq::ConstRows<>(x.middleRows(5, rows)),
                     lsq::Rows<>(got.block(3, 1, rows, all.cols())));
      want.block(3, 1, rows, all.cols()) = all.middleRows(5, rows);
      CHECK(test::error(got, want, 1) < 1e-15);
    }
  });
}

TEST_CASE("The derivatives of a basis are the limits of its differences") {
  test::for_each_basis([](const auto& basis, Index d) {
    constexpr long double step = 1e-8L;
    const MatrixXd x = law_points(d);
    for (Index v = 0; v < d; ++v) {
      lsq::Matrix<long double> above = x.cast<long double>(), below = above;
      above.col(v).array() += step;
      below.col(v).array() -= step;
      const lsq::Matrix<long double> rise =
          lsq::design_matrix(basis, above) - lsq::design_matrix(basis, below);
      const MatrixXd want = (rise / (2 * step)).cast<double>();
      test::for_each_instruction_set(
          [&] { CHECK(test::error(test::slopes_of(basis, x, v), want, 1) < 1e-7); });
    }
  });
}

TEST_CASE("Each derivative of a basis is the slope of the one before") {
  test::for_each_basis([](const auto& basis, Index d) {
    constexpr double step = 1e-6;
    const MatrixXd x = law_points(d).topRows(150);
    const Index highest = lsq::SmoothBasis<std::decay_t<decltype(basis)>> ? 6 : 1;
    for (Index v = 0; v < d; ++v) {
      const auto at = [&](double shift, Index order) {
        MatrixXd points = x, out(x.rows(), basis.size(d));
        points.col(v).array() += shift;
        lsq::detail::derivative_of(basis, points, v, order, out);
        return out;
      };
      for (Index order = 1; order <= highest; ++order) {
        const MatrixXd want = (at(step, order - 1) - at(-step, order - 1)) / (2 * step);
        CHECK(test::error(at(0, order), want, 1 + want.cwiseAbs().maxCoeff()) < 1e-7);
      }
    }
  });
}

TEST_CASE("Higher derivatives pass through an AnyBasis, and a part without them says so") {
  const lsq::AnyBasis cubic = lsq::polynomial(3), own = test::own_functions();
  const lsq::AnyBasis product = lsq::tensor(cubic, cubic), sum = cubic + own;
  const auto derivative = [](const lsq::AnyBasis& basis, Index order) {
    MatrixXd out(1, basis.size(1));
    lsq::detail::derivative_of(basis, test::vec({2}), 0, order, out);
    return out;
  };
  CHECK(derivative(cubic, 2) == MatrixXd{{0, 0, 2, 12}});
  CHECK(derivative(product, 4)(0, 15) == 6 * 5 * 4 * 3 * 4);  // of x to the sixth
  CHECK(test::fails_with("no derivative of order 2", [&] { return derivative(sum, 2); }));
  CHECK(test::fails_with("order of a derivative is -1", [&] { return derivative(cubic, -1); }));
  CHECK(cubic.target<lsq::Polynomial<>>()->degree() == 3);
  CHECK(own.target<lsq::Polynomial<>>() == nullptr);
}

TEST_CASE("What a basis says of its columns is true") {
  test::for_each_basis([]<class B>(const B& basis, Index d) {
    const MatrixXd x = law_points(d), design = lsq::design_matrix(basis, x);
    const test::VectorXd ones = test::VectorXd::Ones(x.rows());
    const Index p = design.cols();

    const int fixed = lsq::detail::static_size<B>(static_cast<int>(d));
    CHECK((fixed == Eigen::Dynamic || fixed == p));

    const Index unit = lsq::detail::unit_sum(basis, d);
    if (unit > 0) CHECK(test::error(design.leftCols(unit).rowwise().sum(), ones) < 1e-15);

    std::vector<std::string> predictors{"u", "v", "w"};
    predictors.resize(static_cast<std::size_t>(d));
    const std::vector<std::string> names = lsq::detail::term_names(basis, predictors);
    CHECK(std::ssize(names) == p);
    CHECK(std::set<std::string>(names.begin(), names.end()).size() == names.size());

    std::vector<Term> terms(static_cast<std::size_t>(p));
    lsq::detail::describe_terms(basis, d, terms);
    for (Index j = 0; const Term& term : terms) {
      if (term.kind == Term::Kind::constant) CHECK(design.col(j) == ones);
      if (term.kind == Term::Kind::product) {
        REQUIRE(term.parent < j);
        const test::VectorXd parent = term.parent < 0 ? ones : design.col(term.parent);
        CHECK(test::error(design.col(j), parent.cwiseProduct(x.col(term.predictor))) < 1e-15);
      }
      ++j;
    }

    if constexpr (lsq::BandedBasis<B>) {
      std::vector<Index> first(static_cast<std::size_t>(x.rows()));
      MatrixXd band(x.rows(), basis.band()), spread = MatrixXd::Zero(x.rows(), p);
      basis.evaluate_band(lsq::ConstRows<>(x), first, lsq::Rows<>(band));
      for (Index i = 0; i < x.rows(); ++i) {
        spread.row(i).segment(first[static_cast<std::size_t>(i)], band.cols()) = band.row(i);
      }
      CHECK(spread == design);
    }
  });
}

TEST_CASE("A NaN point gives a row with a NaN, and spoils no other") {
  test::for_each_basis([](const auto& basis, Index d) {
    MatrixXd x = law_points(d).topRows(9);
    x.row(4).setConstant(lsq::detail::not_a_number<double>);
    const MatrixXd design = lsq::design_matrix(basis, x);
    for (Index i = 0; i < x.rows(); ++i) CHECK(design.row(i).hasNaN() == (i == 4));
  });
}
