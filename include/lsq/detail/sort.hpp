// Sorting, medians and ranges of plain numbers.
#pragma once

#include <algorithm>

#include "lsq/detail/buffer.hpp"
#include "lsq/detail/simd/dispatch.hpp"

namespace lsq::detail {

template <class T>
struct Keyed {
  T key;
  Index index;

  friend bool operator<(const Keyed& a, const Keyed& b) { return a.key < b.key; }
};

/// Distributes item(0) … item(n − 1) into buckets of equal width over `span`, the outer ones taking
/// what lies beyond it. Returns where each bucket ends, or nothing if the span cannot be divided.
template <class T, class Item>
List<Index> distribute(Index n, const Item& item, Interval<T> span, Index buckets, Keyed<T>* out) {
  const T last = T(buckets - 1), scale = last / span.length();
  if (!is_finite(scale) || scale == 0) return {};
  const auto bucket = [&](T key) {
    return static_cast<Index>(std::clamp((key - span.low) * scale, T(0), last));
  };
  List<Index> next(buckets + 1, 0);
  for (Index i = 0; i < n; ++i) ++next[bucket(item(i).key) + 1];
  for (Index b = 0; b < buckets; ++b) next[b + 1] += next[b];
  for (Index i = 0; i < n; ++i) out[next[bucket(item(i).key)]++] = item(i);
  next.resize(buckets);
  return next;
}

inline constexpr Index items_in_cache = 1 << 15;  ///< up to here, an item may have its own bucket
inline constexpr Index bucket_streams = 1024;     ///< buckets for a longer list

/// Sorts by distributing, and distributing each large bucket again. That takes linear time unless
/// the keys span very many orders of magnitude, where a heap sort takes over.
template <class T>
void sort_by_key(Keyed<T>* items, Keyed<T>* spare, Index n, int depth = 0) {
  constexpr Index few = 24;  // insertion is quicker up to here
  constexpr int deepest = 6;
  if (std::is_sorted(items, items + n)) return;
  if (n > few) {
    Interval<T> span{items[0].key, items[0].key};
    for (Index i = 0; i < n; ++i) {
      span = span.including(items[i].key);
    }
    const Index buckets = n > items_in_cache ? bucket_streams : 2 * n;
    const List<Index> ends = distribute(
        n, [&](Index i) { return items[i]; }, span, buckets, spare);
    if (ends.empty() || depth == deepest) {
      std::make_heap(items, items + n);
      return std::sort_heap(items, items + n);
    }
    for (Index b = 0, begin = 0; b < buckets; begin = ends[b++]) {
      if (ends[b] - begin > few) {
        sort_by_key(spare + begin, items + begin, ends[b] - begin, depth + 1);
      }
    }
  }
  const Keyed<T>* from = n > few ? spare : items;
  for (Index i = 0; i < n; ++i) {
    const Keyed<T> item = from[i];
    Index at = i;
    for (; at > 0 && item < items[at - 1]; --at) items[at] = items[at - 1];
    items[at] = item;
  }
}

/// The values with their places, in rising order. All must be finite.
template <class T>
List<Keyed<T>> sorted(const T* values, Index n) {
  List<Keyed<T>> items(n);
  const auto item = [&](Index i) { return Keyed<T>{values[i], i}; };
  List<Index> ends;
  if (n > items_in_cache) {  // the span of a sample leaves out the far tails, which waste buckets
    Interval<T> span{values[n - 1], values[n - 1]};
    for (Index i = 0; i < n; i += n / 256) {
      span = span.including(values[i]);
    }
    ends = distribute(n, item, span, bucket_streams, items.data());
  }
  if (ends.empty()) {
    for (Index i = 0; i < n; ++i) items[i] = item(i);
    ends.push_back(n);
  }
  Index largest = 0;
  for (Index b = 0, begin = 0; b < ends.size(); begin = ends[b++]) {
    largest = std::max(largest, ends[b] - begin);
  }
  List<Keyed<T>> spare(largest);
  for (Index b = 0, begin = 0; b < ends.size(); begin = ends[b++]) {
    sort_by_key(items.data() + begin, spare.data(), ends[b] - begin);
  }
  return items;
}

/// Reorders the values.
template <class T>
T median(T* values, Index n) {
  std::nth_element(values, values + n / 2, values + n);
  const T upper = values[n / 2];
  return n % 2 == 1 ? upper : (*std::max_element(values, values + n / 2) + upper) / 2;
}

struct ExtentLoop {
  template <class P, class T>
  LSQ_INLINE static bool run(const T* values, Index n, Interval<T>& extent) {
    const P zero = fp_barrier(P(0));
    P low = values[0], high = low, poison = zero;  // x·0 is NaN unless x is finite
    for (Index i = 0; i < n; i += P::size) {
      const P x = P::load(values + std::min(i, n - P::size));
      low = min(low, x);
      high = max(high, x);
      poison += x * zero;
    }
    extent = {-largest_lane(-low), largest_lane(high)};
    return is_finite(sum(poison));
  }
};

/// Finds the least and the greatest of n ≥ 1 values. Returns false if one is not finite.
template <class T>
bool find_extent(const T* values, Index n, Interval<T>& extent) {
  if (n < max_lanes) return ExtentLoop::run<Pack<T, 1>>(values, n, extent);
  return vectorised<ExtentLoop, T>(values, n, extent);
}

/// By a sample, the interval no longer than `length` that holds the most finite values.
template <class T>
Interval<T> densest(const T* values, Index n, T length) {
  constexpr Index sample_size = 1024;
  List<T> sample;
  for (Index i = 0; i < n; i += n / sample_size + 1) {
    if (is_finite(values[i])) sample.push_back(values[i]);
  }
  const List<Keyed<T>> items = sorted(sample.data(), sample.size());
  Interval<T> best{0, 0};
  for (Index begin = 0, end = 0, most = -1; end < sample.size(); ++end) {
    while (items[end].key - items[begin].key > length) ++begin;
    if (end - begin <= most) continue;
    most = end - begin;
    best = {items[begin].key, items[end].key};
  }
  return best;
}

}  // namespace lsq::detail
