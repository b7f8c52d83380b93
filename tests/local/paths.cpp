// Every path against the formula, on data where shortcuts fail.
#include "local/awkward.hpp"
#include "local/formula.hpp"
#include "support/catch.hpp"

using namespace test;

namespace {

struct Setting {
  lsq::Bandwidth bandwidth;
  LogKernel kernel = log_gaussian;
  bool weighted = false;
  bool interpolates = false;  ///< the fit passes through every row, so σ is not defined
};

/// Asks for values, slopes and errors among `crowd` other queries, which decides the path.
template <class K>
void check_set(const Awkward& set, int degree, K shape, const Setting& setting, Index crowd) {
  INFO(set.name << ", degree " << degree << ", bandwidth " << double{setting.bandwidth});
  Random random(5);
  const Index n = set.x.rows(), m = set.queries.rows();
  VectorXd w = VectorXd::Ones(n);
  if (setting.weighted) {
    w = (3 * random.uniform(n)).array().floor() * random.normal(n).array().exp();
  }
  w[1] = 1;  // the far outlier, from which the other weights are beyond any precision
  const LocalFormula formula{
      set.x, set.y, setting.kernel, setting.bandwidth.width(), setting.bandwidth.neighbours(), w};
  VectorXd values(m), slopes(m), deviations(m);
  Eigen::ArrayX<bool> full_rank(m);
  for (Index q = 0; q < m; ++q) {
    const LocalFormula::Answer answer = formula.polynomial(degree, set.queries.row(q));
    values[q] = answer.value;
    full_rank[q] = answer.full_rank;
    deviations[q] = std::sqrt(answer.variance);
    slopes[q] = degree == 0 || q % 4 != 0 ? 0 * answer.value
                                          : formula.polynomial(degree, set.queries.row(q), 1).value;
  }

  MatrixXd queries(m + crowd, set.x.cols());
  queries.topRows(m) = set.queries;
  const double jitter = setting.bandwidth.neighbours() > 0 ? 0.01 : setting.bandwidth.width();
  for (Index q = 0; q < crowd; ++q) {
    queries.row(m + q) =
        set.queries.row(q % m) + jitter * (random.uniform(1, set.x.cols()).array() - 0.5).matrix();
  }

  const auto check = [&] {
    const auto fit =
        lsq::lwr(lsq::polynomial(degree), set.x, set.y, w, lsq::kernel(shape, setting.bandwidth));
    CHECK(error(fit.predict(queries).head(m), values, spread(set.y)) < 1e-10);
    CHECK(error(fit.fitted().head(m / 2), values.head(m / 2), spread(set.y)) < 1e-10);
    if (!setting.interpolates) {
      CHECK(error(fit.standard_errors(queries).head(m) / fit.sigma(), deviations) < 1e-9);
    }
    const VectorXd derivative = fit.derivative(queries);
    for (Index q = 0; q < m; q += 4) {
      CHECK(error(fit.predict_at(set.queries.row(q)), values[q], spread(set.y)) < 1e-10);
      if (!full_rank[q]) continue;  // the data do not define the slope
      CHECK(fit.rank_at(set.queries.row(q)) == lsq::polynomial(degree).size(set.x.cols()));
      CHECK(error(derivative[q], slopes[q], spread(set.y) / jitter) < 1e-10);
    }
  };
  set.name == "uniform" || set.name == "clustered" ? for_each_instruction_set(check) : check();
}

}  // namespace

TEST_CASE("the Gaussian on a line agrees with the formula") {
  for (const Awkward& set : awkward_sets(600, 1, 0.02, 6)) {
    for (int degree = 0; degree <= 3; ++degree) {
      check_set(set, degree, lsq::Gaussian(), {0.02, log_gaussian, degree == 2},
                degree % 2 == 0 ? 400 : 3000);
    }
    check_set(set, 1, lsq::Gaussian(), {0.002}, 0);
    check_set(set, 2, lsq::Gaussian(), {lsq::neighbours(150)}, 400);
  }
}

TEST_CASE("the Gauss transform on a line agrees with the formula") {
  for (const Awkward& set : awkward_sets(10500, 1, 0.01, 2)) {
    for (int degree = 0; degree <= 3; ++degree) {
      check_set(set, degree, lsq::Gaussian(), {0.01, log_gaussian, degree == 1},
                degree % 2 == 0 ? 0 : 2000);
    }
  }
}

