// The local methods, in the order in which they are tried: the table of docs/accuracy.md. Each
// gives the value of the formula in methods/direct.hpp, or passes the query on to a slower and
// surer one.
#pragma once

#include "lsq/local/methods/direct.hpp"
#include "lsq/local/methods/interpolation.hpp"
#include "lsq/local/methods/plain_window.hpp"
#include "lsq/local/methods/proxy_sums.hpp"
#include "lsq/local/methods/shared_basis.hpp"
#include "lsq/local/methods/stiff.hpp"
#include "lsq/local/methods/unsorted_sums.hpp"
#include "lsq/local/open_queries.hpp"

namespace lsq::detail::local {

/// Fills `out` for the query records or, where those are null, for the rows of the data.
template <class T>
LSQ_NOINLINE void answer(const Smoother<T>& smoother, Request request, const Columns<T>* records,
                         Outputs<T> out, bool may_interpolate = true) {
  OpenQueries<T> open(smoother, request, records, out);

  open.offer(Method::unsorted_sums, UnsortedSums<T>{smoother.radius()});
  if constexpr (std::same_as<T, double>) {
    const auto at_nodes = [&](const Columns<T>& nodes, Outputs<T> values) {
      answer(smoother, request, &nodes, values, false);
    };
    // Rows that are too few for the transform have to be sorted in any case.
    may_interpolate &=
        records != nullptr || smoother.transforms().applies(open.problem(), open.records());
    for (int level = 0; level < interpolation_levels && may_interpolate; ++level) {
      may_interpolate =
          open.offer(Method::interpolation, Interpolation<decltype(at_nodes)>{level, at_nodes});
    }
    open.offer(Method::gauss_transform, smoother.transforms());
  }
  open.sort_and_answer([](SortedTask<T>& task) {
    task.template offer<SlidingWindow<T>>(Method::sliding_window, Effort::first);
    task.template offer<SlidingWindow<T>>(Method::sliding_window, Effort::retry);
    task.template offer<ProxySums<T>>(Method::proxy_sums, Effort::first);
    task.template offer<Direct<T>>(Method::direct, Effort::first);
    task.template offer<PlainWindow<T>>(Method::plain_window, Effort::retry);
    task.template offer<SharedBasis<T>>(Method::shared_basis, Effort::retry);
    task.template offer<Direct<T>>(Method::direct, Effort::retry);
    task.template offer<SlidingWindow<T, DoubleDouble<T>>>(Method::extended_window, Effort::retry);
    task.template offer<StiffSolver<T>>(Method::stiff, Effort::retry);
  });
}

/// The outputs at the rows of the data.
template <class T>
SharedMatrix<T> at_rows(const Smoother<T>& smoother, Request request = {}) {
  const SharedMatrix<T> out =
      allocate<T>(smoother.training().rows(), smoother.problem(request).outputs());
  answer<T>(smoother, request, nullptr, out);
  return out;
}

}  // namespace lsq::detail::local
