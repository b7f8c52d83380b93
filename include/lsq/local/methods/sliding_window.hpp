// The linear-time path for one axis and a built-in kernel.
//
// Sorted queries are cut into groups narrower than a radius. A group's points are summed once, into
// moments, which slide along with the queries. Only the few points that change side or window
// within one batch are weighed directly.
#pragma once

#include "lsq/local/methods/central_point.hpp"
#include "lsq/local/methods/running_moments.hpp"

namespace lsq::detail::local {

/// Points in a window below which moments do not pay.
inline constexpr Index fewest_to_slide = 48;

/// How many of the sorted queries query(0) … query(count − 1) may share a centre and an envelope.
/// A `retry` sweep, for queries that failed, takes narrower groups, seeks better centres and
/// shares no windows.
template <class T, class Query>
Index group_size(const Job<T>& job, bool retry, Index count, const Query& query) {
  // In radii: within these the series converge, and the terms of a compact kernel cancel little.
  constexpr T gaussian = 1, exponential = 2;
  const T narrowing = retry ? 4 : 1, radius_ratio = 1 + T(0.04) / narrowing;
  const T compact = job.model().degree <= 1 && job.training.is_surface() ? T(0.7) : T(0.4);
  const Family family = job.shape.family;
  const T width = (family == Family::gaussian  ? gaussian
                   : family == Family::compact ? compact
                                               : exponential) /
                  (job.request.variance ? T(1.6) : T(1)) / narrowing;
  const auto [column, scale] = job.training.axes[0];
  const T* x = job.queries.col(column);
  const Index first = query(0);
  Interval<T> radius{job.radius(first), job.radius(first)};
  const auto fits = [&, scale = scale](Index q) {
    const Interval<T> wider{std::min(radius.low, job.radius(q)),
                            std::max(radius.high, job.radius(q))};
    if ((x[q] - x[first]) * scale >= width * wider.low) return false;
    radius = wider;
    return family == Family::compact || radius.high <= radius_ratio * radius.low;
  };
  constexpr Index leap = 32;  // past queries whose radius is the same, or does not matter
  Index size = 1;
  if (family == Family::compact || job.radii == nullptr) {
    while (size + leap <= count && fits(query(size + leap - 1))) size += leap;
  }
  while (size < count && fits(query(size))) ++size;
  return size;
}

template <class T, class N>
class SlidingWindow {
 public:
  SlidingWindow(const Job<T>& job, PointBlock<T, N>& block, LocalSystems<T, N>& batch, bool retry)
      : job_(job),
        retry_(retry),
        points_(*job.points),
        axis_(points_.axes()[0]),
        block_(block),
        batch_(batch) {
    const KernelFunction<T>& shape = job.shape;
    constexpr Index varying_terms = 30;  // a change of radius acts on t², so twice as slowly
    for (int power = 1; power <= job.powers(); ++power) {
      const Index terms = shape.family == Family::compact    ? shape.inner * shape.outer * power + 1
                          : job.radii != nullptr             ? varying_terms
                          : shape.family == Family::gaussian ? series_terms
                                                             : 1;
      for (const T side : {T(-1), T(1)}) {
        if (side > 0 && shape.family == Family::gaussian) break;  // it has no sides
        running_.emplace_back(
            job, KernelSeries<T, N>{shape.family, shape.inner, shape.outer, power, side, terms});
      }
    }
  }