TEST_CASE("the other kernels on a line agree with the formula") {
  for (const Awkward& set : awkward_sets(1200, 1, 0.02, 3)) {
    for (int degree = 0; degree <= 3; ++degree) {
      const bool odd = degree % 2 == 1;
      check_set(set, degree, lsq::Tricube(), {lsq::neighbours(500), log_compact<3, 3>, !odd}, 400);
      check_set(set, degree, lsq::Exponential(),
                {odd ? lsq::Bandwidth(0.06) : lsq::neighbours(300), log_exponential}, 400);
      if (odd) {
        check_set(set, degree, lsq::Bisquare(), {0.25, log_compact<2, 2>}, 400);
      } else {
        check_set(set, degree, lsq::Epanechnikov(), {0.15, log_compact<2, 1>, true}, 400);
      }
    }
  }
}

TEST_CASE("fits in the plane agree with the formula") {
  for (const Awkward& set : awkward_sets(300, 2, 0.04, 3)) {
    for (int degree = 0; degree <= 3; ++degree) {
      check_set(set, degree, lsq::Gaussian(), {0.04, log_gaussian, degree == 1}, 60);
    }
    check_set(set, 2, lsq::Tricube(), {lsq::neighbours(150), log_compact<3, 3>}, 60);
    check_set(set, 1, lsq::Exponential(), {0.1, log_exponential}, 0);
  }
}

TEST_CASE("the Gauss transform in the plane agrees with the formula") {
  for (const Awkward& set : awkward_sets(4000, 2, 0.13, 2)) {
    for (int degree = 0; degree <= (set.name == "uniform" ? 3 : 1); ++degree) {
      check_set(set, degree, lsq::Gaussian(), {0.13, log_gaussian, degree == 1}, 100);
    }
  }
}

TEST_CASE("dense data seen from far away agree with the formula") {
  for (const Index d : {1, 2}) {
    Awkward set = awkward_sets(2000 / d, d, 0.02, 3)[0];
    set.queries.bottomRows(3).col(0) = vec({-0.45, 1.8, -1.5});
    for (int degree = 1; degree <= 2; ++degree) {
      check_set(set, degree, lsq::Gaussian(), {0.02}, degree == 1 ? 0 : 300);
      check_set(set, degree, lsq::Exponential(), {0.03, log_exponential}, 300);
    }
  }
}

TEST_CASE("grids keep their digits where the heavy rows are collinear") {
  Random random(2);
  for (const double offset : {0.0, 1.7e9}) {
    Awkward grid{"grid", MatrixXd(64, 2), random.normal(64), MatrixXd(12, 2)};
    for (Index i = 0; i < 64; ++i) {
      grid.x.row(i) << static_cast<double>(i % 8 + (i >> 3)), static_cast<double>(3 * (i >> 3));
    }
    grid.queries << grid.x.topRows(6), 12 * random.uniform(6, 2);
    grid.x.array() += offset;
    grid.queries.array() += offset;
    for (int degree = 1; degree <= 2; ++degree) {
      check_set(grid, degree, lsq::Gaussian(), {.bandwidth = 0.15, .interpolates = true}, 0);
      check_set(grid, degree, lsq::Gaussian(), {0.4}, 0);
    }
  }
}

TEST_CASE("a grid in steps of 0.1 gives what the same grid in whole numbers gives") {
  Random random(3);
  MatrixXd x(49, 2);
  for (Index i = 0; i < 49; ++i) {
    x.row(i) << static_cast<double>(i % 7 + i / 7 * 5), static_cast<double>(i % 7 - i / 7 * 4);
  }
  const VectorXd y = random.normal(49);
  const MatrixXd queries = x.topRows(20) + random.normal(20, 2);
  const VectorXd whole = lsq::lwr(x, y, lsq::gaussian(0.4)).predict(queries);
  CHECK(error(lsq::lwr(MatrixXd(0.1 * x), y, lsq::gaussian(0.04)).predict(0.1 * queries), whole,
              1) < 1e-10);
}

