// A prepared fit against ols and wls.
#include "lsq/prepare.hpp"

#include "lsq/basis.hpp"
#include "lsq/constraints.hpp"
#include "lsq/reml.hpp"
#include "support/catch.hpp"
#include "support/data.hpp"

namespace test {
namespace {

template <class F, class X>
void check_same_fit(const F& got, const F& want, const X& x) {
  const VectorXd theta = want.coefficients(), errors = want.standard_errors();
  for (Index j = 0; j < theta.size(); ++j) {
    INFO("coefficient " << j);
    if (std::isnan(errors[j])) continue;
    CHECK(std::abs(got.coefficients()[j] - theta[j]) <=
          2e-13 * std::abs(theta[j]) + (x.rows() > 256 ? 1e-10 * errors[j] : 0));
    CHECK(std::abs(got.standard_errors()[j] - errors[j]) <= 2e-12 * errors[j]);
  }
  CHECK(got.rank() == want.rank());
  CHECK(error(got.degrees_of_freedom(), want.degrees_of_freedom()) < 1e-12);
  CHECK(error(got.sigma(), want.sigma()) < 2e-12);
  CHECK(std::abs(got.r_squared() - want.r_squared()) < 1e-11);
  const VectorXd values = want.predict(x);
  CHECK(error(got.predict(x), values, values.cwiseAbs().maxCoeff() + want.sigma()) < 1e-10);
}

/// With and without weights, for responses at several offsets and scales.
template <class B, class X>
void check_prepared(const B& basis, const X& x, const VectorXd& y, const lsq::Options& options) {
  VectorXd w = Random(7).uniform(y.size());
  w[0] = w[5] = 0;
  const auto plain = lsq::prepare(basis, x, options);
  const auto weighted = lsq::prepare(basis, x, w, options);
  for (const VectorXd& each : {y, VectorXd(y.array() + 1e9), VectorXd(-1e-120 * y)}) {
    INFO(y.size() << " rows, y starts at " << each[0]);
    check_same_fit(plain.fit(each), lsq::ols(basis, x, each, options), x);
    check_same_fit(weighted.fit(each), lsq::wls(basis, x, each, w, options), x);
  }
}

}  // namespace

TEST_CASE("a prepared fit is that of ols") {
  Random random(3);
  for (const Index n : {41, 600}) {
    const VectorXd t = random.uniform(n), y = (5 * t).array().sin() + random.normal(n).array() / 9;
    const VectorXd epoch = 1e3 * t.array() + 1.7e9;
    check_prepared(lsq::polynomial(6), t, y, {});
    check_prepared(lsq::polynomial(3), epoch, y, {});
    check_prepared(lsq::polynomial(3), t, y, {.ridge = 0.5});
    check_prepared(lsq::polynomial(3), t, y, {.constraints = lsq::through(0.5, 2.0)});

    MatrixXd x = random.normal(n, 6);
    for_each_instruction_set([&] {
      check_prepared(lsq::identity(), x, y, {});
      check_prepared(lsq::identity(), x, y, {.constraints = lsq::non_negative()});
    });
    x.col(2).setConstant(3);
    x.col(1).array() += 1e6;
    check_prepared(lsq::identity(), x, y, {});
    x.col(4) = 2 * x.col(0);
    check_prepared(lsq::identity(), x, y, {});

    const auto spline = lsq::bspline(3, lsq::uniform_knots(3, 8, t));
    const MatrixXd penalty = lsq::difference_penalty(spline.size(1));
    check_prepared(spline, t, y, {.penalty = penalty});
    check_prepared(spline, t, y, {.constraints = lsq::increasing()});
    const lsq::Options chosen{.penalty = penalty, .choose_penalty = lsq::reml()};
    check_same_fit(lsq::prepare(spline, t, chosen).fit(y), lsq::ols(spline, t, y, chosen), t);
  }
}

TEST_CASE("a prepared fit skips what is missing, and names bad input") {
  Random random(4);
  const MatrixXd whole = random.normal(600, 3);
  MatrixXd x = whole;
  VectorXd y = random.normal(600);
  const auto strict = lsq::prepare(x);
  x.col(1).head(300).setConstant(NAN);
  const auto lenient = lsq::prepare(x, {.skip_missing = true});
  check_same_fit(strict.fit(y), lsq::ols(whole, y), whole);  // it has its own copy of x
  check_same_fit(lenient.fit(y), lsq::ols(x, y, {.skip_missing = true}), whole);
  CHECK(strict.fit(VectorXd::Zero(600).eval()).coefficients().isZero(0));
  y[400] = NAN;
  check_same_fit(lenient.fit(y), lsq::ols(x, y, {.skip_missing = true}), whole);
  CHECK(fails_with("row 400", [&] { return strict.fit(y); }));
  CHECK(fails_with("y has 5", [&] { return strict.fit(random.normal(5)); }));
  CHECK(fails_with("row 0", [&] { return lsq::prepare(x); }));
  CHECK(fails_with("w has 5", [&] { return lsq::prepare(whole, random.uniform(5)); }));
  CHECK(fails_with("empty", [&] { return decltype(strict)().fit(y); }));
}

}  // namespace test
