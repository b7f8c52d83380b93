// The local rows of the main table.
#include "local.hpp"

#if defined(_OPENMP)
#include <omp.h>
#endif

using namespace bench;

namespace {

RResult in_r(const Problem& problem, const std::string& package, const std::string& expression,
             const std::string& setup = "") {
  return time_in_r(package, expression, {{"x", problem.x}, {"y", problem.y}}, setup);
}

/// Without reweighting, errors are against the formula. With it, the two fits are compared.
void lowess_rows(Index n, const std::string& size, const std::string& delta, double target) {
  Problem problem(uniform(n));
  problem.kernel = PlainKernel::tricube;
  problem.neighbours = n / 10;
  const VectorXd x = problem.x, y = problem.y;
  for (const int iterations : {0, 3}) {
    const std::string job =
        "`lowess`, span 0.1, " + size + " points, " + std::to_string(iterations) + " reweightings";
    const std::string peer = "R `lowess(" + delta + ")`";
    RResult theirs = in_r(problem, "stats",
                          "lowess(x, y, f = 0.1, iter = " + std::to_string(iterations) +
                              (delta.empty() ? "" : ", ") + delta + ")$y");
    const auto order = lsq::detail::sorted(x.data(), n);  // R's values come sorted by x
    const VectorXd sorted = theirs.values;
    for (Index i = 0; i < sorted.size(); ++i) theirs.values[order[i].index] = sorted[i];
    const auto ours = [&] { return lsq::lowess(x, y, {0.1, iterations}).fitted(); };
    if (iterations == 0) {
      problem.compare(job, x, ours, peer, theirs, target);
    } else {
      report(job, {best_time(ours)}, peer,
             {theirs.seconds, test::error(theirs.values, ours(), test::spread(y))}, target);
    }
  }
}

}  // namespace

BENCH_CASE(table, 8, "gaussian") {
  const Problem problem(uniform(1'000'000));
  const VectorXd x = problem.x, y = problem.y;
  problem.compare(
      "`lwr` Gaussian, 1e6 points, at all of them", x,
      [&] { return lsq::lwr(x, y, lsq::gaussian(0.02)).fitted(); }, "R `locpoly`, `approx`",
      in_r(problem, "KernSmooth",
           "approx(locpoly(x, y, degree = 1, bandwidth = 0.02), xout = x)$y"),
      4);
}

BENCH_CASE(table, 9, "grid") {
  const Problem problem(uniform(1'000'000));
  const VectorXd grid = VectorXd::LinSpaced(401, problem.x.minCoeff(), problem.x.maxCoeff());
  const RResult theirs =
      in_r(problem, "KernSmooth", "locpoly(x, y, degree = 1, bandwidth = 0.02)$y");
  VectorXd x, y, ours;
  const double seconds = best_time(
      [&] { x = problem.x, y = problem.y; },
      [&] { ours = lsq::lwr(std::move(x), std::move(y), lsq::gaussian(0.02)).predict(grid); });
  const auto [our_error, its_error] = problem.errors(grid, ours, theirs.values);
  report("the same on a 401-point grid, data moved in", {seconds, our_error}, "R `locpoly`",
         {theirs.seconds, its_error}, 2);
}

BENCH_CASE(table, 10, "small") {
  const Problem problem(uniform(200));
  const VectorXd x = problem.x, y = problem.y;
  problem.compare(
      "`lwr` Gaussian, 200 points, at all of them", x,
      [&] { return lsq::lwr(x, y, lsq::gaussian(0.02)).fitted(); }, "plain Eigen loop",
      problem.plain(lsq::linear(), x), 2);
}

