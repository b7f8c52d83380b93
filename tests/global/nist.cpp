// The tests that run under -Ofast too.
#include "global/nist.hpp"

#include "global/formula.hpp"
#include "support/catch.hpp"

namespace test {

// Only the ctest test `nist` runs this case, and it reports a skip when it sees the warning.
TEST_CASE("NIST: the folder has all 11 sets, and the generated ones are among them", "[.][nist]") {
  if (nist_folder().empty()) {
    WARN("LSQ_NIST is not set");
    return;
  }
  const std::vector<NistSet> sets = nist_sets();
  CHECK(sets.size() == 11);
  for (const NistSet& made : generated_sets()) {
    CHECK(std::any_of(sets.begin(), sets.end(), [&](const NistSet& set) {
      return set.name == made.name && set.x == made.x && set.y == made.y &&
             set.coefficients == made.coefficients;
    }));
  }
}

TEST_CASE("NIST: 13 digits in coefficients and 12 in standard errors", "[nist][fast-math]") {
  for_each_instruction_set([] {
    for (const NistSet& set : nist_sets()) {
      INFO(set.name);
      set.with_basis([&](const auto& basis) {
        const auto fit = lsq::ols(basis, set.x, set.y);
        CHECK(fit.rank() == set.coefficients.size());
        CHECK(digits(fit.coefficients(), set.coefficients) >= 13);
        CHECK(digits(fit.standard_errors(), set.standard_errors) >= 12);
        CHECK(digits(vec({fit.sigma(), fit.r_squared()}), vec({set.sigma, set.r_squared})) >= 12);
      });
    }
  });
}

TEST_CASE("NIST: streamed and merged fits keep 13 digits", "[nist][fast-math]") {
  for (const NistSet& set : nist_sets()) {
    INFO(set.name);
    set.with_basis([&](const auto& basis) {
      const lsq::Accumulator empty(basis, set.x.cols());
      auto streamed = empty, merged = empty;
      for (Index i = 0; i < set.y.size(); ++i) {
        auto one = empty;
        one.add(set.x.middleRows(i, 1), set.y.segment(i, 1));
        merged.merge(one);
        streamed.add_one(set.x.row(i), set.y[i]);
      }
      CHECK(digits(streamed.solve().coefficients(), set.coefficients) >= 13);
      CHECK(digits(merged.solve().coefficients(), set.coefficients) >= 13);
    });
  }
}

TEST_CASE("NIST: the design matrices keep their rank, Longley's in float too",
          "[nist][fast-math]") {
  for (const NistSet& set : nist_sets()) {
    INFO(set.name);
    if (!set.intercept) continue;
    const MatrixXd x = lsq::design_matrix(lsq::polynomial(set.degree), set.x);
    const auto fit = lsq::ols(x, set.y);
    CHECK(fit.rank() == x.cols());
    CHECK(error(fit.coefficients(), Formula(x, set.y).coefficients) < 1e-10);
    if (set.name == "longley") CHECK(lsq::ols(x.cast<float>(), set.y.cast<float>()).rank() == 7);
  }
}

TEST_CASE("Raw powers of years keep their digits, with and without weights", "[fast-math]") {
  Random random(1);
  const VectorXd x = sequence(40, 1980), y = random.normal(40), w = random.uniform(40);
  for_each_instruction_set([&] {
    CHECK(error(lsq::ols(lsq::polynomial(4), x, y).coefficients(),
                Formula::polynomial(4, x, y).coefficients) < 1e-13);
    CHECK(error(lsq::wls(lsq::polynomial(4), x, y, w).coefficients(),
                Formula::polynomial(4, x, y, w).coefficients) < 1e-13);
  });
}

TEST_CASE("Values that are not finite are caught in any row", "[fast-math]") {
  const double nan = std::strtod("nan", nullptr), infinity = std::strtod("inf", nullptr);
  for (const Index n : {7, 20'003}) {
    for (const Index row : {Index{0}, n / 2 + 1, n - 1}) {
      Random random(2);
      const MatrixXd x = random.normal(n, 2);
      const VectorXd y = random.normal(n), w = random.uniform(n);
      const auto with = [row](MatrixXd values, double bad) {
        values(row, values.cols() - 1) = bad;
        return values;
      };
      const std::string place = " in row " + std::to_string(row);
      const auto basis = lsq::polynomial(1);
      CHECK(fails_with("x is NaN" + place, [&] { return lsq::ols(basis, with(x, nan), y); }));
      CHECK(fails_with("x is NaN" + place,
                       [&] { return lsq::ols(lsq::polynomial(0), with(x, nan), y); }));
      CHECK(fails_with("x is infinite" + place, [&] {
        return lsq::ols(basis, with(x, infinity), y, {.skip_missing = true});
      }));
      CHECK(fails_with("y is NaN" + place,
                       [&] { return lsq::ols(basis, x, VectorXd(with(y, nan))); }));
      CHECK(fails_with("w is NaN" + place, [&] { return lsq::wls(basis, x, y, with(w, nan)); }));
      CHECK(fails_with("w is infinite" + place,
                       [&] { return lsq::wls(basis, x, y, with(w, infinity)); }));
      CHECK(
          fails_with("w is negative" + place, [&] { return lsq::wls(basis, x, y, with(w, -1)); }));
      CHECK(lsq::ols(basis, with(x, nan), y, {.skip_missing = true}).observations() == n - 1);
    }
  }
}

}  // namespace test
