// A penalty on the user's coefficients, as one on the working coefficients.
#pragma once

#include "lsq/detail/linalg/ldlt.hpp"
#include "lsq/global/options.hpp"
#include "lsq/global/solve/back_transform.hpp"

namespace lsq::detail {

/// Q = S·(P + ridge·I)·Sᵀ in the units of the sums, with no ridge on a single intercept column.
template <class N, int Size, class T>
LSQ_COLD void working_penalty(const DesignStructure<Size>& structure, const Options& options,
                              const BackTransform<N, Size>& back_transform,
                              const Intercept<T>& intercept, T root_unit,
                              SymmetricMatrix<N, Size>& q) {
  const Index p = structure.coefficients, implicit_intercept = structure.implicit_intercept;
  const double* given = options.penalty.size() > 0 ? options.penalty.data() : nullptr;
  q.reset(structure.columns());
  for (Index j = implicit_intercept; j < q.size(); ++j) {
    const bool shrinks = j != intercept.first || intercept.end != j + 1;
    for (Index i = j; i < (given != nullptr ? q.size() : j + 1); ++i) {
      const Index row = i - implicit_intercept, column = j - implicit_intercept;
      const T entry =
          given != nullptr ? given[row * p + column] / 2 + given[column * p + row] / 2 : 0;
      const T ridge = i == j && shrinks ? options.ridge : 0;
      if (entry == 0 && ridge == 0) continue;
      const int exponent =
          back_transform.exponents[i] + back_transform.exponents[j] + 2 * exponent_of(root_unit);
      q.column(j)[i] = N(scaled(entry, exponent)) + N(scaled(ridge, exponent));
      if (!is_finite(rounded(q(i, j)))) fail("the penalty is too large for the units of x and w");
    }
  }
  back_transform.map.on_products(q);
}

/// lower ← G + Q, banded if both are.
template <class N, int Size>
LSQ_COLD void add_penalty(const SymmetricMatrix<N, Size>& gram, const SymmetricMatrix<N, Size>& q,
                          SymmetricMatrix<N, Size>& lower) {
  Index band = gram.band();
  for (Index j = 1; j < q.size() && gram.banded(); ++j) {
    for (Index i = j + band; i < q.size(); ++i) {
      if (rounded(q.column(j)[i]) != 0) band = i - j + 1;
    }
  }
  lower.assign(gram, band);
  for (Index j = 0; j < q.size(); ++j) {
    axpy(lower.column(j) + j, q.column(j) + j, N(1), lower.end(j) - j);
  }
}

/// H = W·G·Wᵀ, where W whitens G + Q. Its trace is the effective number of coefficients, and it is
/// their covariance in whitened coordinates. It is the identity without a penalty.
template <class N, int Size, class T>
LSQ_NOINLINE void shrinkage(const SymmetricMatrix<N, Size>& gram, const Ldlt<N, Size>& factor,
                            Buffer<T, Index{Size} * Size>& out) {
  const Index m = gram.size();
  Buffer<N, Index{Size} * Size> h;
  h.assign_zeros(m * m);
  for (Index j = 0; j < m; ++j) {
    for (Index i = j; i < gram.end(j); ++i) h[i * m + j] = h[j * m + i] = gram.column(j)[i];
  }
  factor.whiten(h.data(), m);
  for (Index j = 0; j < m; ++j) {
    for (Index i = 0; i < j; ++i) std::swap(h[i * m + j], h[j * m + i]);
  }
  factor.whiten(h.data(), m);
  out.resize(m * m);
  for (Index i = 0; i < m * m; ++i) out[i] = rounded(h[i]);
}

}  // namespace lsq::detail
