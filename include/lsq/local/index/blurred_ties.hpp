// Ties that arithmetic has blurred, as in durations taken from time stamps. A window that holds
// little else would fit its slope to the rounding errors.
#pragma once

#include "lsq/detail/sort.hpp"

namespace lsq::detail::local {

/// What is known of the windows along one predictor. Of a search, nothing is.
template <class T>
struct WindowSize {
  T radius = std::numeric_limits<T>::max();  ///< in the predictor's units
  Index rows = 0;                            ///< fewer rows than this cannot fill a window
};

/// Finds the clusters of sorted values that are far narrower than the gaps on both their sides.
template <class T>
class BlurredTies {
 public:
  BlurredTies(T* sorted_values, Index n, WindowSize<T> window)
      : x_(sorted_values), n_(n), window_(window) {}

  /// Sets each cluster to its median. Returns whether a value has changed.
  bool restore() {
    constexpr Index rows_a_tie = 20;
    List<Range> clusters;
    Index tied = 0;
    for (Index begin = 0, end = 0; begin + 1 < n_; begin = end) {
      end = cluster_end(begin);
      tied += end - begin - 1;
      if (x_[end - 1] > x_[begin]) clusters.push_back({begin, end});
    }
    bool changed = false;
    for (const Range& cluster : clusters) {
      if (tied * rows_a_tie < n_ && may_be_chance(cluster)) continue;
      const T middle = x_[cluster.begin + cluster.size() / 2];
      std::fill(x_ + cluster.begin, x_ + cluster.end, middle);
      changed = true;
    }
    return changed;
  }

 private:
  /// The widest cluster, per gap: errors of a millionth of a window, to either side.
  static constexpr T blur = T(1e-5);
  /// A fixed window is up to so many radii wide, as a Gaussian's is.
  static constexpr T radii = 10;
  /// The same for one that may be a burst of real values, with windows of its own.
  static constexpr T burst_blur = T(1e-8);
  /// The same for one of half the rows, which may be the data beside a sentinel. It is per |x| too.
  static constexpr T bulk_blur = T(1e-12);
  /// Rounding errors take no more values than this, and a burst has more.
  static constexpr Index most_roundings = 16;

  /// Where hardly any rows are tied, a close pair may be chance, unless it is very close.
  [[nodiscard]] bool may_be_chance(Range cluster) const {
    const T around = x_[std::min(cluster.end, n_ - 1)] - x_[std::max<Index>(cluster.begin - 1, 0)];
    return cluster.size() == 2 && x_[cluster.end - 1] - x_[cluster.begin] > burst_blur * around;
  }

  /// The end of the widest cluster that starts at `begin`.
  [[nodiscard]] Index cluster_end(Index begin) const {
    const T before = std::min(radii * window_.radius,
                              begin > 0 ? x_[begin] - x_[begin - 1] : x_[n_ - 1] - x_[0]);
    Index found = begin + 1, distinct = 1;
    for (Index end = begin + 2; end <= n_ && x_[end - 1] - x_[begin] <= blur * before; ++end) {
      distinct += x_[end - 1] > x_[end - 2] ? 1 : 0;
      const T gap = end < n_ ? std::min(before, x_[end] - x_[end - 1]) : before;
      if (x_[end - 1] - x_[begin] <= widest({begin, end}, distinct, gap)) found = end;
    }
    return found;
  }

  [[nodiscard]] T widest(Range cluster, Index distinct, T gap) const {
    if (2 * cluster.size() >= n_) return bulk_blur * std::min(gap, std::abs(x_[cluster.begin]));
    const bool may_be_burst = distinct > most_roundings && cluster.size() >= window_.rows;
    return gap * (may_be_burst ? burst_blur : blur);
  }

  T* x_;
  Index n_;
  WindowSize<T> window_;
};

/// The same for values in any order.
template <class T>
bool restore_ties(T* values, Index n, WindowSize<T> window) {
  const List<Keyed<T>> items = sorted(values, n);
  List<T> keys(n);
  for (Index i = 0; i < n; ++i) keys[i] = items[i].key;
  if (!BlurredTies<T>(keys.data(), n, window).restore()) return false;
  for (Index i = 0; i < n; ++i) values[items[i].index] = keys[i];
  return true;
}

}  // namespace lsq::detail::local
