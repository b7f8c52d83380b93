// The losses ρ of robust fits, global and local, through ψ = ρ′ and the weight ψ(r)/r.
#pragma once

#include <algorithm>
#include <cmath>

namespace lsq::detail {

/// Huber's: 1 up to |residual| = size, and size/|residual| beyond.
template <class T>
T huber_weight(T residual, T size) {
  return std::abs(residual) <= size ? 1 : size / std::abs(residual);
}

/// (residual/size)², up to 1.
template <class T>
T capped_square(T residual, T size) {
  const T u = std::min(std::abs(residual) / size, T(1));
  return u * u;
}

/// Tukey's bisquare: (1 − u²)², which reaches 0 at |residual| = size.
template <class T>
T tukey_weight(T residual, T size) {
  const T rest = 1 - capped_square(residual, size);
  return rest * rest;
}

/// Its ρ, scaled to a maximum of 1.
template <class T>
T tukey_loss(T residual, T size) {
  const T square = capped_square(residual, size);
  return square * (3 - square * (3 - square));
}

enum class LossKind { huber, tukey };

template <class T>
struct LossFunction {
  LossKind kind;
  T tuning;  ///< the size, in units of the scale

  [[nodiscard]] T weight(T residual, T scale) const {
    return kind == LossKind::huber ? huber_weight(residual, tuning * scale)
                                   : tukey_weight(residual, tuning * scale);
  }

  /// ψ′.
  [[nodiscard]] T slope(T residual, T scale) const {
    if (kind == LossKind::huber) return std::abs(residual) <= tuning * scale ? 1 : 0;
    const T square = capped_square(residual, tuning * scale);
    return (1 - square) * (1 - 5 * square);
  }
};

}  // namespace lsq::detail
