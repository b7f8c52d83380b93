// A better centre for a second try. The point nearest a query costs nothing to find, but where the
// weight lies far to one side, monomials about it are nearly dependent.
#pragma once

#include "lsq/local/problem/problem.hpp"

namespace lsq::detail::local {

/// By a sample of the `size` points in the runs, the one nearest the centre of the weight that
/// query q gives them, with its distance from the query. `nearest` serves if they are few.
template <class T>
LSQ_COLD Keyed<T> central_point(const SortedProblem<T>& problem, const Queries<T>& queries, Index q,
                                std::span<const Range> runs, Index size, Keyed<T> nearest) {
  constexpr Index fewest = 32, most = 128;
  if (size < fewest) return nearest;
  const SortedPoints<T>& points = problem.points;
  const Columns<T>& records = points.records();
  Index chosen[most], count = 0, skip = 0;
  T weights[most] = {}, total = 0;
  for (const Range& run : runs) {
    for (; skip < run.size(); skip += size / most + 1) {
      chosen[count] = run.begin + skip;
      weights[count++] = points.distance(records, run.begin + skip, queries, q) / queries.radius(q);
    }
    skip -= run.size();
  }
  problem.kernel.weigh(weights, round_up(count, max_lanes), false);
  for (Index i = 0; i < count; ++i) {
    total += weights[i] *= problem.point_weights.weights(chosen[i], 0);
  }
  if (total == 0) return nearest;

  T squares[most] = {};
  for (const auto& [column, scale] : points.axes()) {
    const T* x = records.col(column);
    T mean = 0;
    for (Index i = 0; i < count; ++i) {
      mean += weights[i] / total * (x[chosen[i]] - x[nearest.index]);
    }
    for (Index i = 0; i < count; ++i) {
      const T step = (x[chosen[i]] - x[nearest.index] - mean) * scale;
      squares[i] += step * step;
    }
  }
  const Index point = chosen[std::min_element(squares, squares + count) - squares];
  return {points.distance(records, point, queries, q), point};
}

}  // namespace lsq::detail::local
