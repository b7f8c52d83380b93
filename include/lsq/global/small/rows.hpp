// Small fits to rows. Each function packs the fit and returns true, or leaves the problem to the
// general solver: for a bad value, a doubtful rank, too few digits or too little room.
#pragma once

#include "lsq/global/design/columns.hpp"
#include "lsq/global/small/small_fit.hpp"
#include "lsq/global/solve/sensitivity.hpp"

namespace lsq::detail {

/// Past so many entries the general solver, which reads them only once, is as quick.
inline constexpr Index max_small_entries = 1 << 14;

/// Whether so many numbers can be had beside a SmallFit, without the heap where that is avoided.
inline bool has_room_for_small_fit(Index numbers) {
  constexpr std::size_t alignment = 512;  // bytes
  const std::size_t budget = Workspace::budget();
  return budget == 0
             ? numbers <= max_small_entries
             : static_cast<std::size_t>(numbers) * sizeof(double) + sizeof(SmallFit) + alignment <=
                   budget;
}

/// An object in the workspace, which spares the stack.
template <class Object>
class InWorkspace {
 public:
  InWorkspace() : memory_(sizeof(Object)), object_(new (memory_.data()) Object) {}
  InWorkspace(const InWorkspace&) = delete;
  InWorkspace& operator=(const InWorkspace&) = delete;
  ~InWorkspace() { object_->~Object(); }

  Object& operator*() const { return *object_; }

 private:
  Scratch<std::byte> memory_;
  Object* object_;
};

/// Standardizes columns of degree 1 without rounding. The centre is 0 for a column of both signs,
/// and else its value nearest to 0, on the grid of the farthest.
struct ExactColumnLoop {
  static constexpr double ramp[2 * max_lanes] = {0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 1, 1, 1};

