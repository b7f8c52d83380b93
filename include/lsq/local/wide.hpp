// Extended numbers as packs of one lane, so that the same kernels run in twice the precision.
#pragma once

#include "lsq/detail/extended.hpp"

namespace lsq::detail {

template <class T>
LSQ_INLINE bool operator<(const Extended<T>& a, const Extended<T>& b) {
  return a.hi < b.hi;
}

/// These two have only the precision of T: they serve error bounds, and factors of weights.
template <class T>
Extended<T> sqrt(const Extended<T>& x) {
  return std::sqrt(x.hi);
}

template <class T>
Extended<T> exp(const Extended<T>& x) {
  return std::exp(x.hi);
}

namespace local {

/// Runs a kernel on packs of T, or on single numbers of extended precision.
template <class Kernel, class N, class... Args>
auto run_on(Args&&... args) {
  if constexpr (std::floating_point<N>) {
    return vectorised<Kernel, N>(args...);
  } else {
    return Kernel::template run<Pack<N, 1>>(args...);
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
