// Local fits away from the main table, each beside the plain Eigen loop.
#include "local.hpp"

using namespace bench;

namespace {

const char* const plain_loop = "plain Eigen loop";
const char* const kernel_names[] = {"gaussian", "exponential", "tricube", "bisquare",
                                    "epanechnikov"};

std::string text(double number) {
  std::ostringstream out;
  out << number;
  return out.str();
}
std::string text(Index number) { return text(static_cast<double>(number)); }

auto fit(const Problem& problem) {
  const lsq::Bandwidth k =
      problem.neighbours > 0 ? lsq::neighbours(problem.neighbours) : lsq::Bandwidth(problem.width);
  const auto with = [&](const auto& kernel) {
    const auto basis = lsq::polynomial(problem.degree);
    return problem.w.size() > 0 ? lsq::lwr(basis, problem.x, problem.y.col(0), problem.w, kernel)
                                : lsq::lwr(basis, problem.x, problem.y.col(0), kernel);
  };
  if (problem.kernel == PlainKernel::gaussian) return with(lsq::gaussian(k));
  if (problem.kernel == PlainKernel::exponential) return with(lsq::exponential(k));
  if (problem.kernel == PlainKernel::tricube) return with(lsq::tricube(k));
  return problem.kernel == PlainKernel::bisquare ? with(lsq::bisquare(k))
                                                 : with(lsq::epanechnikov(k));
}

void at_rows(const std::string& job, const Problem& problem) {
  problem.compare(
      job, problem.x, [&] { return fit(problem).fitted(); }, plain_loop,
      problem.plain(lsq::polynomial(problem.degree), problem.x));
}

Problem with_kernel(MatrixXd x, int kernel, bool neighbours) {
  Problem problem(std::move(x));
  problem.kernel = static_cast<PlainKernel>(kernel);
  problem.width = kernel == 0 ? 0.02 : kernel == 1 ? 0.1 : 0.05;
  problem.neighbours = neighbours ? problem.x.rows() / 10 : 0;
  return problem;
}

std::vector<std::pair<std::string, MatrixXd>> layouts(Index n) {
  test::Random random(9);
  return {{"uniform", uniform(n)},
          {"sorted", VectorXd::LinSpaced(n, 0, 1)},
          {"lognormal", random.normal(n).array().exp()},
          {"clustered",
           (10 * random.uniform(n)).array().floor() / 10 + 0.004 * random.normal(n).array()},
          {"tied", (50 * random.uniform(n)).array().floor() / 50}};
}

}  // namespace

BENCH_CASE(sweep, 20, "local-sizes") {
  for (const Index n : {10, 30, 100, 1000, 7000, 30'000, 300'000, 10'000'000}) {
    Problem problem(uniform(n));
    problem.width = std::max(0.02, 2.0 / static_cast<double>(n));
    at_rows("Gaussian, n = " + text(n), problem);
  }
}

