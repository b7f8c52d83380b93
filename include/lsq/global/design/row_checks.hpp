// Quick looks at a column of a block, whose rows are a multiple of max_lanes.
#pragma once

#include "lsq/detail/checks.hpp"
#include "lsq/detail/scaling.hpp"

namespace lsq::detail {

struct FiniteLoop {
  template <class P, class T>
  LSQ_INLINE static bool run(const T* values, Index rows, T gain) {
    const P zero = fp_barrier(T(0));
    P total = zero;
    for (Index i = 0; i < rows; i += P::size) {
      total += fp_barrier(P::load(values + i) * P(gain)) * zero;
    }
    return is_finite(sum(total));
  }
};

/// Whether all values are finite, and if `bounded` also within largest_value.
template <class T>
bool all_finite(const T* values, Index rows, bool bounded = false) {
  const T gain = bounded ? std::numeric_limits<T>::max() / largest_value<T> : 1;
  return vectorised<FiniteLoop, T>(values, rows, gain);
}

template <class T>
struct WeightSummary {
  T lightest = 1;  ///< weight
  T heaviest = 1;  ///< root of a weight
  T log_sum = 0;   ///< Σ ln w
};

/// Takes the roots of finite weights. The rest of the result holds only if `lightest` is positive.
struct SqrtLoop {
  template <class P, class T>
  LSQ_INLINE static WeightSummary<T> run(const T* weights, Index rows, T* roots) {
    constexpr T fold_at = T(1e100);  // a product within this of 1 can take any further root
    P lightest = weights[0], heaviest = T(0), product = T(1);
    T log_sum = 0;
    for (Index i = 0; i < rows; i += P::size) {
      const P weight = P::load(weights + i), root = sqrt(max(weight, P(T(0))));
      root.store(roots + i);
      lightest = min(lightest, weight);
      heaviest = max(heaviest, root);
      product *= if_less(P(T(0)), root, root, P(T(1)));
      if (i + P::size < rows && !less_bits(product, P(1 / fold_at)) &&
          !less_bits(P(fold_at), product)) {
        continue;
      }
      T lane[std::size_t{P::size}];
      product.store(lane);
      for (const T value : lane) log_sum += 2 * std::log(value);
      product = T(1);
    }
    return {-largest_lane(-lightest), largest_lane(heaviest), log_sum};
  }
};

template <class T>
WeightSummary<T> sqrt_weights(const T* weights, Index rows, T* roots) {
  return vectorised<SqrtLoop, T>(weights, rows, roots);
}

}  // namespace lsq::detail
