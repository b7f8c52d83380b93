// All that a global fit needs of its rows: O(p² + pk) sums over the working columns.
#pragma once

#include "lsq/detail/linalg/syrk.hpp"
#include "lsq/global/design/change_of_basis.hpp"

namespace lsq::detail {

/// Z holds the working columns and Y the responses, both in `frame` and weighted.
template <class N, int Size>
struct NormalEquations {
  using T = Plain<N>;

  Standardization<T, Size> standardization;
  SymmetricMatrix<N, Size> gram;            ///< ZᵀZ
  Buffer<N, Index{Size} * Size / 4> cross;  ///< ZᵀY, row-major
  Buffer<N, Size> squares;                  ///< the diagonal of YᵀY
  Buffer<T, Size> sensitivity;  ///< ‖√w·x·h′(x)‖ of columns that are no monomials
  T observations = 0;
  T log_weights = 0;

  [[nodiscard]] Index columns() const { return gram.size(); }
  [[nodiscard]] Index responses() const { return squares.size(); }

  /// Sets all sums to zero, in the frame that they have.
  LSQ_NOINLINE void clear(const DesignStructure<Size>& structure) {
    gram.reset(structure.columns(), structure.band);
    sensitivity.assign_zeros(structure.columns());
    cross.assign_zeros(structure.columns() * structure.responses);
    squares.assign_zeros(structure.responses);
    observations = log_weights = 0;
  }

  /// Adds the products of a Gram kernel, of which entry(at) gives one, from column `first` on.
  template <class Entry>
  void gather(const GramShape& shape, Index first, const Entry& entry) {
    const Index m = columns(), k = responses();
    for (Index i = 0; i < m; ++i) {
      N* column = gram.column(i);
      const Index row = shape.at(i, 0);
      for (Index j = std::max(i, first); j < m; ++j) column[j] += entry(row + j * shape.group);
      for (Index r = 0; r < k; ++r) {
        cross[i * k + r] += entry(row + (m + r) * shape.group);
      }
    }
    for (Index r = 0; r < k; ++r) squares[r] += entry(shape.at(m + r, m + r));
  }

  /// Adds sums of the same frame.
  LSQ_NOINLINE void add(const NormalEquations& other) {
    for (Index j = 0; j < columns(); ++j) {
      axpy(gram.column(j) + j, other.gram.column(j) + j, N(1), gram.end(j) - j);
      if (other.sensitivity[j] > 0) {
        sensitivity[j] = std::hypot(sensitivity[j], other.sensitivity[j]);
      }
    }
    axpy(cross.data(), other.cross.data(), N(1), cross.size());
    axpy(squares.data(), other.squares.data(), N(1), squares.size());
    observations += other.observations;
    log_weights += other.log_weights;
  }

  void multiply_products(T factor) {
    scal(gram.data(), N(factor), gram.stored());
    scal(cross.data(), N(factor), cross.size());
    scal(squares.data(), N(factor), squares.size());
  }

  /// Response r becomes slope·y + offset.
  LSQ_NOINLINE void change_response(Index r, N slope, N offset) {
    const N sum_before = cross[r] * slope;
    for (Index j = 0; j < columns(); ++j) {
      N& entry = cross[j * responses() + r];
      entry = entry * slope + offset * gram.column(0)[j];
    }
    squares[r] = squares[r] * slope * slope + offset * (sum_before + cross[r]);
  }

  /// Makes these the sums that the same rows give in another frame.
  LSQ_NOINLINE void move_to(const DesignStructure<Size>& structure,
                            const Standardization<T, Size>& target) {
    if (target.root_unit !=
        standardization.root_unit) {  // in two halves, as the square may overflow
      for (int half = 0; half < 2; ++half)
        multiply_products(target.root_unit / standardization.root_unit);
    }
    ChangeOfBasis<N, Size> change;
    for (Index v = 0; v < structure.response_variable(0); ++v) {
      change.add_variable(structure, v, standardization.maps[v], target.maps[v]);
    }
    change.on_products(gram);
    change.on_columns(cross.data(), responses());
    for (Index r = 0; r < responses(); ++r) {
      const AffineMap<T>& old = standardization.maps[structure.response_variable(r)];
      const AffineMap<T>& fresh = target.maps[structure.response_variable(r)];
      if (old == fresh) continue;
      const N shift = N(old.centre) - N(fresh.centre);
      change_response(r, N(fresh.scale / old.scale), shift * N(fresh.scale));
    }
    standardization = target;
  }

  /// Any entry that is not finite shows on the diagonal.
  [[nodiscard]] bool finite() const {
    T total = 0;
    for (Index j = 0; j < columns(); ++j) total += rounded(gram(j, j));
    for (const N& square : squares) total += rounded(square);
    return is_finite(total);
  }
};

/// Estimates from a few rows of a block how far the rounding of x moves the columns that are no
/// monomials, for the rank rule. The block stands for `rows` rows.
template <class N, int Size, class T>
LSQ_NOINLINE void probe_sensitivity(const Design<T, Size>& design,
                                    const BlockReader<T, Size>& block, T rows,
                                    NormalEquations<N, Size>& sums) {
  constexpr Index most_probes = 8;  // it is needed to a factor of two or so
  const DesignStructure<Size>& structure = design.structure;
  if (!design.differentiable || !structure.evaluates() || structure.band > 0) return;
  const Index d = structure.predictors, p = structure.coefficients;
  const Index probes = std::min(most_probes, block.rows());
  Buffer<T, most_probes * 3 * Size> room(probes * (d + p + 1));
  T *x = room.data(), *roots = x + d * probes, *slopes = roots + probes;
  for (Index i = 0; i < probes; ++i) {
    const Index row = (i + 1) * block.rows() / probes - 1;
    roots[i] = block.roots()[row] * std::sqrt(rows / static_cast<T>(probes));
    for (Index v = 0; v < d; ++v) x[v * probes + i] = block.values()[v][row];
  }
  for (Index v = 0; v < d; ++v) {
    design.call(design.basis, {x, probes, probes, d, slopes, probes, p, nullptr, v});
    for (Index u = d; u < structure.response_variable(0); ++u) {
      const Index j = structure.variables[u].source;
      const T unit = sums.standardization.maps[u].scale * sums.standardization.root_unit;
      T& norm = sums.sensitivity[j + structure.implicit_intercept];
      T total = (norm * unit) * (norm * unit);
      for (Index i = 0; i < probes; ++i) {
        const T change = x[v * probes + i] * slopes[j * probes + i] * unit * roots[i];
        if (is_finite(change * change)) total += change * change;
      }
      norm = std::sqrt(total) / unit;
    }
  }
}

}  // namespace lsq::detail
