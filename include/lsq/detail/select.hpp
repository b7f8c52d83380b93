// Order statistics by counting: a vector pass over the values is far cheaper than moving them.
#pragma once

#include "lsq/detail/sort.hpp"

namespace lsq::detail {

/// The values that are still candidates, in whole packs.
template <class T>
struct Candidates {
  T* values;
  Index size;
  Index passed = 0;  ///< how many smaller ones have been dropped
};

struct NarrowLoop {
  /// Copies to `kept` the packs that hold a value between the limits.
  /// Returns how many values lie below each limit.
  template <class P, class T>
  LSQ_INLINE static Range run(const Candidates<T>& set, const Interval<T>& limits,
                              Candidates<T>& kept) {
    const T* values = set.values;
    T* out = kept.values;
    const P low = limits.low, high = limits.high;
    Index size = 0, below = set.passed;
    for (Index i = 0, end = set.size; i < end; i += P::size) {  // a branch here is a coin toss
      const P x = P::load(values + i);
      const unsigned lower = less_bits(x, low);
      below += std::popcount(lower);
      x.store(out + size);
      size += P::size * Index{lower != less_bits(x, high)};
    }
    kept = {out, size, below};
    Index between = 0;
    for (Index i = 0; i < size; i += P::size) {
      const unsigned lower = less_bits(P::load(out + i), low);
      kept.passed -= std::popcount(lower);
      between += std::popcount(lower ^ less_bits(P::load(out + i), high));
    }
    return {below, below + between};
  }
};

/// The rank-th smallest of n values ≥ 0, counting from 1, or `bound` if that is less. `guess` is
/// near it, and the number of values below a limit grows about as the limit to the power `growth`.
/// `values` and `spare` are overwritten, and each has room for a pack more.
template <class T>
T select(T* values, T* spare, Index n, Index rank, T bound, T guess, T growth) {
  constexpr Index few = 32, most_passes = 12;
  bound = std::min(bound, std::numeric_limits<T>::max());  // the padding must not count
  std::fill_n(values + n, max_lanes, std::numeric_limits<T>::max());
  Candidates<T> set{values, n}, kept{spare, 0};
  Interval<T> bracket{0, bound};
  Range counts{0, n + 1};  // below the ends of the bracket; the second is not known yet

  // Each pass tries limits that should hold the answer, a few standard deviations of a count apart.
  for (Index pass = 0; counts.end > n || (pass < most_passes && counts.size() > few); ++pass) {
    if (pass > 2 * most_passes) return bound;  // only values that are not numbers get here
    const bool narrow = counts.size() <= rank && counts.end <= n;
    const T per_value = narrow ? bracket.length() / T(counts.size()) : guess / (growth * T(rank));
    const T width =
        per_value * std::sqrt(T(std::min(counts.size(), rank))) * T(narrow ? 1 : 1 + pass);
    Interval<T> limits{std::clamp(guess - width, bracket.low, bracket.high),
                       std::clamp(guess + width, bracket.low, bracket.high)};
    if (counts.end > n && (pass > 1 || width == 0)) limits.high = bound;
    const Range found = vectorised<NarrowLoop, T>(set, limits, kept);
    if (found.begin >= rank) {
      bracket.high = limits.low;
      counts.end = found.begin;
    } else if (found.end < rank) {
      if (limits.high == bound) return bound;
      bracket.low = limits.high;
      counts.begin = found.end;
    } else {
      bracket = limits;
      counts = found;
      std::swap(set, kept);
    }
    if (counts.size() <= rank && counts.end <= n) {
      guess = bracket.low + bracket.length() * (T(rank - counts.begin) - T(0.5)) / T(counts.size());
    } else if (counts.begin > 0 && (counts.end > n || rank - counts.begin < counts.end - rank)) {
      guess = bracket.low * std::pow(T(rank) / T(counts.begin), 1 / growth);
    } else {
      guess = bracket.high * std::pow(T(rank) / T(counts.end), 1 / growth);
    }
    if (guess >= bracket.high || guess <= bracket.low) guess = bracket.low + bracket.length() / 2;
  }
  Index size = 0;
  for (Index i = 0; i < set.size; ++i) {
    const T x = set.values[size] = set.values[i];
    size += Index{x >= bracket.low} & Index{x < bracket.high};
  }
  T* answer = set.values + (rank - 1 - counts.begin);
  std::nth_element(set.values, answer, set.values + size);
  return *answer;
}

}  // namespace lsq::detail
