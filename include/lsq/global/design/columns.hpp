// The working columns of a block, from the values of its variables.
#pragma once

#include "lsq/global/design/standardization.hpp"

namespace lsq::detail {

/// Column j is u·lower, or by Chebyshev's recurrence 2u·lower − lowest. As column 0 holds the roots
/// of the weights, so does every product.
template <class T>
struct ColumnRecurrence {
  Index variable;
  T centre;
  T scale;
  Index lower;
  Index lowest = -1;

  inline ColumnRecurrence(const DesignStructure& structure,
                          const Standardization<T>& standardization, Index j) {
    const MonomialFactor& factor = structure.factors[structure.start[j]];
    const AffineMap<T>& map = standardization.maps[factor.variable];
    variable = factor.variable, centre = map.centre, scale = map.scale, lower = factor.lower;
    if (map.chebyshev && factor.power > 1) {
      scale *= 2;
      lowest = structure.find(lower, variable)->lower;
    }
  }
};

template <class T>
struct ColumnJob {
  const DesignStructure& structure;
  const Standardization<T>& standardization;
  const T* const* values;
  MatrixView<T> out;           ///< the columns to make, of whole packs
  const T* roots = nullptr;    ///< null for a weight of 1
  const T* weights = nullptr;  ///< for extended columns: of which `roots` are rounded roots
  T* low = nullptr;            ///< for extended columns: their low parts
  T* norms = nullptr;          ///< for extended columns
};

struct ColumnLoop {
  template <class P, class T>
  LSQ_INLINE static void run(const ColumnJob<T>& job) {
    const Index rows = job.out.rows, stride = job.out.stride;
    const T* const roots = job.roots;
    T* const out = job.out.data;
    const P unit = roots != nullptr ? job.standardization.root_unit : T(1);
    for (Index i = 0; i < rows; i += P::size) {
      (roots != nullptr ? P::load(roots + i) * unit : unit).store(out + i);
    }
    for (Index j = 1; j < job.out.cols; ++j) {
      const ColumnRecurrence<T> recurrence(job.structure, job.standardization, j);
      const P centre = recurrence.centre, scale = recurrence.scale;
      const T *x = job.values[recurrence.variable], *lower = out + recurrence.lower * stride;
      T* z = out + j * stride;
      if (recurrence.lowest < 0) {
        for (Index i = 0; i < rows; i += P::size) {
          product(x + i, centre, scale, lower + i).store(z + i);
        }
        continue;
      }
      const T* lowest = out + recurrence.lowest * stride;
      for (Index i = 0; i < rows; i += P::size) {
        (product(x + i, centre, scale, lower + i) - P::load(lowest + i)).store(z + i);
      }
    }
  }

  template <class P, class T>
  LSQ_INLINE static P product(const T* x, const P& centre, const P& scale, const T* lower) {
    return fp_barrier(fp_barrier(P::load(x) - centre) * scale) * P::load(lower);
  }
};

/// The same to twice the precision. Returns whether any low part is not zero.
struct ExtendedColumnLoop {
  template <class P, class T>
  LSQ_INLINE static bool run(const ColumnJob<T>& job) {
    using E = DoubleDouble<P>;
    const Index rows = job.out.rows, stride = job.out.stride;
    T *const high = job.out.data, *const low = job.low;
    const P unit = job.standardization.root_unit, zero = T(0);
    P squares = zero, lows = zero;
    for (Index i = 0; i < rows; i += P::size) {
      const P root = P::load(job.roots + i);
      P rest = zero;
      if (job.weights != nullptr) {  // √w = root + (w − root²)/2root
        const E square = E::two_product(root, root);
        const P excess = fp_barrier(P::load(job.weights + i) - square.hi) - square.lo;
        rest = if_less(zero, root, excess / if_less(zero, root, root + root, unit), zero);
      }
      store(E(root * unit, rest * unit), high + i, low + i, squares, lows);
    }
    job.norms[0] = std::sqrt(sum(squares));
    for (Index j = 1; j < job.out.cols; ++j) {
      const ColumnRecurrence<T> recurrence(job.structure, job.standardization, j);
      const P centre = -recurrence.centre, scale = recurrence.scale;
      const T* x = job.values[recurrence.variable];
      const Index lower = recurrence.lower * stride, lowest = recurrence.lowest * stride,
                  at = j * stride;
      const bool short_form = job.weights == nullptr && recurrence.lower == 0 &&
                              !job.standardization.maps[recurrence.variable].chebyshev;
      squares = zero;
      for (Index i = 0; i < rows; i += P::size) {
        E z = E::two_sum(P::load(x + i), centre);
        if (short_form) {  // its factors are powers of two
          const P factor = scale * P::load(high + i);
          z = E(z.hi * factor, z.lo * factor);
        } else {
          z = z * E(scale) * E(P::load(high + lower + i), P::load(low + lower + i));
          if (lowest >= 0) z -= E(P::load(high + lowest + i), P::load(low + lowest + i));
        }
        store(z, high + at + i, low + at + i, squares, lows);
      }
      job.norms[j] = std::sqrt(sum(squares));
    }
    return sum(lows) > 0;
  }

  template <class P, class T>
  LSQ_INLINE static void store(const DoubleDouble<P>& z, T* high, T* low, P& squares, P& lows) {
    z.hi.store(high);
    z.lo.store(low);
    squares = mul_add(z.hi, z.hi, squares);
    lows = mul_add(z.lo, z.lo, lows);
  }
};

template <class T>
void make_columns(const ColumnJob<T>& job) {
  vectorised<ColumnLoop, T>(job);
}

template <class T>
bool make_extended_columns(const ColumnJob<T>& job) {
  return vectorised<ExtendedColumnLoop, T>(job);
}

}  // namespace lsq::detail
