// The fitted function, its residuals and its derivative, from the working coefficients.
#pragma once

#include "lsq/detail/clenshaw.hpp"
#include "lsq/global/columns.hpp"
#include "lsq/global/solution.hpp"

namespace lsq::detail {

/// Coefficients on the working columns, m×k and row-major.
template <class T, int Size>
using Factors = Buffer<T, Index{Size} * Size / 4>;

/// sign·β in the units of y, with the centres of the responses if `centres`.
template <class T, int Size>
Factors<T, Size> in_response_units(const Solution<T, Size>& solution, T sign, bool centres) {
  Factors<T, Size> factors = solution.working;
  const Index k = solution.layout.responses;
  for (Index r = 0; r < k; ++r) {
    const Axis<T>& axis = solution.response_axis(r);
    const T unit = sign / axis.scale;
    for (Index at = r; at < factors.size(); at += k) factors[at] *= unit;
    if (centres) factors[r] += sign * axis.centre;
  }
  return factors;
}

/// Whether the working columns are T₀, T₁, T₂, … of the only predictor.
template <class T, int Size>
bool is_chebyshev_series(const Solution<T, Size>& solution) {
  return solution.frame.axes[0].chebyshev && solution.layout.is_series();
}

/// out −= Z·factors, without storing Z: for columns of degree 1, or for a Chebyshev series.
template <bool Series>
struct UnstoredKernel {
  template <class P, class T, int Size>
  LSQ_INLINE static void run(const ColumnJob<T, Size>& job, const T* factors, Index step) {
    constexpr Index chains = Series ? 4 : 8;  // packs at once, which hide each other's latency
    Index row = 0;
    for (; row + chains * P::size <= job.rows; row += chains * P::size) {
      subtract<P, chains>(job, factors, step, row);
    }
    for (; row < job.rows; row += P::size) subtract<P, 1>(job, factors, step, row);
  }

  template <class P, std::size_t Count, class T, int Size>
  LSQ_INLINE static void subtract(const ColumnJob<T, Size>& job, const T* factors, Index step,
                                  Index row) {
    P total[Count];
    if constexpr (Series) {
      const Axis<T>& axis = job.frame.axes[0];
      P twice[Count];
      LSQ_UNROLL
      for (std::size_t i = 0; i < Count; ++i) {
        twice[i] = offset<P>(job.values[0] + row, i, axis) * (2 * axis.scale);
      }
      clenshaw(factors, step, job.columns - 1, twice, total);
    } else {
      LSQ_UNROLL
      for (P& part : total) part = factors[0];
      for (Index j = 1; j < job.columns; ++j) {
        const Index v = job.layout.factors[j - 1].variable;
        const Axis<T> axis = job.frame.axes[v];
        const P factor = factors[j * step];
        LSQ_UNROLL
        for (std::size_t i = 0; i < Count; ++i) {
          total[i] =
              mul_add(offset<P>(job.values[v] + row, i, axis) * axis.scale, factor, total[i]);
        }
      }
    }
    T* out = job.out + row;
    LSQ_UNROLL
    for (std::size_t i = 0; i < Count; ++i, out += P::size) (P::load(out) - total[i]).store(out);
  }