  /// The ones go to z, and column v of the inputs to z + (v + 1)·rows, where it may lie already.
  /// There are max_lanes rows or more. Returns the first constant column of x, from 1 on, or 0; or
  /// −1 for a value that is too large.
  template <class P>
  LSQ_INLINE static Index run(const double* const* inputs, Index count, Index n, bool has_ones,
                              double* z, AffineMap<double>* maps) {
    const Index rows = round_up(n, max_lanes), last = rows - max_lanes;
    Index constant = 0;
    for (Index v = 0; v < count; ++v) {
      const double* x = inputs[v];
      P least = P::load(x + n - P::size), most = least;
      for (Index i = 0; 2 * i < n && i + P::size < n;
           i += P::size) {  // from both ends, which halves the latency
        const P a = P::load(x + i), b = P::load(x + n - P::size - i);
        least = min(least, min(a, b)), most = max(most, max(a, b));
      }
      const double low = -largest_lane(-least), high = largest_lane(most);
      const double far = high > -low ? high : low;
      const double near = std::max(low, 0.0) + std::min(high, 0.0);
      if (std::abs(far) > largest_value<double>) return -1;
      if (low == high && !has_ones && v + 1 < count) {
        has_ones = true, constant = v + 1;
        maps[v] = {0, unit_scale(far)};
      } else {
        maps[v] = {fp_barrier(fp_barrier(near + far) - far), unit_scale(high - low)};
      }
      if (v + 1 == count && !has_ones) {
        for (Index u = 0; u < count; ++u) maps[u].centre = 0;
      }
    }
    // The last packs end at row n, and the rows that they repeat get no weight.
    const double* fresh = ramp + (n - last);
    for (Index i = 0; i < last; i += P::size) P(1.0).store(z + i);
    for (Index i = 0; i < max_lanes; i += P::size) P::load(fresh + i).store(z + last + i);
    for (Index v = 0; v < count; ++v) {
      const double* x = inputs[v];
      double* out = z + (v + 1) * rows;
      const P centre = maps[v].centre, scale = maps[v].scale;
      for (Index i = max_lanes - P::size; i >= 0; i -= P::size) {
        const P u = fp_barrier(P::load(x + n - max_lanes + i) - centre) * scale;
        (u * P::load(fresh + i)).store(out + last + i);
      }
      for (Index i = 0; i < last; i += P::size) {
        (fp_barrier(P::load(x + i) - centre) * scale).store(out + i);
      }
    }
    return constant;
  }
};

/// For the columns x₁ … x_d, after ones if the basis `has_ones`, without weights.
LSQ_NOINLINE LSQ_FLATTEN inline bool fit_small_linear(bool has_ones, const Dataset<double>& data,
                                                      const Settings<double>& settings,
                                                      Bytes& packed) {
  const Index n = data.rows(), d = data.x.cols, rows = round_up(n, max_lanes);
  if (d + (has_ones ? 1 : 0) > max_small_size || !has_room_for_small_fit((d + 3) * rows)) {
    return false;
  }
  const InWorkspace<SmallFit> memory;
  SmallFit& fit = *memory;
  Scratch<double> room((d + 3) * rows);
  double* z = room.data();

  const double* inputs[max_small_size + 1];
  const bool short_columns = n < max_lanes;
  const auto locate = [&](const InputView<double>& input, Index first) {
    const bool direct = input.column(0) != nullptr && !short_columns;
    double* copy = z + (first + 1) * rows;
    if (!direct) input.read(0, n, copy, rows);
    for (Index j = 0; j < input.cols; ++j, copy += rows) {
      inputs[first + j] = direct ? input.column(j) : copy;
      if (short_columns) std::fill(copy + n, copy + rows, copy[0]);
    }
  };
  locate(data.x, 0);
  locate(data.y, d);
  AffineMap<double> maps[max_small_size + 1];
  const Index constant = vectorised<ExactColumnLoop, double>(+inputs, d + 1, std::max(n, max_lanes),
                                                             has_ones, z, +maps);
  if (constant < 0) return false;
  for (Index j = 0; j < d + 2 && short_columns; ++j) {
    std::fill(z + j * rows + n, z + (j + 1) * rows, 0.0);
  }

  LinearStructureRoom<max_small_size> tables;
  fit.state.structure.make_linear(d, has_ones, tables);
  fit.state.standardization.maps.borrow(maps, d + 1);
  fit.state.observations = static_cast<double>(n);
  const double value = constant > 0 ? z[constant * rows] : 0;
  if (has_ones) fit.intercept = {0, 1};
  if (constant > 0) fit.intercept = {constant, constant + 1, value / maps[constant - 1].scale};
  fit.take_columns(z, rows, rows, value == 1 ? constant : 0);
  fit.system.low_offset = 0, fit.system.earlier = nullptr;
  fit.system.residuals = z + (d + 1) * rows;
  if (!fit.solve(settings)) return false;
  Packing::pack(fit.state, packed);
  return true;
}

/// Finds the intercept, and takes out of the maps the centres that it cannot carry.
inline Intercept<double> small_intercept(const DesignStructure& structure,
                                         const ColumnStats<double>& stats,
                                         Standardization<double>& standardization) {
  if (structure.implicit_intercept == 0) return {0, 1};
  if (structure.unit_sum > 0) return {1, 1 + structure.unit_sum};
  for (Index v = 0; v < structure.response_variable(0); ++v) {
    const Summary<double>& summary = stats.summaries[v];
    if (!structure.needs_intercept(v) || summary.low != summary.high) continue;
    const Index column = structure.factors[structure.variables[v].first].column;
    standardization.maps[v] = standardization.maps[v].uncentred();
    return {column, column + 1, summary.low};
  }
  for (Index v = 0; v < standardization.maps.size(); ++v) {
    if (structure.needs_intercept(v)) standardization.maps[v] = standardization.maps[v].uncentred();
  }
  return {};
}

/// For any dense basis and weights, on working columns in extended precision.
LSQ_NOINLINE inline bool fit_small_dense(const BasisRef<double>& basis, const Dataset<double>& data,
                                         const Settings<double>& settings, Bytes& packed) {
  const Index n = data.rows(), rows = round_up(n, max_lanes);
  if (static_cast<double>(n) > Tolerances<double>::few_rows) return false;
  DesignStructure made(basis.structure(data.x.cols), 1);
  const Index m = made.columns(), read = data.inputs() + 2 + made.basis_outputs();
  if (made.band > 0 || made.coefficients > max_small_size ||
      !has_room_for_small_fit((2 * m + 4 + read) * (rows + max_lanes) + 12 * m * m + 448)) {
    return false;
  }
  const InWorkspace<SmallFit> memory;
  SmallFit& fit = *memory;
  const DesignStructure& structure = fit.state.structure = std::move(made);
  const Design<double> design{basis, structure};
  BlockReader<double> block(design, data, Checks::all, rows);
  Index position = 0;
  if (!block.next(position, n)) return false;

  ColumnStats<double> stats;
  stats.add(structure, block);
  NormalEquations<double> frame;
  frame.standardization = standardize(structure, stats);
  fit.intercept = small_intercept(structure, stats, frame.standardization);
  if (structure.evaluates()) {
    frame.sensitivity.assign_zeros(m);
    probe_sensitivity(design, block, static_cast<double>(block.rows()), frame);
  }
  fit.state.standardization = std::move(frame.standardization);
  fit.state.observations = static_cast<double>(block.rows());
  fit.state.log_weights = block.weight_summary().log_sum;
  fit.state.skipped = skipped_rows(data, fit.state.observations);

  Scratch<double> room((2 * m + 4) * rows);
  double *z = room.data(), *low = z + (m + 1) * rows;
  SmallRow norms;
  make_extended_columns<double>({structure,
                                 fit.state.standardization,
                                 block.values(),
                                 {z, block.padded(), m + 1, rows},
                                 block.roots(),
                                 block.weights(),
                                 low,
                                 norms});
  fit.take_columns(z, rows, block.padded());
  fit.system.low_offset = low - z, fit.system.earlier = nullptr;
  fit.system.residuals = low + (m + 1) * rows;
  if (!fit.solve(settings, frame.sensitivity.data())) return false;
  Packing::pack(fit.state, packed);
  return true;
}

/// One response on up to 16 columns, without a penalty.
template <class T>
bool fit_small(const BasisRef<T>& basis, const Dataset<T>& data, const Settings<T>& settings,
               Bytes& packed) {
  if constexpr (std::same_as<T, double>) {
    if (data.y.cols != 1 || data.rows() == 0 || !suits_small_fit(settings)) return false;
    if (basis.form() == BasisForm::other || data.weighted()) {
      return fit_small_dense(basis, data, settings, packed);
    }
    return fit_small_linear(basis.form() == BasisForm::linear, data, settings, packed);
  } else {
    return false;
  }
}

}  // namespace lsq::detail
