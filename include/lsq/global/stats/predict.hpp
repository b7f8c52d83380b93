// The fitted function, its residuals and its derivative, from the working coefficients.
#pragma once

#include "lsq/global/design/banded.hpp"
#include "lsq/global/design/dense.hpp"
#include "lsq/global/design/series.hpp"
#include "lsq/global/fit_state.hpp"

namespace lsq::detail {

/// sign·β in the units of y, with the centres of the responses if `centres`.
template <class T>
RowMatrix<T> in_response_units(const FittedFunction<T>& fit, T sign, bool centres) {
  RowMatrix<T> beta = fit.beta;
  for (Index r = 0, m = beta.rows(); r < beta.cols(); ++r) {
    const AffineMap<T>& map = fit.response_map(r);
    const T unit = sign / map.scale;
    for (Index j = 0; j < m; ++j) beta(j, r) *= unit;
    if (centres) beta(0, r) += sign * map.centre;
  }
  return beta;
}

/// Whether the working columns are T₀, T₁, T₂, … of the only predictor.
template <class T>
bool is_chebyshev_series(const FittedFunction<T>& fit) {
  return fit.standardization.maps[0].chebyshev && fit.structure.is_series();
}

/// job.out's first column −= Z·β, which `Values` gives without storing Z.
template <class Values>
struct SubtractLoop {
  template <class P, class T>
  LSQ_INLINE static void run(const ColumnJob<T>& job, const T* beta, Index step) {
    constexpr Index many = Index{Values::chains} * P::size;
    Index row = 0;
    for (; row + many <= job.out.rows; row += many) {
      subtract<P, Values::chains>(job, beta, step, row);
    }
    for (; row < job.out.rows; row += P::size) subtract<P, 1>(job, beta, step, row);
  }

  template <class P, std::size_t Count, class T>
  LSQ_INLINE static void subtract(const ColumnJob<T>& job, const T* beta, Index step, Index row) {
    P values[Count];
    Values::evaluate(job, beta, step, row, values);
    T* out = job.out.data + row;
    LSQ_UNROLL
    for (std::size_t i = 0; i < Count; ++i, out += P::size) (P::load(out) - values[i]).store(out);
  }
};

/// out ← (Y − its centre, if the data have a Y) − Z·β, column-major. A row with a NaN gives NaN.
template <class T, class Scalar>
LSQ_NOINLINE void subtract_fit(const BasisRef<T>& basis, const FittedFunction<T>& fit,
                               const Dataset<T>& data, const RowMatrix<T>& beta, Scalar* out) {
  const DesignStructure& structure = fit.structure;
  require_predictors(data.x, structure.predictors);
  const Index n = data.rows(), m = structure.columns(), k = structure.responses;
  const bool series = is_chebyshev_series(fit), aliased = fit.has_aliased();
  const bool stored = (structure.degree > 1 && !series) || (aliased && structure.band == 0);
  const Design<T> design{basis, structure};
  BlockReader<T> block(design, data, Checks::none,
                       design.block_rows(n, stored ? Stored::columns : Stored::nothing));
  const Index stride = block.stride();
  Scratch<T> room(((stored ? m : 0) + 1) * stride);
  T *value = room.data(), *z = value + stride;
  for (Index position = 0; block.next(position, n);) {
    const Index rows = block.rows(), padded = block.padded();
    const ColumnJob<T> job{
        structure, fit.standardization, block.values(), {stored ? z : value, padded, m, stride}};
    if (stored) make_columns(job);
    for (Index j = 0; j < m && stored && aliased; ++j) {  // an unused column may have overflowed
      if (std::count(beta.row(j), beta.row(j + 1), T(0)) == k) {
        std::fill_n(job.out.col(j), padded, T(0));
      }
    }
    for (Index r = 0; r < k; ++r) {
      std::memset(value, 0, static_cast<std::size_t>(padded) * sizeof(T));
      if (data.y.cols > 0) {
        const T *y = block.values()[structure.response_variable(r)],
                centre = fit.response_map(r).centre;
        for (Index i = 0; i < rows; ++i) value[i] = y[i] - centre;
      }
      if (stored) {
        gemv_sub_packs<T>(value, padded, {z, stride, &beta(0, r), k, m});
      } else if (series) {
        vectorised<SubtractLoop<SeriesValues>, T>(job, &beta(0, r), k);
      } else if (structure.band == 0) {
        vectorised<SubtractLoop<LinearValues>, T>(job, &beta(0, r), k);
      } else {
        subtract_banded(block, structure.band, beta, r, value);
      }
      block.mark_missing(value, aliased);
      std::copy_n(value, rows, out + r * n + block.source_row(0));
    }
  }
}

/// Z·β for columns of degree 1, straight from the caller's memory. It takes a few columns at a time
/// over a long run of rows, as a prefetcher follows only so many streams.
struct PlaneLoop {
  static constexpr int group = 8;

