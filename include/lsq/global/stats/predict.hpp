// The fitted function, its residuals and its derivative, from the working coefficients.
#pragma once

#include "lsq/detail/simd/clenshaw.hpp"
#include "lsq/global/design/dense.hpp"
#include "lsq/global/fit_state.hpp"

namespace lsq::detail {

/// Coefficients on the working columns, m×k and row-major.
template <class T, int Size>
using Factors = Buffer<T, Index{Size} * Size / 4>;

/// sign·β in the units of y, with the centres of the responses if `centres`.
template <class T, int Size>
Factors<T, Size> in_response_units(const FitState<T, Size>& state, T sign, bool centres) {
  Factors<T, Size> factors = state.working;
  const Index k = state.structure.responses;
  for (Index r = 0; r < k; ++r) {
    const AffineMap<T>& map = state.response_map(r);
    const T unit = sign / map.scale;
    for (Index at = r; at < factors.size(); at += k) factors[at] *= unit;
    if (centres) factors[r] += sign * map.centre;
  }
  return factors;
}

/// Whether the working columns are T₀, T₁, T₂, … of the only predictor.
template <class T, int Size>
bool is_chebyshev_series(const FitState<T, Size>& state) {
  return state.standardization.maps[0].chebyshev && state.structure.is_series();
}

/// out −= Z·factors, without storing Z: for columns of degree 1, or for a Chebyshev series.
template <bool Series>
struct UnstoredLoop {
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
      const AffineMap<T>& map = job.standardization.maps[0];
      P twice[Count];
      LSQ_UNROLL
      for (std::size_t i = 0; i < Count; ++i) {
        twice[i] = offset<P>(job.values[0] + row, i, map) * (2 * map.scale);
      }
      clenshaw(factors, step, job.columns - 1, twice, total);
    } else {
      LSQ_UNROLL
      for (P& part : total) part = factors[0];
      for (Index j = 1; j < job.columns; ++j) {
        const Index v = job.structure.factors[j - 1].variable;
        const AffineMap<T> map = job.standardization.maps[v];
        const P factor = factors[j * step];
        LSQ_UNROLL
        for (std::size_t i = 0; i < Count; ++i) {
          total[i] = mul_add(offset<P>(job.values[v] + row, i, map) * map.scale, factor, total[i]);
        }
      }
    }
    T* out = job.out + row;
    LSQ_UNROLL
    for (std::size_t i = 0; i < Count; ++i, out += P::size) (P::load(out) - total[i]).store(out);
  }

  template <class P, class T>
  LSQ_INLINE static P offset(const T* x, std::size_t pack, const AffineMap<T>& map) {
    return fp_barrier(P::load(x + pack * P::size) - map.centre);
  }
};

/// out ← (Y − its centre, if the source has one) − Z·factors, column-major. A row with a NaN
/// gives NaN.
template <class T, int Size, class Scalar>
LSQ_NOINLINE void subtract_fit(const Design<T, Size>& design, const FitState<T, Size>& state,
                               const Dataset<T>& source, const T* factors, Scalar* out) {
  const DesignStructure<Size>& structure = design.structure;
  require_predictors(source.x, structure.predictors);
  const Index n = source.rows(), m = structure.columns(), k = structure.responses;
  const bool series = is_chebyshev_series(state), aliased = state.has_aliased();
  const bool stored = (structure.degree > 1 && !series) || (aliased && structure.band == 0);
  BlockReader<T, Size> block(design, source, Checks::none, block_rows(structure, n, stored));
  const Index stride = block.stride();
  BlockBuffer<T> room(((stored ? m : 0) + 1) * stride);
  T *value = room.data(), *z = value + stride;
  for (Index position = 0; block.next(position, n);) {
    const Index rows = block.rows(), padded = block.padded();
    const ColumnJob<T, Size> job{structure, state.standardization, block.values(), padded,
                                 m,         stored ? z : value,    stride};
    if (stored) make_columns(job);
    for (Index j = 0; j < m && stored && aliased; ++j) {  // an unused column may have overflowed
      if (std::count(factors + j * k, factors + (j + 1) * k, T(0)) < k) continue;
      std::fill_n(z + j * stride, padded, T(0));
    }
    for (Index r = 0; r < k; ++r) {
      std::memset(value, 0, static_cast<std::size_t>(padded) * sizeof(T));
      if (source.y.cols > 0) {
        const T* y = block.values()[structure.response_variable(r)];
        const T centre = state.response_map(r).centre;
        for (Index i = 0; i < rows; ++i) value[i] = y[i] - centre;
      }
      if (stored) {
        gemv_sub_packs<T>(value, padded, {z, stride, factors + r, k, m});
      } else if (series) {
        vectorised<UnstoredLoop<true>, T>(job, factors + r, k);
      } else if (structure.band == 0) {
        vectorised<UnstoredLoop<false>, T>(job, factors + r, k);
      } else {
        for (Index i = 0; i < rows; ++i) {
          const T* band_factors = factors + (block.band_start()[i] + 1) * k + r;
          gemv_sub<T>(value + i, 1, {block.band(0) + i, stride, band_factors, k, structure.band});
          value[i] -= factors[r];
        }
      }
      block.mark_missing(value, aliased);
      std::copy_n(value, rows, out + r * n + block.source_row(0));
    }
  }
}

