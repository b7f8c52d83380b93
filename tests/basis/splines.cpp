#include "basis/catalogue.hpp"

using lsq::design_matrix;
using lsq::Index;
using test::fails_with;
using test::MatrixXd;
using test::vec;
using test::VectorXd;

TEST_CASE("B-splines and their derivatives are those of R's splineDesign") {
  const auto basis = lsq::bspline(3, test::reference("data/bspline_knots").column("knot"));
  for (const auto& group : test::reference("expected/bspline_basis").grouped({"derivative"})) {
    const test::Csv& rows = group.second;
    MatrixXd want(rows.rows(), 9), got = want;
    for (Index j = 0; j < 9; ++j) want.col(j) = rows.column('b' + std::to_string(j));
    test::for_each_instruction_set([&] {
      basis.derivative<double>(rows.column("x"), 0, std::stoi(group.first), got);
      CHECK(test::error(got, want, 1) < 1e-14);
    });
  }
}

TEST_CASE("The last piece of a spline holds the last knot") {
  const auto basis = lsq::bspline(3, {0, 0, 0, 0, 0.5, 1, 1, 1, 1});
  CHECK(design_matrix(basis, vec({1})) == MatrixXd{{0, 0, 0, 0, 1}});
  CHECK(design_matrix(lsq::bspline(0, {0, 1, 2}), vec({0, 1, 2})) ==
        MatrixXd{{1, 0}, {0, 1}, {0, 1}});
}

TEST_CASE("Beyond the end knots the end pieces go on") {
  const auto bernstein = lsq::bspline(2, {0, 0, 0, 1, 1, 1});  // (1 − x)², 2x(1 − x), x·x
  CHECK(design_matrix(bernstein, vec({-1, 3})) == MatrixXd{{4, -4, 1}, {4, -12, 9}});
  const auto empty_ends = lsq::bspline(1, {-1, 0, 0, 1, 1, 2});
  CHECK(design_matrix(empty_ends, vec({-1, 1, 2})) ==
        MatrixXd{{0, 2, -1, 0}, {0, 0, 1, 0}, {0, -1, 2, 0}});
}

TEST_CASE("B-splines give x back from the means of their knots") {  // Greville's identity
  const Index degree = GENERATE(1, 3, 8, 31), intervals = GENERATE(1, 2, 37, 200);
  const double unit = GENERATE(1.0, 1e-150, 1e150);
  const VectorXd x = unit * test::Random(4).normal(501).array().exp();
  const VectorXd knots = lsq::quantile_knots(degree, intervals, x);
  VectorXd means(intervals + degree);
  for (Index j = 0; j < means.size(); ++j) means[j] = knots.segment(j + 1, degree).mean();
  const MatrixXd design = design_matrix(lsq::bspline(degree, knots), x);
  CHECK(test::error(design * means, x) < 1e-14);
  CHECK(design.minCoeff() >= 0);
}

TEST_CASE("Knots are placed evenly or at quantiles") {
  const double nan = lsq::detail::not_a_number<double>;
  CHECK(lsq::uniform_knots(2, 2, 0, 1) == vec({-1, -0.5, 0, 0.5, 1, 1.5, 2}));
  CHECK(lsq::uniform_knots(1, 2, vec({4, nan, 0, 1})) == vec({-2, 0, 2, 4, 6}));
  CHECK(lsq::quantile_knots(1, 2, std::vector<int>{10, 1, 2, 3}) == vec({1, 1, 2.5, 10, 10}));
  CHECK(lsq::quantile_knots(1, 4, vec({0, 0, 0, 0, 0, nan, 0, 1, 2, 3})) == vec({0, 0, 1, 3, 3}));
}

TEST_CASE("Bad knots are refused, with the cause") {
  const double inf = std::numeric_limits<double>::infinity();
  CHECK(fails_with("at least 8 knots", [] { return lsq::bspline(3, {0, 0.5, 1}); }));
  CHECK(fails_with("do in row 2", [] { return lsq::bspline(1, {0, 2, 1, 3}); }));
  CHECK(fails_with("more than degree + 1", [] { return lsq::bspline(1, {0, 0, 0, 1, 1}); }));
  CHECK(fails_with("no range", [] { return lsq::bspline(1, {0, 1, 1, 2}); }));
  CHECK(fails_with("not finite in row 1", [&] { return lsq::bspline(0, {0, inf}); }));
  CHECK(fails_with("from 0 to 31", [] { return lsq::bspline(32, {0, 1}); }));
  CHECK(fails_with("one column", [] { return lsq::bspline(0, MatrixXd::Ones(2, 2)); }));
  CHECK(fails_with("from 1 to 8189", [] { return lsq::uniform_knots(3, Index{1} << 60, 0, 1); }));
  CHECK(fails_with("lo < hi", [] { return lsq::uniform_knots(3, 2, 1, 0); }));
  CHECK(fails_with("two different", [] { return lsq::quantile_knots(3, 2, vec({1, 1})); }));
  CHECK(fails_with("infinite in row 1", [&] { return lsq::quantile_knots(3, 2, vec({1, inf})); }));
}

TEST_CASE("Each point finds its piece, on a knot and just beside one") {
  const double origin = GENERATE(0.0, 1.7e9), skew = GENERATE(0.0, 3.0);
  VectorXd knots = (skew * test::Random(6).normal(300)).array().exp() + 0.01;
  knots[0] = origin;
  for (Index i = 1; i < knots.size(); ++i) knots[i] += knots[i - 1];
  const VectorXd starts = knots.head(299);
  const VectorXd ends = knots.tail(299).unaryExpr([](double t) { return std::nextafter(t, 0.0); });
  test::for_each_instruction_set([&] {
    CHECK(design_matrix(lsq::bspline(0, knots), starts).isIdentity(0));
    CHECK(design_matrix(lsq::bspline(0, knots), ends).isIdentity(0));
  });
}