  /// Answers a group, but for the queries that it appends to `failed`. Returns false, having done
  /// nothing, where summing directly is quicker.
  bool answer(Group group, List<Index>& failed) {
    // Below these, summing directly is quicker. In extended precision the stiff solve is not.
    constexpr std::size_t fewest_queries = extended ? 1 : 6;
    const KernelFunction<T>& shape = job_.shape;
    const Index fewest_points = extended || shape.decays() ? fewest_to_slide : 3 * fewest_to_slide;
    const Index middle = group[group.size() / 2];
    const T radius = job_.radius(middle);
    if (group.size() < fewest_queries || radius == 0) return false;

    const Keyed<T> nearest = points_.nearest(job_.queries, middle, box_);
    const T gap = nearest.key;
    const Interval<T> span{at(group.front()), at(group.back())};
    const T spread = span.length() * axis_.scale,
            widest = shape.decays()
                         ? radius * T(1.05)
                         : std::max(job_.radius(group.front()), job_.radius(group.back()));
    const T cutoff =
        shape.cutoff((gap + spread) / radius, job_.truncation_exponent(retry_ || extended) -
                                                  (extended ? std::log(epsilon<T>) : 0));
    const Range window = points_.near(span, cutoff * widest);
    if (window.size() < fewest_points || !batch_.rescale_for(gap / radius)) return false;

    const Keyed<T> centre =
        retry_ ? central_point(job_, middle, {&window, 1}, window.size(), nearest) : nearest;
    batch_.centre.place(points_.records(), centre.index, radius);
    origin_ = points_.line()[centre.index];
    scale_ = job_.training.is_surface() ? batch_.centre[0].scale : axis_.scale / radius;
    for (RunningMoments<T, N>& running : running_) {
      running.reset(origin_, scale_);
      running.series.log_scale = batch_.log_scale;
      running.series.centre = (span.low + span.length() / 2 - origin_) * scale_;
      running.series.inverse = axis_.scale / (radius * scale_);
    }
    if (extended && shape.decays() && !converges(group, window)) {
      if (group.size() == 1) return false;
      for (const Group half : {group.first(group.size() / 2), group.subspan(group.size() / 2)}) {
        if (!answer(half, failed)) failed.append(half);
      }
      return true;
    }

    Edges edges{window.begin, window.begin, shape.decays() ? window.end : window.begin};
    while (!group.empty()) {
      group = group.subspan(sum_batch(group, edges));
      if (shape.decays() && window.size() < points_.count()) {
        batch_.add_tail_error(job_.point_weights->total, cutoff,
                              cutoff * widest + spread + centre.key);
      }
      batch_.finish(failed);
    }
    return true;
  }

 private:
  static constexpr bool extended = is_double_double<N>;

  /// The points to the left of a query are [low, middle), and those to its right [middle, high).
  struct Edges {
    Index low, middle, high;
  };

  [[nodiscard]] T at(Index q) const { return job_.queries(q, axis_.column); }
  [[nodiscard]] N query_offset(Index q) const { return (N(at(q)) - N(origin_)) * N(scale_); }
  [[nodiscard]] N inverse_radius(Index q) const {
    return N(axis_.scale) / (N(job_.radius(q)) * N(scale_));
  }

  /// Moves the edges to a later query. Gives up when they have passed `limit` points in all.
  bool advance(Edges& edges, Index q, Index limit) const {
    const T *x = points_.line(), query = at(q);
    const T length = job_.radius(q) / axis_.scale * (1 - KernelFunction<T>::edge);
    const auto walk = [&](Index& edge, Index end, const auto& passed) {
      constexpr Index stride = 8, lead = 160;  // points: for each test, and to prefetch
      const Index start = edge;
      end = std::min(end, edge + limit + 1);
      while (edge + stride <= end && passed(x[edge + stride - 1])) edge += stride;
      const Index base = edge;
      prefetch(x + std::min(base + lead, points_.count()));
      for (Index i = 0; i < stride; ++i) edge += Index{base + i < end} & Index{passed(x[base + i])};
      limit -= edge - start;
      return limit >= 0;
    };
    if (job_.shape.family == Family::gaussian) {  // it has no sides
      edges.middle = edges.high;
      return true;
    }
    return (job_.shape.decays() ||
            (walk(edges.low, points_.count(), [&](T point) { return query - point >= length; }) &&
             walk(edges.high, points_.count(), [&](T point) { return point - query < length; }))) &&
           walk(edges.middle, edges.high, [&](T point) { return point < query; });
  }

