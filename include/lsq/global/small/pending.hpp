// The small fit of a stream: its sums and its pending rows make one system, so that nothing has to
// be copied or summed in extended precision first.
#pragma once

#include "lsq/global/small/rows.hpp"
#include "lsq/global/stream.hpp"

namespace lsq::detail {

/// Copies the sums in the order of the columns of a system.
inline void copy_sums(const NormalEquations<DoubleDouble<double>>& sums, Index first, double decay,
                      EarlierSums& out) {
  const Index p = sums.columns() - first;
  const auto put = [&](Index i, Index j, const DoubleDouble<double>& sum) {
    out.high[i][j] = out.high[j][i] = sum.hi;
    out.low[i][j] = out.low[j][i] = sum.lo;
  };
  for (Index i = 0; i <= p; ++i) {
    std::fill_n(out.high[i] + p / max_lanes * max_lanes, max_lanes, 0.0);
    std::fill_n(out.low[i] + p / max_lanes * max_lanes, max_lanes, 0.0);
  }
  for (Index i = 0; i < p; ++i) {
    const DoubleDouble<double>* column = sums.gram.column(first + i) + first;
    for (Index j = i; j < p; ++j) put(i, j, column[j]);
    put(i, p, sums.cross(first + i, 0));
    if (first > 0) put(i, p + 1, sums.gram(first + i, 0));
  }
  put(p, p, sums.squares[0]);
  if (first > 0) put(p, p + 1, sums.cross(0, 0)), put(p + 1, p + 1, sums.gram(0, 0));
  out.decay = decay;
}

struct RootLoop {
  template <class P>
  LSQ_INLINE static void run(const double* weights, Index rows, double* roots) {
    for (Index i = 0; i < rows; i += P::size) sqrt(P::load(weights + i)).store(roots + i);
  }
};

/// The working columns of the pending rows of a stream.
class PendingColumns {
  static constexpr Index capacity = PendingRows<double>::capacity;

 public:
  static Index numbers(const DesignStructure& structure) {
    return (structure.predictors + 2 * structure.columns() + 7) * capacity;
  }

  PendingColumns(const StreamRef<double>& stream, const DesignStructure& structure)
      : count_(stream.pending.count),
        rows_(round_up(count_, max_lanes)),
        inputs_(structure.predictors + 1),
        room_(numbers(structure)) {
    for (Index v = 0; v < inputs_; ++v) {
      values_[v] =
          padded(stream.pending_values + v * capacity, v, stream.pending_values[v * capacity]);
    }
  }

  [[nodiscard]] bool all_equal(Index v, double value) const {
    return std::count(values_[v], values_[v] + count_, value) == count_;
  }

  /// Makes them the rows of the system, under the weights of this stream.
  template <bool Extended>
  void give_to(SmallFit& fit, const StreamRef<double>& stream) {
    const Index m = fit.state.structure.columns();
    if (count_ == 0) return fit.take_no_rows();
    const double* weights = padded(stream.pending_values + inputs_ * capacity, inputs_, 0);
    double *roots = column(inputs_ + 1), *z = column(inputs_ + 2), *low = z + (m + 1) * capacity;
    vectorised<RootLoop, double>(weights, rows_, roots);
    SmallRow norms;
    const ColumnJob<double> job{fit.state.structure,
                                fit.state.standardization,
                                values_,
                                {z, rows_, m + 1, capacity},
                                roots,
                                weights,
                                low,
                                norms};
    if constexpr (Extended) {
      make_extended_columns(job);
    } else {
      make_columns(job);
    }
    fit.take_columns(z, capacity, rows_);
    fit.system.low_offset = low - z;
    fit.system.residuals = low + (m + 1) * capacity;
  }

 private:
  double* column(Index c) { return room_.data() + c * capacity; }

  const double* padded(const double* values, Index c, const double& filler) {
    if (count_ == 0) return column(c);
    std::fill_n(column(c) + rows_ - max_lanes, max_lanes, filler);
    copy_few(values, count_, column(c));
    return column(c);
  }

