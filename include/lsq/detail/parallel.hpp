// Threads, from OpenMP when the program is built with it.
#pragma once

#include <atomic>
#include <exception>
#include <vector>

#include "lsq/detail/buffer.hpp"

namespace lsq::detail {

/// Calls task(i) for i = 0 … count − 1, on several threads if `threaded`. Callers cut their work
/// by its size alone and combine the parts in order, so no bit depends on the number of threads.
/// Where tasks throw, the caller gets the exception of the lowest i, as from a plain loop.
template <class Task>
void parallel_for(Index count, [[maybe_unused]] bool threaded, const Task& task) {
#if defined(_OPENMP)
  if (threaded && count > 1) {
    std::exception_ptr error;
    std::atomic<Index> failed{count};
#pragma omp parallel for schedule(dynamic)
    for (Index i = 0; i < count; ++i) {
      if (i > failed) continue;
#if defined(__cpp_exceptions)
      try {
        task(i);
      } catch (...) {
#pragma omp critical(lsq_parallel_for)
        if (i < failed) {
          failed = i;
          error = std::current_exception();
        }
      }
#else
      task(i);
#endif
    }
    if (error) std::rethrow_exception(error);
    return;
  }
#endif
  for (Index i = 0; i < count; ++i) task(i);
}

/// Calls task(i, list) likewise, and joins the lists in order.
template <class Task>
List<Index> parallel_gather(Index count, const Task& task) {
  std::vector<List<Index>> parts(static_cast<std::size_t>(count));
  parallel_for(count, true, [&](Index i) { task(i, parts.data()[i]); });
  List<Index> all;
  for (const List<Index>& part : parts) all.append(part);
  return all;
}

}  // namespace lsq::detail
