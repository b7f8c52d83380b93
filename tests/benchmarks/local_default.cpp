// The default curve beside R's plug-in bandwidth and binned fit.
#include "local.hpp"

using namespace bench;

BENCH_CASE(table, 24, "default") {
  for (const Index n : {10'000, 100'000, 1'000'000}) {
    const Problem problem(uniform(n));
    const VectorXd x = problem.x, y = problem.y;
    const RResult theirs =
        time_in_r("KernSmooth", "approx(locpoly(x, y, bandwidth = dpill(x, y)), xout = x)$y",
                  {{"x", problem.x}, {"y", problem.y}}, "");
    report("`lwr(x, y).fitted()`, " + std::to_string(n) + " points",
           {best_time([&] { return lsq::lwr(x, y).fitted(); })}, "R `dpill`, `locpoly`",
           {theirs.seconds}, 4);
  }
}
