// A prediction at one point as inlined arithmetic, for a line, a plane or a polynomial in one
// predictor. It reads the packed fit in place.
#pragma once

#include "lsq/global/stats/predict.hpp"

namespace lsq::detail {

/// 1/x for a power of two that is a normal number, by negating its exponent.
template <class T>
LSQ_INLINE T inverse_of_power(T x) {
  if constexpr (std::same_as<T, double>) {
    return std::bit_cast<T>(2 * std::bit_cast<std::uint64_t>(1.0) -
                            std::bit_cast<std::uint64_t>(x));
  } else {
    return 1 / x;
  }
}

class PointFormula {
 public:
  /// Serves no point.
  PointFormula() = default;

  /// Makes one that serves no point serve those of this fit, if it can.
  template <class T>
  LSQ_FLATTEN void find(const Bytes& packed) {
    const auto fit = Packing::unpack<FittedFunction<T>>(packed);
    const DesignStructure& structure = fit.structure;
    const Index m = structure.columns(), d = structure.predictors;
    if (structure.responses > 1 || m > std::numeric_limits<std::uint8_t>::max() ||
        !structure.shows_all_predictors() || fit.has_aliased()) {
      return;
    }
    bool plane = structure.degree == 1 && m == d + 1;
    for (Index v = 0; v < d && plane; ++v) plane = structure.factors[v].variable == v;
    if (!plane && !is_chebyshev_series(fit)) return;
    const auto offset = [&](const void* place) {
      return static_cast<std::uint16_t>(static_cast<const std::byte*>(place) - packed.bytes());
    };
    maps_ = offset(fit.standardization.maps.data());
    beta_ = offset(fit.beta.data());
    predictors_ = static_cast<std::uint8_t>(d);
    last_ = static_cast<std::uint8_t>(m - 1);
  }

  [[nodiscard]] bool serves(Index predictors) const {
    return predictors > 0 && predictors == predictors_;
  }

  /// At the point x[0], x[step], … of so many predictors as it `serves`.
  template <class T, class Element>
  LSQ_INLINE T at(const Bytes& packed, const Element* x, Index step, Index predictors) const {
    const auto* maps = reinterpret_cast<const AffineMap<T>*>(packed.bytes() + maps_);
    const auto* beta = reinterpret_cast<const T*>(packed.bytes() + beta_);
    const auto u = [&](Index v) {
      return fp_barrier(static_cast<T>(x[v * step]) - maps[v].centre) * maps[v].scale;
    };
    T value = beta[0];
    if (predictors > 1) {
      for (Index v = 0; v < predictors; ++v) value += beta[v + 1] * u(v);
    } else {  // Clenshaw's recurrence, less the steps that multiply zeros
      const T once = u(0), twice = once + once;
      T now = beta[last_], before = 0;
      const auto descend = [&](Index a) {
        before = std::exchange(now, twice * now + (beta[a] - before));
      };
      for (Index a = last_ - 1; a > 2; --a) descend(a);
      if (last_ > 2) descend(2);  // so that up to a cubic there is no loop
      if (last_ > 1) descend(1);
      value = once * now + (value - before);
    }
    return maps[predictors].centre + value * inverse_of_power(maps[predictors].scale);
  }

 private:
  std::uint16_t maps_ = 0;  ///< offsets in bytes
  std::uint16_t beta_ = 0;
  std::uint8_t predictors_ = 0;
  std::uint8_t last_ = 0;  ///< working column
};

}  // namespace lsq::detail
