// Laws that every local fit obeys, on seeded data. They need no oracle.
#include "lsq/basis.hpp"
#include "lsq/loess.hpp"
#include "support/catch.hpp"
#include "support/data.hpp"

using namespace test;

namespace {

/// Bases on d predictors that absorb a shift by whole numbers.
template <class Check>
void for_each_shiftable_basis(const Check& check) {
  const auto first = [](auto basis) { return lsq::on_columns({0}, std::move(basis)); };
  const auto season = lsq::fourier(1, 1);
  check("linear", lsq::polynomial(1), 1);
  check("cubic", lsq::polynomial(3), 1);
  check("surface", lsq::polynomial(2), 2);
  check("sum", season + lsq::polynomial(3), 1);
  check("tensor", lsq::tensor(lsq::polynomial(2), season), 1);
  check("nested", lsq::tensor(first(season), lsq::polynomial(1)) + first(lsq::polynomial(2)), 2);
}

/// The fitted values at the first rows, and what else a fit says of itself and at the queries.
template <class Fit>
VectorXd local_results(const Fit& fit, const MatrixXd& queries, Index rows) {
  VectorXd all(rows + 2 * queries.rows() + 2);
  all << fit.fitted().head(rows), fit.predict(queries), fit.standard_errors(queries), fit.sigma(),
      fit.effective_parameters();
  return all;
}

}  // namespace

TEST_CASE("a row of weight 0 changes no local fit") {
  for_each_shiftable_basis([](const char* name, const auto& basis, Index d) {
    constexpr Index n = 60;
    Random random(1);
    const MatrixXd x = 8 * random.uniform(n, d), queries = 8 * random.uniform(4, d);
    const VectorXd y = x.col(0).array().sin() + 0.1 * random.normal(n).array(),
                   w = random.uniform(n);
    std::vector<lsq::Bandwidth> rules{4.0, lsq::neighbours(40), lsq::fraction(0.7).normalized()};
    if (basis.size(d) == 2) {
      rules.insert(rules.end(), {lsq::automatic(), lsq::cross_validated({.neighbours = true})});
    }
    for (int rule = 0; const lsq::Bandwidth& k : rules) {
      const lsq::LocalOptions options{.robust_iterations = rule++ % 2};
      const VectorXd expected =
          local_results(lsq::lwr(basis, x, y, w, lsq::tricube(k), options), queries, n);
      for (const double place : {4.0, 1e15, -9.97e36, 1.7e308}) {
        INFO(name << ", rule " << rule << ", a row at " << place);
        MatrixXd more_x(n + 1, d);
        VectorXd more_y(n + 1), more_w(n + 1);
        more_x << x, MatrixXd::Constant(1, d, place);
        more_y << y, place;
        more_w << w, 0;
        const auto fit = lsq::lwr(basis, more_x, more_y, more_w, lsq::tricube(k), options);
        CHECK(error(local_results(fit, queries, n), expected, 1) < 1e-12);
        CHECK(error(fit.fitted()[n], fit.predict_at(more_x.row(n)), 1) < 1e-10);
      }
    }
  });
}

TEST_CASE("a shift of x that the basis absorbs changes no local fit") {
  for_each_shiftable_basis([](const char* name, const auto& basis, Index d) {
    constexpr Index n = 120;
    Random random(2);
    // Multiples of 1/256, which every shift keeps exactly.
    const MatrixXd x = (2048 * random.uniform(n, d)).array().round() / 256,
                   queries = x.topRows(5).array() + 0.125;
    const VectorXd y = x.col(0).array().sin() + 0.1 * random.normal(n).array();
    const auto check = [&](const auto& kernel) {
      const VectorXd expected = local_results(lsq::lwr(basis, x, y, kernel), queries, n);
      for (const double shift : {2000.0, 5.4e6, 1.7e9}) {
        INFO(name << ", shifted by " << shift);
        const MatrixXd moved = x.array() + shift;
        CHECK(error(local_results(lsq::lwr(basis, moved, y, kernel), queries.array() + shift, n),
                    expected, 1) < 1e-9);
      }
    };
    check(lsq::gaussian(1));
    check(lsq::tricube(lsq::fraction(0.5)));
  });
}

TEST_CASE("windows of neighbours on months are those on whole numbers") {
  const VectorXd months = VectorXd::LinSpaced(48, 0, 47), y = Random(3).normal(48),
                 between = months.array() + 0.5;
  const auto years = [](const VectorXd& x) -> VectorXd { return 2000 + x.array() / 12; };
  for (const Index count : {2, 3, 4, 5}) {
    const auto k = lsq::tricube(lsq::neighbours(count));
    CHECK(error(lsq::lwr(lsq::polynomial(2), years(months), y, k).predict(years(between)),
                lsq::lwr(lsq::polynomial(2), months, y, k).predict(between), 1) < 1e-7);
  }
}

TEST_CASE("any mix of extreme values gives a local fit or an error") {
  constexpr double largest = std::numeric_limits<double>::max();
  const VectorXd extremes =
      vec({5e-324, 1e-310, 1e-290, 1e-160, 1e-30, 1e30, 1e79, 1e154, 1e200, 1e290, largest});
  Index fits = 0, refusals = 0;
  for_each_shiftable_basis([&](const char* name, const auto& basis, Index d) {
    for (std::uint64_t seed = 0; seed < 30; ++seed) {
      INFO(name << ", seed " << seed);
      Random random(seed);
      const auto pick = [&](Index count) {
        return static_cast<Index>(random.uniform() * static_cast<double>(count));
      };
      const auto spoiled = [&](Index rows, Index cols, double sign) {
        MatrixXd values = random.uniform(rows, cols);
        if (pick(3) == 0) values.col(pick(cols)) *= extremes[pick(extremes.size())];
        for (Index i = pick(4) - 1; i > 0; --i) {
          values(pick(rows), pick(cols)) =
              extremes[pick(extremes.size())] * (pick(2) == 0 ? sign : 1);
        }
        return values;
      };
      const Index n = pick(4) == 0 ? 70 : 12;
      const MatrixXd x = spoiled(n, d, -1), queries = spoiled(4, d, -1);
      const VectorXd y = spoiled(n, 1, -1), w = spoiled(n, 1, 1),
                     widths = spoiled(d, 1, 1).cwiseMax(5e-324);
      const std::vector<lsq::Bandwidth> rules{widths, widths[0], lsq::neighbours(5),
                                              lsq::fraction(widths[0]).normalized(),
                                              lsq::automatic()};
      const lsq::Bandwidth& k = rules.data()[pick(n < 20 && basis.size(d) < 5 ? 5 : 4)];
      const lsq::LocalOptions options{.robust_iterations = static_cast<int>(pick(2))};
      try {
        const auto fit = seed % 3 == 0   ? lsq::lwr(basis, x, y, w, lsq::gaussian(k), options)
                         : seed % 3 == 1 ? lsq::lwr(basis, x, y, w, lsq::tricube(k), options)
                                         : lsq::lwr(basis, x, y, w, lsq::exponential(k), options);
        CHECK(fit.fitted().size() == n);
        CHECK(fit.confidence_band(queries).value.size() == 4);
        CHECK(fit.coefficients(queries).rows() == 4);
        CHECK(fit.rank_at(queries.row(0)) <= basis.size(d));
        ++fits;
      } catch (const lsq::Error&) {
        ++refusals;
      }
    }
  });
  CHECK(fits > refusals);
}
