// The rows near a few queries on a line, sorted without the rest.
#pragma once

#include "lsq/local/problem/problem.hpp"

namespace lsq::detail::local {

/// Points without the stretch about the median that is far from every query, if it holds a third of
/// the rows.
template <class T>
std::optional<SortedPoints<T>> tail_points(const LocalProblem<T>& problem,
                                           const Columns<T>& queries) {
  constexpr Index sample_size = 128;
  const TrainingData<T>& training = problem.training;
  if (training.records.cols != 1) return {};
  const T* x = training.records.data;
  constexpr T reaches = T(1.5);  // of a second try, which the last method seldom passes
  const T margin = reaches * problem.kernel.cutoff(0, problem.truncation_exponent(Effort::retry)) *
                   problem.fixed_radius / training.axes[0].scale;

  List<T> probes;
  for (Index i = 0; i < sample_size; ++i) {
    probes.push_back(x[std::int64_t{i} * training.rows() / sample_size]);
  }
  const T middle = median(probes.data(), sample_size);
  Interval<T> bulk{}, hole = training.extents[0];
  find_extent(probes.data(), sample_size, bulk);  // a far query needs the edge of the bulk
  for (const T query : std::span(queries.col(0), queries.col(0) + queries.rows)) {
    if (!is_finite(query)) continue;
    if (query < middle) hole.low = std::max(hole.low, std::max(query, bulk.low) + margin);
    if (query >= middle) hole.high = std::min(hole.high, std::min(query, bulk.high) - margin);
  }
  const auto inside = [hole](T at) { return at > hole.low && at < hole.high; };
  if (3 * std::count_if(probes.begin(), probes.end(), inside) < sample_size) return {};

  List<Index> rows;
  for (Index i = 0; i < training.rows(); ++i) {
    if (!inside(x[i])) rows.push_back(i);
  }
  return SortedPoints<T>(training.records, training.axes, training.tie(), training.window_size(0),
                         rows, hole);
}

}  // namespace lsq::detail::local
