#include "basis/catalogue.hpp"
#include "lsq/lsq.hpp"

namespace {

using lsq::AnyBasis;
using lsq::Index;
using test::fails_with;
using test::MatrixXd;
using test::vec;
using test::VectorXd;

/// R's warpbreaks, from Tippett (1950), Technological Applications of Statistics.
struct Warpbreaks {
  VectorXd breaks = vec({26, 30, 54, 25, 70, 52, 51, 26, 67, 18, 21, 29, 17, 12, 18, 35, 30, 36,
                         36, 21, 24, 18, 10, 43, 28, 15, 26, 27, 14, 29, 19, 29, 31, 41, 20, 44,
                         42, 26, 19, 16, 39, 28, 21, 39, 29, 20, 21, 24, 17, 13, 15, 15, 16, 28});
  MatrixXd x{54, 2};
  AnyBasis wool = lsq::on_columns({0}, lsq::factor({1, 2}));
  AnyBasis tension = lsq::on_columns({1}, lsq::factor({1, 2, 3}).named("L", "M", "H"));

  Warpbreaks() {
    for (Index i = 0; i < x.rows(); ++i) {
      const Index its_wool = 1 + i / 27, its_tension = 1 + i / 9 % 3;
      x(i, 0) = static_cast<double>(its_wool);
      x(i, 1) = static_cast<double>(its_tension);
    }
  }
};

}  // namespace

TEST_CASE("Factors give the coefficients and errors of R's lm") {
  const Warpbreaks data;
  // R 4.2.2: summary(lm(breaks ~ wool + tension, warpbreaks))
  const auto sum = lsq::ols(AnyBasis(data.wool + data.tension), data.x, data.breaks);
  CHECK(test::error(sum.coefficients(),
                    vec({39.27777777777778, -5.77777777777778, -10, -14.72222222222222})) < 1e-12);
  CHECK(test::error(sum.standard_errors(), vec({3.16178310894083, 3.16178310894083,
                                                3.87237764712784, 3.87237764712784})) < 1e-12);
  CHECK(test::error(sum.r_squared(), 0.269140665741357) < 1e-12);

  // The same for breaks ~ wool * tension, in the order of the tensor.
  const AnyBasis both = lsq::tensor(data.wool, data.tension);
  const auto crossed = lsq::ols(both, data.x, data.breaks);
  CHECK(test::error(crossed.coefficients(),
                    vec({44.5555555555555, -20.5555555555556, -20, -16.3333333333333,
                         21.1111111111111, 10.5555555555555})) < 1e-12);
  CHECK(test::error(crossed.standard_errors(),
                    vec({3.64676134573640, 5.15729935387838, 5.15729935387838, 5.15729935387838,
                         7.29352269147281, 7.29352269147281})) < 1e-12);
  CHECK(both.names({"wool", "tension"}) ==
        std::vector<std::string>{"(Intercept)", "tension=M", "tension=H", "wool=2",
                                 "wool=2*tension=M", "wool=2*tension=H"});
}

TEST_CASE("A factor takes its levels in the order given, and refuses other values by name") {
  using lsq::design_matrix;
  const lsq::Factor basis = lsq::factor(std::vector{8, 4, 6});
  CHECK(design_matrix(basis, vec({4, 6, 8})) == MatrixXd{{1, 1, 0}, {1, 0, 1}, {1, 0, 0}});
  CHECK(fails_with("holds 5.25, which is no level", [&] {
    return design_matrix(basis, vec({4, 5.25}));
  }));
  CHECK(fails_with("holds -1,", [&] { return design_matrix(basis, vec({-1})); }));
  CHECK(fails_with("holds 1000000000000001,", [] {
    return design_matrix(lsq::factor({0, 1e15}), vec({1e15 + 1}));
  }));
  CHECK(design_matrix(lsq::factor({0.1, 0.3}), vec({3 * 0.1, static_cast<double>(0.1F)})) ==
        MatrixXd{{1, 1}, {1, 0}});
  CHECK(fails_with("level 2 stands twice", [] { return lsq::factor({2, 1, 2}); }));
  CHECK(fails_with("number of levels", [] { return lsq::factor(std::vector<int>{}); }));
  CHECK(fails_with("each of the 3 levels", [&] { return basis.named("a"); }));
}

TEST_CASE("A missing level is skipped in a fit, and predicts NaN") {
  constexpr double missing = lsq::detail::not_a_number<double>;
  const AnyBasis basis = lsq::factor({3, 7});
  const VectorXd x = vec({3, 7, missing, 3, 7}), y = vec({1, 10, 99, 3, 20});
  CHECK(fails_with("NaN in row 2", [&] { return lsq::ols(basis, x, y); }));
  const auto fit = lsq::ols(basis, x, y, {.skip_missing = true});
  CHECK(test::error(fit.predict(x), vec({2, 15, missing, 2, 15})) < 1e-14);
  CHECK(fails_with("holds 4,", [&] { return fit.predict_at(4.0); }));
}

TEST_CASE("Both solvers fit a line for each level, and ask a factor only for its levels") {
  constexpr Index n = 3001;
  constexpr double missing = lsq::detail::not_a_number<double>;
  MatrixXd x = test::Random(3).uniform(n, 2);
  for (Index i = 0; i < n; ++i) x(i, 0) = static_cast<double>(1 + i % 3);
  const VectorXd y = x.col(0).array().square() + x.col(0).array() * x.col(1).array();
  const AnyBasis group = lsq::on_columns({0}, lsq::factor({1, 2, 3}));
  const AnyBasis lines = lsq::tensor(group, AnyBasis(lsq::on_columns({1}, lsq::linear())));
  const auto check = [&](const auto& fit) {
    CHECK(test::error(fit.predict(x), y) < 1e-10);
    CHECK(test::error(fit.derivative(x, 1), x.col(0)) < 1e-9);
    CHECK(test::error(fit.derivative(x, 0), VectorXd::Constant(n, missing)) == 0);
    CHECK(test::error(fit.predict(MatrixXd{{missing, 0.5}, {2, 0.5}}), vec({missing, 5})) < 1e-10);
  };
  check(lsq::ols(lines, x, y));
  check(lsq::lwr(lines, x, y, lsq::gaussian(1.0)));

  // Beside a column this small, the rank rule steps away from the data to estimate slopes.
  const AnyBasis tiny = lsq::row_functions([](const auto& row) { return 1e-20 * row[1]; });
  const VectorXd level = x.col(0);
  CHECK(test::error(lsq::ols(AnyBasis(group + tiny), x, level).predict(x), level) < 1e-12);
}
