// Before step 1: a sample of the rows gives the standardization and, for many rows, a trial fit.
// Any trial gives the same answer; a good one leaves small residuals, whose sums err little.
#pragma once

#include <optional>

#include "lsq/global/solve/accumulate.hpp"
#include "lsq/global/solve/model.hpp"
#include "lsq/global/solve/rank.hpp"
#include "lsq/global/solve/sensitivity.hpp"

namespace lsq::detail {

/// Which rows are studied.
class SamplePlan {
 public:
  SamplePlan(const DesignStructure& structure, Index n) : n_(n) {
    constexpr Index for_means = 32, for_ranges = 256;  // rows that give these of the variables
    constexpr Index per_column = 4;
    constexpr Index least_numbers = 5000;  // a second pass over fewer is as quick as a trial fit
    const Index m = structure.columns(), plain = structure.degree > 1 ? for_ranges : for_means;
    const Index cheap = std::min(for_ranges, n / (4 * share));
    const Index for_trial = round_up(std::max({plain, per_column * m, cheap}), max_lanes);
    tries_ = structure.band == 0 && n >= share * for_trial && n >= (least_numbers + m - 1) / m;
    rows_ = n <= 2 * plain ? n : tries_ ? for_trial : plain;
  }

  [[nodiscard]] Index rows() const { return rows_; }
  [[nodiscard]] bool tries() const { return tries_; }

  /// Makes the sample fit so many rows, if it does not.
  void limit_to(Index most) {
    if (rows_ < n_) rows_ = std::min(rows_, std::max(2 * max_lanes, most / max_lanes * max_lanes));
  }

  /// Runs of rows are quicker to read, but in sorted data they are too alike for a trial fit.
  template <class T>
  Scratch<T> copy_from(const Dataset<T>& data) const {
    const Index run = tries_ ? 1 : max_lanes;
    Scratch<T> copy = block_scratch<T>(rows_ * data.inputs());
    for (Index i = 0; i < rows_; i += run) {
      const Index jitter = tries_ ? i * (i + 1) / 2 % share : 0;  // out of step with short periods
      const auto even = static_cast<Index>(std::int64_t{i} * (n_ - run) / (rows_ - run));
      data.read(std::min(even + jitter, n_ - run), run, &copy[i], rows_);
    }
    return copy;
  }

 private:
  static constexpr Index share = 16;  ///< a trial fit takes at most one row in so many

  Index n_;
  Index rows_;
  bool tries_;
};

/// Sums of no rows, standardized to suit a sample that stands for n rows.
template <class T>
std::optional<NormalEquations<T>> standardized_by(const Design<T>& design, const Dataset<T>& sample,
                                                  Checks checks, Index n) {
  BlockReader<T> block(design, sample, checks, design.block_rows(sample.rows(), Stored::nothing));
  ColumnStats<T> stats;
  for (Index position = 0; block.next(position, sample.rows());) stats.add(design.structure, block);
  if (stats.root_weight == 0) return {};
  std::optional<NormalEquations<T>> sums(std::in_place, design.structure,
                                         standardize(design.structure, stats));
  if (block.rows() > 0) probe_sensitivity(design, block, static_cast<T>(n), *sums);
  return sums;
}

/// β for the sums of a sample, or nothing if they are so ill conditioned that a pass in plain
/// precision would be wasted.
template <class T>
LSQ_NOINLINE std::optional<RowMatrix<T>> rough_solution(const Model<T>& model,
                                                        NormalEquations<T> sums) {
  constexpr T least_pivot = T(1e-6);        // relative: weaker columns would get wild coefficients
  constexpr T dependent = 64 * epsilon<T>;  // a pivot this small may be a rare level's, unsampled
  constexpr T margin = 40;                  // by which a sample may overstate the condition
  const DesignStructure& structure = model.structure;
  if (!sums.finite()) return RowMatrix<T>();
  const bool ones = structure.implicit_intercept == 0 ||
                    sums.standardization.maps[structure.response_variable(0)].centre != 0;
  Ldlt<T> ldlt{{sums.gram, 0, Padding::whole_packs}};
  Scratch<T> norms(structure.columns());
  T condition = 0;
  ldlt.factor([&](Index j, T pivot) {
    const T square = sums.gram(j, j);
    norms[j] = std::sqrt(square);
    if (pivot > dependent * square) condition = std::max(condition, square / pivot);
    return (j > 0 || ones) && pivot > least_pivot * square;
  });
  condition = std::max(condition, ldlt.inverse_norm(norms.data()));
  if (!model.settings.penalised() &&
      condition >= margin * model.settings.tolerances.most_condition()) {
    return {};
  }
  ldlt.solve(sums.cross.data(), structure.responses);
  return std::move(sums.cross);
}

/// The sums to start from, or nothing if plain precision has no hope.
template <class T>
std::optional<NormalEquations<T>> trial_fit(const Model<T>& model, const Dataset<T>& data) {
  const Index n = data.rows();
  SamplePlan plan(model.structure, n);
  if (plan.rows() == n) return standardized_by(model, data, Checks::quick, n);

  Model<T> sampled = model;
  if (model.budget > 0) {  // the sample takes a fifth of it
    plan.limit_to(static_cast<Index>(model.budget / (5 * sizeof(T))) / data.inputs());
    sampled.budget -= static_cast<std::size_t>(plan.rows() * data.inputs()) * sizeof(T);
  }
  const Scratch<T> copy = plan.copy_from(data);
  const Dataset<T> sample = data.on(copy.data(), plan.rows(), plan.rows());
  auto start = standardized_by(sampled, sample, Checks::lenient, n);
  if (!start || !plan.tries()) return start;
  auto trial = rough_solution(
      model,
      accumulate<T>(sampled, sample, {model.structure, start->standardization}, Checks::lenient));
  if (!trial) return {};
  start->trial = std::move(*trial);
  return start;
}

}  // namespace lsq::detail
