// The results of a local fit at its queries, in the user's units and row order.
#pragma once

#include "lsq/local/fit_state.hpp"
#include "lsq/local/input.hpp"

namespace lsq::detail::local {

/// Rows of x as the records of queries. `write` gives the design of a basis that is no polynomial.
template <class T, class Write>
Columns<T> records_of(const LocalFitState<T>& fit, const InputView<T>& x, const Write& write) {
  const LocalPolynomial<T>& model = fit.training.model;
  const Globe<T>& globe = fit.training.globe;
  require_predictors(x, model.predictors);
  Columns<T> records = view_or_copy(x);
  if (globe) {
    globe.calls->check_latitudes(globe, records, {});
    records = globe.calls->unwrapped(globe, records);
  }
  if (!model.polynomial) records = with_columns(records, model.columns, write);
  if (globe) records = globe.calls->with_places(globe, records);
  return records;
}

template <class T>
Columns<T> records_of(const LocalFitState<T>& fit, const InputView<T>& x) {
  return records_of(fit, x, CentredDesign<T>{fit.basis, fit.training.model.centring});
}

/// Calls ask(smoother, records, part) with each smoother's part of `out`.
template <class T, class Ask>
void ask_each_smoother(const LocalFitState<T>& fit, const Columns<T>* records, MatrixView<T> out,
                       const Ask& ask) {
  const Index parts = fit.smoothers.count();
  for (Index r = 0; r < parts; ++r) {
    ask(fit.smoothers[r], records, {out.col(r), out.rows, out.cols / parts, out.stride * parts});
  }
}

/// Has ask(smoother, records, part) fill `out` for each smoother, at the rows of x or, where that
/// is null, at every row that was given. `out` has a column for each target and response.
template <class T, class Ask>
void ask_smoothers(const LocalFitState<T>& fit, const InputView<T>* x, const Request& request,
                   MatrixView<T> out, const Ask& ask) {
  const TrainingData<T>& training = fit.training;
  const auto ask_each = [&](const Columns<T>* records, MatrixView<T> to) {
    ask_each_smoother(fit, records, to, ask);
  };
  if (x != nullptr) {
    const Columns<T> records = records_of(fit, *x);
    return ask_each(&records, out);
  }
  const LocalProblem<T> problem = fit.smoothers.plain->problem(request);
  if (training.given_rows.empty()) {
    return ask_each(problem.is_piecewise_smooth() ? &training.records : nullptr, out);
  }
  if (problem.is_smooth()) return ask_each(&training.given_x, out);
  // The kept rows are sorted already, so only the others go as queries.
  const List<Index> others = training.left_out_rows();
  const Columns<T> records = gather_rows(training.given_x, others);
  for (const bool kept : {true, false}) {
    const List<Index>& places = kept ? training.given_rows : others;
    const SharedMatrix<T> part = allocate<T>(places.size(), out.cols);
    ask_each(kept ? nullptr : &records, part);
    scatter_rows<T>(part, places, out);
  }
}

/// The smoother's values, with the centres of the responses put back.
template <class T>
LSQ_NOINLINE void smoothed_values(const Smoother<T>& smoother, const Request& request,
                                  const Columns<T>* records, MatrixView<T> out) {
  using P = BaselinePack<T>;
  if (out.rows == 0) return;
  answer(smoother, request, records, out);
  const TrainingData<T>& training = smoother.training();
  const TargetRows<T> targets{training.model, request,
                              records != nullptr ? *records : training.records};
  const Index k = smoother.weights().responses.size();
  for (Index column = 0; column < out.cols; ++column) {
    const T centre = smoother.weights().centre(column % k),
            same = centre * targets.constant_share(0, column / k);
    T* value = out.col(column);
    Index q = 0;
    for (; training.model.polynomial && q + P::size <= out.rows; q += P::size) {
      (P::load(value + q) + same).store(value + q);
    }
    for (; q < out.rows; ++q) value[q] += centre * targets.constant_share(q, column / k);
  }
}

template <class T>
void local_values(const LocalFitState<T>& fit, const InputView<T>* x, Request request,
                  MatrixView<T> out) {
  ask_smoothers(fit, x, request, out,
                [&](const Smoother<T>& smoother, const Columns<T>* records, MatrixView<T> part) {
                  smoothed_values(smoother, request, records, part);
                });
}
LSQ_ENTRY_POINT(local_values<double>);

template <class T>
Index local_rank(const LocalFitState<T>& fit, const InputView<T>& point) {
  const Columns<T> record = records_of(fit, point);
  if (!fit.training.can_answer(record, 0)) return 0;
  List<T> radius;
  const SortedProblem<T> problem = fit.smoothers[0].sorted_problem({});
  const Queries<T> query = fit.smoothers[0].queries(record, radius);
  return StiffSolver<T>(problem, query).rank(0);
}
LSQ_ENTRY_POINT(local_rank<double>);

/// In the user's units, along one of the predictors that the kernel sees.
template <class T>
T local_width(const LocalFitState<T>& fit, const InputView<T>& point, Index predictor) {
  const TrainingData<T>& training = fit.training;
  require_within("predictor", predictor, 0, training.divisors.size() - 1);
  const Columns<T> record = records_of(fit, point);
  if (!training.can_answer(record, 0)) return not_a_number<T>;
  List<T> radii;
  const T radius = fit.smoothers.plain->queries(record, radii).radius(0);
  return fit.kernel.width(radius / training.unit * training.divisors[predictor]);
}
LSQ_ENTRY_POINT(local_width<double>);

}  // namespace lsq::detail::local
