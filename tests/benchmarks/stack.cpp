// Prints the size of a fit and the stack that calls take, their result included. Each runs on a
// thread whose stack is painted beforehand.
#include <pthread.h>

#include <cstdio>
#include <functional>
#include <lsq/lsq.hpp>

namespace {

using Eigen::MatrixXd, Eigen::VectorXd;
using Call = std::function<double()>;

std::size_t deepest(Call call) {
  constexpr unsigned char paint = 0xa5;
  std::vector<unsigned char> stack(std::size_t{1} << 22U, paint);
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstack(&attributes, stack.data(), stack.size());
  pthread_t thread{};
  const auto run = [](void* erased) -> void* {
    return (*static_cast<Call*>(erased))() == 0.123 ? erased : nullptr;
  };
  pthread_create(&thread, &attributes, run, &call);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
  return static_cast<std::size_t>(
      stack.end() -
      std::find_if(stack.begin(), stack.end(), [](unsigned char byte) { return byte != paint; }));
}

void report(const char* what, std::initializer_list<Call> calls) {
  std::size_t most = 0;
  for (const Call& call : calls) {
    call();  // binds the shared libraries' symbols, which takes stack once
    most = std::max(most, deepest(call) - deepest([] { return 0.0; }));
  }
  std::printf("| Stack of %s | %.1f KiB |\n", what, static_cast<double>(most) / 1024);
}

template <int D>
void report_fixed(const char* what) {
  Eigen::Matrix<double, Eigen::Dynamic, D> x = MatrixXd::Random(3000, D);
  x.col(1) = x.col(0);
  report(what, {[&] { return lsq::ols(lsq::linear(), x, x.col(2), {.ridge = 1e-9}).sigma(); }});
}

}  // namespace

int main() {
  const MatrixXd x = MatrixXd::Random(20'000, 15), wide = MatrixXd::Random(3000, 200);
  const VectorXd t = x.col(0), y = VectorXd::Random(20'000), tied = (4 * t).array().round();
  const auto spline = lsq::bspline(3, lsq::uniform_knots(3, 12, t));
  std::printf("| `sizeof` a fitted line | %zu B |\n", sizeof(lsq::ols(lsq::linear(), t, y)));
  std::printf("| `sizeof` its accumulator | %zu B |\n", sizeof(lsq::Accumulator(lsq::linear(), 1)));
  report("global calls",
         {[&] { return lsq::ols(lsq::linear(), x, y).prediction_band(x).upper[0]; },
          [&] { return lsq::ols(wide, y.head(3000)).predict(wide)[0]; },
          [&] { return lsq::ols(lsq::polynomial(15), tied, y).predict(t)[0]; },
          [&] { return lsq::ols(spline + lsq::fourier(1, 1), t, y).derivative(t)[0]; },
          [&] { return lsq::rolling(lsq::linear(), x, y, 100)(200); },
          [&] {
            lsq::Accumulator accumulator(lsq::linear(), 15);
            accumulator.add(x, y);
            return accumulator.solve().sigma();
          }});
  report("local calls", {[&] { return lsq::lwr(t, y).confidence_band(t).upper[0]; },
                         [&] { return lsq::lowess(t, y).sigma(); },
                         [&] { return lsq::loess(x.topLeftCorner(999, 4), y.head(999)).sigma(); },
                         [&] { return lsq::lwr(x.leftCols(2), y, lsq::gaussian(0.1)).sigma(); },
                         [&] { return lsq::lwr(tied, y, lsq::gaussian(0.01)).predict(t)[0]; }});
  report_fixed<15>("a fit of 16 fixed columns");
  report_fixed<61>("a fit of 62 fixed columns");
}
