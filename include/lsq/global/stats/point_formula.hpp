// A prediction at one point as inlined arithmetic, for a line, a plane or a polynomial in one
// predictor. It reads the packed fit in place.
#pragma once

#include "lsq/global/stats/predict.hpp"

namespace lsq::detail {

class PointFormula {
 public:
  /// Serves no point.
  PointFormula() = default;

  template <class T>
  LSQ_FLATTEN static PointFormula of(const Bytes& packed) {
    const auto fit = Packing::unpack<FittedFunction<T>>(packed);
    const DesignStructure& structure = fit.structure;
    const Index m = structure.columns(), d = structure.predictors;
    if (structure.responses > 1 || m > std::numeric_limits<std::uint8_t>::max() ||
        !structure.shows_all_predictors() || fit.has_aliased()) {
      return {};
    }
    bool plane = structure.degree == 1 && m == d + 1;
    for (Index v = 0; v < d && plane; ++v) plane = structure.factors[v].variable == v;
    if (!plane && !is_chebyshev_series(fit)) return {};
    const auto offset = [&](const void* place) {
      return static_cast<std::uint16_t>(static_cast<const std::byte*>(place) - packed.bytes());
    };
    PointFormula formula;
    formula.maps_ = offset(fit.standardization.maps.data());
    formula.beta_ = offset(fit.beta.data());
    formula.predictors_ = static_cast<std::uint8_t>(d);
    formula.last_ = static_cast<std::uint8_t>(m - 1);
    return formula;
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
      for (Index a = last_ - 1; a > 0; --a) {
        before = std::exchange(now, twice * now + (beta[a] - before));
      }
      value = once * now + (value - before);
    }
    return maps[predictors].centre + value / maps[predictors].scale;
  }

 private:
  std::uint16_t maps_ = 0;  ///< offsets in bytes
  std::uint16_t beta_ = 0;
  std::uint8_t predictors_ = 0;
  std::uint8_t last_ = 0;  ///< working column
};

}  // namespace lsq::detail
