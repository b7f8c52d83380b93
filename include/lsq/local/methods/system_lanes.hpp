// The solve of as many local systems as a pack has lanes, and the bounds on their errors.
#pragma once

#include "lsq/detail/linalg/batched_ldlt.hpp"
#include "lsq/local/problem/problem.hpp"

namespace lsq::detail::local {

inline constexpr Index batch_size = 32;

template <class T, class N = T>
class LocalSystems;

/// The systems of one pack of queries. With G = XᵀWX, ŵ = G⁻¹XᵀWy and a = G⁻¹r, errors of
/// unit_roundoff·sᵢsⱼ in Gᵢⱼ move rᵀŵ by at most unit_roundoff·(Σ|aᵢ|sᵢ)(Σ|ŵⱼ|sⱼ + s₀·spread),
/// where sⱼ² is the size of the terms of Gⱼⱼ.
template <class T, class N, class P>
class SystemLanes {
 public:
  LSQ_INLINE SystemLanes(const LocalSystems<T, N>& systems, Index lane)
      : systems_(systems),
        problem_(systems.problem_),
        p_(systems.active_.size()),
        active_(systems.active_.data()),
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
      const P total = solve_for(systems_.sums(1).col(systems_.response_summand(r)), w_.col(r));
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
        accept(target * k + r, value,
               systems_.changed_ != nullptr ? graded_bound(r) : a_size * w_(p_, r),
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
    if (systems_.changed_ != nullptr) {
      const auto [sizes, absolute, relative] = systems_.changed_->columns[active_[j]];
      least += min(gram(1, 0, 0) * constant(4 * absolute * absolute),
                   entry(j, j) * constant(4 * relative * relative));
    } else if (monomial.degree == 1 && !model.is_curve()) {
      const T noise = systems_.centre_[monomial.feature].noise;
      least = mul_add(gram(1, 0, 0), constant(4 * noise * noise), least);
    }
    P inverse = constant(1) / max(pivot, least);
    unsigned sound = less_bits(least, pivot);
    if (sound != all_lanes && may_leave_out()) {
      // Leaves out a column that is zero all over a window with weight, as a far spline or a dummy
      // is. Fitting it to the tail could only lessen the tail's effect on the other columns. A
      // target that asks for such a column is not determined.
      P trace =
          (problem_.kernel.decays() ? abs(entry(j, j)) : sizes_[j]) + abs(gram(1, 0, active_[j]));
      for (Index target = 0; target < problem_.targets(); ++target) {
        trace += abs(load(systems_.targets(target).data, j));
      }
      const P none = constant(std::numeric_limits<T>::min());
      sound |= less_bits(trace, none) & less_bits(constant(underflow_limit<T>), gram(1, 0, 0));
      inverse = if_less(trace, none, constant(0), inverse);
    }
    passed_ &= sound;
    return inverse;
  }

 private:
  static constexpr T unit_roundoff = LocalSystems<T, N>::unit_roundoff;
  static constexpr T tolerance = LocalSystems<T, N>::tolerance;
  /// The bound on a variance or a leverage squares one that already is pessimistic.
  static constexpr T loose = 10;

  static constexpr unsigned all_lanes = (1U << P::size) - 1;

  /// A polynomial whose window has lost rank by reweighting takes its plain weights instead.
  LSQ_INLINE bool may_leave_out() const {
    const LocalPolynomial<T>& model = problem_.model();
    return !model.is_curve() &&
           (!model.polynomial || problem_.kernel.decays() || !problem_.weights.reweighted());
  }

  LSQ_INLINE static P constant(T x) { return P(N(x)); }
  /// Of columns for all monomials, that of active monomial j.
  LSQ_INLINE P load(const N* columns, Index j) const {
    return P::load(columns + active_[j] * batch_size + lane_);
  }
  LSQ_INLINE P gram(int power, Index i, Index j) const {
    return P::load(systems_.sums(power).data + systems_.monomials_.product(i, j) * batch_size +
                   lane_);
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

  /// A sharper bound for a column that is 0 but at light rows, as a far dummy is:
  /// the terms of Gᵢⱼ are at most sⱼ² times the largest entry of column i over the smallest of
  /// column j.
  LSQ_INLINE P graded_bound(Index r) const {
    const auto& columns = systems_.changed_->columns;
    P largest_fit = constant(problem_.weights.spread(r)), total = constant(0);
    for (Index i = 0; i < p_; ++i) {
      largest_fit = mul_add(abs(w_(i, r)), constant(columns[active_[i]].sizes.high), largest_fit);
    }
    for (Index j = 0; j < p_; ++j) {
      const P graded = sizes_[j] * largest_fit * constant(1 / columns[active_[j]].sizes.low);
      total = mul_add(abs(a_[j]) * sizes_[j], min(w_(p_, r), graded), total);
    }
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

  const LocalSystems<T, N>& systems_;
  const LocalProblem<T>& problem_;
  Index p_;
  const Index* active_;
  Index lane_;
  P *sizes_, *a_;
  MatrixView<P> w_;  ///< a column for each response: ŵ, and below it Σ|ŵⱼ|sⱼ + s₀·spread
  BatchedLdlt<P> ldlt_;
  unsigned passed_ = all_lanes;
};

}  // namespace lsq::detail::local
