// Sorted queries against sorted points. Each method passes on the queries whose error it cannot
// bound to a slower and surer one.
#pragma once

#include "lsq/detail/parallel.hpp"
#include "lsq/local/methods/direct.hpp"
#include "lsq/local/methods/sliding_window.hpp"
#include "lsq/local/methods/stiff.hpp"

namespace lsq::detail::local {

template <class T>
bool can_slide(const Job<T>& job) {
  return job.training.axes.size() == 1 && job.shape.family != Family::custom &&
         job.points->count() >= fewest_to_slide;
}

/// Sweeps the groups that are worth it, and appends the rest to `skipped`.
template <class T, class N>
void slide(const Job<T>& job, PointBlock<T, N>& block, LocalSystems<T, N>& batch, bool retry,
           Group queries, List<Index>& skipped, List<Index>& failed) {
  if (queries.empty()) return;
  SlidingWindow<T, N> window(job, block, batch, retry);
  while (!queries.empty()) {
    const Index size =
        group_size(job, retry, std::ssize(queries), [&](Index i) { return queries.data()[i]; });
    const Group group = queries.first(static_cast<std::size_t>(size));
    if (!window.answer(group, failed)) skipped.append(group);
    queries = queries.subspan(group.size());
  }
}

/// Sweeps in twice the precision, and leaves in `open` what still fails. A window that empties
/// leaves the rounding of its fuller past in the moments, so each round starts them afresh.
template <class T>
void slide_in_double_double(const Job<T>& job, List<Index>& open) {
  PointBlock<T, DoubleDouble<T>> block(job);
  LocalSystems<T, DoubleDouble<T>> batch(job);
  List<Index> skipped;
  std::sort(open.begin(), open.end());
  constexpr int most_rounds = 16;
  Index before = open.size() + 1;
  for (int round = 0; round < most_rounds && open.size() < before; ++round) {
    before = open.size();
    slide(job, block, batch, false, std::exchange(open, {}), skipped, open);
  }
  open.append(skipped);
}

template <class T>
void answer_range(const Job<T>& job, Range range) {
  PointBlock<T> block(job);
  LocalSystems<T> batch(job);
  Direct<T> direct(job, block, batch);
  List<Index> open = indices(range), rest, failed;
  if (can_slide(job) && open.size() > 1) {
    slide(job, block, batch, false, open, rest, failed);
    slide(job, block, batch, true, std::exchange(failed, {}), rest, failed);
    open = std::exchange(rest, {});
  }
  direct.answer(open, false, failed);
  // On a line, only a few are retried alone: the wide sweep takes many in linear time.
  if (!can_slide(job) || failed.size() <= batch_size) {
    direct.answer(std::exchange(failed, {}), true, failed);
  }
  if (can_slide(job) && !failed.empty()) slide_in_double_double(job, failed);
  if (failed.empty()) return;
  StiffSolver<T> stiff(job);
  for (const Index q : failed) stiff.answer(q);
}

/// Whether `count` queries are work enough to start threads for.
template <class T>
bool worth_threads(const Job<T>& job, Index count) {
  constexpr Index typical_window = 2000, least_pairs = 4'000'000;
  return job.shape.thread_safe &&
         count * std::min(job.training.rows(), typical_window) >= least_pairs;
}

/// Answers all the job's queries, which are in the order of Points.
template <class T>
void answer_sorted(const Job<T>& job) {
  const Index count = job.queries.rows, task_size = can_slide(job) ? 4096 : 256;
  if (count <= task_size) return answer_range(job, {0, count});

  // A task holds whole groups of the sweep, whose first sums would otherwise be formed twice.
  List<Index> cuts(1);
  for (Index end = 0; end < count;) {
    end +=
        can_slide(job) ? group_size(job, false, count - end, [&](Index i) { return end + i; }) : 1;
    if (end == count || end - cuts.back() >= task_size) cuts.push_back(end);
  }
  parallel_for(cuts.size() - 1, worth_threads(job, count), [&](Index task) {
    answer_range(job, {cuts[task], cuts[task + 1]});
  });
}

}  // namespace lsq::detail::local
