// Sines and cosines of one predictor, with the phase reduced exactly.
#pragma once

#include <numbers>

#include "lsq/basis/support.hpp"
#include "lsq/detail/linalg/double_double.hpp"

namespace lsq {
namespace detail {

/// The nearest integer, for |x| up to a quarter of 1/ε.
template <class T, int N>
LSQ_INLINE Pack<T, N> nearest_integer(const Pack<T, N>& x) {
  constexpr T rounder = T(1.5) / epsilon<T>;  // a sum with it has no bits for a fraction
  return fp_barrier(fp_barrier(x + rounder) - rounder);
}

/// 1 − a²/((K+1)(K+2))·(1 − a²/((K+3)(K+4))·(…)): cos a for K = 0 and sin(a)/a for K = 1.
template <int K, class T, int N>
LSQ_INLINE Pack<T, N> taylor_series(const Pack<T, N>& square) {
  constexpr int last_power = sizeof(T) > sizeof(double) ? 28 : 16;  // reaches ε for |a| ≤ π/4
  if constexpr (K >= last_power) {
    return T(1);
  } else {
    return mul_add(square * (T(-1) / ((K + 1) * (K + 2))), taylor_series<K + 2>(square), T(1));
  }
}

template <class T, bool Slopes>
struct FourierEvaluator {
  /// The most turns for which the count of quarter turns rounds reliably.
  static constexpr T most_turns = T(0x1p40);

  Index harmonics;
  T period;

  /// Writes k·x as n quarter periods and a rest, with both products exact. So no digit of the
  /// phase is lost however large x is, and a whole number of quarter turns gives exactly 0 or ±1.
  template <class P>
  LSQ_INLINE void fill(const RowPack<P>& rows) const {
    const T quarter = period / 4, frequency = 2 * std::numbers::pi_v<T> / period;
    const P x = within_reach(rows.load(0));
    rows.store(0, Slopes ? T(0) : T(1));
    for (Index k = 1; k <= harmonics; ++k) {
      const auto multiple = DoubleDouble<P>::two_product(static_cast<T>(k), x);
      const P n = nearest_integer(multiple.hi * (1 / quarter));
      const auto whole = DoubleDouble<P>::two_product(n, quarter);
      const P a =
          (fp_barrier(multiple.hi - whole.hi) + fp_barrier(multiple.lo - whole.lo)) * frequency;
      const P cos_a = taylor_series<0>(a * a), sin_a = a * taylor_series<1>(a * a);

      const P m = n - T(4) * nearest_integer(n * T(0.25));  // from −2 to 2
      const P cos_n = T(1) - abs(m), sin_n = m * (T(2) - abs(m));
      const P cosine = cos_n * cos_a - sin_n * sin_a, sine = sin_n * cos_a + cos_n * sin_a;
      const T rate = static_cast<T>(k) * frequency;
      rows.store(2 * k - 1, Slopes ? sine * -rate : cosine);
      rows.store(2 * k, Slopes ? cosine * rate : sine);
    }
  }

  /// x, less whole periods where it has too many. std::fmod is exact, but slow.
  template <class P>
  [[nodiscard]] LSQ_INLINE P within_reach(const P& x) const {
    const unsigned far = less_bits(P(most_turns * period), abs(x) * static_cast<T>(harmonics));
    if (far == 0) return x;
    T lane[std::size_t{P::size}];
    x.store(lane);
    for (int i = 0; i < P::size; ++i) {
      if ((far >> i & 1U) != 0) lane[i] = std::fmod(lane[i], period);
    }
    return P::load(lane);
  }
};

LSQ_ENTRY_POINT(fill_rows<double, FourierEvaluator<double, false>>);
LSQ_ENTRY_POINT(fill_rows<double, FourierEvaluator<double, true>>);

}  // namespace detail

/// 1, cos ωx, sin ωx, cos 2ωx, sin 2ωx, … up to m harmonics, with ω = 2π/period.
class Fourier : public detail::LeadingOnes {
 public:
  static constexpr bool thread_safe = true;

  Fourier(Index harmonics, long double period) : harmonics_(harmonics), period_(period) {
    detail::require_within("the number of harmonics", harmonics, 0, (max_columns - 1) / 2);
    detail::require_positive("the period", period);
  }

  [[nodiscard]] Index harmonics() const { return harmonics_; }
  [[nodiscard]] long double period() const { return period_; }

  [[nodiscard]] Index size(Index d) const {
    detail::require_one_predictor("fourier", d);
    return 2 * harmonics_ + 1;
  }

  template <class T>
  void evaluate(ConstRows<T> x, Rows<T> out) const {
    detail::fill_by_packs<T>(detail::FourierEvaluator<T, false>{harmonics_, T(period_)}, x, out);
  }

  template <class T>
  void derivative(ConstRows<T> x, Index /*predictor*/, Rows<T> out) const {
    detail::fill_by_packs<T>(detail::FourierEvaluator<T, true>{harmonics_, T(period_)}, x, out);
  }

  /// Each two orders multiply harmonic k by −(kω)².
  template <class T>
  void derivative(ConstRows<T> x, Index predictor, Index order, Rows<T> out) const {
    detail::require_order(order);
    order % 2 == 0 ? evaluate<T>(x, out) : derivative<T>(x, predictor, out);
    for (Index j = 0; j < out.cols(); ++j) {
      const Index k = (j + 1) / 2;
      const T rate = static_cast<T>(k) * 2 * std::numbers::pi_v<T> / T(period_);
      for (Index done = 2; done <= order; done += 2) out.col(j) *= -rate * rate;
    }
  }

  [[nodiscard]] std::vector<std::string> names(const std::vector<std::string>& predictors) const {
    std::vector<std::string> names{detail::intercept_name};
    for (Index k = 1; k <= harmonics_; ++k) {
      for (const char* stem : {"cos", "sin"}) {
        detail::append_numbered(names, stem, k, 1, predictors);
      }
    }
    return names;
  }

 private:
  Index harmonics_;
  long double period_;
};

[[nodiscard]] inline Fourier fourier(Index harmonics, long double period) {
  return {harmonics, period};
}

}  // namespace lsq
