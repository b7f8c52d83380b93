// Windows that reweighting has emptied. They take their plain weights, and the fast methods.
#pragma once

#include "lsq/local/methods/sliding_window.hpp"

namespace lsq::detail::local {

template <class T>
class PlainWindow {
 public:
  static bool applies(const SortedProblem<T>& problem, Effort /*effort*/, Index /*count*/) {
    return problem.weights.reweighted() && !problem.kernel.decays();
  }

  PlainWindow(const SortedProblem<T>& problem, const Queries<T>& queries, Outputs<T> out,
              Effort /*effort*/)
      : problem_(problem), queries_(queries), out_(out) {}

  LSQ_COLD void answer(Group queries, Rejected& rejected) {
    List<Index> emptied;
    for (const Index q : queries) (is_emptied(q) ? emptied : rejected.failed).push_back(q);
    if (emptied.empty()) return;
    const Weights<T>& weights = problem_.weights.plain();
    const SortedProblem<T> plain{
        {problem_.training, weights, problem_.kernel, problem_.request, problem_.fixed_radius},
        problem_.points,
        weights.point_weights()};
    if (SlidingWindow<T>::applies(plain, Effort::first, emptied.size())) {
      Rejected rest;
      SlidingWindow<T>(plain, queries_, out_, Effort::first).answer(emptied, rest);
      emptied = rest.skipped;
      emptied.append(rest.failed);
    }
    Direct<T>(plain, queries_, out_, Effort::first).answer(emptied, rejected);
  }

 private:
  /// The rank of a curve is the number of its points.
  [[nodiscard]] bool is_emptied(Index q) {
    const LocalPolynomial<T>& model = problem_.model();
    const List<Index>& before = problem_.weights.weighty_points_before();
    problem_.points.enclose(queries_, {&q, 1}, box_);
    problem_.points.near(box_, queries_.radius(q) * problem_.kernel.support, runs_);
    Index count = 0;
    for (const Range& run : runs_) count += before[run.end] - before[run.begin];
    return count < (model.is_curve() ? model.active.size() : 1);
  }

  const SortedProblem<T>& problem_;
  const Queries<T>& queries_;
  Outputs<T> out_;
  List<Interval<T>> box_;
  List<Range> runs_;
};

}  // namespace lsq::detail::local
