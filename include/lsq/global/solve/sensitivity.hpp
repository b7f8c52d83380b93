// ‖x·h′(x)‖ for the rank rule: how far the rounding of x moves the columns that are no monomials.
#pragma once

#include "lsq/global/solve/normal_equations.hpp"

namespace lsq::detail {

/// Whether some column is as small beside x as sin(πx) is at whole numbers. Only then is a basis
/// without derivatives called at points that are not in the data.
template <class T>
bool has_tiny_column(const DesignStructure& structure, const BlockReader<T>& block) {
  constexpr T tiny = 256 * epsilon<T>;
  const Index last = block.rows() - 1;
  T reach = 0;
  for (Index v = 0; v < structure.predictors; ++v) {
    reach = std::max({reach, std::abs(block.values()[v][0]), std::abs(block.values()[v][last])});
  }
  for (Index u = structure.predictors; u < structure.response_variable(0); ++u) {
    T size = 0;
    for (Index i = 0; i <= last && size <= tiny * reach; ++i) {
      size = std::max(size, std::abs(block.values()[u][i]));
    }
    if (size > 0 && size <= tiny * reach) return true;
  }
  return false;
}

/// Slopes along predictor v, from two short steps towards zero. They are 0 where the steps
/// disagree, as at a jump.
template <class T>
LSQ_COLD void difference_quotients(const BasisRef<T>& basis, MatrixView<T> x, Index v,
                                   MatrixView<T> slopes) {
  constexpr T step = 1024 * epsilon<T>;  // of x
  Scratch<T> values(3 * slopes.cols);
  for (Index i = 0; i < x.rows; ++i) {
    const T start = x(i, v);
    for (Index s = 2; s >= 0; --s) {
      x(i, v) = start - static_cast<T>(s) * step * start;
      basis.evaluate(x.middle_rows(i, 1), {&values[s * slopes.cols], 1, slopes.cols, 1});
    }
    for (Index j = 0; j < slopes.cols; ++j) {
      const T middle = values[slopes.cols + j];
      const T first = values[j] - middle, second = middle - values[2 * slopes.cols + j];
      slopes(i, j) = std::abs(first - second) < std::abs(first) / 2 ? first / (step * start) : 0;
    }
  }
}

/// Estimates from a few rows of a block how far the rounding of x moves the columns that are no
/// monomials. The block stands for `rows` rows.
template <class N, class T>
LSQ_NOINLINE void probe_sensitivity(const Design<T>& design, const BlockReader<T>& block, T rows,
                                    NormalEquations<N>& sums) {
  constexpr Index most_probes = 8;  // it is needed to a factor of two or so
  const DesignStructure& structure = design.structure;
  if (!structure.evaluates() || structure.band > 0) return;
  const bool differentiable = design.basis.traits().differentiable;
  if (!differentiable && !has_tiny_column(structure, block)) return;
  const Index d = structure.predictors, p = structure.coefficients;
  const Index probes = std::min(most_probes, block.rows());
  Scratch<T> room(probes * (d + p + 1));
  const MatrixView<T> x{room.data(), probes, d, probes}, slopes{x.col(d), probes, p, probes};
  T* roots = slopes.col(p);
  for (Index i = 0; i < probes; ++i) {
    const Index row = (i + 1) * block.rows() / probes - 1;
    roots[i] = block.roots()[row] * std::sqrt(rows / static_cast<T>(probes));
    for (Index v = 0; v < d; ++v) x(i, v) = block.values()[v][row];
  }
  for (Index v = 0; v < d; ++v) {
    differentiable ? design.basis.derivative(x, v, slopes)
                   : difference_quotients(design.basis, x, v, slopes);
    for (Index u = d; u < structure.response_variable(0); ++u) {
      const Index j = structure.variables[u].source;
      const T unit = sums.standardization.maps[u].scale * sums.standardization.root_unit;
      T& norm = sums.sensitivity[j + structure.implicit_intercept];
      T total = (norm * unit) * (norm * unit);
      for (Index i = 0; i < probes; ++i) {
        const T change = x(i, v) * slopes(i, j) * unit * roots[i];
        if (is_finite(change * change)) total += change * change;
      }
      norm = std::sqrt(total) / unit;
    }
  }
}

}  // namespace lsq::detail