BENCH_CASE(sweep, 21, "local-kernels") {
  for (const Index n : {300, 300'000}) {
    for (int kernel = 0; kernel < 5; ++kernel) {
      for (const bool neighbours : {false, true}) {
        at_rows(kernel_names[kernel] + std::string(neighbours ? ", neighbours" : "") +
                    ", n = " + text(n),
                with_kernel(uniform(n), kernel, neighbours));
      }
    }
  }
}

BENCH_CASE(sweep, 22, "local-bandwidths") {
  for (const Index n : {500, 200'000}) {
    for (const double spacings : {0.2, 2.0, 30.0, 3e3, 1e7}) {
      Problem problem(uniform(n));
      problem.width = spacings / static_cast<double>(n);
      at_rows("Gaussian, k = " + text(spacings) + " spacings, n = " + text(n), problem);
    }
  }
}

BENCH_CASE(sweep, 23, "local-layouts") {
  double evenly = 0;
  for (const auto& [name, x] : layouts(1'000'000)) {
    const Problem problem(x);
    const auto ours = [&] { return fit(problem).fitted(); };
    if (name == "uniform") evenly = best_time(ours);
    problem.compare("Gaussian, 1e6 " + name + " points", x, ours, "lsq on uniform points",
                    {evenly, {}}, 0.2);
  }
  for (const auto& [name, x] : layouts(200'000)) {
    for (const int kernel : {0, 2}) {
      Problem problem = with_kernel(x, kernel, kernel == 2);
      problem.degree = 2;
      at_rows(kernel_names[kernel] + (", degree 2, 2e5 " + name) + " points", problem);
    }
  }
}

BENCH_CASE(sweep, 24, "local-predictors") {
  for (const Index n : {200, 20'000}) {
    for (const Index d : {2, 3, 5, 8}) {
      for (const int kernel : {0, 2}) {
        Problem problem = with_kernel(uniform(n, d), kernel, kernel == 2);
        problem.width = 0.04 * static_cast<double>(d);
        problem.neighbours = kernel == 2 ? std::max<Index>(60, n / 50) : 0;
        at_rows(kernel_names[kernel] + (", " + text(d)) + " predictors, n = " + text(n), problem);
      }
    }
  }
}

BENCH_CASE(sweep, 25, "local-queries") {
  for (const Index d : {1, 2}) {
    for (const Index n : {20, 200, 3000, 300'000}) {
      for (const int kernel : {0, 2}) {
        Problem problem = with_kernel(uniform(n, d), kernel, false);
        problem.width = kernel == 0 ? 0.1 : 0.45;
        const MatrixXd one = MatrixXd::Constant(1, d, 0.4),
                       many = test::Random(5).uniform(20'000, d);
        const std::string job = kernel_names[kernel] + (", " + text(d)) + "-D, n = " + text(n);
        const auto made = fit(problem);
        const RResult once = problem.plain(lsq::linear(), one);
        problem.compare(
            job + ", `predict_at`", one,
            [&] { return Eigen::Vector<double, 1>(made.predict_at(one)); }, plain_loop, once);
        problem.compare(
            job + ", fit and one query", one, [&] { return fit(problem).predict(one); }, plain_loop,
            once);
        problem.compare(
            job + ", 2e4 queries", many, [&] { return fit(problem).predict(many); }, plain_loop,
            problem.plain(lsq::linear(), many));
      }
    }
  }
}

BENCH_CASE(sweep, 26, "local-inputs") {
  for (const Index n : {300, 200'000}) {
    Problem problem(uniform(n).cast<float>().cast<double>());
    const std::string size = ", n = " + text(n);
    const auto k = lsq::gaussian(0.02);
    const RResult plain = problem.plain(lsq::linear(), problem.x);
    const std::vector<double> x(problem.x.data(), problem.x.data() + n),
        y(problem.y.data(), problem.y.data() + n);
    const Eigen::VectorXf single_x = problem.x.cast<float>(), single_y = problem.y.cast<float>();
    Eigen::Matrix<double, Eigen::Dynamic, 2, Eigen::RowMajor> table(n, 2);
    table << problem.x, problem.y;
    const MatrixXd design = lsq::design_matrix(lsq::linear(), problem.x);
    problem.compare(
        "`std::vector`" + size, problem.x, [&] { return lsq::lwr(x, y, k).predict(x); }, plain_loop,
        plain);
    problem.compare(
        "float" + size, problem.x, [&] { return lsq::lwr(single_x, single_y, k).fitted(); },
        plain_loop, plain);
    problem.compare(
        "strided" + size, problem.x,
        [&] { return lsq::lwr(table.col(0), table.col(1), k).fitted(); }, plain_loop, plain);
    problem.compare(
        "`identity()`" + size, problem.x,
        [&] { return lsq::lwr(lsq::identity(), design, y, k).fitted(); }, plain_loop, plain);
    problem.w = test::Random(2).uniform(n);
    at_rows("weights" + size, problem);
  }
  for (const Index n : {300, 10'000}) {
    Problem problem(uniform(n));
    problem.kernel = PlainKernel::cauchy;
    const auto own = lsq::kernel([](double u) { return 1 / (1 + u * u); }, 0.02);
    problem.compare(
        "a kernel of one's own, n = " + text(n), problem.x,
        [&] { return lsq::lwr(problem.x, problem.y.col(0), own).fitted(); }, plain_loop,
        problem.plain(lsq::linear(), problem.x));
  }
  const Problem wide(uniform(3000), 1000);
  wide.compare(
      "1000 responses, n = 3000", wide.x,
      [&] { return lsq::lwr(wide.x, wide.y, lsq::gaussian(0.02)).fitted(); }, plain_loop,
      wide.plain(lsq::linear(), wide.x));
}

BENCH_CASE(sweep, 27, "local-bases") {
  for (const Index n : {300, 20'000}) {
    Problem problem(uniform(n));
    problem.width = 0.1;
    const auto with = [&](const std::string& name, const auto& basis) {
      const auto ours = [&] {
        return lsq::lwr(basis, problem.x, problem.y.col(0), lsq::gaussian(0.1)).fitted();
      };
      const RResult theirs = problem.plain(basis, problem.x);
      report(name + ", n = " + text(n), {best_time(ours)}, plain_loop,
             {theirs.seconds, test::error(theirs.values, ours().head(theirs.values.size()), 1)});
    };
    with("polynomial(5)", lsq::polynomial(5));
    with("chebyshev(3)", lsq::chebyshev(3, 0, 1));
    with("fourier(2)", lsq::fourier(2, 1));
    with("bspline(2)", lsq::bspline(2, test::vec({0, 0, 0, 0.5, 1, 1, 1})));
    with("rbf", lsq::rbf(test::vec({0.2, 0.5, 0.8}), 0.2));
    with("functions", lsq::functions([](double t) { return std::sin(t); }));
  }
}

BENCH_CASE(sweep, 28, "local-diagnostics") {
  for (const Index n : {300, 1'000'000}) {
    for (const int kernel : {0, 2}) {
      const Problem problem = with_kernel(uniform(n), kernel, kernel == 2);
      const Result values{problem.plain(lsq::linear(), problem.x).seconds},
          variances{problem.plain(lsq::linear(), problem.x, true).seconds};
      const std::string job = std::string(", ") + kernel_names[kernel] + ", n = " + text(n);
      report("`derivative`" + job, {best_time([&] { return fit(problem).derivative(problem.x); })},
             plain_loop, values);
      report("`coefficients`" + job,
             {best_time([&] { return fit(problem).coefficients(problem.x); })}, plain_loop, values);
      report("`leverage`, `loo_cv`" + job, {best_time([&] { return fit(problem).loo_cv(); })},
             plain_loop, values);
      report("`standard_errors`" + job, {best_time([&] { return fit(problem).standard_errors(); })},
             plain_loop, variances);
    }
  }
}

BENCH_CASE(sweep, 29, "local-growth") {
  for (int kernel = 0; kernel < 5; ++kernel) {
    for (const bool neighbours : {false, true}) {
      const Problem small = with_kernel(uniform(2'000'000), kernel, neighbours),
                    large = with_kernel(uniform(20'000'000), kernel, neighbours);
      const auto compare = [&](const std::string& what, const auto& call) {
        const auto time = [&](const Problem& problem) {
          const auto once = [&] { return time_once([&] { return call(fit(problem)); }); };
          return Result{std::min(once(), once())};
        };
        report(what + ", " + kernel_names[kernel] + (neighbours ? ", neighbours" : "") +
                   ", 2e7 points",
               time(large), "lsq on 2e6 points", time(small), 0.05);
      };
      compare("`fitted`", [](const auto& made) { return made.fitted(); });
      if (neighbours == (kernel == 2) && kernel <= 2) {
        compare("`loo_cv`, `sigma`", [](const auto& made) { return made.loo_cv() + made.sigma(); });
      }
    }
  }
}
