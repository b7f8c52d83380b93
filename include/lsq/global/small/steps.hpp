// The method for a small system: the normal equations in plain precision, and one step of iterative
// refinement whose residuals and gradient are exact. The size of that step bounds the error.
#pragma once

#include "lsq/global/small/system.hpp"

namespace lsq::detail {

/// The whole method as one kernel, unrolled if `Size` is not 0.
template <int Size>
struct SmallSteps {
  /// Factors ZᵀZ and solves for β. Returns false if a pivot shows a condition above the limit.
  LSQ_INLINE static bool factor(const SmallSystem& system, double most_condition,
                                SmallSolution& s) {
    const Index p = Size > 0 ? Size : system.size;
    double condition = 0;
    LSQ_UNROLL_SMALL
    for (Index i = 0; i < p; ++i) {
      const double square = s.gram[i][i], pivot = eliminate(s, i, i);
      if (pivot * most_condition <= square || square < least_small_square) return false;
      s.inverse_pivot[i] = 1 / pivot;
      s.norms[i] = std::sqrt(std::abs(square));
      double row = square;
      LSQ_UNROLL_SMALL
      for (Index j = 0; j < i; ++j) {
        double entry = -s.lower[i][j];
        for (Index k = j + 1; k < i; ++k) entry -= s.lower[i][k] * s.inverse(k, j);
        s.lower[j][i] = entry;
        row += entry * entry * s.gram[j][j];
      }
      condition += row * s.inverse_pivot[i];
      s.correction[i] = s.gram[i][p];
    }
    s.condition = condition;
    solve(p, s, s.correction, s.beta);
    return condition <= most_condition && s.gram[p][p] >= least_small_square;
  }

  /// Makes row i of L, over the first `count` columns. Returns the pivot that remains.
  LSQ_INLINE static double eliminate(SmallSolution& s, Index i, Index count) {
    double scaled_row[max_small_size], pivot = s.gram[i][i];
    LSQ_UNROLL_SMALL
    for (Index j = 0; j < count; ++j) {
      double entry = s.gram[j][i];
      for (Index k = 0; k < j; ++k) entry -= scaled_row[k] * s.lower[j][k];
      scaled_row[j] = entry;
      s.lower[i][j] = entry * s.inverse_pivot[j];
      pivot -= entry * s.lower[i][j];
    }
    return pivot;
  }

  /// x ← L⁻ᵀD⁻¹L⁻¹b.
  LSQ_INLINE static void solve(Index p, const SmallSolution& s, const double* b, double* x) {
    double half[max_small_size];
    LSQ_UNROLL_SMALL
    for (Index i = 0; i < p; ++i) {
      double entry = b[i];
      for (Index j = 0; j < i; ++j) entry += s.inverse(i, j) * b[j];
      half[i] = entry * s.inverse_pivot[i];
    }
    LSQ_UNROLL_SMALL
    for (Index j = 0; j < p; ++j) {
      double entry = half[j];
      for (Index i = j + 1; i < p; ++i) entry += s.inverse(i, j) * half[i];
      x[j] = entry;
    }
  }

  /// Without fused products the unrolled code is long to compile, so all sizes share one.
  template <class P>
  LSQ_INLINE static bool run(const SmallSystem& system, double most_condition, SmallSolution& s) {
    if constexpr (Size > 0 && !P::fuses) {
      return run_baseline<SmallSteps<0>, double>(system, most_condition, s);
    } else {
      return solve_and_refine<P>(system, most_condition, s);
    }
  }

  template <class P>
  LSQ_INLINE static bool solve_and_refine(const SmallSystem& system, double most_condition,
                                          SmallSolution& s) {
    constexpr double roundings = 32 * epsilon<double>;  // of the sums and the solve together
    const Index p = Size > 0 ? Size : system.size;
    if (Size > 0 && system.columns == Size + 1) {
      gram_in_registers<P, Size + 1>(system, s.gram);
    } else {
      small_gram(system, s.gram);
    }
    if (!factor(system, most_condition, s)) return false;

    double bound = std::sqrt(std::abs(s.gram[p][p])), step = 0;  // on ‖y‖ + Σ‖zⱼ·βⱼ‖.
    LSQ_UNROLL_SMALL
    for (Index j = 0; j < p; ++j) bound += std::abs(s.beta[j]) * s.norms[j];
    SmallRow gradient;
    s.rss = SmallGradient<P, Size>::run(system, s, bound, gradient);
    solve(p, s, gradient, s.correction);
    LSQ_UNROLL_SMALL
    for (Index j = 0; j < p; ++j) {
      s.rss -= s.correction[j] * gradient[j];
      step += std::abs(s.correction[j]) * s.norms[j];
    }
    s.error = roundings * s.condition * (step + roundings * bound);
    return is_finite(s.error + s.condition);
  }
};

/// Calls use(size) with a constant that is p, where that has code of its own, or else 0.
template <class Use>
LSQ_INLINE auto with_small_size(Index p, const Use& use) {
  if (p == 2) return use(std::integral_constant<int, 2>());
  if (p == 3) return use(std::integral_constant<int, 3>());
  if (p == 4) return use(std::integral_constant<int, 4>());
  return use(std::integral_constant<int, 0>());
}

/// Returns false if the condition is above the limit, or a value is not finite.
inline bool solve_small(const SmallSystem& system, double most_condition, SmallSolution& solution) {
  return with_small_size(system.size, [&]<int Size>(std::integral_constant<int, Size>) {
    return vectorised<SmallSteps<Size>, double>(system, most_condition, solution);
  });
}

}  // namespace lsq::detail