  Index count_;
  Index rows_;
  Index inputs_;  ///< x and y
  Scratch<double> room_;
  const double* values_[max_small_size + 1];
};

/// The `influence_matrix` W·B·Wᵀ, where W = D^−½·L⁻¹ and B is the upper half in `middle`.
LSQ_INLINE void small_influence(const SmallSolution& solution, const SmallSquare& middle, Index p,
                                Index first, double* out) {
  double roots[max_small_size], image[max_small_size];
  for (Index j = 0; j < p; ++j) roots[j] = std::sqrt(std::abs(solution.inverse_pivot[j]));
  out = std::fill_n(out, first * (p + 1), 0.0);
  LSQ_UNROLL_SMALL
  for (Index j = 0; j < p; ++j) {
    LSQ_UNROLL_SMALL
    for (Index i = 0; i < p; ++i) {
      double entry = middle[std::min(i, j)][std::max(i, j)];
      for (Index k = 0; k < j; ++k) {
        entry += middle[std::min(i, k)][std::max(i, k)] * solution.inverse(j, k);
      }
      image[i] = entry;
    }
    LSQ_UNROLL_SMALL
    for (Index i = j; i < p; ++i) {
      double entry = image[i];
      for (Index k = 0; k < i; ++k) entry += solution.inverse(i, k) * image[k];
      *out++ = entry * roots[i] * roots[j];
    }
  }
}

/// As `fit_small`, for a basis of monomials. `twice_faded` is null unless the stream fades.
LSQ_NOINLINE inline bool solve_small_stream(const StreamRef<double>& stream,
                                            const StreamRef<double>* twice_faded, Bytes& packed) {
  using Sums = NormalEquations<DoubleDouble<double>>;
  if (!suits_small_fit(stream.settings)) return false;
  const InWorkspace<SmallFit> memory;
  SmallFit& fit = *memory;
  FitState<double>& state = fit.state;
  Packing::unpack(stream.structure, state.structure);
  const DesignStructure& structure = state.structure;
  const Index p = structure.coefficients, first = structure.implicit_intercept;
  constexpr Index earlier_numbers = sizeof(EarlierSums) / sizeof(double);
  const Index copy_numbers = 3 * (p + 4) * (p + 4);  // of sums that have to be moved
  if (p > max_small_size || structure.responses > 1 || !structure.shows_all_predictors() ||
      !has_room_for_small_fit(PendingColumns::numbers(structure) + earlier_numbers +
                              copy_numbers)) {
    return false;
  }
  const auto kept = Packing::unpack<RunningSums<double>>(stream.sums);
  if (kept.observations() < 1) return false;
  const PendingRows<double>& pending = stream.pending;
  state.observations = kept.observations() * pending.decay + pending.observations;
  state.log_weights = kept.sums().log_weights * pending.decay + pending.log_weights;
  state.skipped = kept.skipped() + pending.skipped;

  const InWorkspace<EarlierSums> earlier;
  fit.system.earlier = &*earlier;
  if (first == 0) {
    fit.intercept = {0, 1};
    state.standardization = kept.sums().standardization;
    copy_sums(kept.sums(), first, pending.decay, *earlier);
  } else {
    const Sums sums =
        with_intercept(Model<double>{{stream.basis, structure}, stream.settings}, kept.sums());
    fit.intercept = sums.intercept;
    state.standardization = sums.standardization;
    copy_sums(sums, first, pending.decay, *earlier);
  }
  PendingColumns columns(stream, structure);
  if (first > 0 && fit.intercept.exists()) {
    const Index v = structure.factors[structure.start[fit.intercept.first]].variable;
    if (!columns.all_equal(v, fit.intercept.value)) return false;
  }
  columns.give_to<true>(fit, stream);
  if (!fit.solve(stream.settings)) return false;

  double influence[(max_small_size + 1) * (max_small_size + 2) / 2];
  if (twice_faded != nullptr) {
    const auto twice = Packing::unpack<RunningSums<double>>(twice_faded->sums);
    if (twice.sums().standardization == state.standardization) {
      copy_sums(twice.sums(), first, twice_faded->pending.decay, *earlier);
    } else {
      Sums moved = twice.sums();
      moved.move_to(structure, state.standardization);
      copy_sums(moved, first, twice_faded->pending.decay, *earlier);
    }
    columns.give_to<false>(fit, *twice_faded);
    fit.system.columns = p;
    small_gram(fit.system, fit.solution.gram);
    with_small_size(p, [&](auto size) {
      small_influence(fit.solution, fit.solution.gram, size > 0 ? size : p, first, influence);
    });
    state.influence.borrow(influence, (p + first) * (p + first + 1) / 2);
    state.flags.faded = true;
  }
  Packing::pack(state, packed);
  return true;
}

/// The fit to all rows of a stream. `twice_faded` is null unless it fades.
template <class T>
void fit_stream(const StreamRef<T>& stream, const StreamRef<T>* twice_faded, Bytes& fit) {
  if constexpr (std::same_as<T, double>) {
    if (solve_small_stream(stream, twice_faded, fit)) return;
  }
  solve_stream(stream, twice_faded != nullptr, fit);
  if (twice_faded != nullptr) add_faded_variance(*twice_faded, fit);
}
LSQ_ENTRY_POINT(fit_stream<double>);

}  // namespace lsq::detail
