// ŵ = (XᵀWX)⁻¹XᵀWy for a batch of queries, solved side by side, each with a bound on its error.
// The methods differ only in how they come by the sums.
#pragma once

#include "lsq/local/methods/double_double_packs.hpp"
#include "lsq/local/methods/system_lanes.hpp"
#include "lsq/local/problem/target_rows.hpp"

namespace lsq::detail::local {

/// For queries at u from the nearest point: the logarithm of a factor that keeps their weights from
/// underflowing. Nothing where that is so far that the exponents would lose their digits.
template <class T>
std::optional<T> log_scale_for(const LocalProblem<T>& problem, T u) {
  constexpr T harmless = 200, deepest = 4000;
  const T exponent = problem.kernel.decays() ? problem.kernel.neg_log_kernel(u) : 0;
  if (exponent > (problem.request.leverage ? harmless : deepest)) return {};
  return exponent > harmless ? exponent : 0;
}

/// Columns that stand in for the model's monomials. The first is still 1.
template <class T>
struct ChangedBasis {
  /// Of the entries that are not 0.
  struct Column {
    Interval<T> sizes;
    T noise, relative_noise;  ///< how far the rounding of the data may have moved one
  };

  Monomials monomials;  ///< of degree 1 in the columns
  List<Index> active{};
  List<Column> columns{};
};

/// Start a batch, add to its sums, and solve it. Each matrix has a row for each query. N is T, or
/// DoubleDouble<T> for a later try.
template <class T, class N>
class LocalSystems {
 public:
  /// The error of a sum, relative to the sum of the sizes of its terms.
  static constexpr T unit_roundoff = 2 * epsilon<T> * (is_double_double<N> ? 8 * epsilon<T> : 1);
  /// What the bound on a result must stay under: 2e-11 in double, where 1e-10 is promised.
  static constexpr T tolerance = 90000 * epsilon<T>;

  /// The sums are in monomials about `centre`, which its owner places for each batch, or else
  /// in a changed basis.
  LocalSystems(const LocalProblem<T>& problem, const Queries<T>& queries,
               const ExpansionCentre<T>& centre, Outputs<T> out,
               const ChangedBasis<T>* changed = nullptr)
      : problem_(problem),
        queries_(queries),
        centre_(centre),
        out_(out),
        changed_(changed),
        monomials_(changed != nullptr ? changed->monomials : problem.model().monomials),
        active_(changed != nullptr ? changed->active : problem.model().active),
        size_(monomials_.size()),
        sum_columns_(summands(1) + size_ + (problem.request.variance ? summands(2) + size_ : 0)),
        memory_((sum_columns_ + problem.targets() * size_ + problem.outputs()) * batch_size +
                packs() * max_lanes),
        columns_{memory_.data(), batch_size, 0, batch_size},
        bounds_(size_) {}

  /// Every weight of the batch is to be multiplied by e^log_scale.
  void start(Group group, T log_scale) {
    group_ = group, log_scale_ = log_scale;
    std::fill_n(columns_.data, sum_columns_ * batch_size, N(0));
  }

  [[nodiscard]] const Queries<T>& queries() const { return queries_; }
  [[nodiscard]] const ExpansionCentre<T>& centre() const { return centre_; }
  [[nodiscard]] Group group() const { return group_; }
  [[nodiscard]] Index count() const { return static_cast<Index>(group_.size()); }
  [[nodiscard]] T log_scale() const { return log_scale_; }

  /// Σ Kᵖ·summand over the rows: the entries of XᵀWX, and then those of XᵀWy.
  [[nodiscard]] MatrixView<N> sums(int power) const {
    return columns_.middle_cols(power == 1 ? 0 : summands(1) + size_, summands(power));
  }

  [[nodiscard]] Index response_summand(Index r) const { return monomials_.products() + r * size_; }

  /// How much larger than Σ Kᵖ·w·(monomial j)² the terms were that went into it, with any error of
  /// method counted in units of unit_roundoff.
  [[nodiscard]] N* error_terms(int power, Index j) const {
    return sums(power).col(summands(power) + j);
  }

