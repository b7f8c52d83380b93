// An Accumulator without its types. Each step works on a copy of the packed sums and packs that
// last, so a step that fails changes nothing.
#pragma once

#include "lsq/global/solve/extended.hpp"
#include "lsq/global/solve/running_sums.hpp"

namespace lsq::detail {

/// Single rows that wait to be summed as a block.
template <class T>
struct PendingRows {
  static constexpr Index capacity = 40;  ///< whole packs, within 2 KB for the accumulator of a line

  T skipped = 0;
  T observations = 0;
  T log_weights = 0;
  T decay = 1;  ///< by which the earlier sums have yet to be multiplied
  ShortIndex count = 0;
  bool weighted = false;

  void fade(T factor, T* weights) {
    decay *= factor;
    observations *= factor;
    log_weights *= factor;
    scal(weights, factor, count);
  }
};

template <class T>
struct StreamRef {
  BasisRef<T> basis;
  Settings<T> settings;
  const Bytes& structure;  ///< a packed DesignStructure
  const Bytes& sums;       ///< packed RunningSums
  PendingRows<T> pending;
  const T* pending_values;  ///< x, y and w, column-major

  [[nodiscard]] DesignStructure unpacked_structure() const {
    return Packing::unpack<DesignStructure>(structure);
  }

  /// The sums of all rows, the pending ones too. See `add_faded` for the leader.
  [[nodiscard]] LSQ_NOINLINE RunningSums<T> all_sums(const Design<T>& design,
                                                     const RunningSums<T>* leader = nullptr) const {
    const auto kept = Packing::unpack<RunningSums<T>>(sums);
    RunningSums<T> all = kept;
    all.forget(pending.decay);
    all.count_skipped(pending.skipped);
    if (pending.count == 0) return all;
    Dataset<T> shape;
    shape.x.cols = design.structure.predictors, shape.y.cols = design.structure.responses;
    shape.w.cols = pending.weighted || pending.decay < 1 ? 1 : 0;
    all.add_faded(design, shape.on(pending_values, pending.count, pending.capacity),
                  pending.observations, pending.log_weights, leader);
    return all;
  }
};

/// Packs the structure, and sums of no rows.
template <class T>
void start_stream(const BasisRef<T>& basis, const Settings<T>& settings, Index predictors,
                  Index responses, Bytes& structure, Bytes& sums) {
  DesignStructure made(basis.structure(predictors), responses);
  settings.check(made.coefficients);
  settings.require_sums_suffice();
  RunningSums<T> none;
  Packing::pack(made, structure);
  Packing::pack(none, sums);
}
LSQ_ENTRY_POINT(start_stream<double>);

/// Checks a row that needs more than a glance. Returns whether it counts.
template <class T>
bool check_row(const StreamRef<T>& stream, const Dataset<T>& row) {
  const DesignStructure structure = stream.unpacked_structure();
  const Design<T> design{stream.basis, structure};
  Index position = 0;
  return BlockReader<T>(design, row, Checks::all, max_lanes).next(position, 1);
}
LSQ_ENTRY_POINT(check_row<double>);

/// out ← the sums of the stream, faded by a factor, and then of the data. `leader` is null, or
/// the packed sums of the same rows at other weights.
template <class T>
void advance_stream(const StreamRef<T>& stream, T factor, const Dataset<T>& data,
                    const Bytes* leader, Bytes& out) {
  const DesignStructure structure = stream.unpacked_structure();
  const Design<T> design{stream.basis, structure};
  RunningSums<T> ahead;
  if (leader != nullptr) Packing::unpack(*leader, ahead);
  RunningSums<T> sums = stream.all_sums(design, leader != nullptr ? &ahead : nullptr);
  sums.forget(factor);
  const T before = sums.observations();
  if (data.rows() > 0) sums.add(design, data, 0, data.rows());
  sums.count_skipped(skipped_rows(data, sums.observations() - before));
  Packing::pack(sums, out);
}
LSQ_ENTRY_POINT(advance_stream<double>);

/// out ← the sums of both.
template <class T>
void merge_streams(const StreamRef<T>& stream, const StreamRef<T>& other, Bytes& out) {
  const DesignStructure structure = stream.unpacked_structure(),
                        its_structure = other.unpacked_structure();
  if (structure.signature() != its_structure.signature()) {
    fail("accumulators must have the same basis, predictors and responses to be merged");
  }
  const Design<T> design{stream.basis, structure};
  RunningSums<T> theirs = other.all_sums({other.basis, its_structure});
  if (!theirs.has_basis(design)) fail("accumulators must have the same basis to be merged");
  RunningSums<T> sums = stream.all_sums(design);
  sums.merge(structure, theirs);
  Packing::pack(sums, out);
}
LSQ_ENTRY_POINT(merge_streams<double>);

/// A stream cannot read its rows again, to tell dependent columns from those that weights hide.
template <class T>
void require_decidable_rank(const FitState<T>& fit) {
  constexpr T widest = T(1e16);  // the mean weight over the geometric mean
  if (!fit.has_aliased() || fit.observations <= static_cast<T>(fit.rank)) return;
  const T log_mean =
      std::log(fit.total_weight / fit.observations) - 2 * std::log(fit.standardization.root_unit);
  if (log_mean - fit.log_weights / fit.observations > std::log(widest)) refuse_weights();
}

/// The fit of a stream that has `faded` awaits `add_faded_variance`.
template <class T>
void solve_stream(const StreamRef<T>& stream, bool faded, Bytes& fit) {
  const DesignStructure structure = stream.unpacked_structure();
  const Model<T> model{{stream.basis, structure}, stream.settings};
  RunningSums<T> sums = stream.all_sums(model);
  const T skipped = sums.skipped();
  FitState<T> state = solve_extended(model, std::move(sums).release());
  state.skipped = skipped;
  state.flags.faded = faded;
  if (faded) {
    state.influence.assign_zeros(structure.columns() * (structure.columns() + 1) / 2);
  } else {
    require_decidable_rank(state);
  }
  Packing::pack(state, fit);
}

/// Fading a row does not make it noisier, so with A = Σλᵃw·xxᵀ the covariance of θ is
/// σ²·A⁻¹(Σλ²ᵃw·xxᵀ)A⁻¹. This writes the middle into the fit, from the stream that fades by λ².
template <class T>
void add_faded_variance(const StreamRef<T>& twice_faded, Bytes& fit) {
  auto state = Packing::unpack<FitState<T>>(fit);
  auto sums = twice_faded.all_sums({twice_faded.basis, state.structure}).release();
  sums.move_to(state.structure, state.standardization);
  const Scratch<T> middle =
      influence_matrix(sums.gram, state.factor.template unpacked<DoubleDouble<T>>());
  std::copy(middle.begin(), middle.end(), state.influence.begin());
}

}  // namespace lsq::detail
