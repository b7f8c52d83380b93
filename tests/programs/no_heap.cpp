// Built with -fno-exceptions. Fixed-size fits must not touch the heap, and misuse must reach the
// error handler.
#define EIGEN_RUNTIME_NO_MALLOC  // Eigen, which does not use `new`, then asserts on allocating
#undef NDEBUG

#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "lsq/basis.hpp"
#include "lsq/ols.hpp"

namespace {

long allocations = 0;

void require(bool holds, const char* what) {
  if (holds && allocations == 0) return;
  std::fprintf(stderr, "%s: %ld allocations, and the result is %s\n", what, allocations,
               holds ? "right" : "wrong");
  std::exit(1);
}

bool near(double got, double want) { return std::abs(got - want) < 1e-9; }

void fit_batches() {
  Eigen::Matrix<double, 700, 5> x;
  for (lsq::Index i = 0; i < x.size(); ++i) x(i) = std::sin(static_cast<double>(i * i));
  const Eigen::Matrix<double, 700, 1> y = 1 + 2 * x.col(0).array(), w = 2 + x.col(1).array();
  require(near(lsq::wls(lsq::linear(), x, y, w).coefficients()[1], 2), "wls");
  require(near(lsq::ols(lsq::polynomial<2>(), x, y).predict_at(x.row(3)), y[3]), "21 columns");
  require(lsq::ols(lsq::linear(), x, y, {.ridge = 1}).r_squared() > 0.99, "ridge");
  const auto wave =
      lsq::functions([](double t) { return std::sin(t); }, [](double t) { return t; });
  require(near(lsq::ols(wave, x.col(0), y).predict_at(0.5), 2), "functions");
  x.col(2) = x.col(0);
  require(lsq::ols(x.topLeftCorner<20, 3>(), y.head<20>()).rank() == 2, "aliased columns");
}

void fit_stream() {
  lsq::Accumulator accumulator(lsq::polynomial<2>(), 1);
  lsq::Accumulator plane(lsq::linear(), lsq::predictors<2>);
  for (int step = 0; step < 500; ++step) {
    const double t = step;
    accumulator.forget(0.99);
    accumulator.add_one(t, 1 + t * t);
    plane.add_one(Eigen::Vector2d(t, step % 3), t);
    const auto fit = accumulator.solve();
    require(step < 2 || (near(fit.coefficients()[2], 1) && near(fit.predict_at(t), 1 + t * t)),
            "stream");
  }
  require(near(plane.solve().coefficients()[1], 1), "stream of two predictors");
}

void* allocate(std::size_t size, std::size_t alignment) {
  ++allocations;
  return std::aligned_alloc(alignment, (size / alignment + 1) * alignment);
}

}  // namespace

void* operator new(std::size_t size) { return allocate(size, alignof(std::max_align_t)); }
void* operator new(std::size_t size, std::align_val_t alignment) {
  return allocate(size, std::max(alignof(std::max_align_t), static_cast<std::size_t>(alignment)));
}
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*size*/) noexcept { operator delete(memory); }
void operator delete(void* memory, std::align_val_t /*alignment*/) noexcept {
  operator delete(memory);
}

int main() {
  allocations = 0;
  Eigen::internal::set_is_malloc_allowed(false);
  fit_batches();
  fit_stream();

  lsq::set_error_handler([](const char* message) {
    const bool counted = allocations > 0;  // the message took the heap, so counting works
    std::exit(counted && std::strstr(message, "forget") != nullptr ? 0 : 1);
  });
  lsq::Accumulator(lsq::linear(), 1).forget(2);
  return 1;
}
