// A basis without its type, so that the solver compiles once for all bases.
#pragma once

#include "lsq/basis/identity.hpp"
#include "lsq/basis/polynomial.hpp"
#include "lsq/global/design/structure.hpp"

namespace lsq::detail {

/// A call of a basis on `rows` rows. x and out are column-major.
template <class T>
struct BasisCall {
  const T* x;
  Index x_stride;
  Index rows;
  Index predictors;
  T* out;
  Index out_stride;
  Index out_columns;
  Index* first = nullptr;  ///< asks for the band, and receives where it starts in each row
  Index predictor = -1;    ///< asks for the derivative
};

template <class B, class T>
void call_basis(const void* erased, const BasisCall<T>& call) {
  using Stride = Eigen::OuterStride<>;
  const B& basis = *static_cast<const B*>(erased);
  Eigen::Map<Matrix<T>, 0, Stride> out(call.out, call.rows, call.out_columns, call.out_stride);
  const ConstRows<T> x(Eigen::Map<const Matrix<T>, 0, Stride>(call.x, call.rows, call.predictors,
                                                              Stride(call.x_stride)));
  Rows<T> rows(out);
  if (call.predictor >= 0) {
    if constexpr (DifferentiableBasis<B, T>) basis.derivative(x, call.predictor, rows);
  } else if (call.first != nullptr) {
    const std::span<Index> first(call.first, call.first + call.rows);
    if constexpr (BandedBasis<B, T>) basis.evaluate_band(x, first, rows);
  } else {
    basis.evaluate(x, rows);
  }
}

/// Refers to a basis and its layout.
template <class T, int Size>
struct Design {
  const DesignStructure<Size>& structure;
  const void* basis;
  void (*call)(const void*, const BasisCall<T>&) = nullptr;
  bool differentiable;
  bool thread_safe;

  template <class B>
  Design(const B& any_basis, const DesignStructure<Size>& its_structure)
      : structure(its_structure),
        basis(&any_basis),
        differentiable(DifferentiableBasis<B, T>),
        thread_safe(is_thread_safe<B>) {
    if constexpr (!is_polynomial<B> && !std::same_as<B, Identity>) call = call_basis<B, T>;
  }
};

/// The width of a basis's band, or 0.
template <class T, class B>
Index band_of(const B& basis) {
  if constexpr (BandedBasis<B, T>) {
    return basis.band();
  } else {
    return 0;
  }
}

/// The most coefficients plus responses that a fit of a fixed size keeps off the heap.
inline constexpr int max_inline_size = 63;

/// The `Size` of a fit: how many working columns its buffers hold without the heap. Most fits
/// share the smallest, and with it their compiled code.
constexpr int inline_size(int coefficients, int responses) {
  constexpr int step = 16;
  const int wanted = coefficients + std::max(responses, 1);
  return coefficients < 0 || wanted > max_inline_size ? step : (wanted / step + 1) * step;
}

}  // namespace lsq::detail
