// One fit in each lane: G = L·D·Lᵀ in plain precision, and one step of refinement against the
// extended sums. It certifies the lanes whose rank is beyond doubt and whose digits are all there.
#pragma once

#include "lsq/detail/linalg/batched_ldlt.hpp"
#include "lsq/global/solve/model.hpp"
#include "lsq/many/lane_sums.hpp"

namespace lsq::detail {

template <class P, class T = typename P::Scalar>
class LaneSolver {
  using N = DoubleDouble<P>;

 public:
  LSQ_INLINE LaneSolver(const Model<T>& model, const WindowRows<T>& rows, const LaneSums<P>& sums,
                        const FitTable<T>& table)
      : structure_(model.structure),
        settings_(model.settings),
        rows_(rows),
        sums_(sums),
        table_(table),
        first_(structure_.implicit_intercept),
        m_(structure_.columns()),
        p_(structure_.coefficients),
        shifts_(uncentring_steps(structure_)),
        factor_(BatchedLdlt<P>::room(p_)),
        ldlt_(factor_.data(), p_),
        norms_(m_),
        beta_(m_),
        step_(m_),
        errors_(m_),
        deviations_(m_),
        residual_(m_),
        right_(m_),
        theta_(m_),
        results_((2 * p_ + 2) * structure_.responses) {}

  /// For windows of so many rows. Returns a bit for each lane that is certified.
  LSQ_INLINE unsigned solve(const P& observations) {
    certified_ = ~0U;
    factorize();
    if (certified_ != 0 && table_.has_statistics()) {
      find_intercept();
      find_deviations();
    }
    for (Index r = 0; r < structure_.responses && certified_ != 0; ++r) {
      solve_response(r, observations);
    }
    return certified_;
  }

  /// Writes the fit of a lane to a row of the table, which has so many.
  LSQ_INLINE void write(int lane, Index row, Index rows) const {
    const T* result = reinterpret_cast<const T*>(&results_[0]) + lane;
    const auto write_columns = [&](T* out, Index columns) {
      for (Index c = 0; c < columns; ++c, result += P::size) out[c * rows + row] = *result;
    };
    const Index k = structure_.responses;
    write_columns(table_.coefficients, p_ * k);
    if (!table_.has_statistics()) return;
    write_columns(table_.standard_errors, p_ * k);
    write_columns(table_.sigma, k);
    write_columns(table_.r_squared, k);
  }

  /// These two are for BatchedLdlt.
  [[nodiscard]] LSQ_INLINE P entry(Index i, Index j) const {
    return collapsed(sums_.column(first_ + j)[first_ + i]);
  }
  LSQ_INLINE P invert_pivot(Index j, const P& pivot) {
    const P inverse = P(1) / pivot;
    require_less(P(0), pivot);
    condition_ = max(condition_, entry(j, j) * inverse);
    return inverse;
  }

 private:
  /// Up to this condition of the scaled G, one step of refinement gains some seven digits or more.
  static constexpr T most_condition = T(1e7);
  /// By this factor the estimate of the condition may fall short.
  static constexpr T margin = 64;
  /// Nothing is scaled, so squared norms must be within this of 1 for no error term to underflow.
  static constexpr T widest_square = T(1e100);

  LSQ_INLINE void require_less(const P& a, const P& b) {
    certified_ &= less_bits(a, b);
    if constexpr (assumes_finite) {  // the comparison may have let a NaN through
      T gaps[std::size_t{P::size}];
      (b - a).store(gaps);
      for (int l = 0; l < P::size; ++l) certified_ &= is_finite(gaps[l]) ? ~0U : ~(1U << l);
    }
  }

  /// The norm of a column. It raises `blur_` to the relative error of the column's sums.
  LSQ_INLINE P measure(Index j) {
    const P square = collapsed(sums_.square(j));
    require_less(P(1 / widest_square), square);
    require_less(sums_.entered(j), P(widest_square));
    blur_ = max(blur_, P(resolution_) * sums_.entered(j) / square);
    return sqrt(square);
  }

