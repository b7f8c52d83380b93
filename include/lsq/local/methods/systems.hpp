// ŵ = (XᵀWX)⁻¹XᵀWy for a batch of queries, solved side by side, each with a bound on its error.
// The methods differ only in how they come by the sums.
#pragma once

#include "lsq/detail/linalg/batched_ldlt.hpp"
#include "lsq/local/methods/double_double_packs.hpp"
#include "lsq/local/problem/target_rows.hpp"

namespace lsq::detail::local {

inline constexpr Index batch_size = 32;

/// For queries at u from the nearest point: the logarithm of a factor that keeps their weights from
/// underflowing. Nothing where that is so far that the exponents would lose their digits.
template <class T>
std::optional<T> log_scale_for(const LocalProblem<T>& problem, T u) {
  constexpr T harmless = 200, deepest = 4000;
  const T exponent = problem.kernel.decays() ? problem.kernel.neg_log_kernel(u) : 0;
  if (exponent > (problem.request.leverage ? harmless : deepest)) return {};
  return exponent > harmless ? exponent : 0;
}

/// Start a batch, add to its sums, and solve it. Each matrix has a row for each query. N is T, or
/// DoubleDouble<T> for a later try.
template <class T, class N = T>
class LocalSystems {
 public:
  /// The error of a sum, relative to the sum of the sizes of its terms.
  static constexpr T unit_roundoff = 2 * epsilon<T> * (is_double_double<N> ? 8 * epsilon<T> : 1);
  /// What the bound on a result must stay under: 2e-11 in double, where 1e-10 is promised.
  static constexpr T tolerance = 90000 * epsilon<T>;

  /// The sums are in monomials about `centre`, which its owner places for each batch.
  LocalSystems(const LocalProblem<T>& problem, const Queries<T>& queries,
               const ExpansionCentre<T>& centre, Outputs<T> out)
      : problem_(problem),
        queries_(queries),
        centre_(centre),
        out_(out),
        size_(problem.model().monomials.size()),
        sum_columns_(problem.summands() + size_ +
                     (problem.request.variance ? problem.summands(2) + size_ : 0)),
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
    return columns_.middle_cols(power == 1 ? 0 : problem_.summands() + size_,
                                problem_.summands(power));
  }

  /// How much larger than Σ Kᵖ·w·(monomial j)² the terms were that went into it, with any error of
  /// method counted in units of unit_roundoff.
  [[nodiscard]] N* error_terms(int power, Index j) const {
    return sums(power).col(problem_.summands(power) + j);
  }

  /// Allows for rows left out: `weight` in all, at u ≥ cutoff, and `reach` from the centre.
  void add_tail_error(T weight, T cutoff, T reach) {
    add_error_within(weight, std::exp(log_scale_ - problem_.kernel.neg_log_kernel(cutoff)), reach);
  }

  /// Allows for an error of weight·kernelᵖ in all, at rows within `reach` of the centre.
  void add_error_within(T weight, T kernel, T reach) {
    centre_.bounds(reach, bounds_.data());
    for (int power = 1; power <= problem_.powers(); ++power) {
      weight *= kernel;
      for (Index j = 0; j < size_; ++j)
        add_error(power, j, weight * bounds_[j] * bounds_[j] / unit_roundoff);
    }
  }

  void add_error(int power, Index j, T size) {
    N* column = error_terms(power, j);
    for (Index i = 0; i < batch_size; ++i) column[i] += N(size);
  }