  /// Starts the batch on the first few queries and fills its sums. Returns how many it took.
  std::size_t sum_batch(Group group, Edges& last) {
    // Weighing this many points for each query costs as much as moving the moments once a batch.
    constexpr Index most_moved = extended ? 0 : 112;
    advance(last, group[0], 3 * points_.count());
    const Edges first = last;
    std::size_t size = std::min(group.size(), std::size_t{batch_size});
    for (; size > 1 && !advance(last, group[size - 1], most_moved); size /= 2) last = first;
    batch_.start(group.first(size));

    Range left{last.low, first.middle}, right{last.middle, first.high};
    Edges shared = first;
    bool one_window = false;
    if constexpr (!extended) one_window = share_window(group.first(size), first, last, shared);
    if (one_window) {
      left = {shared.low, shared.middle};
      right = {shared.middle, shared.high};
    }

    alignas(64) N query_offsets[batch_size], inverse_radii[batch_size];
    std::fill_n(query_offsets, batch_size, query_offset(group[0]));
    std::fill_n(inverse_radii, batch_size, inverse_radius(group[0]));
    for (std::size_t i = 1; i < size; ++i) {
      query_offsets[i] = query_offset(group[i]);
      if (job_.radii != nullptr) inverse_radii[i] = inverse_radius(group[i]);
    }
    for (RunningMoments<T, N>& running : running_) {
      running.move_to(running.series.side < 0 ? left : right, block_, batch_.centre);
      running.add_to(batch_, query_offsets, inverse_radii,
                     !extended && job_.shape.decays() && running.series.terms > 1);
    }
    if constexpr (!extended) {
      const Range moved[] = {
          {first.low, last.low}, {first.middle, last.middle}, {first.high, last.high}};
      if (!one_window) block_.add_to(batch_, moved);
    }
    return size;
  }

  /// In a long window the few points that pass an edge during a batch hardly count, as the kernel
  /// joins smoothly there. The batch then takes its middle query's edges, and allows for the error.
  bool share_window(Group group, const Edges& first, const Edges& last, Edges& shared) {
    constexpr T negligible = LocalSystems<T>::tolerance / 6;
    constexpr Index long_window = 10000;
    if (retry_ || job_.shape.decays() || first.high - first.low < long_window) return false;
    const Index middle = group[group.size() / 2];
    advance(shared, middle, 3 * points_.count());
    const auto error = [&](const Edges& from, const Edges& to, Index q) {
      const T radius = job_.radius(middle), moved = (at(q) - at(middle)) * axis_.scale / radius;
      const T grown = job_.radius(q) / radius - 1;
      // At u = 1 ± Δ the kernel is (inner·Δ)^outer, and at u = Δ its sides differ by 2·outer·Δ³.
      const auto at_edge = [&](T shift) {
        const T base = T(job_.shape.inner) * std::abs(shift);
        return base * (job_.shape.outer > 1 ? base : 1) * (job_.shape.outer > 2 ? base : 1);
      };
      const T kink = job_.shape.inner == 3
                         ? 2 * T(job_.shape.outer * job_.powers()) * std::abs(moved) * moved * moved
                         : 0;
      return at_edge(moved - grown) * T(to.low - from.low) +
             at_edge(moved + grown) * T(to.high - from.high) + kink * T(to.middle - from.middle);
    };
    const T weight = job_.point_weights->heaviest * std::max(error(first, shared, group.front()),
                                                             error(shared, last, group.back()));
    if (weight > negligible * running_[0].weight()) return false;
    batch_.add_error_within(weight, 1, 2 * job_.radius(middle));
    return true;
  }

  /// Whether every series is right at every point. Its error then is a small relative change of
  /// each weight, which poor conditioning does not amplify.
  [[nodiscard]] bool converges(Group group, Range window) const {
    constexpr T largest_exponent = T(1.5);  // 1.5²²/22! = 7e-18
    const KernelSeries<T, N>& series = running_.back().series;
    const T t = scale_ * std::max(origin_ - points_.line()[window.begin],
                                  points_.line()[window.end - 1] - origin_);
    return std::all_of(group.begin(), group.end(), [&](Index q) {
      using P = Pack<N, 1>;
      P c[3];
      series.quadratic(P(query_offset(q)), P(inverse_radius(q)), c);
      return !(P(N(largest_exponent)).v < (abs(c[1]) * N(t) + abs(c[2]) * N(3 * t * t)).v);
    });
  }

  const Job<T>& job_;
  bool retry_;
  const SortedPoints<T>& points_;
  DistanceAxis<T> axis_;
  PointBlock<T, N>& block_;
  LocalSystems<T, N>& batch_;
  std::vector<RunningMoments<T, N>> running_;
  List<Interval<T>> box_;
  T origin_ = 0, scale_ = 1;
};

}  // namespace lsq::detail::local
