// The left panel of the plot of time against n.
#include "benchmarks/global.hpp"

namespace bench {
namespace {

BENCH_CASE(sweep, 110, "scaling") {
  for (Index n = 10; n <= 10'000'000; n *= 10) {
    const Regression data(n, 8);
    VectorXd theta(8);
    const std::string job = "`ols` on 8 columns, n = " + std::to_string(n);
    const Result ours{best_time([&] { return lsq::ols(data.x, data.y); })};
    report(job, ours, "Eigen QR",
           {best_time([&] { peers::eigen_qr(data.problem(), theta.data()); })});
    report(job, ours, "Eigen normal equations",
           {best_time([&] { peers::eigen_normal(data.problem(), theta.data()); })});
  }
}

}  // namespace
}  // namespace bench
