// The linear-time method for one axis and a built-in kernel.
//
// Sorted queries are cut into groups narrower than a radius. A group's points are summed once, into
// moments, which slide along with the queries. Only the few points that change side or window
// within one batch are weighed directly.
#pragma once

#include <vector>

#include "lsq/local/methods/direct.hpp"
#include "lsq/local/methods/running_moments.hpp"

namespace lsq::detail::local {

/// How many of the sorted queries query(0) … query(count − 1) may share a centre and an envelope.
/// A second try takes narrower groups.
template <class T, class Query>
Index group_size(const LocalProblem<T>& problem, const Queries<T>& queries, Effort effort,
                 Index count, const Query& query) {
  // In radii: within these the series converge, and the terms of a compact kernel cancel little.
  constexpr T gaussian = 1, exponential = 2;
  constexpr T compact_line = T(0.7), compact_curve = T(0.4), radius_change = T(0.04);
  constexpr T for_variance = T(1.6), for_retry = 4;  // so many times narrower
  const T narrowing = effort == Effort::retry ? for_retry : 1,
          radius_ratio = 1 + radius_change / narrowing;
  const T compact =
      problem.model().degree <= 1 && problem.training.is_surface() ? compact_line : compact_curve;
  const Family family = problem.kernel.family;
  const T width = (family == Family::gaussian  ? gaussian
                   : family == Family::compact ? compact
                                               : exponential) /
                  (problem.request.variance ? for_variance : T(1)) / narrowing;
  const auto [column, scale] = problem.training.axes[0];
  const T* x = queries.col(column);
  const Index first = query(0);
  Interval<T> radius{queries.radius(first), queries.radius(first)};
  const auto fits = [&, scale = scale](Index q) {
    const Interval<T> wider = radius.including(queries.radius(q));
    if ((x[q] - x[first]) * scale >= width * wider.low) return false;
    radius = wider;
    return family == Family::compact || radius.high <= radius_ratio * radius.low;
  };
  constexpr Index leap = 32;  // past queries whose radius is the same, or does not matter
  Index size = 1;
  if (family == Family::compact || queries.radii == nullptr) {
    while (size + leap <= count && fits(query(size + leap - 1))) size += leap;
  }
  while (size < count && fits(query(size))) ++size;
  return size;
}

/// A second try seeks better centres and shares no windows. N is T, or DoubleDouble<T> for a third.
template <class T, class N = T>
class SlidingWindow {
 public:
  static bool applies(const SortedProblem<T>& problem, Effort effort, Index count) {
    return can_slide(problem) && (count > 1 || effort == Effort::retry);
  }

  SlidingWindow(const SortedProblem<T>& problem, const Queries<T>& queries, Outputs<T> out,
                Effort effort)
      : problem_(problem),
        queries_(queries),
        effort_(extended ? Effort::first : effort),
        points_(problem.points),
        axis_(points_.axes()[0]),
        centre_(problem.model()),
        block_(problem),
        systems_(problem, queries, centre_, out) {
    const KernelFunction<T>& kernel = problem.kernel;
    constexpr Index varying_terms = 30;  // a change of radius acts on t², so twice as slowly
    for (int power = 1; power <= problem.powers(); ++power) {
      const Index terms = kernel.family == Family::compact ? kernel.inner * kernel.outer * power + 1
                          : queries.radii != nullptr       ? varying_terms
                          : kernel.family == Family::gaussian ? series_terms
                                                              : 1;
      for (const T side : {T(-1), T(1)}) {
        if (side > 0 && kernel.family == Family::gaussian) break;  // it has no sides
        running_.emplace_back(problem, KernelSeries<T, N>{kernel.family, kernel.inner, kernel.outer,
                                                          power, side, terms});
      }
    }
  }

  void answer(Group queries, Rejected& rejected) {
    if constexpr (!extended) return slide(queries, rejected.skipped, rejected.failed);
    // A window that empties leaves the rounding of its fuller past in the moments, so each round
    // starts them afresh. What is skipped here has failed before.
    constexpr int most_rounds = 16;
    List<Index> open;
    open.append(queries);
    Index before = open.size() + 1;
    for (int round = 0; round < most_rounds && open.size() < before; ++round) {
      before = open.size();
      slide(std::exchange(open, {}), rejected.failed, open);
    }
    rejected.failed.append(open);
  }

 private:
  static constexpr bool extended = is_double_double<N>;

