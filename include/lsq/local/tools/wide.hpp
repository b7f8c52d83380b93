// The number type of the slow, sure paths. As a pack of one lane it runs the same kernels as T.
#pragma once

#include "lsq/detail/extended.hpp"

namespace lsq::detail::local {

/// Extended<T> with its arithmetic out of line, which costs little time and saves much code.
template <class T>
struct Wide {
  T hi;
  T lo;

  Wide() = default;
  Wide(T value) : hi(value), lo(0) {}

  [[gnu::noinline]] friend Wide operator+(Wide a, Wide b) {
    return Wide(a.extended() + b.extended());
  }
  [[gnu::noinline]] friend Wide operator*(Wide a, Wide b) {
    return Wide(a.extended() * b.extended());
  }
  [[gnu::noinline]] friend Wide operator/(Wide a, Wide b) {
    return Wide(a.extended() / b.extended());
  }
  friend Wide operator-(Wide a, Wide b) { return a + -b; }
  Wide operator-() const { return Wide(-extended()); }
  void operator+=(Wide b) { *this = *this + b; }
  void operator-=(Wide b) { *this = *this - b; }
  void operator*=(Wide b) { *this = *this * b; }

  /// These three have only the precision of T: they serve error bounds, and factors of weights.
  friend bool operator<(Wide a, Wide b) { return a.hi < b.hi; }
  friend Wide sqrt(Wide x) { return std::sqrt(x.hi); }
  friend Wide exp(Wide x) { return std::exp(x.hi); }

 private:
  explicit Wide(const Extended<T>& x) : hi(x.hi), lo(x.lo) {}
  [[nodiscard]] Extended<T> extended() const { return {hi, lo}; }
};

/// A pack of Wide numbers, for the one loop in which they spend their time.
template <class P>
struct WidePack {
  using T = typename P::Scalar;
  using Scalar = Wide<T>;
  static constexpr int size = P::size;

  Extended<P> v;

  WidePack() = default;
  LSQ_INLINE WidePack(const Extended<P>& value) : v(value) {}
  LSQ_INLINE WidePack(const Scalar& x) : v(x.hi, x.lo) {}

  /// In memory the two parts of each number stand side by side.
  LSQ_INLINE static WidePack load(const Scalar* from) {
    P parts[2];
    std::memcpy(static_cast<void*>(parts), from, sizeof parts);
    if constexpr (size == 1) {
      return Extended<P>(parts[0], parts[1]);
    } else {
      constexpr std::make_integer_sequence<int, size> all;
      return Extended<P>(shuffle<every_second<0>>(parts[0], parts[1], all),
                         shuffle<every_second<1>>(parts[0], parts[1], all));
    }
  }
  LSQ_INLINE void store(Scalar* to) const {
    T high[std::size_t{size}], low[std::size_t{size}];
    v.hi.store(high);
    v.lo.store(low);
    LSQ_UNROLL
    for (int lane = 0; lane < size; ++lane) {
      to[lane].hi = high[lane];
      to[lane].lo = low[lane];
    }
  }

  LSQ_INLINE friend WidePack operator+(const WidePack& a, const WidePack& b) { return a.v + b.v; }
  LSQ_INLINE friend WidePack operator*(const WidePack& a, const WidePack& b) { return a.v * b.v; }
};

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

}  // namespace lsq::detail::local
