// The triangular map between the working columns of two standardizations. It moves sums from one to
// the other, and turns working coefficients into the user's.
#pragma once

#include "lsq/detail/linalg/symmetric.hpp"
#include "lsq/global/design/standardization.hpp"

namespace lsq::detail {

/// A product S of elementary steps, with new columns = S · old columns, and therefore
/// coefficients on the old = Sᵀ · coefficients on the new.
template <class N>
struct ChangeOfBasis {
  using T = Plain<N>;

  /// On coefficients: c[to] += factor·c[from], or c[to] *= factor if the two are the same.
  struct Step {
    ShortIndex to;
    ShortIndex from;
    N factor;
  };
  Scratch<Step> steps;

  /// Adds the steps for one variable, whose columns go from the old map to the new.
  void add_variable(const DesignStructure& structure, Index v, const AffineMap<T>& old,
                    const AffineMap<T>& fresh) {
    if (old == fresh) return;
    const Index width = structure.variables[v].degree + 1;
    if (width == 2 && old.scale == fresh.scale) {  // most often only a centre moves
      const N offset = (N(old.centre) - N(fresh.centre)) * N(fresh.scale);
      for (Index f = structure.variables[v].first; f >= 0; f = structure.factors[f].next) {
        add(structure.factors[f].lower, structure.factors[f].column, offset);
      }
      return;
    }
    steps.reserve(steps.size() + width * (width + 1) / 2);  // all of them, for one predictor
    const RowMatrix<N> table = tabulate(old, fresh, width);
    for (Index f = structure.variables[v].first; f >= 0; f = structure.factors[f].next) {
      const MonomialFactor& factor = structure.factors[f];
      const N* row = table.row(factor.power);
      for (const MonomialFactor* down = &factor; down != nullptr;
           down = structure.find(down->lower, v)) {
        add(down->lower, factor.column, row[down->power - 1]);
      }
      add(factor.column, factor.column, row[factor.power]);
    }
  }

  LSQ_NOINLINE void add(Index to, Index from, N factor) {
    if (rounded(to == from ? factor - N(1) : factor) != 0) {
      steps.push_back({shortened(to), shortened(from), factor});
    }
  }

  /// rows ← Sᵀ·rows, which are row-major with `width` columns.
  LSQ_NOINLINE void on_coefficients(N* rows, Index width) const {
    for (const Step& step : steps) {
      apply(rows + step.to * width, rows + step.from * width, step.factor, width);
    }
  }

  /// rows ← S·rows.
  void on_columns(N* rows, Index width) const {
    for (Index s = steps.size() - 1; s >= 0; --s) {
      apply(rows + steps[s].from * width, rows + steps[s].to * width, steps[s].factor, width);
    }
  }

  /// G ← S·G·Sᵀ, for a dense G.
  LSQ_NOINLINE void on_products(SymmetricMatrix<N>& g) const {
    for (Index s = steps.size() - 1; s >= 0; --s) {
      const auto [used, changed, factor] = steps[s];
      // The row and then the column: the two meet on the diagonal.
      apply(&g(changed, changed), &g(changed, used), factor, 1);
      for (Index i = 0; i < g.size(); ++i) {
        if (i != changed) apply(&g(i, changed), &g(i, used), factor, 1);
      }
      apply(&g(changed, changed), &g(changed, used), factor, 1);
    }
  }

 private:
  static void apply(N* to, const N* from, N factor, Index width) {
    if (to == from) {
      scal(to, factor, width);
    } else {
      axpy(to, from, factor, width);
    }
  }

  /// Row a of the table is the new a-th polynomial in terms of the old. It follows from their
  /// recurrences, with new u = slope·(old u) + offset.
  static RowMatrix<N> tabulate(const AffineMap<T>& old, const AffineMap<T>& fresh, Index width) {
    const N slope = N(fresh.scale) / N(old.scale);
    const N offset = (N(old.centre) - N(fresh.centre)) * N(fresh.scale);
    RowMatrix<N> table(width, width);
    table(0, 0) = N(1);
    for (Index a = 1; a < width; ++a) {
      N* row = table.row(a);
      const N* before = table.row(a - 1);
      axpy(row, before, offset, a);
      for (Index b = 0; b < a; ++b) {  // u·T_b = (T_{b+1} + T_{b−1})/2
        const bool splits = old.chebyshev && b > 0;
        const N part = before[b] * (splits ? slope * N(T(0.5)) : slope);
        row[b + 1] += part;
        if (splits) row[b - 1] += part;
      }
      if (!fresh.chebyshev || a == 1) continue;
      scal(row, N(2), a + 1);
      axpy(row, table.row(a - 2), N(-1), a - 1);
    }
    return table;
  }
};

/// Minus the working coefficients of the monomials' derivative along predictor v: (uᵃ)′ = a·uᵃ⁻¹,
/// and Tₐ′ = 2a·(Tₐ₋₁ + Tₐ₋₃ + …), in which T₀ counts half.
template <class N, class T>
RowMatrix<N> differentiated(const DesignStructure& structure, const AffineMap<T>& map,
                            const RowMatrix<N>& beta, Index v) {
  RowMatrix<N> slopes(beta.rows(), beta.cols());
  for (Index f = structure.variables[v].first; f >= 0; f = structure.factors[f].next) {
    const MonomialFactor& factor = structure.factors[f];
    for (const auto* down = &factor; down != nullptr; down = structure.find(down->lower, v)) {
      const Index gap = factor.power - down->power;
      if (map.chebyshev ? gap % 2 != 0 : gap > 0) continue;
      const auto multiple =
          static_cast<T>(factor.power * (map.chebyshev && down->power > 1 ? 2 : 1));
      axpy(slopes.row(down->lower), beta.row(factor.column), N(-multiple * map.scale), beta.cols());
    }
  }
  return slopes;
}

}  // namespace lsq::detail
