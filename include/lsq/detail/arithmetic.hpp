// Arithmetic that the global solver writes once for a number type N, plain or Extended, and
// scaling by powers of two, which is exact.
#pragma once

#include <algorithm>

#include "lsq/detail/extended.hpp"

namespace lsq::detail {

template <std::floating_point T>
T rounded(T x) {
  return x;
}

template <class T>
T rounded(const Extended<T>& x) {
  return x.hi;
}

/// The floating-point type of N.
template <class N>
using Plain = decltype(rounded(std::declval<N>()));

template <class N>
inline constexpr bool is_extended = !std::floating_point<N>;

/// c + a·b. The extended forms are long, so they are compiled once.
template <std::floating_point T>
T plus_product(T c, T a, T b) {
  return c + a * b;
}

template <class T>
[[gnu::noinline]] Extended<T> plus_product(Extended<T> c, Extended<T> a, Extended<T> b) {
  return c + a * b;
}

template <std::floating_point T>
T times(T a, T b) {
  return a * b;
}

template <class T>
[[gnu::noinline]] Extended<T> times(Extended<T> a, Extended<T> b) {
  return a * b;
}

template <std::floating_point T>
T plus(T a, T b) {
  return a + b;
}

template <class T>
[[gnu::noinline]] Extended<T> plus(Extended<T> a, Extended<T> b) {
  return a + b;
}

template <std::floating_point T>
T quotient(T a, T b) {
  return a / b;
}

template <class T>
[[gnu::noinline]] Extended<T> quotient(Extended<T> a, Extended<T> b) {
  return a / b;
}

/// 2 to this power, and its inverse, are normal numbers with room to be split in halves.
template <class T>
inline constexpr int widest_exponent =
    std::numeric_limits<T>::max_exponent - std::numeric_limits<T>::digits;

/// ⌊log₂|x|⌋, kept within ±widest_exponent.
template <std::floating_point T>
int exponent_of(T x) {
  if constexpr (std::same_as<T, double>) {
    const int exponent = static_cast<int>(magnitude_bits(x) >> 52U) - 1023;
    return std::clamp(exponent, -widest_exponent<T>, widest_exponent<T>);
  } else {
    return std::clamp(std::ilogb(x), -widest_exponent<T>, widest_exponent<T>);
  }
}

/// x·2ᵉ. It spares the call of std::ldexp where 2ᵉ is a double.
template <std::floating_point T>
T scaled(T x, int exponent) {
  if (std::abs(exponent) > widest_exponent<double>) return std::ldexp(x, exponent);
  const auto power = std::bit_cast<double>(static_cast<std::uint64_t>(exponent + 1023) << 52U);
  return opaque(opaque(x) * power);
}

/// The power of two that brings |x| into [1, 2).
template <std::floating_point T>
T unit_scale(T x) {
  return scaled(T(1), -exponent_of(x));
}

}  // namespace lsq::detail
