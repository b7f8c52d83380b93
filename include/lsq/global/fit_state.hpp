// What a fit keeps of its rows.
#pragma once

#include "lsq/detail/linalg/ldlt.hpp"
#include "lsq/global/solve/back_transform.hpp"

namespace lsq::detail {

/// Sums of squares of one response, in the units of the frame.
template <class T>
struct Squares {
  T residual;
  T explained;  ///< about the mean if there is an intercept, else about zero
  T total;
};

template <class T, int Size>
struct FitState {
  DesignStructure<Size> structure;
  Standardization<T, Size> standardization;
  Buffer<T, Index{Size} * Size / 4> working;  ///< β, m×k and row-major: Y ≈ Zβ in the frame
  Buffer<T, Index{Size} * Size / 4> coefficients;  ///< θ, p×k and column-major
  Buffer<Squares<T>, Size> squares;
  Ldlt<T, Size> factor;  ///< of ZᵀZ and the penalty
  BackTransform<T, Size> back_transform;
  Buffer<T, Index{Size} * Size> shrinkage;  ///< empty without a penalty
  Index rank = 0;
  T parameters = 0;  ///< the rank, or with a penalty the trace of the hat matrix
  T observations = 0;
  T log_weights = 0;
  T total_weight = 0;  ///< in the units of the frame
  bool has_intercept = false;
  bool known_variance = false;
  bool skip_missing = false;

  [[nodiscard]] bool has_aliased() const { return rank < structure.coefficients; }

  [[nodiscard]] const AffineMap<T>& response_map(Index r) const {
    return standardization.maps[structure.response_variable(r)];
  }
};

}  // namespace lsq::detail
