// A small least-squares system, and the two passes over its rows: for the products of its columns,
// and for the gradient.
#pragma once

#include "lsq/detail/scaling.hpp"

namespace lsq::detail {

/// The most coefficients of a small system.
inline constexpr Index max_small_size = 16;

/// Room for a number for each of its columns, in whole packs.
inline constexpr Index small_stride = max_small_size + max_lanes;

/// Of a column. The rounding errors of products that are much smaller would underflow.
inline constexpr double least_small_square = 1e-100;

using SmallRow = double[small_stride];
using SmallSquare = SmallRow[max_small_size + 2];

/// Products of earlier rows in extended precision: both halves of the matrix, padded with zeros.
struct EarlierSums {
  SmallSquare high;
  SmallSquare low;
  double decay;  ///< by which they are to be multiplied
};

/// The columns are Z, then y, then the ones if Z lacks them. All are weighted and of a size near 1.
struct SmallSystem {
  Index size;     ///< p, of Z
  Index columns;  ///< in all
  Index rows;     ///< a multiple of max_lanes, padded with zeros
  const double* column[max_small_size + 2];
  Index low_offset;   ///< from an entry to its low part, or 0 if the entries are exact
  double* residuals;  ///< room for 2·rows numbers, which may start with y
  const EarlierSums* earlier;
};

struct SmallSolution {
  SmallSquare gram;  ///< [i][j] for i ≤ j
  /// L of ZᵀZ = L·D·Lᵀ, and above the diagonal L⁻ᵀ. Rows for y and the ones may follow.
  double lower[max_small_size + 2][max_small_size];
  SmallRow inverse_pivot;
  SmallRow norms;
  SmallRow beta;  ///< y ≈ Z·(beta + correction)
  SmallRow correction;
  double rss;
  double condition;  ///< the trace of (ZᵀZ)⁻¹ for unit columns, which bounds its norm
  double error;      ///< of β, in units of the columns' norms

  /// An entry of L⁻¹ below its diagonal.
  [[nodiscard]] double inverse(Index i, Index j) const { return lower[j][i]; }
};

/// out[i] ← the sum of the lanes of packs[i].
template <class P>
LSQ_INLINE void sum_lanes(const P (&packs)[max_lanes], double* out) {
  LSQ_UNROLL
  for (int i = 0; i < max_lanes; i += P::size) sum_each(packs + i).store(out + i);
}

/// The products of all columns with each other, in tiles of 2×4.
struct SmallGramLoop {
  template <class P>
  LSQ_INLINE static void run(const SmallSystem& system, SmallSquare& gram) {
    const Index last = system.columns - 1, rows = system.rows;
    for (Index i = 0; i <= last; i += 2) {
      const double *a = system.column[i], *b = system.column[std::min(i + 1, last)];
      for (Index j = i; j <= last; j += 4) {
        const double* with[4];
        P sums[max_lanes];
        LSQ_UNROLL
        for (int t = 0; t < 4; ++t) {
          with[t] = system.column[std::min(j + t, last)];
          sums[t] = sums[t + 4] = 0.0;
        }
        for (Index row = 0; row < rows; row += P::size) {
          const P first = P::load(a + row), second = P::load(b + row);
          LSQ_UNROLL
          for (int t = 0; t < 4; ++t) {
            const P other = P::load(with[t] + row);
            sums[t] = mul_add(first, other, sums[t]);
            sums[t + 4] = mul_add(second, other, sums[t + 4]);
          }
        }
        double tile[max_lanes];
        sum_lanes(sums, tile);
        std::memcpy(gram[i] + j, tile, sizeof tile / 2);
        std::memcpy(gram[i + 1] + j, tile + 4, sizeof tile / 2);
      }
    }
  }
};

LSQ_INLINE void add_earlier_products(const SmallSystem& system, Index columns, SmallSquare& gram) {
  if (system.earlier == nullptr) return;
  const double decay = system.earlier->decay;
  LSQ_UNROLL_SMALL
  for (Index i = 0; i < columns; ++i) {
    LSQ_UNROLL_SMALL
    for (Index j = i; j < columns; ++j) gram[i][j] += decay * system.earlier->high[i][j];
  }
}

LSQ_NOINLINE inline void small_gram(const SmallSystem& system, SmallSquare& gram) {
  vectorised<SmallGramLoop, double>(system, gram);
  add_earlier_products(system, system.columns, gram);
}

/// The same in one pass, for so few columns that all sums stay in registers.
template <class P, int Columns>
LSQ_INLINE void gram_in_registers(const SmallSystem& system, SmallSquare& gram) {
  constexpr int count = round_up(Columns * (Columns + 1) / 2, P::size);
  const auto place = [](int i, int j) { return j * (j + 1) / 2 + i; };
  P sums[std::size_t{count}], z[std::size_t{Columns}];
  LSQ_UNROLL
  for (int t = 0; t < count; ++t) sums[t] = 0.0;
  for (Index row = 0; row < system.rows; row += P::size) {
    LSQ_UNROLL
    for (int j = 0; j < Columns; ++j) {
      z[j] = P::load(system.column[j] + row);
      LSQ_UNROLL
      for (int i = 0; i <= j; ++i) sums[place(i, j)] = mul_add(z[i], z[j], sums[place(i, j)]);
    }
  }
  double totals[std::size_t{count}];
  LSQ_UNROLL
  for (int t = 0; t < count; t += P::size) sum_each(sums + t).store(totals + t);
  LSQ_UNROLL
  for (int j = 0; j < Columns; ++j) {
    LSQ_UNROLL  // without the barrier, g++ 12 gathers a row by a wrong AVX-512 shuffle
    for (int i = 0; i <= j; ++i) gram[i][j] = fp_barrier(totals[place(i, j)]);
  }
  add_earlier_products(system, Columns, gram);
}

/// gradient ← Zᵀ(y − Z·β), rounded once. Returns ‖y − Z·β‖². A pass takes a group of columns, and
/// the first also makes the residuals. `Size` is p, if that is no more than a group, or 0.
template <class P, int Size>
struct SmallGradient {
  using E = DoubleDouble<P>;
  static constexpr int group = 4, width = Size > 0 ? Size : group;

