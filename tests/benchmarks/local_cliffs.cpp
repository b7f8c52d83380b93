// Awkward local data against plain data of the same size, and queries that come one at a time.
#include "local.hpp"

using namespace bench;

namespace {

/// A cliff is anything slower than this share of the speed on plain data.
constexpr double no_cliff = 0.1;

template <class Call>
void against_plain(const std::string& job, const Problem& awkward, const Problem& plain,
                   const Call& call) {
  awkward.compare(
      job, awkward.x, [&] { return call(awkward); }, "itself on plain data",
      {best_time([&] { return call(plain); }), {}}, no_cliff);
}

/// fit.predict_at for each query.
template <class Fit>
VectorXd one_by_one(const Fit& fit, const VectorXd& queries) {
  return queries.unaryExpr([&](double query) { return fit.predict_at(query); });
}

}  // namespace

BENCH_CASE(sweep, 40, "cliffs") {
  const auto gaussian = [](const Problem& problem) {
    return lsq::lwr(problem.x, problem.y.col(0), lsq::gaussian(problem.width)).fitted();
  };
  Problem plane(uniform(500, 2)), dummy = plane, far = plane;
  dummy.x.col(1) = plane.x.col(1).array().round();
  plane.width = dummy.width = 0.1;
  against_plain("`lwr` Gaussian, 500 rows, one predictor a dummy", dummy, plane, gaussian);
  far.x.row(7).setConstant(9999);
  plane.width = far.width = 5000;
  against_plain("`lwr` Gaussian, 500 rows and a far one in reach", far, plane, gaussian);

  const auto loess = [](const Problem& problem) {
    return lsq::loess(problem.x, problem.y.col(0), {.span = 0.1, .normalize = false}).fitted();
  };
  Problem scatter(uniform(8000, 2));
  scatter.kernel = PlainKernel::tricube, scatter.neighbours = 800, scatter.degree = 2;
  Problem grid = scatter, track = scatter;
  grid.x = (8 * scatter.x).array().floor();
  track.x.col(1) = (3 * scatter.x.col(0)).array().sin();
  against_plain("`loess`, 8000 rows on two rating scales", grid, scatter, loess);
  against_plain("`loess`, 8000 rows along a track", track, scatter, loess);

  Problem even(uniform(10'000));
  even.w = VectorXd::Ones(10'000);
  Problem heavy = even;
  heavy.w[5] = 1e8;
  against_plain("`lwr` Gaussian, 1e4 rows, one of weight 1e8", heavy, even, [](const Problem& p) {
    return lsq::lwr(p.x, p.y.col(0), p.w, lsq::gaussian(p.width)).fitted();
  });

  const Problem line(uniform(80'000));
  const VectorXd growth = (20 * line.x + test::Random(5).normal(80'000)).array().exp();
  const auto lowess = [&](const VectorXd& y) {
    return Result{best_time([&] { return lsq::lowess(line.x, y, {.span = 0.02}).fitted(); })};
  };
  report("`lowess`, 8e4 rows, y over nine decades", lowess(growth), "itself on plain data",
         lowess(line.y), no_cliff);
}

BENCH_CASE(sweep, 41, "lone") {
  for (const Index n : {1000, 100'000}) {
    for (const Index d : {1, 2}) {
      Problem problem(uniform(n, d));
      problem.width = 0.2;
      const MatrixXd query = MatrixXd::Constant(1, d, 0.4);
      const VectorXd y = problem.y;
      problem.compare(
          "a fit for one query, " + std::to_string(n) + "×" + std::to_string(d), query,
          [&] { return lsq::lwr(problem.x, y, lsq::gaussian(0.2)).predict(query); },
          "plain Eigen loop", problem.plain(lsq::linear(), query));
    }
  }

  const VectorXd queries = test::Random(9).uniform(2000);
  for (const Index n : {30, 1000}) {
    Problem problem(uniform(n));
    problem.width = 0.2;
    const auto fit = lsq::lwr(problem.x, problem.y.col(0), lsq::gaussian(0.2));
    problem.compare(
        "2000 × `predict_at`, " + std::to_string(n) + " rows", queries,
        [&] { return one_by_one(fit, queries); }, "plain Eigen loop",
        problem.plain(lsq::linear(), queries));
  }

  Problem few(uniform(1000)), many(uniform(1'000'000));
  const auto in_a_loop = [&](const std::string& name, const auto& fit_of) {
    const auto small = fit_of(few), large = fit_of(many);
    many.compare(
        "2000 × `predict_at`, " + name + ", 1e6 rows", queries,
        [&] { return one_by_one(large, queries); }, "itself at 1000 rows",
        {best_time([&] { return one_by_one(small, queries); }), {}}, 1.0 / 3);
  };
  many.kernel = PlainKernel::exponential, many.width = 0.1;
  in_a_loop("exponential", [](const Problem& problem) {
    return lsq::lwr(problem.x, problem.y.col(0), lsq::exponential(0.1));
  });
  many.kernel = PlainKernel::tricube, many.neighbours = 750'000, many.degree = 2;
  in_a_loop("`loess`",
            [](const Problem& problem) { return lsq::loess(problem.x, problem.y.col(0)); });
}

BENCH_CASE(sweep, 42, "map") {
  const auto fit_of = [](const MatrixXd& x, const VectorXd& y, const auto& kernel) {
    return lsq::lwr(lsq::on_columns({2, 3}, lsq::linear()), x, y, kernel,
                    {.distance_columns = {0, 1}});
  };
  const MatrixXd x = uniform(50'000, 4);
  const VectorXd y = (6 * x.col(0)).array().sin() * x.col(2).array() +
                     x.col(1).array() * x.col(3).array() +
                     0.3 * test::Random(7).normal(x.rows()).array();
  const auto search =
      lsq::bisquare(lsq::cross_validated({.criterion = lsq::Criterion::aicc, .neighbours = true}));
  const auto chosen = lsq::bisquare(fit_of(x, y, search).bandwidth());
  report("GWR, neighbours by AICc, 50,000 rows", {best_time([&] { return fit_of(x, y, search); })},
         "one fit at the count found", {best_time([&] { return fit_of(x, y, chosen).aicc(); })},
         1.0 / 30);

  MatrixXd plain = x.topRows(3000), regional = plain;
  regional.col(3) = (plain.col(0).array() > 0.5).cast<double>();
  const auto values = [&](const MatrixXd& rows) {
    return Result{
        best_time([&] { return fit_of(rows, y.head(3000), lsq::gaussian(0.03)).fitted(); })};
  };
  report("Gaussian GWR, 3000 rows, a regional dummy", values(regional), "itself on plain data",
         values(plain), no_cliff);
}

BENCH_CASE(sweep, 43, "narrow") {
  Problem problem(uniform(800'003));
  problem.width = 0.013;
  const VectorXd x = problem.x, y = problem.y;
  problem.compare(
      "`lwr` Gaussian, 800,003 points, k = 0.013, at all of them", x,
      [&] { return lsq::lwr(x, y, lsq::gaussian(0.013)).fitted(); }, "R `locpoly`, `approx`",
      time_in_r("KernSmooth", "approx(locpoly(x, y, degree = 1, bandwidth = 0.013), xout = x)$y",
                {{"x", problem.x}, {"y", problem.y}}),
      4);
}
