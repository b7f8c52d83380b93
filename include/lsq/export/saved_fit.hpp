// The records of a global fit. Their names and meanings are fixed by docs/saving.md: where FitState
// changes, this file converts.
#pragma once

#include "lsq/export/saved_design.hpp"
#include "lsq/global/fit_state.hpp"

namespace lsq::detail {

template <class Records, class T>
void function_records(Records& io, FitState<T>& fit) {
  const Index p = fit.structure.coefficients, m = fit.structure.columns(),
              k = fit.structure.responses;
  standardization_records(io, "", fit.structure, fit.standardization);
  io.list("theta", fit.coefficients, std::int64_t{p} * k);
  const auto beta = [&](Index& columns, Scratch<T>& entries) {
    columns = k;
    io.list("beta", entries, std::int64_t{m} * k);
  };
  fit.beta.for_each_field(beta);

  using Step = typename ChangeOfBasis<T>::Step;
  constexpr Index widest = max_fit_degree << 15U;  // the exponent of a long double to that power
  Index steps = fit.back.map.steps.size();
  if constexpr (Records::reads) steps = io.count("step_factors");
  io.list("step_targets", fit.back.map.steps, steps, Allowed::whole(0, m - 1), &Step::to);
  io.list("step_sources", fit.back.map.steps, steps, Allowed::whole(0, m - 1), &Step::from);
  io.list("step_factors", fit.back.map.steps, steps, {}, &Step::factor);
  io.list("exponents", fit.back.exponents, m, Allowed::whole(-widest, widest));
}

/// The rank is no record: it is the number of pivots.
template <class Records, class T>
void factor_records(Records& io, FitState<T>& fit) {
  const Index p = fit.structure.coefficients, m = fit.structure.columns();
  io.list("inverse_pivots", fit.factor.inverse_pivot, m);
  io.value("lower_band", fit.factor.band, Allowed::whole(0, m - 1));
  io.list("lower", fit.factor.below_diagonal, entries_below_diagonal(m, fit.factor.band));
  fit.rank = 0;
  for (Index j = 0; j < p; ++j) fit.rank += fit.kept(j) ? 1 : 0;
  io.list("slacks", fit.slack, p - fit.rank);
}

template <class Records, class T>
void statistics_records(Records& io, FitState<T>& fit) {
  const Index k = fit.structure.responses;
  io.list("residual_squares", fit.squares, k, {}, &Squares<T>::residual);
  io.list("explained_squares", fit.squares, k, {}, &Squares<T>::explained);
  io.list("total_squares", fit.squares, k, {}, &Squares<T>::total);
  io.value("parameters", fit.parameters);
  io.value("observations", fit.observations, Allowed::not_negative());
  io.value("skipped", fit.skipped, Allowed::not_negative());
  io.value("log_weights", fit.log_weights);
  io.value("total_weight", fit.total_weight);
  auto& flags = fit.flags;
  flags.has_intercept = io.flag("has_intercept", flags.has_intercept);
  flags.known_variance = io.flag("known_variance", flags.known_variance);
  flags.skip_missing = io.flag("skip_missing", flags.skip_missing);
  flags.penalised = io.flag("penalised", flags.penalised);
  flags.faded = io.flag("faded", flags.faded);
  flags.constrained = io.flag("constrained", flags.constrained);
  flags.excludes_null = io.flag("excludes_null", flags.excludes_null);
}

/// Of penalties, fading, constraints and `with_covariance`.
template <class Records, class T>
void covariance_records(Records& io, FitState<T>& fit) {
  const Index p = fit.structure.coefficients, m = fit.structure.columns();
  const Index triangle = m * (m + 1) / 2, band = 2 * (m - 1) * fit.structure.band;
  if (fit.flags.penalised && band > 0 && band < triangle &&
      io.has("gram_band", fit.influence.size() == band)) {
    io.list("gram_band", fit.influence, band);
  } else if (fit.flags.penalised || fit.flags.faded) {
    io.list("influence", fit.influence, triangle);
  }
  if (io.has("penalty_factor", !fit.chosen_factor.empty())) {
    io.list("penalty_factor", fit.chosen_factor, 1);
  }
  const bool shared =
      fit.structure.responses == 1 || io.has("restriction", !fit.restriction.empty());
  if (fit.flags.constrained && shared) {
    io.list("restriction", fit.restriction, (2 * m + p - fit.rank) * m);
  }
  if (fit.structure.responses == 1 && io.has("covariance", !fit.given_covariance.empty())) {
    const bool whitened = io.flag("covariance_has_middle", fit.given_covariance.size() > p * p);
    io.list("covariance", fit.given_covariance, p * p + (whitened ? m * m : 0));
  }
}

template <class Records, class T>
void robustness_records(Records& io, FitState<T>& fit) {
  using Robust = Robustness<T>;
  const Index k = fit.structure.responses;
  for (const auto& [name, kind] :
       {std::pair{"huber", LossKind::huber}, {"tukey", LossKind::tukey}}) {
    if (!io.has(name, fit.robust() && fit.robustness[0].loss.kind == kind)) continue;
    io.list(name, fit.robustness, k, Allowed::positive(),
            [](Robust& r) -> T& { return r.loss.tuning; });
    io.list("robust_scales", fit.robustness, k, {}, &Robust::scale);
    io.list("robust_roundings", fit.robustness, k, {}, &Robust::rounding);
    io.list("robust_deviations", fit.robustness, k, {}, &Robust::deviation);
    io.list("robust_rss", fit.robustness, k, {}, &Robust::rss);
    if constexpr (Records::reads) {
      for (Robust& each : fit.robustness) each.loss.kind = kind;
    }
  }
}

template <class Records, class T>
void fit_records(Records& io, FitState<T>& fit, const BasisMarks<T>& basis) {
  design_records(io, fit.structure, basis);
  function_records(io, fit);
  factor_records(io, fit);
  statistics_records(io, fit);
  covariance_records(io, fit);
  robustness_records(io, fit);
  io.finish();
}

template <class T>
void write_fit(std::ostream& stream, ObjectKind kind, const FitRef<T>& fit,
               const BasisMarks<T>& basis) {
  RecordWriter<T> out(stream, kind);
  FitState<T> state = state_of(fit);
  fit_records(out, state, basis);
}
LSQ_ENTRY_POINT(write_fit<double>);

template <class T>
void read_fit(RecordReader<T>& in, SavedShape shape, const BasisMarks<T>& basis, Bytes& packed) {
  FitState<T> state;
  state.structure =
      DesignStructure(basis.whole().basis.structure(shape.predictors), shape.responses);
  fit_records(in, state, basis);
  Packing::pack(state, packed);
}
LSQ_ENTRY_POINT(read_fit<double>);

}  // namespace lsq::detail
