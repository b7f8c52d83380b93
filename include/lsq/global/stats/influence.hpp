// Statistics that take the rows of a fit again: the influence of each, and robust covariance.
#pragma once

#include "lsq/global/stats/whitened.hpp"

namespace lsq {

/// What multiplies each squared residual in a robust covariance.
enum class Robust {
  hc0,  ///< 1
  hc1,  ///< n / (n − p)
  hc2,  ///< 1 / (1 − hᵢ)
  hc3,  ///< 1 / (1 − hᵢ)², the default
};

namespace detail {

/// Calls visit(block, whitened columns, leverages) for each block, and fails unless these were the
/// rows of the fit.
template <class T, class Visit>
void revisit(const BasisRef<T>& basis, const FitState<T>& fit, Dataset<T> data,
             const Visit& visit) {
  constexpr T same = T(1e-6);  // far above the rounding of a sum of weights
  if (fit.robust()) fail("this statistic is not defined for a fit with a loss");
  require_responses(data.y, fit.structure.responses);
  data.skip_missing = fit.flags.skip_missing;
  T count = 0, weight = 0;
  for (WhitenedRows<T> rows(basis, fit, data); rows.next();) {
    const BlockReader<T>& block = rows.block();
    count += static_cast<T>(block.rows());
    for (Index i = 0; i < block.rows(); ++i) {
      const T root = block.roots()[i] * fit.standardization.root_unit;
      weight += root * root;
    }
    visit(block, rows.columns(), rows.squared_norms());
  }
  if (count != fit.observations || std::abs(weight - fit.total_weight) > same * weight) {
    fail("these are not the rows of the fit. Pass the x, y and w that it was made from.");
  }
}

/// 1 − h, or NaN for a row that the fit passes through whatever its y.
template <class T>
T freedom_of(T leverage) {
  constexpr T rounding = 1024 * epsilon<T>;  // of a leverage, at the condition of most fits
  return 1 - leverage > rounding ? 1 - leverage : not_a_number<T>;
}

/// n×(1 + 3k): the leverage, then the standardized residuals, the studentized ones and Cook's
/// distances.
template <class T>
Scratch<T> influence_of(const FitRef<T>& fit, const Dataset<T>& data) {
  const FitState<T> state = state_of(fit);
  const Index n = data.rows(), m = state.structure.columns(), k = state.structure.responses;
  Scratch<T> numbers(n * (1 + 3 * k), not_a_number<T>);
  const MatrixView<T> out{numbers.data(), n, 1 + 3 * k, n};
  revisit(fit.basis, state, data,
          [&](const BlockReader<T>& block, MatrixView<T> z, const Scratch<T>& leverages) {
            for (Index r = 0; r < k; ++r) {
              const Inference<T> inference(state, r);
              const T dof = inference.dof(), unit = ratio(T(1), inference.noise());
              for (Index i = 0; i < block.rows(); ++i) {
                const Index row = block.source_row(i);
                const T h = std::min(T(1), leverages[i]), inverse = 1 / freedom_of(h);
                const T t = z(i, m + r) * unit * std::sqrt(inverse);
                const T growth =
                    state.flags.known_variance ? 1 : ratio(dof - 1, dof > 1 ? dof - t * t : 0);
                out(row, 0) = h;
                out(row, 1 + r) = t;
                out(row, 1 + k + r) = t * std::sqrt(growth);
                out(row, 1 + 2 * k + r) = t * t * h * inverse / state.parameters;
              }
            }
          });
  return numbers;
}
LSQ_ENTRY_POINT(influence_of<double>);

/// Sets to NaN what rests on a row of leverage 1, whose variance no residual shows: the covariances
/// among the coefficients that its y moves.
template <class T>
LSQ_COLD void mark_unknown_variance(const RowMatrix<T>& k, const T* whitened_row,
                                    RowMatrix<T>& covariance) {
  Scratch<Index> moved;
  for (Index j = 0; j < k.rows(); ++j) {
    const T effect = dot(k.row(j), whitened_row, k.cols());
    if (effect * effect > epsilon<T> * dot(k.row(j), k.row(j), k.cols())) moved.push_back(j);
  }
  for (const Index i : moved) {
    for (const Index j : moved) covariance(i, j) = not_a_number<T>;
  }
}

/// V = K·middle·Kᵀ.
template <class T>
struct Sandwich {
  RowMatrix<T> middle;
  RowMatrix<T> covariance;

  Sandwich(const FitState<T>& fit, RowMatrix<T> its_middle, Index response)
      : middle(std::move(its_middle)), covariance(covariance_from(fit, middle, response)) {}
};

/// The m×m matrix that `syrk` has summed, times a factor.
template <class T>
RowMatrix<T> scaled_gram(const GramShape& shape, const Scratch<T>& products, Index m, T factor) {
  RowMatrix<T> gram(m, m);
  for (Index j = 0; j < m; ++j) {
    for (Index i = 0; i <= j; ++i) gram(i, j) = gram(j, i) = factor * products[shape.at(i, j)];
  }
  return gram;
}

/// The middle is Σ cᵢ·eᵢ²·tᵢ·tᵢᵀ over the whitened rows t and weighted residuals e.
template <class T>
Sandwich<T> robust_sandwich(const FitRef<T>& fit, const Dataset<T>& data, Robust kind,
                            Index response) {
  const FitState<T> state = state_of(fit);
  const Inference<T> inference(state, response);
  const Index m = state.structure.columns();
  const GramShape shape{m, m};
  Scratch<T> products(shape.entries(), 0), interpolated_rows;
  revisit(fit.basis, state, data,
          [&](const BlockReader<T>& /*block*/, MatrixView<T> z, const Scratch<T>& leverages) {
            T* residuals = z.col(m + response);
            for (Index i = 0; i < z.rows && kind >= Robust::hc2; ++i) {
              const T freedom = freedom_of(leverages[i]);
              if (is_nan(freedom)) {
                residuals[i] = 0;
                for (Index j = 0; j < m; ++j) interpolated_rows.push_back(z(i, j));
              } else {
                residuals[i] /= kind == Robust::hc2 ? std::sqrt(freedom) : freedom;
              }
            }
            for (Index j = 0; j < m; ++j) {
              for (Index i = 0; i < z.rows; ++i) z(i, j) *= residuals[i];
            }
            syrk<false, T>({shape, z.data, z.data, z.stride, z.rows, products.data()});
          });
  const T factor = kind == Robust::hc1 ? ratio(state.observations, inference.dof()) : 1;
  Sandwich<T> result(state, scaled_gram(shape, products, m, factor), response);
  const RowMatrix<T> k = inverse_root(state);
  for (Index at = 0; at < interpolated_rows.size(); at += m) {
    mark_unknown_variance(k, &interpolated_rows[at], result.covariance);
  }
  return result;
}
LSQ_ENTRY_POINT(robust_sandwich<double>);

}  // namespace detail
}  // namespace lsq
