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

static_assert(sizeof(lsq::Fit<lsq::Polynomial<1>>) <= 512);
static_assert(sizeof(lsq::Accumulator<lsq::Polynomial<1>>) <= 2048);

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

void track_stream() {
  lsq::Accumulator curve(lsq::polynomial<2>(), 1);
  lsq::Accumulator plant(lsq::linear(), lsq::predictors<20>);
  double point[20];
  for (int step = 0; step < 200; ++step) {
    for (int v = 0; v < 20 && step < 100; ++v) point[v] = std::sin((step + 1.0) * (v + step));
    curve.track(point[0], 3 * point[0], 0.99);
    plant.track(point, 3 * point[0], 0.99);
  }
  require(near(curve.solve().coefficients()[1], 3) && near(plant.solve().coefficients()[1], 3),
          "track");
}

/// Every size up to the limit, in each precision, with and without a penalty.
template <int D, class B>
void fit_size(const B& basis, const char* what, double small_ridge = 1e-9) {
  constexpr int most_rows = 9000;
  static double numbers[most_rows * (D + 1)];
  for (int i = 0; i < most_rows * (D + 1); ++i) numbers[i] = 2 + std::sin(1.0 * i * i);
  for (const bool dependent : {false, true}) {
    if (dependent) std::copy_n(numbers, most_rows, numbers + most_rows * (D / 2));
    for (const int rows : {70, 700, most_rows}) {
      using Stride = Eigen::OuterStride<>;
      const Eigen::Map<Eigen::Matrix<double, Eigen::Dynamic, D>, 0, Stride> x(numbers, rows, D,
                                                                              Stride(most_rows));
      const Eigen::Map<Eigen::VectorXd> w(numbers + most_rows * D, rows);
      for (const double ridge : {0.0, small_ridge}) {
        const auto fit = lsq::wls(basis, x, x.col(0), w, {.ridge = ridge});
        require(
            std::abs(fit.predict_at(x.row(3)) - x(3, 0)) < 1e-6 && fit.coefficients().allFinite(),
            what);
        lsq::Accumulator accumulator(basis, lsq::predictors<D>, {.ridge = ridge});
        for (int i = 0; i < 300 && rows == 700; ++i) {
          accumulator.forget(0.999);
          accumulator.add_one(x.row(i), x(i, 0), w[i]);
        }
        require(rows != 700 || accumulator.solve().r_squared() > 0.999, what);
      }
    }
  }
}

void fit_sizes() {
  using lsq::linear, lsq::on_columns, lsq::polynomial;
  fit_size<1>(linear(), "a line");
  fit_size<1>(polynomial<15>(), "degree 15");
  fit_size<1>(polynomial<40>(), "degree 40", 0);
  fit_size<15>(linear(), "16 columns");
  fit_size<16>(lsq::identity(), "16 columns without ones");
  fit_size<61>(linear(), "62 columns");
  fit_size<4>(polynomial<3>(), "35 monomials");
  fit_size<3>(lsq::tensor(on_columns({0}, polynomial<2>()), on_columns({1, 2}, linear())),
              "tensor");
  fit_size<30>(linear() + lsq::row_functions([](const auto& x) { return std::sin(x[0]); }), "sum");
}

/// Where the predictors are not fixed, only the constructor may allocate.
void fit_unfixed_stream() {
  for (const lsq::Index d : {2, 14}) {
    lsq::Accumulator accumulator(lsq::linear(), d);
    lsq::Fit<lsq::Polynomial<1>> fit;
    allocations = 0;
    double point[14];
    for (int step = 0; step < 200; ++step) {
      for (int v = 0; v < 14; ++v) point[v] = std::sin((step + 1.0) * (v + step));
      accumulator.forget(0.99);
      accumulator.add_one(std::span(point, point + d), 3 * point[1]);
      fit = accumulator.solve();
      require(step < 20 || near(fit.coefficients()[2], 3),
              "stream of predictors that are not fixed");
    }
  }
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
  track_stream();
  fit_sizes();
  fit_unfixed_stream();

  lsq::set_error_handler([](const char* message) {
    const bool counted = allocations > 0;  // the message took the heap, so counting works
    std::exit(counted && std::strstr(message, "forget") != nullptr ? 0 : 1);
  });
  lsq::Accumulator(lsq::linear(), 1).forget(2);
  return 1;
}
