// A penalty on the user's coefficients, as one on the working coefficients.
#pragma once

#include "lsq/detail/cholesky.hpp"
#include "lsq/global/conversion.hpp"
#include "lsq/global/options.hpp"

namespace lsq::detail {

/// Q = S·(P + ridge·I)·Sᵀ in the units of the sums, with no ridge on a single intercept column.
template <class N, int Size, class T>
[[gnu::noinline, gnu::cold]] void working_penalty(const Layout<Size>& layout,
                                                  const Options& options,
                                                  const Conversion<N, Size>& conversion,
                                                  const Intercept<T>& intercept, T root_unit,
                                                  Triangle<N, Size>& q) {
  const Index p = layout.coefficients, hidden = layout.hidden;
  const double* given = options.penalty.size() > 0 ? options.penalty.data() : nullptr;
  q.reset(layout.columns());
  for (Index j = hidden; j < q.size(); ++j) {
    const bool shrinks = j != intercept.first || intercept.end != j + 1;
    for (Index i = j; i < (given != nullptr ? q.size() : j + 1); ++i) {
      const Index row = i - hidden, column = j - hidden;
      const T entry =
          given != nullptr ? given[row * p + column] / 2 + given[column * p + row] / 2 : 0;
      const T ridge = i == j && shrinks ? options.ridge : 0;
      if (entry == 0 && ridge == 0) continue;
      const int exponent =
          conversion.exponents[i] + conversion.exponents[j] + 2 * exponent_of(root_unit);
      q.column(j)[i] = N(scaled(entry, exponent)) + N(scaled(ridge, exponent));
      if (!is_finite(rounded(q(i, j)))) fail("the penalty is too large for the units of x and w");
    }
  }
  conversion.map.on_products(q);
}

/// lower ← G + Q, banded if both are.
template <class N, int Size>
[[gnu::noinline, gnu::cold]] void add_penalty(const Triangle<N, Size>& gram,
                                              const Triangle<N, Size>& q,
                                              Triangle<N, Size>& lower) {
  Index band = gram.band();
  for (Index j = 1; j < q.size() && gram.banded(); ++j) {
    for (Index i = j + band; i < q.size(); ++i) {
      if (rounded(q.column(j)[i]) != 0) band = i - j + 1;
    }
  }
  lower.assign(gram, band);
  for (Index j = 0; j < q.size(); ++j) {
    add_multiple(lower.column(j) + j, q.column(j) + j, N(1), lower.end(j) - j);
  }
}

/// H = W·G·Wᵀ, where W whitens G + Q. Its trace is the effective number of coefficients, and it is
/// their covariance in whitened coordinates. It is the identity without a penalty.
template <class N, int Size, class T>
[[gnu::noinline]] void shrinkage(const Triangle<N, Size>& gram, const Cholesky<N, Size>& factor,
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
