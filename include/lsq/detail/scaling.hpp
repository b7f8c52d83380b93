// Scaling by powers of two, which is exact.
#pragma once

#include <algorithm>

#include "lsq/detail/linalg/double_double.hpp"

namespace lsq::detail {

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
  return fp_barrier(fp_barrier(x) * power);
}

/// The power of two that brings |x| into [1, 2).
template <std::floating_point T>
T unit_scale(T x) {
  return scaled(T(1), -exponent_of(x));
}

}  // namespace lsq::detail