  LSQ_INLINE static double run(const SmallSystem& system, const SmallSolution& solution,
                               double bound, double* gradient) {
    const Index p = Size > 0 ? Size : system.size, rows = system.rows, low = system.low_offset;
    double *r = system.residuals, *r_low = r + rows, errors[small_stride];
    P squares = 0.0;
    for (Index j = 0; j < p; j += group) {
      const double* z[group];
      P offsets[group], sums[2 * group];  // the sums, and their errors
      LSQ_UNROLL
      for (int t = 0; t < group; ++t) {
        const Index c = std::min(j + t, p - 1);
        z[t] = system.column[c];
        sums[t] = offsets[t] = 4 * bound * solution.norms[c];
        sums[t + group] = 0.0;
      }
      for (Index i = 0; i < rows; i += P::size) {
        const E residual = j == 0 ? residual_at(system, p, solution.beta, 4 * bound, i)
                                  : E(P::load(r + i), P::load(r_low + i));
        if (j == 0) squares = mul_add(residual.hi, residual.hi, squares);
        if (j == 0 && p > group) residual.hi.store(r + i), residual.lo.store(r_low + i);
        LSQ_UNROLL
        for (int t = 0; t < width; ++t) {
          const P entry = P::load(z[t] + i);
          P error = entry * residual.lo;
          if (low != 0) error += P::load(z[t] + low + i) * residual.hi;
          add_product(sums[t], error, entry, residual.hi);
          sums[t + group] += error;
        }
      }
      LSQ_UNROLL
      for (int t = 0; t < group; ++t) {  // multiples of the offset's last bit, which add exactly
        sums[t] = fp_barrier(sums[t] - offsets[t]);
      }
      double tile[2 * group];
      sum_lanes(sums, tile);
      std::memcpy(gradient + j, tile, sizeof tile / 2);
      std::memcpy(errors + j, tile + group, sizeof tile / 2);
    }
    const double rss = sum(squares);
    if (system.earlier != nullptr) {
      return rss + add_earlier(*system.earlier, solution.beta, p, gradient, errors);
    }
    LSQ_UNROLL_SMALL
    for (Index j = 0; j < p; ++j) gradient[j] += errors[j];
    return rss;
  }

  /// y − Z·β from row i on. The offset is well above all partial sums.
  LSQ_INLINE static E residual_at(const SmallSystem& system, Index p, const double* beta,
                                  const P& offset, Index i) {
    const Index low = system.low_offset;
    E total = E::fast_two_sum(offset, -P::load(system.column[p] + i));  // offset + Z·β − y
    LSQ_UNROLL_SMALL
    for (Index j = 0; j < p; ++j) {
      add_product(total.hi, total.lo, P::load(system.column[j] + i), P(beta[j]));
    }
    if (low != 0) {
      total.lo -= P::load(system.column[p] + low + i);
      for (Index j = 0; j < p; ++j) total.lo += P::load(system.column[j] + low + i) * P(beta[j]);
    }
    return E::two_sum(fp_barrier(offset - total.hi), -total.lo);
  }

  /// With v = (−β, 1) and their products A, earlier rows have the gradient A·v and the rss vᵀA·v.
  LSQ_INLINE static double add_earlier(const EarlierSums& earlier, const double* beta, Index p,
                                       double* gradient, const double* errors) {
    SmallRow high, low;
    for (Index i = 0; i == 0 || i <= p; i += P::size) {
      E image(P::load(earlier.high[p] + i), P::load(earlier.low[p] + i));
      LSQ_UNROLL_SMALL
      for (Index j = 0; j < p; ++j) {
        add_term(image, E(P::load(earlier.high[j] + i), P::load(earlier.low[j] + i)), -beta[j]);
      }
      image = E::two_sum(image.hi, image.lo) * E(P(earlier.decay));
      image.hi.store(high + i);
      image.lo.store(low + i);
    }
    E rss{P(high[p]), P(low[p])};
    LSQ_UNROLL_SMALL
    for (Index j = 0; j < p; ++j) {
      add_term(rss, E(P(high[j]), P(low[j])), -beta[j]);
      gradient[j] = fp_barrier(gradient[j] + high[j]) + fp_barrier(errors[j] + low[j]);
    }
    (rss.hi + rss.lo).store(high);
    return high[0];
  }

  /// total += a·b. The low part is not normalised, so that the next term need not wait for it.
  LSQ_INLINE static void add_term(E& total, const E& a, const P& b) {
    const E product = E::two_product(a.hi, b), next = E::two_sum(total.hi, product.hi);
    total = {next.hi, total.lo + (next.lo + mul_add(a.lo, b, product.lo))};
  }
};

}  // namespace lsq::detail