  void slide(Group queries, List<Index>& skipped, List<Index>& failed) {
    while (!queries.empty()) {
      const Index size = group_size(problem_, queries_, effort_, static_cast<Index>(queries.size()),
                                    [&](Index i) { return queries.data()[i]; });
      const Group group = queries.first(static_cast<std::size_t>(size));
      if (!answer_group(group, failed)) skipped.append(group);
      queries = queries.subspan(group.size());
    }
  }

  /// Answers a group, but for the queries that it appends to `failed`. Returns false, having done
  /// nothing, where summing directly is quicker.
  bool answer_group(Group group, List<Index>& failed) {
    // Below these, summing directly is quicker. In extended precision the stiff solve is not.
    constexpr std::size_t fewest_queries = extended ? 1 : 6;
    const KernelFunction<T>& kernel = problem_.kernel;
    const Index fewest_points = extended || kernel.decays() ? fewest_to_slide : 3 * fewest_to_slide;
    const Index middle = group[group.size() / 2];
    const T radius = queries_.radius(middle);
    if (group.size() < fewest_queries || radius == 0) return false;

    const Keyed<T> nearest = points_.nearest(queries_, middle, box_);
    const T gap = nearest.key;
    const Interval<T> span{at(group.front()), at(group.back())};
    constexpr T most_growth = T(1.05);  // of the radius within a group
    const T spread = span.length() * axis_.scale,
            widest = kernel.decays()
                         ? radius * most_growth
                         : std::max(queries_.radius(group.front()), queries_.radius(group.back()));
    const T cutoff = kernel.cutoff(
        (gap + spread) / radius, problem_.truncation_exponent(extended ? Effort::retry : effort_) -
                                     (extended ? std::log(epsilon<T>) : 0));
    const Range window = points_.near(span, cutoff * widest);
    const std::optional<T> log_scale = log_scale_for(problem_, gap / radius);
    if (window.size() < fewest_points || !log_scale) return false;

    const Keyed<T> centre =
        effort_ == Effort::retry
            ? central_point(problem_, queries_, middle, {&window, 1}, window.size(), nearest)
            : nearest;
    centre_.place(points_.records(), centre.index, radius);
    origin_ = points_.line()[centre.index];
    scale_ = problem_.training.is_surface() ? centre_[0].scale : axis_.scale / radius;
    const Envelope<T> envelope{(span.low + span.length() / 2 - origin_) * scale_,
                               axis_.scale / (radius * scale_), *log_scale};
    for (RunningMoments<T, N>& running : running_) running.reset(origin_, scale_, envelope);
    if (extended && kernel.decays() && !converges(group, window)) {
      if (group.size() == 1) return false;
      for (const Group half : {group.first(group.size() / 2), group.subspan(group.size() / 2)}) {
        if (!answer_group(half, failed)) failed.append(half);
      }
      return true;
    }

    Edges edges{window.begin, window.begin, kernel.decays() ? window.end : window.begin};
    while (!group.empty()) {
      group = group.subspan(sum_batch(group, *log_scale, edges));
      if (kernel.decays() && window.size() < points_.count()) {
        systems_.add_tail_error(problem_.point_weights.total, cutoff,
                                cutoff * widest + spread + centre.key);
      }
      systems_.solve(failed);
    }
    return true;
  }

  /// The points to the left of a query are [low, middle), and those to its right [middle, high).
  struct Edges {
    Index low, middle, high;
  };

  [[nodiscard]] T at(Index q) const { return queries_(q, axis_.column); }
  [[nodiscard]] N query_offset(Index q) const { return (N(at(q)) - N(origin_)) * N(scale_); }
  [[nodiscard]] N inverse_radius(Index q) const {
    return N(axis_.scale) / (N(queries_.radius(q)) * N(scale_));
  }

  /// More points than three edges can pass.
  [[nodiscard]] Index no_limit() const { return 3 * points_.count(); }

  /// Moves the edges to a later query. Gives up when they have passed `limit` points in all.
  bool advance(Edges& edges, Index q, Index limit) const {
    const T *x = points_.line(), query = at(q);
    const T length = queries_.radius(q) / axis_.scale * (1 - KernelFunction<T>::edge);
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
    if (problem_.kernel.family == Family::gaussian) {  // it has no sides
      edges.middle = edges.high;
      return true;
    }
    return (problem_.kernel.decays() ||
            (walk(edges.low, points_.count(), [&](T point) { return query - point >= length; }) &&
             walk(edges.high, points_.count(), [&](T point) { return point - query < length; }))) &&
           walk(edges.middle, edges.high, [&](T point) { return point < query; });
  }