  template <class P, class T>
  LSQ_INLINE static P offset(const T* x, std::size_t pack, const Axis<T>& axis) {
    return opaque(P::load(x + pack * P::size) - axis.centre);
  }
};

/// out ← (Y − its centre, if the source has one) − Z·factors, column-major. A row with a NaN
/// gives NaN.
template <class T, int Size, class Scalar>
[[gnu::noinline]] void subtract_fit(const Model<T, Size>& model, const Solution<T, Size>& solution,
                                    const Source<T>& source, const T* factors, Scalar* out) {
  const Layout<Size>& layout = model.layout;
  require_predictors(source.x, layout.predictors);
  const Index n = source.rows(), m = layout.columns(), k = layout.responses;
  const bool series = is_chebyshev_series(solution), aliased = solution.has_aliased();
  const bool stored = (layout.degree > 1 && !series) || (aliased && layout.band == 0);
  Reader<T, Size> block(model, source, Checks::none, block_rows(layout, n, stored));
  const Index stride = block.stride();
  BlockBuffer<T> room(((stored ? m : 0) + 1) * stride);
  T *value = room.data(), *z = value + stride;
  for (Index position = 0; block.next(position, n);) {
    const Index rows = block.rows(), padded = block.padded();
    const ColumnJob<T, Size> job{layout, solution.frame,     block.values(), padded,
                                 m,      stored ? z : value, stride};
    if (stored) make_columns(job);
    for (Index j = 0; j < m && stored && aliased; ++j) {  // an unused column may have overflowed
      if (std::count(factors + j * k, factors + (j + 1) * k, T(0)) < k) continue;
      std::fill_n(z + j * stride, padded, T(0));
    }
    for (Index r = 0; r < k; ++r) {
      std::memset(value, 0, static_cast<std::size_t>(padded) * sizeof(T));
      if (source.y.cols > 0) {
        const T* y = block.values()[layout.response_variable(r)];
        const T centre = solution.response_axis(r).centre;
        for (Index i = 0; i < rows; ++i) value[i] = y[i] - centre;
      }
      if (stored) {
        subtract_in_packs<T>(value, padded, {z, stride, factors + r, k, m});
      } else if (series) {
        vectorised<UnstoredKernel<true>, T>(job, factors + r, k);
      } else if (layout.band == 0) {
        vectorised<UnstoredKernel<false>, T>(job, factors + r, k);
      } else {
        for (Index i = 0; i < rows; ++i) {
          const T* band_factors = factors + (block.band_start()[i] + 1) * k + r;
          subtract<T>(value + i, 1, {block.band(0) + i, stride, band_factors, k, layout.band});
          value[i] -= factors[r];
        }
      }
      block.mark_missing(value, aliased);
      std::copy_n(value, rows, out + r * n + block.source_row(0));
    }
  }
}

template <class T, int Size, class Scalar>
void predict_rows(const Model<T, Size>& model, const Solution<T, Size>& solution, const Table<T>& x,
                  Scalar* out) {
  subtract_fit(model, solution, {x}, in_response_units(solution, T(-1), true).data(), out);
}

/// The same for one row. Monomials are spared the set-up of a block.
template <class T, int Size, class Scalar>
void predict_point(const Model<T, Size>& model, const Solution<T, Size>& solution,
                   const Table<T>& x, Scalar* out) {
  const Layout<Size>& layout = model.layout;
  if (!layout.shows_all_predictors() || solution.has_aliased() || !x.native) {
    return predict_rows(model, solution, x, out);
  }
  require_predictors(x, layout.predictors);
  const Index m = layout.columns(), k = layout.responses;
  const auto put = [&](Index r, T value) {
    const Axis<T>& axis = solution.response_axis(r);
    out[r] = static_cast<Scalar>(axis.centre + value / axis.scale);
  };
  if (is_chebyshev_series(solution)) {
    const Axis<T>& axis = solution.frame.axes[0];
    Pack<T, 1> twice[] = {opaque(*x.column(0) - axis.centre) * (2 * axis.scale)}, value[1];
    for (Index r = 0; r < k; ++r) {
      clenshaw(&solution.working[r], k, m - 1, twice, value);
      put(r, value[0].v);
    }
    return;
  }
  Buffer<T, Size> z(m);
  z[0] = 1;
  for (Index j = 1; j < m; ++j) {
    const Recipe<T> recipe(layout, solution.frame, j);
    z[j] = opaque(*x.column(recipe.variable) - recipe.centre) * recipe.scale * z[recipe.lower] -
           (recipe.lowest >= 0 ? z[recipe.lowest] : 0);
  }
  for (Index r = 0; r < k; ++r) {
    T value = 0;
    for (Index j = 0; j < m; ++j) value += solution.working[j * k + r] * z[j];
    put(r, value);
  }
}

/// Minus the working coefficients of the monomials' derivative: (uᵃ)′ = a·uᵃ⁻¹, and
/// Tₐ′ = 2a·(Tₐ₋₁ + Tₐ₋₃ + …), in which T₀ counts half.
template <class T, int Size>
Factors<T, Size> differentiated(const Solution<T, Size>& solution, const Factors<T, Size>& beta,
                                Index v) {
  const Layout<Size>& layout = solution.layout;
  const Axis<T>& axis = solution.frame.axes[v];
  const Index k = layout.responses;
  Factors<T, Size> slopes;
  slopes.assign_zeros(beta.size());
  for (Index f = layout.variables[v].first; f >= 0; f = layout.factors[f].next) {
    const Factor& factor = layout.factors[f];
    for (const Factor* down = &factor; down != nullptr; down = layout.find(down->lower, v)) {
      const Index gap = factor.power - down->power;
      if (axis.chebyshev ? gap % 2 != 0 : gap > 0) continue;
      const auto multiple =
          static_cast<T>(factor.power * (axis.chebyshev && down->power > 1 ? 2 : 1));
      add_multiple(&slopes[down->lower * k], &beta[factor.column * k], -multiple * axis.scale, k);
    }
  }
  return slopes;
}

/// The derivative with respect to predictor v: of the monomials in the frame, and of the other
/// columns by the basis.
template <class T, int Size>
Matrix<T> derivative_rows(const Model<T, Size>& model, const Solution<T, Size>& solution,
                          const Table<T>& x, Index v) {
  const Layout<Size>& layout = model.layout;
  const Index n = x.rows, d = layout.predictors, p = layout.coefficients, k = layout.responses;
  require_within("predictor", v, 0, d - 1);
  const Factors<T, Size> beta = in_response_units(solution, T(1), false);
  Matrix<T> result(n, k);
  subtract_fit(model, solution, {x}, differentiated(solution, beta, v).data(), result.data());
  if (!layout.evaluates()) return result;

  const Index height = block_rows(layout, n, true);
  BlockBuffer<T> room((d + p) * height);
  T *points = room.data(), *slopes = points + d * height;
  for (Index first = 0; first < n; first += height) {
    const Index rows = std::min(height, n - first);
    x.read(first, rows, points, height);
    model.call(model.basis, {points, height, rows, d, slopes, height, p, nullptr, v});
    for (Index j = 1; j < layout.columns(); ++j) {
      const Index u = layout.band > 0 ? -1 : layout.factors[layout.start[j]].variable;
      if (u >= 0 && u < d) continue;
      for (Index r = 0; r < k; ++r) {
        const T factor = -beta[j * k + r] * (u >= 0 ? solution.frame.axes[u].scale : 1);
        subtract<T>(&result(first, r), rows,
                    {slopes + (j - layout.hidden) * height, 0, &factor, 0, 1});
      }
    }
  }
  return result;
}

}  // namespace lsq::detail
