// What lets a kernel run on Extended numbers too, as packs of one lane: the slow, sure paths.
#pragma once

#include "lsq/detail/linalg/double_double.hpp"

namespace lsq::detail {

/// Packs call these three by their usual names, but they have only the precision of T. They serve
/// error bounds, and factors of weights.
template <std::floating_point T>
bool operator<(const DoubleDouble<T>& a, const DoubleDouble<T>& b) {
  return a.hi < b.hi;
}

template <std::floating_point T>
DoubleDouble<T> sqrt(const DoubleDouble<T>& x) {
  return std::sqrt(x.hi);
}

template <std::floating_point T>
DoubleDouble<T> exp(const DoubleDouble<T>& x) {
  return std::exp(x.hi);
}

namespace local {

/// Its time goes into the calls of the arithmetic, so it is compiled for size.
template <class Kernel, class N, class... Args>
LSQ_COLD auto run_extended(Args&... args) {
  return Kernel::template run<Pack<N, 1>>(args...);
}

/// Runs a kernel on packs of T, or on single numbers of extended precision.
template <class Kernel, class N, class... Args>
auto run_on(Args&&... args) {
  if constexpr (is_double_double<N>) {
    return run_extended<Kernel, N>(args...);
  } else {
    return vectorised<Kernel, N>(args...);
  }
}

/// Loads data of the working type, widening it if the pack is of extended precision.
template <class P, class T>
LSQ_INLINE P load_as(const T* from) {
  if constexpr (std::same_as<typename P::Scalar, T>) {
    return P::load(from);
  } else {
    return P(typename P::Scalar(*from));
  }
}

}  // namespace local
}  // namespace lsq::detail