  /// Stores the answers, and appends to `failed` the queries whose bound exceeds the tolerance.
  void solve(List<Index>& failed) {
    for (Index target = 0; target < problem_.targets(); ++target) {
      const MatrixView<N> rows = targets(target);
      target_rows().write(centre_, group_, target, rows);
      fill(rows.middle_rows(count(), round_up(count(), max_lanes) - count()), N(0));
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
  template <class P>
  class Lanes;

  struct SolveLoop {
    template <class P>
    LSQ_INLINE static std::uint64_t run(const LocalSystems& systems) {
      std::uint64_t passed = 0;
      for (Index lane = 0; lane < systems.count(); lane += P::size) {
        passed |= std::uint64_t{Lanes<P>(systems, lane).solve()} << lane;
      }
      return passed;
    }
  };

  [[nodiscard]] TargetRows<T> target_rows() const {
    return {problem_.model(), problem_.request, queries_};
  }
  [[nodiscard]] MatrixView<N> targets(Index target) const {
    return columns_.middle_cols(sum_columns_ + target * size_, size_);
  }
  [[nodiscard]] MatrixView<N> results() const {
    return columns_.middle_cols(sum_columns_ + problem_.targets() * size_, problem_.outputs());
  }

  /// What Lanes works in.
  [[nodiscard]] Index packs() const {
    const Index p = problem_.model().active.size();
    return BatchedLdlt<N>::room(p) + 2 * p + (p + 1) * problem_.responses();
  }

  const LocalProblem<T>& problem_;
  const Queries<T>& queries_;
  const ExpansionCentre<T>& centre_;
  Outputs<T> out_;
  Index size_, sum_columns_;
  Scratch<N> memory_;
  MatrixView<N> columns_;
  List<T> bounds_;
  Group group_;
  T log_scale_ = 0;
};

/// The systems of one pack of queries. With G = XᵀWX, ŵ = G⁻¹XᵀWy and a = G⁻¹r, errors of
/// unit_roundoff·sᵢsⱼ in Gᵢⱼ move rᵀŵ by at most unit_roundoff·(Σ|aᵢ|sᵢ)(Σ|ŵⱼ|sⱼ + s₀·spread),
/// where sⱼ² is the size of the terms of Gⱼⱼ.
template <class T, class N>
template <class P>
class LocalSystems<T, N>::Lanes {
 public:
  LSQ_INLINE Lanes(const LocalSystems& systems, Index lane)
      : systems_(systems),
        problem_(systems.problem_),
        p_(problem_.model().active.size()),
        active_(problem_.model().active.data()),
        lane_(lane),
        sizes_(reinterpret_cast<P*>(systems.results().col(problem_.outputs()))),
        a_(sizes_ + p_),
        w_{a_ + p_, p_ + 1, problem_.responses(), p_ + 1},
        ldlt_(w_.col(w_.cols), p_) {}

  /// Returns a bit for each lane that passed.
  LSQ_INLINE unsigned solve() {
    ldlt_.factor(*this);
    const Index k = problem_.responses();
    const P root_weight = size(1, 0);
    for (Index r = 0; r < k; ++r) {
      const P total = solve_for(systems_.sums(1).col(problem_.response_summand(r)), w_.col(r));
      w_(p_, r) = mul_add(root_weight, constant(problem_.weights.spread(r)), total);
    }
    const T given_unit = systems_.target_rows().unit(systems_.centre_);
    for (Index target = 0; target < problem_.targets(); ++target) {
      const N* row = systems_.targets(target).data;
      const P a_size = solve_for(row, a_);
      P unit = constant(given_unit);
      for (Index j = 0; j < p_ && given_unit == 0; ++j) unit += abs(load(row, j));
      for (Index r = 0; r < k; ++r) {
        const P value = dot(row, w_.col(r));
        accept(target * k + r, value, a_size * w_(p_, r),
               mul_add(unit, constant(problem_.weights.spread(r)), abs(value)));
      }
      if (problem_.request.variance) variance(problem_.values() + target);
      if (problem_.request.leverage) {
        const P leverage = dot(row, a_);
        accept(problem_.outputs() - 1, leverage * constant(problem_.kernel.at_zero),
               a_size * a_size, leverage * constant(loose));
      }
    }
    return passed_;
  }

  /// These two are for BatchedLdlt.
  LSQ_INLINE P entry(Index i, Index j) const { return gram(1, active_[i], active_[j]); }

  LSQ_INLINE P invert_pivot(Index j, const P& pivot) {
    constexpr T clear = 1000 * unit_roundoff;  // a pivot must stand this far above its own error
    const LocalPolynomial<T>& model = problem_.model();
    sizes_[j] = size(1, active_[j]);
    P least = mul_add(sizes_[j] * constant(clear), sizes_[j], constant(underflow_limit<T>));
    const Monomial& monomial = model.monomials[active_[j]];
    if (monomial.degree == 1 && !model.is_curve()) {
      const T noise = systems_.centre_[monomial.feature].noise;
      least = mul_add(gram(1, 0, 0), constant(4 * noise * noise), least);
    }
    P inverse = constant(1) / max(pivot, least);
    unsigned sound = less_bits(least, pivot);
    if (!model.polynomial && !problem_.kernel.decays()) {
      // Leaves out a column that is zero all over a window with weight, as a far spline is. A
      // target that asks for such a column is not determined.
      P trace = sizes_[j] + abs(gram(1, 0, active_[j]));
      for (Index target = 0; target < problem_.targets(); ++target)
        trace += abs(load(systems_.targets(target).data, j));
      const P none = constant(std::numeric_limits<T>::min());
      sound |= less_bits(trace, none) & less_bits(constant(underflow_limit<T>), gram(1, 0, 0));
      inverse = if_less(trace, none, constant(0), inverse);
    }
    passed_ &= sound;
    return inverse;
  }

 private:
  /// The bound on a variance or a leverage squares one that already is pessimistic.
  static constexpr T loose = 10;

  LSQ_INLINE static P constant(T x) { return P(N(x)); }
  /// Of columns for all monomials, that of active monomial j.
  LSQ_INLINE P load(const N* columns, Index j) const {
    return P::load(columns + active_[j] * batch_size + lane_);
  }
  LSQ_INLINE P gram(int power, Index i, Index j) const {
    return P::load(systems_.sums(power).data +
                   problem_.model().monomials.product(i, j) * batch_size + lane_);
  }
  LSQ_INLINE P size(int power, Index j) const {
    return sqrt(abs(gram(power, j, j)) + P::load(systems_.error_terms(power, j) + lane_));
  }
  LSQ_INLINE P dot(const N* row, const P* x) const {
    P total = constant(0);
    for (Index j = 0; j < p_; ++j) total = mul_add(load(row, j), x[j], total);
    return total;
  }

  /// x = G⁻¹b. Returns Σ|xⱼ|sⱼ.
  LSQ_INLINE P solve_for(const N* b, P* x) const {
    for (Index j = 0; j < p_; ++j) x[j] = load(b, j);
    ldlt_.solve(x);
    P total = constant(0);
    for (Index j = p_ - 1; j >= 0; --j) total = mul_add(abs(x[j]), sizes_[j], total);
    return total;
  }

  /// aᵀ(XᵀK²wX)a.
  LSQ_INLINE void variance(Index output) {
    P total = constant(0), a_size = total;
    for (Index j = 0; j < p_; ++j) {
      P inner = constant(0);
      for (Index i = 0; i < p_; ++i) inner = mul_add(gram(2, active_[i], active_[j]), a_[i], inner);
      total = mul_add(inner, a_[j], total);
      a_size = mul_add(abs(a_[j]), size(2, active_[j]), a_size);
    }
    passed_ &= less_bits(constant(underflow_limit<T>), gram(2, 0, 0));
    accept(output, total, a_size * a_size, total * constant(loose));
  }

  LSQ_INLINE void accept(Index output, const P& result, const P& amplified, const P& scale) {
    result.store(systems_.results().col(output) + lane_);
    const P allowed = mul_add(scale, constant(tolerance), constant(std::numeric_limits<T>::min()));
    passed_ &= less_bits(amplified * constant(unit_roundoff), allowed);
  }

  const LocalSystems& systems_;
  const LocalProblem<T>& problem_;
  Index p_;
  const Index* active_;
  Index lane_;
  P *sizes_, *a_;
  MatrixView<P> w_;  ///< a column for each response: ŵ, and below it Σ|ŵⱼ|sⱼ + s₀·spread
  BatchedLdlt<P> ldlt_;
  unsigned passed_ = (1U << P::size) - 1;
};

}  // namespace lsq::detail::local