  /// Allows for rows left out: `weight` in all, at u ≥ cutoff, and `reach` from the centre.
  void add_tail_error(T weight, T cutoff, T reach) {
    add_error_within(weight, std::exp(log_scale_ - problem_.kernel.neg_log_kernel(cutoff)), reach);
  }

  /// Allows for an error of weight·kernelᵖ in all, at rows within `reach` of the centre.
  void add_error_within(T weight, T kernel, T reach) {
    centre_.bounds(reach, bounds_.data());
    for (Index j = 0; j < size_; ++j) add_column_error(j, weight, kernel, bounds_[j]);
  }

  /// The same for one column, whose entries there are at most `bound`.
  void add_column_error(Index j, T weight, T kernel, T bound) {
    for (int power = 1; power <= problem_.powers(); ++power) {
      weight *= kernel;
      add_error(power, j, weight * bound * bound / unit_roundoff);
    }
  }

  void add_error(int power, Index j, T size) {
    N* column = error_terms(power, j);
    for (Index i = 0; i < batch_size; ++i) column[i] += N(size);
  }

  /// Stores the answers, and appends to `failed` the queries whose bound exceeds the tolerance.
  void solve(List<Index>& failed) {
    for (Index target = 0; target < problem_.targets(); ++target) {
      target_rows().write(centre_, group_, target, targets(target));
    }
    solve_for_targets(failed);
  }

  /// The same in a changed basis, whose owner writes the target rows.
  [[nodiscard]] MatrixView<N> targets(Index target) const {
    return columns_.middle_cols(sum_columns_ + target * size_, size_);
  }
  void solve_for_targets(List<Index>& failed) {
    for (Index target = 0; target < problem_.targets(); ++target) {
      fill(targets(target).middle_rows(count(), round_up(count(), max_lanes) - count()), N(0));
    }
    const std::uint64_t passed = run_on<SolveLoop, N>(*this);
    const Index* query = group_.data();
    for (Index output = 0; output < problem_.outputs(); ++output) {
      const N* found = results().col(output);
      for (Index i = 0; i < count(); ++i) out_(query[i], output) = rounded(found[i]);
    }
    if (std::countr_one(passed) >= count()) return;
    for (Index i = 0; i < count(); ++i) {
      if ((passed >> i & 1U) == 0) failed.push_back(query[i]);
    }
  }

 private:
  template <class, class, class>
  friend class SystemLanes;

  struct SolveLoop {
    template <class P>
    LSQ_INLINE static std::uint64_t run(const LocalSystems& systems) {
      std::uint64_t passed = 0;
      for (Index lane = 0; lane < systems.count(); lane += P::size) {
        passed |= std::uint64_t{SystemLanes<T, N, P>(systems, lane).solve()} << lane;
      }
      return passed;
    }
  };

  [[nodiscard]] TargetRows<T> target_rows() const {
    return {problem_.model(), problem_.request, queries_};
  }
  [[nodiscard]] Index summands(int power) const {
    return response_summand(power == 1 ? problem_.responses() : 0);
  }
  [[nodiscard]] MatrixView<N> results() const {
    return columns_.middle_cols(sum_columns_ + problem_.targets() * size_, problem_.outputs());
  }

  /// What SystemLanes works in.
  [[nodiscard]] Index packs() const {
    const Index p = problem_.model().active.size();
    return BatchedLdlt<N>::room(p) + 2 * p + (p + 1) * problem_.responses();
  }

  const LocalProblem<T>& problem_;
  const Queries<T>& queries_;
  const ExpansionCentre<T>& centre_;
  Outputs<T> out_;
  const ChangedBasis<T>* changed_;
  const Monomials& monomials_;
  const List<Index>& active_;
  Index size_, sum_columns_;
  Scratch<N> memory_;
  MatrixView<N> columns_;
  List<T> bounds_;
  Group group_;
  T log_scale_ = 0;
};

}  // namespace lsq::detail::local
