// The direct path: every site in reach, weighed for every query. It serves any kernel, basis and
// dimension. Nearby queries share an anchor, and so the products that are summed.
#pragma once

#include "lsq/local/paths/block.hpp"

namespace lsq::detail::local {

template <class T>
class Direct {
 public:
  Direct(const Job<T>& job, Block<T>& block, Batch<T>& batch)
      : job_(job), sites_(*job.sites), block_(block), batch_(batch) {}

  /// Answers the queries, `together` at most at a time, but for those it appends to `failed`.
  void answer(Group queries, Index together, List<Index>& failed) {
    const auto step = static_cast<std::size_t>(together);
    for (std::size_t first = 0; first < queries.size(); first += step) {
      answer_near(queries.subspan(first, std::min(step, queries.size() - first)), failed);
    }
  }

 private:
  /// In radii. Queries that spread wider are ill conditioned or, in a compact window on a line or
  /// plane, share few sites.
  /// Beyond `far` from the data, the weights of a Gaussian near underflow.
  static constexpr T narrow_spread = 1, wide_spread = 3, far = 20;

  void answer_near(Group group, List<Index>& failed) {
    const Shape<T>& shape = job_.shape;
    const Index middle = group[group.size() / 2];
    Interval<T> radius{job_.radius(middle), job_.radius(middle)};
    T spread = 0;
    for (const Index q : group) {
      radius = {std::min(radius.low, job_.radius(q)), std::max(radius.high, job_.radius(q))};
      spread = std::max(spread, sites_.distance(job_.queries, q, job_.queries, middle));
    }
    if (group.size() > 1 &&
        spread >= radius.low *
                      (shape.decays() || sites_.axes().count() > 2 ? wide_spread : narrow_spread)) {
      const std::size_t half = std::bit_floor(group.size() - 1);
      answer_near(group.first(half), failed);
      return answer_near(group.subspan(half), failed);
    }

    const auto [gap, nearest] = sites_.nearest(job_.queries, middle, box_);
    if (radius.low == 0 || (shape.decays() && shape.drop(gap / radius.low) > far * far / 2)) {
      failed.insert(failed.end(), group.begin(), group.end());
      return;
    }
    const T cutoff = shape.cutoff((gap + spread) / radius.low, job_.depth());
    const T reach = cutoff * radius.high;
    batch_.anchor.place(sites_.records(), nearest, job_.radius(middle));
    batch_.start(group);
    sites_.enclose(job_.queries, group, box_);
    if (sites_.near(box_, reach, runs_) < sites_.count() && shape.decays()) {
      batch_.allow_for_tail(job_.masses->total, cutoff, reach + spread + gap);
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
};

}  // namespace lsq::detail::local