  LSQ_INLINE void factorize() {
    constexpr Index panel = 4;     // columns, whose sums hide the latency of each other
    constexpr T rank_margin = 16;  // as for one fit
    resolution_ = sums_.resolution();
    blur_ = condition_ = T(0);
    for (Index j = 0; j < m_; ++j) norms_[j] = measure(j);
    ldlt_.template factor<panel>(*this);

    // Pivots may hide a large G⁻¹, but hardly from a vector of no pattern too.
    constexpr T golden = T(0.6180339887498949);
    T phase = 0;
    for (Index j = first_; j < m_; ++j) {
      phase += phase < 1 - golden ? golden : golden - 1;
      step_[j] = norms_[j] * P(phase < T(0.5) ? phase - 1 : phase);
    }
    ldlt_.solve(&step_[first_]);
    P noise = T(0);  // Σνⱼ/‖zⱼ‖ of the rank rule
    for (Index j = first_; j < m_; ++j) {
      condition_ = max(condition_, abs(step_[j]) * norms_[j]);
      P floor = norms_[j] + P(rows_.sensitivity(j)) * norms_[0];
      for (Index f = structure_.start[j]; f < structure_.start[j + 1]; ++f) {
        const MonomialFactor& term = structure_.factors[f];
        floor += P(static_cast<T>(term.power)) *
                 mul_add(abs(sums_.centre(term.variable)), norms_[term.lower], norms_[j]);
      }
      noise += floor / norms_[j];
    }
    noise *= P(rank_margin * settings_.tolerances.rank);
    require_less(condition_, P(most_condition));
    require_less(noise * noise * condition_, P(1));
  }

  /// β + step = G⁻¹b, where step = G⁻¹(b − G·β).
  LSQ_INLINE void solve_refined(const N* b) {
    for (Index j = first_; j < m_; ++j) beta_[j] = collapsed(b[j]);
    ldlt_.solve(&beta_[first_]);
    for (Index j = first_; j < m_; ++j) {
      const N* column = sums_.column(j);
      const P opposite = -beta_[j];
      N rest = b[j];
      for (Index i = first_; i < j; ++i) {
        add_product(rest, column[i], -beta_[i]);
        add_product(residual_[i], column[i], opposite);
      }
      add_product(rest, column[j], opposite);
      residual_[j] = rest;
    }
    for (Index j = first_; j < m_; ++j) step_[j] = collapsed(residual_[j]);
    ldlt_.solve(&step_[first_]);
  }

  /// bᵀG⁻¹b, after `solve_refined(b)`.
  LSQ_INLINE N inverse_form(const N* b) const {
    N form = P(0);
    for (Index j = first_; j < m_; ++j) {
      add_product(form, b[j], beta_[j]);
      form.lo += (beta_[j] + step_[j]) * collapsed(residual_[j]);
    }
    return form;
  }

  /// Whether the columns span the ones, which decides what R² is about.
  LSQ_INLINE void find_intercept() {
    constexpr T surely = 1024 * epsilon<T> * epsilon<T>;  // of ‖1‖², left by the columns
    constexpr T surely_not = T(1e-6);
    intercepts_ = T(1);
    if (first_ == 0 || structure_.unit_sum > 0) return;
    for (Index j = first_; j < m_; ++j) right_[j] = sums_.column(j)[0];
    solve_refined(right_.data());
    const P left = abs((sums_.square(0) - inverse_form(right_.data())).hi) / sums_.square(0).hi;
    certified_ &= less_bits(left, P(surely)) | less_bits(P(surely_not), left);
    intercepts_ = if_less(left, P(surely), P(1), P(0));
  }

  /// √(kᵀG⁻¹k) for the row k that gives each of the user's coefficients from β.
  LSQ_INLINE void find_deviations() {
    const P plain_suffices = settings_.tolerances.most_condition() / 8;  // for a low estimate
    const bool refine = (less_bits(plain_suffices, condition_) & certified_) != 0;
    require_less(P(margin) * condition_ * blur_, P(settings_.tolerances.variance));
    for (Index j = first_; j < m_; ++j) {
      for (Index i = first_; i < m_; ++i) step_[i] = T(i == j ? 1 : 0);
      for (Index s = shifts_.size() - 1; s >= 0; --s) {
        const MonomialFactor& shift = shifts_[s];
        step_[shift.column] -= sums_.centre(shift.variable) * step_[shift.lower];
      }
      if (refine) {
        for (Index i = first_; i < m_; ++i) right_[i] = step_[i];
        solve_refined(right_.data());
      }
      const P variance =
          refine ? collapsed(inverse_form(right_.data())) : ldlt_.inverse_form(&step_[first_]);
      require_less(variance, P(widest_square * widest_square));
      deviations_[j] = sqrt(variance);
    }
  }