  /// Starts the batch on the first few queries and fills its sums. Returns how many it took.
  std::size_t sum_batch(Group group, T log_scale, Edges& last) {
    // Weighing this many points for each query costs as much as moving the moments once a batch.
    constexpr Index most_moved = extended ? 0 : 112;
    advance(last, group[0], no_limit());
    const Edges first = last;
    std::size_t size = std::min(group.size(), std::size_t{batch_size});
    for (; size > 1 && !advance(last, group[size - 1], most_moved); size /= 2) last = first;
    systems_.start(group.first(size), log_scale);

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
      if (queries_.radii != nullptr) inverse_radii[i] = inverse_radius(group[i]);
    }
    for (RunningMoments<T, N>& running : running_) {
      running.move_to(running.series().side < 0 ? left : right, block_, centre_);
      running.add_to(systems_, query_offsets, inverse_radii,
                     !extended && problem_.kernel.decays() && running.series().terms > 1);
    }
    if constexpr (!extended) {
      const Range moved[] = {
          {first.low, last.low}, {first.middle, last.middle}, {first.high, last.high}};
      if (!one_window) add_points(block_, moved, systems_);
    }
    return size;
  }

  /// In a long window the few points that pass an edge during a batch hardly count, as the kernel
  /// joins smoothly there. The batch then takes its middle query's edges, and allows for the error.
  bool share_window(Group group, const Edges& first, const Edges& last, Edges& shared) {
    constexpr T negligible = LocalSystems<T>::tolerance / 6;
    constexpr Index long_window = 10000;
    if (effort_ == Effort::retry || problem_.kernel.decays() ||
        first.high - first.low < long_window) {
      return false;
    }
    const Index middle = group[group.size() / 2];
    advance(shared, middle, no_limit());
    const auto error = [&](const Edges& from, const Edges& to, Index q) {
      const T radius = queries_.radius(middle), moved = (at(q) - at(middle)) * axis_.scale / radius;
      const T grown = queries_.radius(q) / radius - 1;
      // At u = 1 ± Δ the kernel is (inner·Δ)^outer, and at u = Δ its sides differ by 2·outer·Δ³.
      const auto at_edge = [&](T shift) {
        const T base = T(problem_.kernel.inner) * std::abs(shift);
        return base * (problem_.kernel.outer > 1 ? base : 1) *
               (problem_.kernel.outer > 2 ? base : 1);
      };
      const T kink = problem_.kernel.inner == 3 ? 2 * T(problem_.kernel.outer * problem_.powers()) *
                                                      std::abs(moved) * moved * moved
                                                : 0;
      return at_edge(moved - grown) * T(to.low - from.low) +
             at_edge(moved + grown) * T(to.high - from.high) + kink * T(to.middle - from.middle);
    };
    const T weight = problem_.point_weights.heaviest * std::max(error(first, shared, group.front()),
                                                                error(shared, last, group.back()));
    if (weight > negligible * running_[0].weight()) return false;
    systems_.add_error_within(weight, 1, 2 * queries_.radius(middle));
    return true;
  }

  /// Whether every series is right at every point. Its error then is a small relative change of
  /// each weight, which poor conditioning does not amplify.
  [[nodiscard]] bool converges(Group group, Range window) const {
    constexpr T largest_exponent = T(1.5);  // 1.5²²/22! = 7e-18
    const KernelSeries<T, N>& series = running_.back().series();
    const T t = scale_ * std::max(origin_ - points_.line()[window.begin],
                                  points_.line()[window.end - 1] - origin_);
    return std::all_of(group.begin(), group.end(), [&](Index q) {
      using P = Pack<N, 1>;
      P c[3];
      series.quadratic(P(query_offset(q)), P(inverse_radius(q)), c);
      return !(P(N(largest_exponent)).v < (abs(c[1]) * N(t) + abs(c[2]) * N(3 * t * t)).v);
    });
  }

  const SortedProblem<T>& problem_;
  const Queries<T>& queries_;
  Effort effort_;
  const SortedPoints<T>& points_;
  DistanceAxis<T> axis_;
  ExpansionCentre<T> centre_;
  PointBlock<T, N> block_;
  LocalSystems<T, N> systems_;
  std::vector<RunningMoments<T, N>> running_;
  List<Interval<T>> box_;
  T origin_ = 0, scale_ = 1;
};

}  // namespace lsq::detail::local