TEST_CASE("any basis agrees with the formula, with its coefficients and their errors") {
  const auto basis =
      lsq::functions([](double x) { return std::sin(3 * x); }, [](double x) { return x * x; });
  for (const Awkward& set : awkward_sets(900, 1, 0.03, 3)) {
    if (set.name == "epoch offset" || set.name == "far outlier") continue;
    INFO(set.name);
    const MatrixXd design = lsq::design_matrix(basis, set.x);
    const auto check = [&](const auto& kernel, const LocalFormula& formula) {
      const auto fit = lsq::lwr(basis, set.x, set.y, kernel);
      const VectorXd fitted = fit.fitted();
      for (Index q = 0; q < set.queries.rows(); ++q) {
        const VectorXd query = set.queries.row(q);
        const double value =
            formula.general(design, query, lsq::design_matrix(basis, query).transpose()).value;
        CHECK(error(fit.predict_at(query), value, 1) < 1e-10);
        if (q < set.queries.rows() / 2) CHECK(error(fitted[q], value, 1) < 1e-10);
        const LocalFormula::Answer second = formula.general(design, query, VectorXd::Unit(3, 1));
        CHECK(error(fit.coefficients_at(query)[1], second.value, 1) < 1e-9);
        CHECK(error(fit.standard_errors_at(query)[1] / fit.sigma(), std::sqrt(second.variance)) <
              1e-9);
      }
    };
    check(lsq::gaussian(0.03), {set.x, set.y, log_gaussian, 0.03});
    check(lsq::tricube(lsq::neighbours(500)), {set.x, set.y, log_compact<3, 3>, 0, 500});
  }
}

TEST_CASE("splines that vanish in a window are left out, as in the formula") {
  const Awkward set = awkward_sets(1500, 1, 0.02, 0)[0];
  const auto basis = lsq::bspline(2, lsq::uniform_knots(2, 4, 0.0, 1.0));
  const MatrixXd design = lsq::design_matrix(basis, set.x);
  const VectorXd fitted = lsq::lwr(basis, set.x, set.y, lsq::tricube(0.15)).fitted();
  const LocalFormula formula{set.x, set.y, log_compact<3, 3>, 0.15};
  for (Index q = 0; q < 12; ++q) {
    CHECK(error(fitted[q], formula.general(design, set.x.row(q), design.row(q)).value, 1) < 1e-10);
  }
}

TEST_CASE("many predictors, and geographic weights, agree with the formula") {
  Random random(4);
  const MatrixXd x = random.uniform(300, 5);
  const VectorXd y = x.rowwise().squaredNorm() + 0.1 * random.normal(300);
  const VectorXd all = lsq::lwr(x, y, lsq::gaussian(0.2)).fitted();
  const MatrixXd design = lsq::design_matrix(lsq::linear(), x.rightCols(3));
  for (const std::vector<Index>& place : {std::vector<Index>{0, 1}, {1}}) {
    const auto fit = lsq::lwr(lsq::on_columns({2, 3, 4}, lsq::linear()), x, y,
                              lsq::bisquare(lsq::neighbours(200)), {.distance_columns = place});
    const MatrixXd coefficients = fit.coefficients(x);
    const LocalFormula formula{x, y, log_compact<2, 2>, 0, 200, {}, place};
    for (Index q = 0; q < 300; q += 37) {
      CHECK(error(all[q], LocalFormula{x, y, log_gaussian, 0.2}.polynomial(1, x.row(q)).value, 1) <
            1e-10);
      for (Index j = 0; j < 4; ++j) {
        CHECK(error(coefficients(q, j),
                    formula.general(design, x.row(q), VectorXd::Unit(4, j)).value, 1) < 1e-10);
      }
    }
  }
}

TEST_CASE("leverages and leave-one-out agree with really leaving rows out") {
  for (const Index d : {1, 2}) {
    for (const Awkward& set : awkward_sets(40, d, 0.02, 1)) {
      if (set.name == "far outlier") continue;  // its neighbours' weights underflow in the formula
      for (const double k : {0.03, 0.3}) {
        INFO(set.name << ' ' << d << ' ' << k);
        const VectorXd w = Random(6).uniform(40).array() + 0.5;
        LocalFormula formula{set.x, set.y, log_gaussian, k, 0, w};
        VectorXd leverage(40);
        double press = 0;
        for (Index i = 0; i < 40; ++i) {
          leverage[i] = formula.polynomial(1, set.x.row(i)).kernel[i];
          formula.w[i] = 0;
          press += w[i] * std::pow(set.y[i] - formula.polynomial(1, set.x.row(i)).value, 2);
          formula.w[i] = w[i];
        }
        const auto fit = lsq::lwr(set.x, set.y, w, lsq::gaussian(k));
        CHECK(error(fit.leverage(), leverage) < 1e-10);
        CHECK(error(fit.loo_cv(), press / 40) < 1e-9);
      }
    }
  }
}
