// Chebyshev polynomials of one predictor.
#pragma once

#include "lsq/basis/support.hpp"

namespace lsq {
namespace detail {

/// Tₖ₊₁ = 2t·Tₖ − Tₖ₋₁. The slopes are Tₖ′ = k·Uₖ₋₁, and the Uₖ obey the same recurrence.
template <class T, bool Slopes>
struct ChebyshevEvaluator {
  Index degree;
  T lo;
  T hi;

  template <class P>
  LSQ_INLINE void fill(const RowPack<P>& rows) const {
    const P x = rows.load(0);
    const P t =
        (fp_barrier(x - lo) - fp_barrier(hi - x)) / (hi - lo);  // an offset in x cancels exactly
    P before = Slopes ? P(-1) : t;                              // U₋₂ or T₋₁.
    P current = Slopes ? P(0) : P(1);
    for (Index k = 0; k <= degree; ++k) {
      rows.store(k, Slopes ? current * (static_cast<T>(2 * k) / (hi - lo)) : current);
      const P next = mul_add(t + t, current, -before);
      before = current;
      current = next;
    }
  }
};

LSQ_ENTRY_POINT(fill_rows<double, ChebyshevEvaluator<double, false>>);
LSQ_ENTRY_POINT(fill_rows<double, ChebyshevEvaluator<double, true>>);

}  // namespace detail

/// T₀(t) … T_g(t), where t runs from −1 to 1 as x runs from lo to hi. They go on beyond.
class Chebyshev : public detail::LeadingOnes {
 public:
  static constexpr bool thread_safe = true;

  Chebyshev(Index degree, long double lo, long double hi) : degree_(degree), lo_(lo), hi_(hi) {
    detail::require_within("the degree of chebyshev", degree, 0, max_columns - 1);
    detail::require_interval("the interval of chebyshev", lo, hi);
  }

  [[nodiscard]] Index degree() const { return degree_; }
  [[nodiscard]] long double lo() const { return lo_; }
  [[nodiscard]] long double hi() const { return hi_; }

  [[nodiscard]] Index size(Index d) const {
    detail::require_one_predictor("chebyshev", d);
    return degree_ + 1;
  }

  template <class T>
  void evaluate(ConstRows<T> x, Rows<T> out) const {
    detail::fill_by_packs<T>(detail::ChebyshevEvaluator<T, false>{degree_, T(lo_), T(hi_)}, x, out);
  }

  template <class T>
  void derivative(ConstRows<T> x, Index /*predictor*/, Rows<T> out) const {
    detail::fill_by_packs<T>(detail::ChebyshevEvaluator<T, true>{degree_, T(lo_), T(hi_)}, x, out);
  }

  /// An order at a time, by Tₖ′ = 2k·Tₖ₋₁ + k/(k − 2)·Tₖ₋₂′.
  template <class T>
  void derivative(ConstRows<T> x, Index /*predictor*/, Index order, Rows<T> out) const {
    detail::require_order(order);
    const T stretch = 2 / (T(hi_) - T(lo_));  // dt/dx
    evaluate<T>(x, out);
    for (Index step = 0; step < order; ++step) {
      const Matrix<T> lower = out;
      out.col(0).setZero();
      for (Index k = 1; k <= degree_; ++k) {
        out.col(k) = static_cast<T>(k == 1 ? 1 : 2 * k) * stretch * lower.col(k - 1);
        if (k > 2) out.col(k) += static_cast<T>(k) / static_cast<T>(k - 2) * out.col(k - 2);
      }
    }
  }

  [[nodiscard]] std::vector<std::string> names(const std::vector<std::string>& predictors) const {
    std::vector<std::string> names{detail::intercept_name};
    detail::append_numbered(names, "T", 1, degree_, predictors);
    return names;
  }

 private:
  Index degree_;
  long double lo_;
  long double hi_;
};

[[nodiscard]] inline Chebyshev chebyshev(Index degree, long double lo, long double hi) {
  return {degree, lo, hi};
}

}  // namespace lsq