  LSQ_INLINE void solve_response(Index r, const P& observations) {
    const N* cross = sums_.column(m_ + r);
    P size = measure(m_ + r), step = T(0);  // of y and β, and of the step, in the columns' norms
    solve_refined(cross);
    for (Index j = first_; j < m_; ++j) {
      size += abs(beta_[j]) * norms_[j];
      step += abs(step_[j]) * norms_[j];
    }
    const P error =
        P(margin) * condition_ * (P(static_cast<T>(m_) * epsilon<T>) * step + blur_ * size);
    for (Index j = first_; j < m_; ++j) {
      theta_[j] = {beta_[j], step_[j]};
      errors_[j] = error / norms_[j];
    }
    if (first_ == 0) theta_[0] += sums_.centre(structure_.response_variable(r));
    for (const MonomialFactor& shift : shifts_) {
      const P& centre = sums_.centre(shift.variable);
      add_product(theta_[shift.lower], theta_[shift.column], -centre);
      errors_[shift.lower] += abs(centre) * errors_[shift.column];
    }
    for (Index j = first_; j < m_; ++j) {
      const P theta = collapsed(theta_[j]);
      require_less(errors_[j], P(settings_.tolerances.coefficient) * abs(theta));
      results_[r * p_ + j - first_] = in_range(theta);
    }
    if (table_.has_statistics()) {
      add_statistics(r, observations, blur_ * size * size + error * step);
    }
  }

  LSQ_INLINE void add_statistics(Index r, const P& observations, const P& rss_error) {
    const Index k = structure_.responses;
    const N* cross = sums_.column(m_ + r);
    const N rss = sums_.square(m_ + r) - inverse_form(cross);
    require_less(rss_error, P(settings_.tolerances.variance) * rss.hi);
    require_less(P(static_cast<T>(p_)), observations);
    const N sum = cross[0] + P(0), weight = sums_.square(0) + P(0);
    const N total = sums_.square(m_ + r) - sum * (sum / weight) * N(intercepts_);
    const P sigma = sqrt(rss.hi / (observations - P(static_cast<T>(p_))));
    for (Index j = first_; j < m_; ++j) {
      results_[(k + r) * p_ + j - first_] =
          in_range(settings_.known_variance ? deviations_[j] : sigma * deviations_[j]);
    }
    results_[2 * k * p_ + r] = sigma;
    results_[2 * k * p_ + k + r] = max(P(0), (total - rss).hi) / total.hi;
  }

  LSQ_INLINE P in_range(const P& value) {
    if (table_.for_float) {
      require_less(P(T{std::numeric_limits<float>::min()}), abs(value));
      require_less(abs(value), P(T{std::numeric_limits<float>::max()}));
    }
    return value;
  }

  P condition_;   ///< about ‖G⁻¹‖ for G scaled to a unit diagonal
  P blur_;        ///< the error of the sums, relative to the columns' norms
  P intercepts_;  ///< 1 or 0
  const DesignStructure& structure_;
  const Settings<T>& settings_;
  const WindowRows<T>& rows_;
  const LaneSums<P>& sums_;
  const FitTable<T>& table_;
  Index first_;  ///< of the working columns that are the user's
  Index m_;
  Index p_;
  Scratch<MonomialFactor> shifts_;
  Packs<P, T> factor_;
  BatchedLdlt<P> ldlt_;
  Packs<P, T> norms_;
  Packs<P, T> beta_;
  Packs<P, T> step_;
  Packs<P, T> errors_;
  Packs<P, T> deviations_;
  Packs<N, T> residual_;
  Packs<N, T> right_;
  Packs<N, T> theta_;
  Packs<P, T> results_;  ///< in the order of the table
  T resolution_ = 0;
  unsigned certified_ = 0;
};

}  // namespace lsq::detail