template <class T, int Size, class Scalar>
void predict_rows(const Design<T, Size>& design, const FitState<T, Size>& state,
                  const InputView<T>& x, Scalar* out) {
  subtract_fit(design, state, {x}, in_response_units(state, T(-1), true).data(), out);
}

/// The same for one row. Monomials are spared the set-up of a block.
template <class T, int Size, class Scalar>
void predict_point(const Design<T, Size>& design, const FitState<T, Size>& state,
                   const InputView<T>& x, Scalar* out) {
  const DesignStructure<Size>& structure = design.structure;
  if (!structure.shows_all_predictors() || state.has_aliased() || !x.native) {
    return predict_rows(design, state, x, out);
  }
  require_predictors(x, structure.predictors);
  const Index m = structure.columns(), k = structure.responses;
  const auto put = [&](Index r, T value) {
    const AffineMap<T>& map = state.response_map(r);
    out[r] = static_cast<Scalar>(map.centre + value / map.scale);
  };
  if (is_chebyshev_series(state)) {
    const AffineMap<T>& map = state.standardization.maps[0];
    Pack<T, 1> twice[] = {fp_barrier(*x.column(0) - map.centre) * (2 * map.scale)}, value[1];
    for (Index r = 0; r < k; ++r) {
      clenshaw(&state.working[r], k, m - 1, twice, value);
      put(r, value[0].v);
    }
    return;
  }
  Buffer<T, Size> z(m);
  z[0] = 1;
  for (Index j = 1; j < m; ++j) {
    const ColumnRecurrence<T> recurrence(structure, state.standardization, j);
    z[j] = fp_barrier(*x.column(recurrence.variable) - recurrence.centre) * recurrence.scale *
               z[recurrence.lower] -
           (recurrence.lowest >= 0 ? z[recurrence.lowest] : 0);
  }
  for (Index r = 0; r < k; ++r) {
    T value = 0;
    for (Index j = 0; j < m; ++j) value += state.working[j * k + r] * z[j];
    put(r, value);
  }
}

/// Minus the working coefficients of the monomials' derivative: (uᵃ)′ = a·uᵃ⁻¹, and
/// Tₐ′ = 2a·(Tₐ₋₁ + Tₐ₋₃ + …), in which T₀ counts half.
template <class T, int Size>
Factors<T, Size> differentiated(const FitState<T, Size>& state, const Factors<T, Size>& beta,
                                Index v) {
  const DesignStructure<Size>& structure = state.structure;
  const AffineMap<T>& map = state.standardization.maps[v];
  const Index k = structure.responses;
  Factors<T, Size> slopes;
  slopes.assign_zeros(beta.size());
  for (Index f = structure.variables[v].first; f >= 0; f = structure.factors[f].next) {
    const MonomialFactor& factor = structure.factors[f];
    for (const MonomialFactor* down = &factor; down != nullptr;
         down = structure.find(down->lower, v)) {
      const Index gap = factor.power - down->power;
      if (map.chebyshev ? gap % 2 != 0 : gap > 0) continue;
      const auto multiple =
          static_cast<T>(factor.power * (map.chebyshev && down->power > 1 ? 2 : 1));
      axpy(&slopes[down->lower * k], &beta[factor.column * k], -multiple * map.scale, k);
    }
  }
  return slopes;
}

/// The derivative with respect to predictor v: of the monomials in the frame, and of the other
/// columns by the basis.
template <class T, int Size>
Matrix<T> derivative_rows(const Design<T, Size>& design, const FitState<T, Size>& state,
                          const InputView<T>& x, Index v) {
  const DesignStructure<Size>& structure = design.structure;
  const Index n = x.rows, d = structure.predictors, p = structure.coefficients,
              k = structure.responses;
  require_within("predictor", v, 0, d - 1);
  const Factors<T, Size> beta = in_response_units(state, T(1), false);
  Matrix<T> result(n, k);
  subtract_fit(design, state, {x}, differentiated(state, beta, v).data(), result.data());
  if (!structure.evaluates()) return result;

  const Index height = block_rows(structure, n, true);
  BlockBuffer<T> room((d + p) * height);
  T *points = room.data(), *slopes = points + d * height;
  for (Index first = 0; first < n; first += height) {
    const Index rows = std::min(height, n - first);
    x.read(first, rows, points, height);
    design.call(design.basis, {points, height, rows, d, slopes, height, p, nullptr, v});
    for (Index j = 1; j < structure.columns(); ++j) {
      const Index u = structure.band > 0 ? -1 : structure.factors[structure.start[j]].variable;
      if (u >= 0 && u < d) continue;
      for (Index r = 0; r < k; ++r) {
        const T factor = -beta[j * k + r] * (u >= 0 ? state.standardization.maps[u].scale : 1);
        gemv_sub<T>(&result(first, r), rows,
                    {slopes + (j - structure.implicit_intercept) * height, 0, &factor, 0, 1});
      }
    }
  }
  return result;
}

}  // namespace lsq::detail
