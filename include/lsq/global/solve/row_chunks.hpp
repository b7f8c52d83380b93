// Rows cut into chunks that threads sum apart, and that are then added in order. The cuts depend on
// the problem alone, so no bit depends on the number of threads.
#pragma once

#include <algorithm>

#include "lsq/detail/parallel.hpp"
#include "lsq/detail/workspace.hpp"

#if defined(_OPENMP)
#include <omp.h>

#include <deque>
#endif

namespace lsq::detail {

/// For each chunk of the rows first … end − 1, calls worker.sum(first, end) and then
/// collect(worker). A Worker is made from `job`, one for each thread.
template <class Worker, class Job, class Collect>
void for_each_row_chunk(const Job& job, Index first, Index end, Index chunk,
                        [[maybe_unused]] bool threaded, const Collect& collect) {
#if defined(_OPENMP)
  const Index threads = std::min<Index>(omp_get_max_threads(), (end - first + chunk - 1) / chunk);
  if (threaded && threads > 1) {
    const Workspace shared;
    std::deque<Worker> workers;
    for (Index t = 0; t < threads; ++t) workers.emplace_back(job);
    for (; first < end; first += threads * chunk) {
      const Index count = std::min(threads, (end - first + chunk - 1) / chunk);
      parallel_for(count, true, [&](Index t) {
        const Index start = first + t * chunk;
        workers.begin()[t].sum(start, std::min(end, start + chunk));
      });
      for (Index t = 0; t < count; ++t) collect(workers.begin()[t]);
    }
    return;
  }
#endif
  Worker worker(job);
  for (; first < end; first += chunk) {
    worker.sum(first, std::min(end, first + chunk));
    collect(worker);
  }
}

}  // namespace lsq::detail