BENCH_CASE(table, 11, "lowess") { lowess_rows(100'000, "1e5", "delta = 0", 300); }

BENCH_CASE(table, 12, "lowess") { lowess_rows(1'000'000, "1e6", "", 1); }

BENCH_CASE(table, 13, "plane") {
  Problem problem(uniform(100'000, 2));
  problem.width = 0.05;
  const VectorXd y = problem.y;
  // locfit's Gaussian has a standard deviation of h/2.5.
  const RResult theirs = in_r(
      problem, "locfit",
      "predict(locfit.raw(x, y, alpha = c(0, 0.125), deg = 1, kern = 'gauss', maxk = 5000), x)");
  problem.compare(
      "`lwr` Gaussian, 2-D, 1e5 points, k = 0.05", problem.x,
      [&] { return lsq::lwr(problem.x, y, lsq::gaussian(0.05)).fitted(); }, "R `locfit`", theirs,
      50);
}

BENCH_CASE(table, 14, "loess") {
  Problem problem(uniform(100'000, 2));
  problem.kernel = PlainKernel::tricube;
  problem.neighbours = 5000;
  const VectorXd y = problem.y;
  const RResult theirs = in_r(problem, "stats",
                              "loess(y ~ x, span = 0.05, degree = 1, normalize = FALSE, surface = "
                              "'direct', statistics = 'none')$fitted");
  problem.compare(
      "`loess`, 2-D, 1e5 points, span 0.05, degree 1", problem.x,
      [&] {
        return lsq::loess(problem.x, y, {.span = 0.05, .degree = 1, .normalize = false}).fitted();
      },
      "R `loess(surface = \"direct\")`", theirs, 100);
}

BENCH_CASE(table, 15, "predictors") {
  Problem problem(uniform(4000, 8));
  problem.width = 0.4;
  const VectorXd y = problem.y;
  problem.compare(
      "`lwr` Gaussian, 8 predictors, 4000 points", problem.x,
      [&] { return lsq::lwr(problem.x, y, lsq::gaussian(0.4)).fitted(); }, "plain Eigen loop",
      problem.plain(lsq::linear(), problem.x), 3);
}

BENCH_CASE(table, 16, "bandwidth") {
  const Problem problem(uniform(2000));
  const VectorXd x = problem.x, y = problem.y;
  const RResult theirs =
      in_r(problem, "np", "npregbw(xdat = x, ydat = y, regtype = 'll', bwmethod = 'cv.ls')$bw",
           "options(np.messages = FALSE)");
  // The error is how far the score lies above the least of the two.
  const auto searched = [&] { return lsq::lwr(x, y, lsq::gaussian(lsq::cross_validated())); };
  const double ours = searched().loo_cv();
  const double its =
      theirs.values.size() == 1 ? lsq::lwr(x, y, lsq::gaussian(theirs.values[0])).loo_cv() : none;
  const double least = std::fmin(ours, its);
  report("cross-validated bandwidth, 2000 points", {best_time(searched), ours / least - 1},
         "R `np::npregbw`", {theirs.seconds, its / least - 1}, 100);
}

// The right panel of the plot of time against n.
BENCH_CASE(sweep, 30, "scaling") {
  for (Index n = 10; n <= 10'000'000; n *= 10) {
    Problem problem(uniform(n));
    problem.width = std::max(0.02, 2.0 / static_cast<double>(n));
    const VectorXd x = problem.x, y = problem.y;
    const std::string job = "`lwr` at all its points, n = " + std::to_string(n);
    const Result ours{
        best_time([&] { return lsq::lwr(x, y, lsq::gaussian(problem.width)).fitted(); })};
    const std::string binned =
        "approx(locpoly(x, y, degree = 1, bandwidth = " + std::to_string(problem.width) +
        "), xout = x)$y";
    if (n <= 100'000) {
      report(job, ours, "plain Eigen loop", {problem.plain(lsq::linear(), x).seconds});
    }
    report(job, ours, "R locpoly, binned", {in_r(problem, "KernSmooth", binned).seconds});
  }
}

#if defined(_OPENMP)
BENCH_CASE(sweep, 31, "threads") {
  const auto two_against_one = [](const std::string& job, const auto& call) {
    omp_set_num_threads(2);
    const double two = best_time(call);
    omp_set_num_threads(1);
    report(job + ", two threads", {two}, "one thread", {best_time(call)}, 1.7);
  };
  const Problem plane(uniform(100'000, 2)), space(uniform(4000, 8));
  two_against_one("`loess`, 2-D, 1e5 points", [&] {
    return lsq::loess(plane.x, plane.y.col(0), {0.05, 1}).fitted();
  });
  two_against_one("`lwr` Gaussian, 8 predictors, 4000 points",
                  [&] { return lsq::lwr(space.x, space.y.col(0), lsq::gaussian(0.4)).fitted(); });
}
#endif
