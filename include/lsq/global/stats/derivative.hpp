// Derivatives of the fitted function. A working column is a monomial, or a root times one, so
// Leibniz's rule takes the monomial's derivatives from β and the root's from the basis.
#pragma once

#include "lsq/global/stats/predict.hpp"

namespace lsq::detail {

/// Makes column j of the basis's slopes that of the working column, as far as it comes from the
/// root: root′ × monomial. The columns before it are done.
template <class T>
void to_working_slopes(const FittedFunction<T>& fit, Index j, MatrixView<T> x,
                       MatrixView<T> slopes) {
  const ColumnRecurrence<T> column(fit.structure, fit.standardization, j);
  const Index first = fit.structure.implicit_intercept;
  T* out = slopes.col(j - first);
  if (column.variable >= x.cols) return scal(out, column.scale, x.rows);
  for (Index i = 0; i < x.rows; ++i) {
    const T u = fp_barrier(x(i, column.variable) - column.centre) * column.scale;
    out[i] = u * slopes(i, column.lower - first) -
             (column.lowest >= 0 ? slopes(i, column.lowest - first) : 0);
  }
}

/// result += Σⱼ βⱼ·(the derivative of column j's root)·(its monomial).
template <class T>
void add_roots_part(const BasisRef<T>& basis, const FittedFunction<T>& function,
                    const InputView<T>& x, const RowMatrix<T>& beta, const auto& fill,
                    Scratch<T>& result) {
  const DesignStructure& structure = function.structure;
  const Index n = x.rows, d = structure.predictors, p = structure.coefficients;
  const Index height = Design<T>{basis, structure}.block_rows(n, Stored::columns);
  Scratch<T> room((d + p) * height);
  for (Index first = 0; first < n; first += height) {
    const Index rows = std::min(height, n - first);
    const MatrixView<T> points{room.data(), rows, d, height},
        slopes{points.col(d), rows, p, height};
    x.read(first, rows, points.data, height);
    fill(points, slopes);
    for (Index j = 1; j < structure.columns(); ++j) {
      if (structure.band == 0 && !structure.has_root(j)) continue;
      if (structure.band == 0) to_working_slopes(function, j, points, slopes);
      for (Index r = 0; r < beta.cols(); ++r) {
        const T factor = -beta(j, r);
        gemv_sub<T>(&result[r * n + first], rows,
                    {slopes.col(j - structure.implicit_intercept), 0, &factor, 0, 1});
      }
    }
  }
}

/// n×k, column-major.
template <class T>
Scratch<T> derivative_rows(const FitRef<T>& fit, const InputView<T>& x, Derivative which,
                           const void* basis, BasisDerivative<T> of_basis) {
  const FittedFunction<T> function = fit.function();
  const DesignStructure& structure = function.structure;
  const auto [order, v] = which;
  require_predictors(x, structure.predictors);
  require_within("predictor", v, 0, structure.predictors - 1);
  require_order(order);
  RowMatrix<T> beta = in_response_units(function, T(1), order == 0);
  Scratch<T> roots_part(x.rows * beta.cols(), 0), result(roots_part.size());
  for (Index i = 0; i < order; ++i) {  // β is that of C(order, i) times the monomials' derivative i
    if (structure.evaluates() && i <= structure.variables[v].degree) {
      const auto fill = [&](MatrixView<T> points, MatrixView<T> out) {
        of_basis(basis, points, {which.order - i, which.predictor}, out);
      };
      add_roots_part(fit.basis, function, x, beta, fill, roots_part);
    }
    beta = differentiated(structure, function.standardization.maps[v], beta, v);
    scal(beta.data(), static_cast<T>(i - order) / static_cast<T>(i + 1), beta.size());
  }
  scal(beta.data(), T(-1), beta.size());
  subtract_fit(fit.basis, function, {x}, beta, result.data());
  axpy(result.data(), roots_part.data(), T(1), result.size());
  return result;
}
LSQ_ENTRY_POINT(derivative_rows<double>);

}  // namespace lsq::detail
