// The direct path: every site in reach, weighed for every query. It serves any kernel, basis and
// dimension. Nearby queries share an anchor, and so the products that are summed.
#pragma once

#include "lsq/local/paths/block.hpp"
#include "lsq/local/paths/centre.hpp"

namespace lsq::detail::local {

template <class T>
class Direct {
 public:
  Direct(const Job<T>& job, Block<T>& block, Batch<T>& batch)
      : job_(job), sites_(*job.sites), block_(block), batch_(batch) {}

  /// Answers the queries, but for those that it appends to `failed`. A `careful` pass, for queries
  /// that failed, takes each alone and seeks its best anchor.
  void answer(Group queries, bool careful, List<Index>& failed) {
    const std::size_t step = careful ? 1 : batch_size;
    careful_ = careful;
    for (std::size_t first = 0; first < queries.size(); first += step) {
      answer_near(queries.subspan(first, std::min(step, queries.size() - first)), failed);
    }
  }

 private:
  /// In radii. Queries that spread wider are ill conditioned or, in a compact window on a line or
  /// plane, share few sites.
  static constexpr T narrow_spread = 1, wide_spread = 3;

  void answer_near(Group group, List<Index>& failed) {
    const Shape<T>& shape = job_.shape;
    const Index middle = group[group.size() / 2];
    Interval<T> radius{job_.radius(middle), job_.radius(middle)};
    T spread = 0;
    for (const Index q : group) {
      radius = {std::min(radius.low, job_.radius(q)), std::max(radius.high, job_.radius(q))};
      spread = std::max(spread, sites_.distance(job_.queries, q, job_.queries, middle));
    }
    const auto halve = [&] {
      const std::size_t half = std::bit_floor(group.size() - 1);
      answer_near(group.first(half), failed);
      answer_near(group.subspan(half), failed);
    };
    const T widest = shape.decays() || sites_.axes().size() > 2 ? wide_spread : narrow_spread;
    if (group.size() > 1 && spread >= radius.low * widest) return halve();

    const Keyed<T> nearest = sites_.nearest(job_.queries, middle, box_);
    if (radius.low == 0 || !batch_.lift_for(nearest.key / radius.high)) {
      failed.append(group);
      return;
    }
    if (group.size() > 1 && batch_.lift > 0) return halve();  // each needs a lift of its own
    const T cutoff = shape.cutoff((nearest.key + spread) / radius.low, job_.depth(careful_));
    const T reach = cutoff * radius.high;
    sites_.enclose(job_.queries, group, box_);
    const Index size = sites_.near(box_, reach, runs_);
    const Keyed<T> anchor = careful_ ? central_site(job_, middle, runs_, size, nearest) : nearest;
    batch_.anchor.place(sites_.records(), anchor.index, job_.radius(middle));
    batch_.start(group);
    if (size < sites_.count() && shape.decays()) {
      batch_.allow_for_tail(job_.masses->total, cutoff, reach + spread + anchor.key);
    }
    block_.add_to(batch_, runs_);
    batch_.finish(failed);
  }

  const Job<T>& job_;
  const Sites<T>& sites_;
  Block<T>& block_;
  Batch<T>& batch_;
  List<Interval<T>> box_;
  List<Range> runs_;
  bool careful_ = false;
};

}  // namespace lsq::detail::local
