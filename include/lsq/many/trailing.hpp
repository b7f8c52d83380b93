// The window that ends at each row: so many rows, or so much time.
#pragma once

#include <vector>

#include "lsq/detail/input.hpp"
#include "lsq/many/windows.hpp"

namespace lsq {
namespace detail {

struct TrailingAccess;

}  // namespace detail

/// From `trailing`. It keeps no reference to the times.
class Trailing {
 public:
  /// A window has a fit only if so many of its rows count, and then even if it is not yet full.
  [[nodiscard]] Trailing at_least(Index rows) const {
    if (rows < 1) detail::fail("at_least is ", rows, ", but must be 1 or more");
    if (length_ > 0 && rows > length_) {
      detail::fail("at_least is ", rows, ", but the window has only ", length_, " rows");
    }
    Trailing window = *this;
    window.least_ = rows;
    return window;
  }

 private:
  friend detail::TrailingAccess;

  Trailing(Index length, std::vector<detail::Range> ranges)
      : length_(length), ranges_(std::move(ranges)) {}

  Index length_;     ///< 0 for a window in time
  Index least_ = 0;  ///< 0 unless it was given
  std::vector<detail::Range> ranges_;
};

namespace detail {

inline void require_window(Index window, Index rows) {
  if (window >= 1 && window <= rows) return;
  fail("window is ", window, ", but must be from 1 to the ", rows, " rows of x");
}

struct TrailingAccess {
  static Trailing make(Index length, std::vector<Range> ranges = {}) {
    return {length, std::move(ranges)};
  }

  /// The windows on so many rows. The result refers to `window`.
  static Windows windows(const Trailing& window, Index rows) {
    const Index least = std::max<Index>(window.least_, 1);
    if (window.length_ == 0) {
      const Index times = std::ssize(window.ranges_);
      if (times != rows) fail("x has ", rows, " rows but time has ", times);
      return {rows, 0, window.ranges_.data(), least};
    }
    if (window.least_ > 0) return {rows, std::min(window.length_, rows), nullptr, least};
    require_window(window.length_, rows);
    return {rows, window.length_, nullptr, least, window.length_ - 1};
  }
  static Index length(const Trailing& window) { return window.length_; }
};

/// Whether now − then ≥ duration, for times that were given as Element. Integers are subtracted as
/// such, as a double cannot hold nanoseconds since 1970. Fractions get the benefit of their
/// rounding, or 0.8 − 0.3 and 0.7 − 0.2 would fall on different sides of 0.5.
template <class Element, class Time>
bool has_left(Time then, Time now, double duration) {
  if constexpr (std::integral<Time>) {  // without a sign, the difference cannot overflow
    const auto age = static_cast<std::uint64_t>(now) - static_cast<std::uint64_t>(then);
    return static_cast<double>(age) >= duration;
  } else {
    const Time shortfall = duration - (now - then);
    if (shortfall <= 0) return true;
    const Time rounding =
        epsilon<Element> * std::max(std::abs(then), std::abs(now)) + epsilon<double> * duration;
    if (shortfall > rounding || then == now) return false;
    return then != std::floor(then) || now != std::floor(now);
  }
}

/// For each row, those with a time in (tᵢ − duration, tᵢ].
template <class Element, class Time>
std::vector<Range> ranges_in_time(double duration, const InputView<Time>& input) {
  require_positive("the duration", duration);
  if (input.cols != 1) fail("time must be one column, but has ", input.cols);
  const Index n = input.rows;
  List<Time> time(n);
  if (n > 0) input.read(0, n, time.data(), n);
  for (Index i = 0; i < n; ++i) {
    if constexpr (std::floating_point<Time>) {
      if (!is_finite(time[i])) fail("time is not finite in row ", i);
    }
    if (i > 0 && time[i] < time[i - 1]) {
      fail("time goes backwards in row ", i, ". Sort the rows by time.");
    }
  }
  std::vector<Range> ranges;
  ranges.reserve(static_cast<std::size_t>(n));
  for (Range rows; std::ssize(ranges) < n; ranges.push_back(rows)) {
    const Index i = std::ssize(ranges);
    while (rows.begin < i && has_left<Element>(time[rows.begin], time[i], duration)) ++rows.begin;
    while (rows.end < n && time[rows.end] <= time[i]) ++rows.end;
  }
  return ranges;
}

}  // namespace detail

/// Each row and those before it, so many in all.
[[nodiscard]] inline Trailing trailing(Index rows) {
  if (rows < 1) detail::fail("window is ", rows, ", but must be 1 or more");
  return detail::TrailingAccess::make(rows);
}

/// A duration needs its times.
template <std::floating_point Duration>
Trailing trailing(Duration duration) = delete;

/// The rows with a time in (tᵢ − duration, tᵢ]. Times must not go backwards.
template <Data Times>
[[nodiscard]] Trailing trailing(double duration, const Times& time) {
  using Element = detail::ElementOf<Times>;
  using Time = std::conditional_t<std::integral<Element>, Element, detail::Working<Element>>;
  return detail::TrailingAccess::make(
      0,
      detail::ranges_in_time<Element>(duration, detail::view<Time>("time", detail::stored(time))));
}

}  // namespace lsq
