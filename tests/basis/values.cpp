// The columns of each basis, against closed forms.
#include "basis/catalogue.hpp"

using lsq::design_matrix;
using lsq::Index;
using test::fails_with;
using test::MatrixXd;
using test::vec;
using test::VectorXd;

TEST_CASE("polynomial orders its monomials by degree") {
  const MatrixXd x{{2, 3}};
  CHECK(design_matrix(lsq::polynomial(3), x) == MatrixXd{{1, 2, 3, 4, 6, 9, 8, 12, 18, 27}});
  CHECK(lsq::polynomial(2).names({"a", "b"}) ==
        std::vector<std::string>{"(Intercept)", "a", "b", "a^2", "a*b", "b^2"});
  CHECK(fails_with("negative", [] { return lsq::polynomial(-1); }));
  CHECK(
      fails_with("8192", [] { return design_matrix(lsq::polynomial(50), MatrixXd::Ones(1, 50)); }));
}

TEST_CASE("Powers of integers do not wrap") {
  CHECK(design_matrix(lsq::polynomial(3), std::vector<int>{2000}) == MatrixXd{{1, 2e3, 4e6, 8e9}});
}

TEST_CASE("functions and row_functions hold 1 and the callables") {
  double (*const root)(double) = std::sqrt;
  const auto basis = lsq::functions(root, [](double x) { return x > 5; });
  CHECK(design_matrix(basis, vec({4, 9})) == MatrixXd{{1, 2, 0}, {1, 3, 1}});
  CHECK(design_matrix(lsq::functions(), vec({4})) == MatrixXd{{1}});
  CHECK(basis.names({"t"}) == std::vector<std::string>{"(Intercept)", "h1(t)", "h2(t)"});
  CHECK(basis.named("root", "late").concurrent().names({"t"}) ==
        std::vector<std::string>{"(Intercept)", "root", "late"});
  CHECK(fails_with("row_functions", [&] { return design_matrix(basis, MatrixXd::Ones(3, 2)); }));

  const auto rows = lsq::row_functions([](const auto& x) { return x[0] / x[1]; },
                                       [](const VectorXd& x) { return x.sum(); });
  CHECK(design_matrix(rows, MatrixXd{{6, 3}, {1, 4}}) == MatrixXd{{1, 2, 9}, {1, 0.25, 5}});

  STATIC_REQUIRE(!lsq::DifferentiableBasis<decltype(basis)>);
  STATIC_REQUIRE(!lsq::detail::is_thread_safe<decltype(basis)>);
  STATIC_REQUIRE(lsq::detail::is_thread_safe<decltype(basis.concurrent())>);
}

TEST_CASE("chebyshev is cos(k·acos t), at an epoch offset too", "[fast-math]") {
  const double origin = GENERATE(0.0, 1.7e9);
  const VectorXd x = VectorXd::LinSpaced(13, origin, origin + 3);
  const MatrixXd got = design_matrix(lsq::chebyshev(9, origin, origin + 3), x);
  const VectorXd angle = ((x.array() - origin) / 1.5 - 1).acos();
  for (int k = 0; k <= 9; ++k) CHECK(test::error(got.col(k), (k * angle.array()).cos(), 1) < 1e-14);
  CHECK(design_matrix(lsq::chebyshev(3, -1, 1), vec({2})) == MatrixXd{{1, 2, 7, 26}});
}

TEST_CASE("fourier keeps every digit of the phase", "[fast-math]") {
  const double origin = GENERATE(0.0, -50.0, 1.7e9, 1.7e15, 1e100);
  const double period = GENERATE(86400.0, 0.1);
  const VectorXd x = origin + 3 * period * test::Random(3).uniform(101).array();
  MatrixXd want = MatrixXd::Ones(x.size(), 41);
  for (Index i = 0; i < x.size(); ++i) {
    const long double angle =
        2 * std::numbers::pi_v<long double> * std::fmod(x[i], period) / period;
    for (Index k = 1; k <= 20; ++k) {
      want(i, 2 * k - 1) = static_cast<double>(std::cos(k * angle));
      want(i, 2 * k) = static_cast<double>(std::sin(k * angle));
    }
  }
  test::for_each_instruction_set(
      [&] { CHECK(test::error(design_matrix(lsq::fourier(20, period), x), want, 1) < 5e-16); });
}

TEST_CASE("fourier is exact at quarter turns, and as precise as long double", "[fast-math]") {
  const VectorXd months = VectorXd::LinSpaced(25, 24000, 24024);
  test::for_each_instruction_set([&] {
    const MatrixXd design = design_matrix(lsq::fourier(6, 12), months);
    CHECK(design.col(12).isZero(0));
    CHECK(design.col(11).cwiseAbs().isOnes(0));
  });
  const auto wide = design_matrix(lsq::fourier(1, 12), std::vector<long double>{1.2e10L + 1});
  CHECK(std::abs(wide(0, 2) - 0.5L) <= lsq::detail::epsilon<long double>);
}

TEST_CASE("rbf is a Gaussian of the distance, in any units") {
  const double unit = GENERATE(1.0, 1e-200, 1e200);
  const MatrixXd centres = unit * MatrixXd{{0, 0}, {3, 4}, {3000, 0}};
  const MatrixXd got = design_matrix(lsq::rbf(centres, 5 * unit), centres.topRows(1));
  CHECK(test::error(got, MatrixXd{{1, 1, std::exp(-0.5), 0}}) < 1e-15);
}

TEST_CASE("A basis refuses arguments that make no sense", "[fast-math]") {
  const double nan = lsq::detail::not_a_number<double>;
  const Index huge = std::numeric_limits<Index>::max();
  const MatrixXd two = MatrixXd::Ones(3, 2);
  CHECK(fails_with("from 0 to 8191", [] { return lsq::chebyshev(-1, 0, 1); }));
  CHECK(fails_with("from 0 to 8191", [&] { return lsq::chebyshev(huge, 0, 1); }));
  CHECK(fails_with("lo < hi", [] { return lsq::chebyshev(2, 1, 1); }));
  CHECK(fails_with("finite", [&] { return lsq::chebyshev(2, nan, 1); }));
  CHECK(fails_with("on_columns", [&] { return design_matrix(lsq::chebyshev(2, 0, 1), two); }));
  CHECK(fails_with("harmonics", [&] { return lsq::fourier(huge, 1); }));
  CHECK(fails_with("period", [] { return lsq::fourier(2, 0); }));
  CHECK(fails_with("on_columns", [&] { return design_matrix(lsq::fourier(2, 1), two); }));
  CHECK(fails_with("width", [] { return lsq::rbf({0, 1}, -1); }));
  CHECK(fails_with("centres is not finite in row 1", [&] { return lsq::rbf({0, nan}, 1); }));
  CHECK(fails_with("number of centres", [] { return lsq::rbf(VectorXd(), 1); }));
  CHECK(fails_with("Each centre is a row", [&] {
    return design_matrix(lsq::rbf({0, 1}, 1), two);
  }));
}
