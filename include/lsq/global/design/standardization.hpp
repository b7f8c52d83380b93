// The centre and scale of each variable, chosen so that the working columns are well conditioned
// and their products neither overflow nor underflow.
#pragma once

#include "lsq/global/design/column_stats.hpp"

namespace lsq::detail {

/// u = (x − centre)·scale. A working column holds Tₐ(u) for the a-th power, or else uᵃ.
template <class T>
struct AffineMap {
  T centre = 0;
  T scale = 1;  ///< a power of two unless `chebyshev`
  bool chebyshev = false;

  bool operator==(const AffineMap&) const = default;

  /// The map whose columns are the user's, but for a power of two.
  [[nodiscard]] AffineMap uncentred() const {
    return {0, chebyshev ? unit_scale(std::abs(centre) + 1 / scale) : scale};
  }
};

template <class T>
struct Standardization {
  Scratch<AffineMap<T>> maps;
  T root_unit = 1;  ///< a power of two that multiplies the root of each weight

  bool operator==(const Standardization& other) const {
    return root_unit == other.root_unit &&
           std::equal(maps.begin(), maps.end(), other.maps.begin(), other.maps.end());
  }

  void for_each_field(auto& visit) { visit(maps, root_unit); }
};

/// The map that maps the bulk of the data to [−1, 1], for a basis of this total degree.
template <class T>
AffineMap<T> chebyshev_map(const Summary<T>& summary, Index degree) {
  constexpr T bulk = 3;          // deviations: all of uniform data, and no far outlier
  constexpr int headroom = 400;  // no column may pass 2 to this power, so that its square is finite
  const T low = std::max(summary.low, summary.mean - bulk * summary.deviation);
  const T high = std::min(summary.high, summary.mean + bulk * summary.deviation);
  const T range = summary.high - summary.low;
  // Widening a map keeps the digits of its sums, so data without spread start at the narrowest.
  const T narrowest = range > 0  ? scaled(range, -static_cast<int>(headroom / degree))
                      : low != 0 ? std::abs(low) * epsilon<T>
                                 : scaled(T(1), -widest_exponent<T>);
  const T half_width = std::max((high - low) / 2, narrowest);
  return {low + (high - low) / 2, 1 / half_width, true};
}

/// The map of a variable of degree 1. A mean within `near` deviations of zero is left in.
template <class T>
AffineMap<T> linear_map(const Summary<T>& summary, T near) {
  const T range = summary.high - summary.low;
  if (range == 0) return {summary.low, summary.low != 0 ? unit_scale(summary.low) : T(1)};
  const T scale = unit_scale(range);
  if (std::abs(summary.mean) <= near * summary.deviation) return {0, scale};
  // A centre of few bits is taken from integers and other short numbers without rounding.
  const T coarse = scaled(summary.deviation, std::numeric_limits<T>::digits - 6);
  if (std::abs(summary.mean) >= coarse) return {summary.mean, scale};
  return {fp_barrier(fp_barrier(summary.mean + coarse) - coarse), scale};
}

/// The root unit for this total weight. Ordinary weights are left as they are.
template <class T>
T root_unit_for(T root_weight) {
  constexpr int ordinary = 32;  // the exponent of √n for any n
  return std::abs(exponent_of(root_weight)) <= ordinary ? T(1) : unit_scale(root_weight);
}

/// Takes the centres out where the solver would: without an intercept to carry them, of pinned
/// roots, and of the columns that sum to 1.
template <class T>
void keep_useful_centres(const DesignStructure& structure, const ColumnStats<T>& stats,
                         Standardization<T>& standardization) {
  bool intercept = structure.implicit_intercept == 0 || structure.unit_sum > 0;
  for (Index v = 0; v < structure.response_variable(0) && !intercept; ++v) {
    intercept = stats.summaries[v].low == stats.summaries[v].high && stats.summaries[v].low != 0;
  }
  for (Index v = 0; v < standardization.maps.size(); ++v) {
    const Index source = structure.variables[v].source;
    if ((!intercept && structure.needs_intercept(v)) || structure.variables[v].pinned ||
        (source >= 0 && source < structure.unit_sum)) {
      standardization.maps[v] = standardization.maps[v].uncentred();
    }
  }
}

/// The standardization for sums in plain precision, from a sample of the rows.
template <class T>
Standardization<T> standardize(const DesignStructure& structure, const ColumnStats<T>& sample) {
  Standardization<T> standardization;
  standardization.root_unit = root_unit_for(sample.root_weight);
  standardization.maps.resize(structure.variables.size());
  for (Index v = 0; v < standardization.maps.size(); ++v) {
    standardization.maps[v] = structure.variables[v].degree > 1
                                  ? chebyshev_map(sample.summaries[v], structure.degree)
                                  : linear_map(sample.summaries[v], T(0));
  }
  keep_useful_centres(structure, sample, standardization);
  return standardization;
}

/// Moves the maps that no longer suit the data, for sums in extended precision. These can afford a
/// looser fit, which spares most moves, and most low parts: x − centre is exact if centre is zero
/// or far from it.
template <class T>
Standardization<T> adapted(const DesignStructure& structure, const ColumnStats<T>& stats,
                           Standardization<T> standardization) {
  constexpr T near = 8;      // deviations, which cost two of the 32 digits
  constexpr int drift = 16;  // powers of two by which a plain scale may be off
  const bool fresh = standardization.maps.size() == 0;
  standardization.root_unit = root_unit_for(stats.root_weight);
  standardization.maps.resize(structure.variables.size());
  for (Index v = 0; v < standardization.maps.size(); ++v) {
    const Summary<T>& summary = stats.summaries[v];
    const Index degree = structure.variables[v].degree;
    AffineMap<T> best =
        degree > 1 ? chebyshev_map(summary, structure.degree) : linear_map(summary, near);
    if (structure.variables[v].pinned) best = best.uncentred();
    AffineMap<T>& map = standardization.maps[v];
    if (fresh) {
      map = best;
    } else if (degree > 1) {  // T_g grows by about e^√(2g²δ) at 1 + δ.
      const T misfit =
          std::abs(map.centre - best.centre) * best.scale + std::abs(best.scale / map.scale - 1);
      if (misfit * static_cast<T>(2 * degree) > 1) map = best;
    } else if (std::abs(map.centre - summary.mean) > 2 * near * summary.deviation ||
               std::abs(exponent_of(map.scale) - exponent_of(best.scale)) > drift) {
      map = best;
    }
  }
  return standardization;
}

}  // namespace lsq::detail
