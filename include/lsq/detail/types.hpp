// The names and number facts that every other header uses.
#pragma once

#include <Eigen/Core>
#include <bit>
#include <concepts>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "lsq/detail/config.hpp"

#if !EIGEN_VERSION_AT_LEAST(3, 4, 0)
#error "lsq needs Eigen 3.4 or later"
#endif

namespace lsq {

using Index = Eigen::Index;

template <class T>
using Matrix = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::ColMajor>;

template <class T>
using Vector = Eigen::Matrix<T, Eigen::Dynamic, 1>;

/// An estimate with its lower and upper limits.
template <class Values>
struct Band {
  Values value;
  Values lower;
  Values upper;
};

/// Which derivative to take: `{.order = 2}`.
struct Derivative {
  Index order = 1;
  Index predictor = 0;
};

namespace detail {

/// A matrix whose numbers lie column by column, even under EIGEN_DEFAULT_TO_ROW_MAJOR. Eigen wants
/// a single row to be called row-major, which is the same order.
template <class T, int Rows, int Cols>
using ColumnMajor =
    Eigen::Matrix<T, Rows, Cols, Rows == 1 && Cols != 1 ? Eigen::RowMajor : Eigen::ColMajor>;

/// The type in which data of type `Scalar` are summed.
template <class Scalar>
using Working = std::conditional_t<std::same_as<Scalar, long double>, long double, double>;

template <class T>
inline constexpr T epsilon = std::numeric_limits<T>::epsilon();

template <class T>
inline constexpr T not_a_number = std::numeric_limits<T>::quiet_NaN();

/// The bits of |x|, which order as the values do, with NaN above infinity.
inline std::uint64_t magnitude_bits(double x) {
  const auto bits = std::bit_cast<std::uint64_t>(x);
  return (assumes_finite ? integer_barrier(bits) : bits) & ~(std::uint64_t{1} << 63);
}

inline constexpr std::uint64_t infinity_bits = std::uint64_t{0x7ff} << 52;

/// Like std::isnan and std::isfinite, but right under -ffast-math too.
template <std::floating_point T>
bool is_nan(T x) {
  return magnitude_bits(static_cast<double>(x)) > infinity_bits;
}

template <std::floating_point T>
bool is_finite(T x) {
  if (magnitude_bits(static_cast<double>(x)) < infinity_bits) return true;
  if constexpr (sizeof(T) > sizeof(double)) {  // it may be finite and past the range of double
    constexpr T largest = std::numeric_limits<T>::max();
    return magnitude_bits(static_cast<double>(x / largest)) < infinity_bits;
  }
  return false;
}

/// Squares below this, relative to those of ordinary size, are lost to underflow.
template <class T>
inline constexpr T underflow_limit = T(1e-250);

/// Consecutive indices.
struct Range {
  Index begin = 0;
  Index end = 0;

  [[nodiscard]] Index size() const { return end - begin; }
};

template <class T>
struct Interval {
  T low;
  T high;

  [[nodiscard]] T length() const { return high - low; }
  [[nodiscard]] Interval including(T x) const { return {x < low ? x : low, high < x ? x : high}; }
};

constexpr Index round_up(Index n, Index step) { return (n + step - 1) / step * step; }

}  // namespace detail
}  // namespace lsq
