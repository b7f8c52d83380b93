// What the solver knows about a kernel, in one type for all of them.
#pragma once

#include <functional>

#include "lsq/basis/concept.hpp"
#include "lsq/detail/exp.hpp"
#include "lsq/local/kernel.hpp"

namespace lsq::detail::local {

enum class Family { gaussian, exponential, compact, custom };

template <class T>
struct Shape {
  /// A row at the very edge of a window must weigh 0, however its distance was rounded.
  static constexpr T edge = 32 * epsilon<T>;
  /// Stands for no limit on a distance, in units where the data span about 1.
  static constexpr T endless = T(1e150);

  Family family = Family::custom;
  int inner = 0;  ///< of a compact kernel (1 − u^inner)^outer
  int outer = 0;
  T support = endless;
  std::function<T(T)> custom{};
  bool thread_safe = true;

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
  [[nodiscard]] T drop(T u) const { return family == Family::gaussian ? u * u / 2 : u; }

  /// The u beyond which the weight is under e^−depth of that at u = `from`, or zero.
  [[nodiscard]] T cutoff(T from, T depth) const {
    if (!decays()) return support;
    return family == Family::gaussian ? std::hypot(from, std::sqrt(2 * depth)) : from + depth;
  }

  /// The weight of a built-in kernel. `distance` is u, or u² if `squared`.
  template <class P>
  LSQ_INLINE P weight(const P& distance, bool squared) const {
    const P square = squared ? distance : distance * distance;
    P u = distance;
    if (squared && (inner == 3 || family == Family::exponential)) u = sqrt(square);
    if (family != Family::compact) return exp(family == Family::gaussian ? square * T(-0.5) : -u);
    P base = inner == 3 ? mul_add(-square, u, P(1)) : P(1) - square;
    base = if_less(base, P(edge), P(0), base);
    return outer == 1 ? base : outer == 2 ? base * base : base * base * base;
  }

  /// The weight of any kernel.
  T operator()(T u) const {
    if (family != Family::custom) return weight(Pack<T, 1>(u), false).v;
    if (u >= support) return 0;
    const T value = custom(u);
    if (!is_finite(value) || value < 0) fail("the kernel gives the weight ", value, " at u = ", u);
    return value;
  }
};

template <class K>
inline constexpr bool is_compact = false;
template <int Inner, int Outer>
inline constexpr bool is_compact<Compact<Inner, Outer>> = true;

template <class T, Kernel K>
Shape<T> shape_of(const K& kernel) {
  if constexpr (std::same_as<K, Gaussian>) {
    return {.family = Family::gaussian};
  } else if constexpr (std::same_as<K, Exponential>) {
    return {.family = Family::exponential};
  } else if constexpr (is_compact<K>) {
    return {.family = Family::compact, .inner = K::inner, .outer = K::outer, .support = 1};
  } else {
    Shape<T> shape{.custom = kernel, .thread_safe = is_thread_safe<K>};
    if constexpr (requires { kernel.support; }) {
      require_positive("the kernel's support", static_cast<double>(kernel.support));
      shape.support = std::min(static_cast<T>(kernel.support), shape.support);
    }
    return shape;
  }
}

}  // namespace lsq::detail::local
