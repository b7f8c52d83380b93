// The formula itself: ŵ = (XᵀWX)⁻¹XᵀWy, with every point in reach weighed for every query. It
// serves any kernel, basis and dimension. Nearby queries share a centre, and so the rows of X.
#pragma once

#include "lsq/detail/linalg/gemm.hpp"
#include "lsq/local/methods/central_point.hpp"
#include "lsq/local/methods/point_block.hpp"

namespace lsq::detail::local {

/// Points in a window below which the sliding window does not pay.
inline constexpr Index fewest_to_slide = 48;

template <class T>
bool can_slide(const SortedProblem<T>& problem) {
  return problem.training.axes.size() == 1 && problem.kernel.family != Family::custom &&
         problem.points.count() >= fewest_to_slide;
}

/// Adds a block of points to XᵀWX and XᵀWy of each query in a batch. Each entry of those is
/// Σᵢ Kᵢ·summandᵢ, so all of them together are one matrix product.
template <class T>
void add_block(const PointBlock<T>& block, MatrixView<T> summands, LocalSystems<T>& systems) {
  for (Index first = 0; first < systems.count(); first += max_lanes) {
    const Index count = std::min(max_lanes, systems.count() - first);
    const Group group(systems.group().data() + first, static_cast<std::size_t>(count));
    const MatrixView<T> kernel =
        block.kernel_weights(systems.queries(), group, systems.log_scale());
    for (int power = 1; power <= block.problem().powers(); ++power) {
      if (power == 2) block.square(kernel);  // XᵀW²X, for a variance
      const MatrixView<T> sums = systems.sums(power).middle_rows(first, count);
      gemm<T>(kernel, summands.middle_cols(0, sums.cols), sums);
    }
  }
}

template <class T>
void add_points(PointBlock<T>& block, std::span<const Range> runs, LocalSystems<T>& systems) {
  block.for_each(runs, systems.centre(), Summands::all,
                 [&] { add_block(block, block.summands(), systems); });
}

/// Where a group of queries lies.
template <class T>
struct Place {
  Index middle;
  Interval<T> radius;
  T spread = 0;  ///< the distance of the others from the middle one
};

template <class T>
Place<T> place_of(const SortedPoints<T>& points, const Queries<T>& queries, Group group) {
  const Index middle = group[group.size() / 2];
  Place<T> place{middle, {queries.radius(middle), queries.radius(middle)}};
  for (const Index q : group) {
    place.radius = place.radius.including(queries.radius(q));
    place.spread = std::max(place.spread, points.distance(queries, q, queries, middle));
  }
  return place;
}

/// Whether the queries may share a centre. Those that spread wider are ill conditioned or, in a
/// compact window on a line or plane, share few points.
template <class T>
bool is_close(const LocalProblem<T>& problem, const Place<T>& place) {
  constexpr T narrow = 1, wide = 3;  // in radii
  const bool is_wide = problem.kernel.decays() || problem.training.axes.size() > 2;
  return place.spread < place.radius.low * (is_wide ? wide : narrow);
}

template <class T>
class Direct {
 public:
  /// On a line, only a few queries are tried again alone: the sliding window takes many in linear
  /// time.
  static bool applies(const SortedProblem<T>& problem, Effort effort, Index count) {
    return effort == Effort::first || !can_slide(problem) || count <= batch_size;
  }

  Direct(const SortedProblem<T>& problem, const Queries<T>& queries, Outputs<T> out, Effort effort)
      : problem_(problem),
        points_(problem.points),
        queries_(queries),
        effort_(effort),
        centre_(problem.model()),
        block_(problem),
        systems_(problem, queries, centre_, out) {}

  /// A second try takes each query alone, seeks its best centre and reaches further.
  void answer(Group queries, Rejected& rejected) {
    const std::size_t step = effort_ == Effort::retry ? 1 : batch_size;
    for (std::size_t first = 0; first < queries.size(); first += step) {
      answer_near(queries.subspan(first, std::min(step, queries.size() - first)), rejected.failed);
    }
  }

 private:
  void solve(Group group, const Place<T>& place, Keyed<T> nearest, T log_scale,
             List<Index>& failed) {
    // The rows in reach.
    const T cutoff = problem_.kernel.cutoff((nearest.key + place.spread) / place.radius.low,
                                            problem_.truncation_exponent(effort_));
    const T reach = cutoff * place.radius.high;
    points_.enclose(queries_, group, box_);
    const Index size = points_.near(box_, reach, runs_);

    // X holds the monomials about a point nearby, which are well conditioned there.
    const Keyed<T> origin =
        effort_ == Effort::retry
            ? central_point(problem_, queries_, place.middle, runs_, size, nearest)
            : nearest;
    centre_.place(points_.records(), origin.index, queries_.radius(place.middle));

    systems_.start(group, log_scale);
    if (size < points_.count() && problem_.kernel.decays()) {
      systems_.add_tail_error(problem_.point_weights.total, cutoff,
                              reach + place.spread + origin.key);
    }
    add_points(block_, runs_, systems_);  // XᵀWX and XᵀWy
    systems_.solve(failed);               // ŵ = (XᵀWX)⁻¹XᵀWy
  }

  /// Halves the group until its queries are close enough to share a centre.
  void answer_near(Group group, List<Index>& failed) {
    const auto halve = [&] {
      const std::size_t half = std::bit_floor(group.size() - 1);
      answer_near(group.first(half), failed);
      answer_near(group.subspan(half), failed);
    };
    const Place<T> place = place_of(points_, queries_, group);
    if (group.size() > 1 && !is_close(problem_, place)) return halve();
    if (place.radius.low == 0) return failed.append(group);

    const Keyed<T> nearest = points_.nearest(queries_, place.middle, box_);
    const std::optional<T> log_scale = log_scale_for(problem_, nearest.key / place.radius.high);
    if (!log_scale) return failed.append(group);
    if (group.size() > 1 && *log_scale > 0) return halve();  // each needs a scale of its own
    solve(group, place, nearest, *log_scale, failed);
  }

  const SortedProblem<T>& problem_;
  const SortedPoints<T>& points_;
  const Queries<T>& queries_;
  Effort effort_;
  ExpansionCentre<T> centre_;
  PointBlock<T> block_;
  LocalSystems<T> systems_;
  List<Interval<T>> box_;
  List<Range> runs_;
};

}  // namespace lsq::detail::local
