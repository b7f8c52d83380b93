// Many fits in one call. An error is the worst of a sample of the fits.
#include <cstdio>
#include <cstdlib>

#include "benchmarks/global.hpp"
#include "benchmarks/global_many_peers.hpp"
#include "lsq/many.hpp"

namespace bench {
namespace {

/// Of fits to so many rows, where fit `offset` + i starts at row i·stride.
double sampled_error(const Regression& data, const MatrixXd& theta, Index rows, Index stride,
                     Index offset) {
  constexpr Index samples = 16;
  double worst = 0;
  for (Index s = 0; s <= samples; ++s) {
    const Index i = (theta.rows() - offset - 1) * s / samples;
    worst = std::max(worst, error_of(data.x.middleRows(i * stride, rows),
                                     data.y.segment(i * stride, rows), theta.row(offset + i)));
  }
  return worst;
}

void rolling_row(Index n, Index predictors, Index window, bool statistics = false) {
  const Regression data(n, predictors + 1);
  const MatrixXd x = data.x.rightCols(predictors);
  const auto roll = [&] { return lsq::rolling(lsq::linear(), x, data.y, window); };
  const auto fits = [&] {
    return lsq::rolling_fits(lsq::linear(), x, data.y, lsq::trailing(window));
  };
  const auto error = [&](const MatrixXd& theta) {
    return sampled_error(data, theta, window, 1, window - 1);
  };
  MatrixXd out(n, predictors + 1);
  const double theirs =
      best_time([&] { peers::eigen_sliding_sums(data.problem(), window, out.data()); });
  report((statistics ? "`rolling_fits`, " : "`rolling`, ") + shape(n, predictors) + ", window " +
             std::to_string(window),
         statistics ? Result{best_time(fits), error(fits().coefficients())}
                    : Result{best_time(roll), error(roll())},
         "sliding sums and Eigen LLT", {theirs, error(out)});
}

void group_row(Index groups, Index rows, Index p) {
  const Regression data(groups * rows, p);
  const MatrixXd x = data.x.rightCols(p - 1);
  Eigen::VectorXi ids(groups * rows);
  for (Index i = 0; i < ids.size(); ++i) ids[i] = static_cast<int>(i / rows);
  const auto fits = [&] { return lsq::by_group(lsq::linear(), x, data.y, ids); };
  MatrixXd out(groups, p);
  const double theirs =
      best_time([&] { peers::eigen_group_loop(data.problem(), rows, out.data()); });
  report("`by_group`, " + std::to_string(groups) + " groups of " + shape(rows, p),
         {best_time(fits), sampled_error(data, fits().coefficients(), rows, rows, 0)},
         "a loop of Eigen normal equations", {theirs, sampled_error(data, out, rows, rows, 0)});
}

/// y = sin 0.37i + cos i² here and in Python, whose second number is the result at the middle row.
/// LSQ_PYTHON names a Python that has SciPy.
Result scipy_filter(Index n, Index window, Index degree, double middle) {
  const char* python = std::getenv("LSQ_PYTHON");
  const std::string command =
      std::string(python != nullptr ? python : "python3") +
      " -c 'import timeit, numpy as np; from scipy.signal import savgol_filter; i = np.arange(" +
      std::to_string(n) +
      ".); y = np.sin(0.37 * i) + np.cos(i * i); f = lambda: savgol_filter(y, " +
      std::to_string(window) + ", " + std::to_string(degree) +
      "); print(min(timeit.repeat(f, number=1, repeat=9)), f()[len(y) // 2])' 2>/dev/null";
  std::FILE* pipe = popen(command.c_str(), "r");  // NOLINT(cert-env33-c)
  if (pipe == nullptr) return {};
  char line[128] = {};
  const bool answered = std::fgets(line, sizeof line, pipe) != nullptr;
  pclose(pipe);
  if (!answered) return {};
  char* rest = nullptr;
  const double seconds = std::strtod(line, &rest);
  return {seconds, std::abs(std::strtod(rest, nullptr) - middle)};
}

/// The error is that of the middle row, against `ols`.
void filter_row(Index n, Index window, Index degree) {
  const Eigen::ArrayXd i = Eigen::ArrayXd::LinSpaced(n, 0, static_cast<double>(n - 1));
  const VectorXd y = (0.37 * i).sin() + i.square().cos();
  const Index first = n / 2 - window / 2;
  const VectorXd own_x = i.segment(first, window), own_y = y.segment(first, window);
  const double middle = lsq::ols(lsq::polynomial(degree), own_x, own_y).predict_at(i[n / 2]);
  const auto filter = [&] { return lsq::savitzky_golay(y, {.window = window, .degree = degree}); };
  report("`savitzky_golay`, " + shape(n, 1) + ", window " + std::to_string(window),
         {best_time(filter), std::abs(filter()[n / 2] - middle)}, "SciPy `savgol_filter`",
         scipy_filter(n, window, degree, middle), 2);
}

BENCH_CASE(table, 21, "rolling") {
  rolling_row(1'000'000, 1, 250);
  rolling_row(200'000, 5, 250);
  rolling_row(10'000, 100, 250);
}

BENCH_CASE(table, 22, "by_group") {
  group_row(50'000, 20, 2);
  group_row(50'000, 20, 6);
}

BENCH_CASE(table, 23, "savitzky_golay") {
  filter_row(1'000'000, 11, 3);
  filter_row(1'000'000, 101, 3);
}

BENCH_CASE(sweep, 121, "many windows") {
  rolling_row(300, 2, 30);
  rolling_row(100'000, 1, 5);
  rolling_row(100'000, 3, 61);
  rolling_row(100'000, 2, 40'000);
  rolling_row(20'000, 17, 1000);
  rolling_row(100'000, 1, 250, true);
  rolling_row(100'000, 5, 250, true);
}

BENCH_CASE(sweep, 122, "many groups") {
  group_row(100'000, 5, 3);
  group_row(2000, 333, 4);
  group_row(1000, 100, 21);
  group_row(6, 100'000, 3);
}

BENCH_CASE(sweep, 123, "many filters") {
  filter_row(1000, 21, 2);
  filter_row(100'000, 1001, 6);
}

}  // namespace
}  // namespace bench
