// A penalty on the user's coefficients, as one on the working coefficients.
#pragma once

#include "lsq/detail/linalg/ldlt.hpp"
#include "lsq/global/solve/back_transform.hpp"
#include "lsq/global/solve/model.hpp"

namespace lsq::detail {

/// Q = S·(P + ridge·I)·Sᵀ in the units of the sums, with no ridge on a single intercept column.
template <class N, class T = Plain<N>>
struct WorkingPenalty {
  const Model<T>& model;
  const NormalEquations<N>& sums;
  const BackTransform<N>& back;

  /// G + Q, banded if both are.
  [[nodiscard]] LSQ_COLD SymmetricMatrix<N> plus_gram() const {
    const SymmetricMatrix<N>& gram = sums.gram;
    SymmetricMatrix<N> q;
    const Index m = gram.size();
    q.reset(m, gram.banded() ? std::max(gram.band(), model.settings.penalty_band()) : 0,
            Padding::whole_packs);
    for_each_entry([&](Index i, Index j, N entry) { q(i, j) = entry; });
    if (gram.banded()) {  // S only spreads the ones over the B-splines, which shows in column 0
      RowMatrix<N> opposite(m, 1), column(m, 1);
      opposite(0, 0) = N(-1);
      subtract_product(std::move(opposite), column);
      std::copy_n(column.data(), m, q.column(0));
    } else {
      back.map.on_products(q);
    }
    for (Index j = 0; j < m; ++j) axpy(&q(j, j), &gram(j, j), N(1), gram.end(j) - j);
    return q;
  }

  /// out −= Q·β.
  LSQ_COLD void subtract_product(RowMatrix<N> beta, RowMatrix<N>& out) const {
    const Index k = beta.cols();
    RowMatrix<N> product(beta.rows(), k);
    back.map.on_coefficients(beta.data(), k);
    for_each_entry([&](Index i, Index j, N entry) {
      axpy(product.row(i), beta.row(j), entry, k);
      if (i != j) axpy(product.row(j), beta.row(i), entry, k);
    });
    back.map.on_columns(product.data(), k);
    axpy(out.data(), product.data(), N(-1), out.size());
  }

 private:
  /// Calls visit(i, j, entry) on those of P + ridge·I with i ≥ j that are not zero.
  template <class Visit>
  void for_each_entry(const Visit& visit) const {
    const Settings<T>& settings = model.settings;
    const Index m = sums.columns(), first = model.structure.implicit_intercept;
    const int units = 2 * exponent_of(sums.standardization.root_unit);
    const Index band = settings.penalty_band();
    for (Index j = first; j < m; ++j) {
      const bool shrinks = j != sums.intercept.first || sums.intercept.end != j + 1;
      for (Index i = j; i < std::min(m, j + band); ++i) {
        const auto half = [&](Index a, Index b) {
          return settings.penalty(a - first, b - first) / 2;
        };
        const T given = settings.has_matrix() ? half(j, i) + half(i, j) : 0;
        const T ridge = i == j && shrinks ? settings.ridge : 0;
        if (given == 0 && ridge == 0) continue;
        const int exponent = back.exponents[i] + back.exponents[j] + units;
        N entry = N(scaled(given, exponent)) + N(scaled(ridge, exponent));
        if (settings.penalty_factor != 1) entry *= N(settings.penalty_factor);
        if (!is_finite(rounded(entry)) || std::abs(rounded(entry)) > largest_value<T>) {
          fail("the penalty is too large for the units of x and w: in them the limit is ",
               largest_value<T>);
        }
        visit(i, j, entry);
      }
    }
  }
};

}  // namespace lsq::detail
