// The direct path: every point in reach, weighed for every query. It serves any kernel, basis and
// dimension. Nearby queries share a centre, and so the products that are summed.
#pragma once

#include "lsq/local/methods/central_point.hpp"
#include "lsq/local/methods/point_block.hpp"

namespace lsq::detail::local {

template <class T>
class Direct {
 public:
  Direct(const Job<T>& job, PointBlock<T>& block, LocalSystems<T>& batch)
      : job_(job), points_(*job.points), block_(block), batch_(batch) {}

  /// Answers the queries, but for those that it appends to `failed`. A `retry` pass, for queries
  /// that failed, takes each alone and seeks its best centre.
  void answer(Group queries, bool retry, List<Index>& failed) {
    const std::size_t step = retry ? 1 : batch_size;
    retry_ = retry;
    for (std::size_t first = 0; first < queries.size(); first += step) {
      answer_near(queries.subspan(first, std::min(step, queries.size() - first)), failed);
    }
  }

 private:
  /// In radii. Queries that spread wider are ill conditioned or, in a compact window on a line or
  /// plane, share few points.
  static constexpr T narrow_spread = 1, wide_spread = 3;

  void answer_near(Group group, List<Index>& failed) {
    const KernelFunction<T>& shape = job_.shape;
    const Index middle = group[group.size() / 2];
    Interval<T> radius{job_.radius(middle), job_.radius(middle)};
    T spread = 0;
    for (const Index q : group) {
      radius = {std::min(radius.low, job_.radius(q)), std::max(radius.high, job_.radius(q))};
      spread = std::max(spread, points_.distance(job_.queries, q, job_.queries, middle));
    }
    const auto halve = [&] {
      const std::size_t half = std::bit_floor(group.size() - 1);
      answer_near(group.first(half), failed);
      answer_near(group.subspan(half), failed);
    };
    const T widest = shape.decays() || points_.axes().size() > 2 ? wide_spread : narrow_spread;
    if (group.size() > 1 && spread >= radius.low * widest) return halve();

    const Keyed<T> nearest = points_.nearest(job_.queries, middle, box_);
    if (radius.low == 0 || !batch_.rescale_for(nearest.key / radius.high)) {
      failed.append(group);
      return;
    }
    if (group.size() > 1 && batch_.log_scale > 0) return halve();  // each needs a scale of its own
    const T cutoff =
        shape.cutoff((nearest.key + spread) / radius.low, job_.truncation_exponent(retry_));
    const T reach = cutoff * radius.high;
    points_.enclose(job_.queries, group, box_);
    const Index size = points_.near(box_, reach, runs_);
    const Keyed<T> centre = retry_ ? central_point(job_, middle, runs_, size, nearest) : nearest;
    batch_.centre.place(points_.records(), centre.index, job_.radius(middle));
    batch_.start(group);
    if (size < points_.count() && shape.decays()) {
      batch_.add_tail_error(job_.point_weights->total, cutoff, reach + spread + centre.key);
    }
    block_.add_to(batch_, runs_);
    batch_.finish(failed);
  }

  const Job<T>& job_;
  const SortedPoints<T>& points_;
  PointBlock<T>& block_;
  LocalSystems<T>& batch_;
  List<Interval<T>> box_;
  List<Range> runs_;
  bool retry_ = false;
};

}  // namespace lsq::detail::local