  template <class P, class T>
  LSQ_INLINE static void run(const FittedFunction<T>& fit, const InputView<T>& x, const T* beta,
                             Index step, T* out) {
    constexpr Index run_rows = 2048;  // of results, which stay in the first-level cache
    const Index m = fit.structure.columns();
    for (Index first = 0; first < x.rows; first += run_rows) {
      const Index end = std::min(x.rows, first + run_rows);
      for (Index j = 1; j < m; j += group) {
        const T* columns[group];
        T centres[group], factors[group];
        LSQ_UNROLL
        for (int t = 0; t < group; ++t) {
          const Index v = fit.structure.factors[std::min(j + t, m - 1) - 1].variable;
          columns[t] = j + t < m ? x.column(v) : nullptr;
          const AffineMap<T>& map = fit.standardization.maps[v];
          centres[t] = map.centre;
          factors[t] = j + t < m ? beta[(j + t) * step] * map.scale : 0;
        }
        const T* start = j == 1 ? beta : nullptr;
        const Index rest = add<P>(columns, centres, factors, start, first, end, out);
        add<Pack<T, 1>>(columns, centres, factors, start, rest, end, out);
      }
    }
  }

  /// Adds the columns that are not null to *start, or without one to `out`. Returns the first row
  /// that is left over.
  template <class P, class T>
  LSQ_INLINE static Index add(const T* const* columns, const T* centres, const T* factors,
                              const T* start, Index row, Index end, T* out) {
    for (; row + P::size <= end; row += P::size) {
      P value = start != nullptr ? P(*start) : P::load(out + row);
      LSQ_UNROLL
      for (int t = 0; t < group; ++t) {
        if (columns[t] == nullptr) break;
        value = mul_add(fp_barrier(P::load(columns[t] + row) - centres[t]), P(factors[t]), value);
      }
      value.store(out + row);
    }
    return row;
  }
};

/// Whether the slopes of a plane, in the units of x and y, neither overflow nor underflow.
template <class T>
bool has_ordinary_slopes(const FittedFunction<T>& fit, const RowMatrix<T>& beta) {
  for (Index j = 1; j < beta.rows(); ++j) {
    const int unit =
        exponent_of(fit.standardization.maps[fit.structure.factors[j - 1].variable].scale);
    for (Index r = 0; r < beta.cols(); ++r) {
      if (beta(j, r) != 0 &&
          std::abs(exponent_of(beta(j, r))) + std::abs(unit) >= widest_exponent<T>) {
        return false;
      }
    }
  }
  return true;
}

template <class T, class Scalar>
void predict_rows(const FitRef<T>& fit, const InputView<T>& x, Scalar* out) {
  with_workspace<usual_workspace<T>>(Heap::allowed, [&] {
    const FittedFunction<T> function = fit.function();
    const DesignStructure& structure = function.structure;
    if constexpr (std::same_as<T, Scalar>) {
      if (structure.degree == 1 && structure.shows_all_predictors() && !function.has_aliased() &&
          x.cols == structure.predictors && x.column(0) != nullptr) {
        const RowMatrix<T> beta = in_response_units(function, T(1), true);
        if (has_ordinary_slopes(function, beta)) {
          for (Index r = 0; r < beta.cols(); ++r) {
            vectorised<PlaneLoop, T>(function, x, &beta(0, r), beta.cols(), out + r * x.rows);
          }
          return;
        }
      }
    }
    subtract_fit(fit.basis, function, {x}, in_response_units(function, T(-1), true), out);
  });
}
LSQ_ENTRY_POINT(predict_rows<double, double>);
LSQ_ENTRY_POINT(predict_rows<double, float>);

/// The same for one row. Monomials are spared the set-up of a block.
template <class T, class Scalar>
void predict_point(const FitRef<T>& fit, const InputView<T>& x, Scalar* out) {
  const FittedFunction<T> function = fit.function();
  const auto& [structure, standardization, beta, rank] = function;
  if (!structure.shows_all_predictors() || function.has_aliased() || !x.native) {
    return predict_rows(fit, x, out);
  }
  require_predictors(x, structure.predictors);
  const Index m = structure.columns(), k = structure.responses;
  const auto put = [&](Index r, T value) {
    const AffineMap<T>& map = function.response_map(r);
    out[r] = static_cast<Scalar>(map.centre + value / map.scale);
  };
  if (is_chebyshev_series(function)) {
    const AffineMap<T>& map = standardization.maps[0];
    Pack<T, 1> twice[] = {fp_barrier(*x.column(0) - map.centre) * (2 * map.scale)}, value[1];
    for (Index r = 0; r < k; ++r) {
      clenshaw(&beta(0, r), k, m - 1, twice, value);
      put(r, value[0].v);
    }
    return;
  }
  Buffer<T, max_fixed_size> z(m);
  z[0] = 1;
  for (Index j = 1; j < m; ++j) {
    const ColumnRecurrence<T> column(structure, standardization, j);
    z[j] = fp_barrier(*x.column(column.variable) - column.centre) * column.scale * z[column.lower] -
           (column.lowest >= 0 ? z[column.lowest] : 0);
  }
  for (Index r = 0; r < k; ++r) {
    T value = 0;
    for (Index j = 0; j < m; ++j) value += beta(j, r) * z[j];
    put(r, value);
  }
}
LSQ_ENTRY_POINT(predict_point<double, double>);
LSQ_ENTRY_POINT(predict_point<double, float>);

template <class T, class Scalar>
void residual_rows(const FitRef<T>& fit, const Dataset<T>& data, Scalar* out) {
  const FittedFunction<T> function = fit.function();
  require_responses(data.y, function.structure.responses);
  subtract_fit(fit.basis, function, data, in_response_units(function, T(1), false), out);
}
LSQ_ENTRY_POINT(residual_rows<double, double>);
LSQ_ENTRY_POINT(residual_rows<double, float>);

}  // namespace lsq::detail
