// Kernels: the weight of a row, from its distance to the query.
#pragma once

#include "lsq/local/bandwidth.hpp"

namespace lsq {

/// `shape(u)` is a weight ≥ 0 at u = distance / bandwidth. Two static members are optional:
/// `support`, the u from which the weight is zero, and `thread_safe`.
template <class K>
concept Kernel = std::copy_constructible<K> && requires(const K& shape, double u) {
  { shape(u) } -> std::convertible_to<double>;
};

struct Gaussian {
  template <std::floating_point T>
  T operator()(T u) const {
    return std::exp(-u * u / 2);
  }
};

/// Its u is distance / (2k²).
struct Exponential {
  template <std::floating_point T>
  T operator()(T u) const {
    return std::exp(-u);
  }
};

/// (1 − u^Inner)^Outer for u < 1.
template <int Inner, int Outer>
requires((Inner == 3 && Outer == 3) || (Inner == 2 && (Outer == 1 || Outer == 2))) struct Compact {
  static constexpr double support = 1;
  static constexpr int inner = Inner;
  static constexpr int outer = Outer;

  template <std::floating_point T>
  T operator()(T u) const {
    return u < 1 ? std::pow(1 - std::pow(u, T(Inner)), T(Outer)) : T(0);
  }
};

using Tricube = Compact<3, 3>;
using Bisquare = Compact<2, 2>;
using Epanechnikov = Compact<2, 1>;

/// A kernel with its bandwidth: what `lwr` takes.
template <Kernel K>
struct Weighting {
  K shape;
  Bandwidth bandwidth;
};

/// A shape of your own, at bandwidth k.
template <Kernel K>
[[nodiscard]] Weighting<K> kernel(K shape, Bandwidth k) {
  return {std::move(shape), std::move(k)};
}

/// exp(−d²/(2k²)).
[[nodiscard]] inline Weighting<Gaussian> gaussian(Bandwidth k) { return {{}, std::move(k)}; }

/// exp(−d/(2k²)), which some textbooks print as the Gaussian kernel.
[[nodiscard]] inline Weighting<Exponential> exponential(Bandwidth k) { return {{}, std::move(k)}; }

/// (1 − (d/k)³)³ for d < k.
[[nodiscard]] inline Weighting<Tricube> tricube(Bandwidth k) { return {{}, std::move(k)}; }

/// (1 − (d/k)²)² for d < k.
[[nodiscard]] inline Weighting<Bisquare> bisquare(Bandwidth k) { return {{}, std::move(k)}; }

/// 1 − (d/k)² for d < k.
[[nodiscard]] inline Weighting<Epanechnikov> epanechnikov(Bandwidth k) {
  return {{}, std::move(k)};
}

}  // namespace lsq
