// What the solver knows about a kernel, in one type for all of them.
#pragma once

#include <functional>

#include "lsq/basis/concept.hpp"
#include "lsq/detail/simd/exp.hpp"
#include "lsq/detail/sort.hpp"
#include "lsq/local/kernel.hpp"

namespace lsq::detail::local {

enum class Family { gaussian, exponential, compact, custom };

template <class T>
struct KernelFunction {
  /// A row at the very edge of a window must weigh 0, however its distance was rounded.
  static constexpr T edge = 32 * epsilon<T>;
  /// Stands for no limit on a distance, in units where the data span about 1.
  static constexpr T endless = T(1e150);

  Family family = Family::custom;
  int inner = 0;  ///< of a compact kernel (1 − u^inner)^outer
  int outer = 0;
  T support = endless;
  std::function<void(T*, Index, bool)> custom{};
  bool thread_safe = true;
  T at_zero = 1;

  /// Whether the weight falls for ever by a known law, so that a far tail can be bounded.
  [[nodiscard]] bool decays() const {
    return family == Family::gaussian || family == Family::exponential;
  }

  /// The distance at which u = 1 for bandwidth k, and the reverse.
  [[nodiscard]] T radius(T k) const { return family == Family::exponential ? 2 * k * k : k; }
  [[nodiscard]] T width(T radius) const {
    return family == Family::exponential ? std::sqrt(radius / 2) : radius;
  }

  /// −log K(u) of a kernel that decays.
  [[nodiscard]] T neg_log_kernel(T u) const { return family == Family::gaussian ? u * u / 2 : u; }

  /// The u beyond which the weight is under e^−depth of that at u = `from`, or zero.
  [[nodiscard]] T cutoff(T from, T depth) const {
    if (!decays()) return support;
    return family == Family::gaussian ? std::hypot(from, std::sqrt(2 * depth)) : from + depth;
  }

  /// Turns distances into weights. They are u, or u² if `squared`, and `n` is whole packs. A kernel
  /// that decays is multiplied by e^scale.
  void weigh(T* distances, Index n, bool squared, T log_scale = 0) const {
    if (family != Family::custom) {
      return vectorised<WeighLoop, T>(*this, distances, n, squared, log_scale);
    }
    custom(distances, n, squared);
    Interval<T> weights{};
    if (find_extent(distances, n, weights) && weights.low >= 0) return;
    fail("the kernel gives the weight ",
         *std::find_if(distances, distances + n, [](T x) { return !is_finite(x) || x < 0; }));
  }

  T operator()(T u) const {
    T pack[max_lanes];
    std::fill_n(pack, max_lanes, u);
    weigh(pack, max_lanes, false);
    return pack[0];
  }

  struct WeighLoop {
    template <class P>
    LSQ_INLINE static void run(const KernelFunction& shape, T* x, Index n, bool squared,
                               T log_scale) {
      const bool needs_u = shape.inner == 3 || shape.family == Family::exponential;
      if (shape.decays()) {
        const P rate = needs_u ? T(-1) : T(-0.5);
        for (Index i = 0; i < n; i += P::size) {
          const P given = P::load(x + i);
          exp((squared != needs_u ? given
               : squared          ? sqrt(given)
                                  : given * given) *
                  rate +
              log_scale)
              .store(x + i);
        }
      } else if (needs_u) {
        for (Index i = 0; i < n; i += P::size) {
          const P given = P::load(x + i);
          const P base = inside(mul_add(squared ? quick_sqrt(given) : given * given, -given, P(1)));
          (base * base * base).store(x + i);
        }
      } else {
        const bool twice = shape.outer == 2;
        for (Index i = 0; i < n; i += P::size) {
          const P given = P::load(x + i), base = inside(P(1) - (squared ? given : given * given));
          (twice ? base * base : base).store(x + i);
        }
      }
    }

    template <class P>
    LSQ_INLINE static P inside(const P& base) {
      return if_less(base, P(edge), P(0), base);
    }
  };
};

/// A user's shape, compiled for the wider instruction sets too, where it may be vectorised.
struct CustomKernelLoop {
  template <class P, class K, class T>
  LSQ_INLINE static void run(const K& kernel, T support, T* x, Index n, bool squared) {
    for (Index i = 0; i < n; i += P::size) {
      T u[std::size_t{P::size}], weight[std::size_t{P::size}];
      const P distance = squared ? sqrt(P::load(x + i)) : P::load(x + i);
      if_less(distance, P(support), distance, P(0)).store(u);
      for (int lane = 0; lane < P::size; ++lane) {
        weight[lane] = static_cast<T>(kernel(static_cast<Argument<K, T>>(u[lane])));
      }
      if_less(distance, P(support), P::load(weight), P(0)).store(x + i);
    }
  }

  /// T where the shape keeps its digits.
  template <class K, class T>
  using Argument =
      std::conditional_t<std::same_as<std::invoke_result_t<const K&, T>, T>, T, double>;
};

template <class K>
inline constexpr bool is_compact = false;
template <int Inner, int Outer>
inline constexpr bool is_compact<Compact<Inner, Outer>> = true;

template <class T, Kernel K>
KernelFunction<T> kernel_function(const K& kernel) {
  if constexpr (std::same_as<K, Gaussian>) {
    return {.family = Family::gaussian};
  } else if constexpr (std::same_as<K, Exponential>) {
    return {.family = Family::exponential};
  } else if constexpr (is_compact<K>) {
    return {.family = Family::compact, .inner = K::inner, .outer = K::outer, .support = 1};
  } else {
    KernelFunction<T> shape{.thread_safe = is_thread_safe<K>};
    if constexpr (requires { kernel.support; }) {
      require_reach("the kernel's support", static_cast<double>(kernel.support));
      shape.support = std::min(static_cast<T>(kernel.support), shape.support);
    }
    shape.custom = [kernel, support = shape.support](T* x, Index n, bool squared) {
      vectorised<CustomKernelLoop, T>(kernel, support, x, n, squared);
    };
    shape.at_zero = shape(0);
    return shape;
  }
}

}  // namespace lsq::detail::local
