// All that a global fit needs of its rows: XᵀWX and XᵀWY, as O(p² + pk) sums over the working
// columns.
#pragma once

#include "lsq/detail/linalg/syrk.hpp"
#include "lsq/global/design/change_of_basis.hpp"

namespace lsq::detail {

/// The working columns first … end − 1, which are the user's too, sum to a constant. They carry
/// what centring takes out of the other columns and the responses.
template <class T>
struct Intercept {
  Index first = 0;
  Index end = 0;
  T value = 1;

  [[nodiscard]] bool exists() const { return end > first; }
  [[nodiscard]] bool holds(Index j) const { return j >= first && j < end; }
};

/// Z holds the working columns and Y the responses, both standardized and weighted. N is a
/// floating-point type or a DoubleDouble.
template <class N>
struct NormalEquations {
  using T = Plain<N>;

  Standardization<T> standardization;
  SymmetricMatrix<N> gram;  ///< ZᵀZ
  RowMatrix<N> cross;       ///< ZᵀY, m×k
  Scratch<N> squares;       ///< the diagonal of YᵀY
  Scratch<T> sensitivity;   ///< ‖√w·x·h′(x)‖ of columns that are no monomials
  T observations = 0;
  T log_weights = 0;
  RowMatrix<N> trial;      ///< if not empty, the sums are of Y − Z·trial in the place of Y
  Intercept<T> intercept;  ///< from `with_intercept`

  NormalEquations() = default;
  /// Of no rows.
  NormalEquations(const DesignStructure& structure, Standardization<T> its_standardization)
      : standardization(std::move(its_standardization)) {
    clear(structure);
  }

  [[nodiscard]] Index columns() const { return gram.size(); }
  [[nodiscard]] Index responses() const { return squares.size(); }

  /// Sets all sums to zero.
  LSQ_NOINLINE void clear(const DesignStructure& structure) {
    gram.reset(structure.columns(), structure.band);
    cross.reset(structure.columns(), structure.responses);
    squares.assign_zeros(structure.responses);
    sensitivity.assign_zeros(structure.columns());
    observations = log_weights = 0;
  }

  /// Adds the products of `syrk`, of which entry(at) gives one, from column `first` on.
  template <class Entry>
  void gather(const GramShape& shape, Index first, const Entry& entry) {
    const Index m = columns(), k = responses();
    for (Index i = 0; i < m; ++i) {
      N* column = gram.column(i);
      const Index row = shape.at(i, 0);
      for (Index j = std::max(i, first); j < m; ++j) column[j] += entry(row + j * shape.group);
      for (Index r = 0; r < k; ++r) cross(i, r) += entry(row + (m + r) * shape.group);
    }
    for (Index r = 0; r < k; ++r) squares[r] += entry(shape.at(m + r, m + r));
  }

  /// Adds sums of the same standardization.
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
    for (Index j = 0; j < columns(); ++j) scal(gram.column(j) + j, N(factor), gram.end(j) - j);
    scal(cross.data(), N(factor), cross.size());
    scal(squares.data(), N(factor), squares.size());
  }

  /// Response r becomes slope·y + offset.
  LSQ_NOINLINE void change_response(Index r, N slope, N offset) {
    const N sum_before = cross(0, r) * slope;
    for (Index j = 0; j < columns(); ++j) cross(j, r) = cross(j, r) * slope + offset * gram(j, 0);
    squares[r] = squares[r] * slope * slope + offset * (sum_before + cross(0, r));
  }

  /// Makes these the sums that the same rows give under another standardization.
  LSQ_NOINLINE void move_to(const DesignStructure& structure, const Standardization<T>& target) {
    if (target.root_unit != standardization.root_unit) {
      const T ratio = target.root_unit / standardization.root_unit;
      for (int half = 0; half < 2; ++half) multiply_products(ratio);  // its square may overflow
    }
    ChangeOfBasis<N> change;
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

  /// Sums that are kept have neither a trial nor an intercept yet.
  void for_each_field(auto& visit) {
    visit(standardization, gram, cross, squares, sensitivity, observations, log_weights);
  }
};

/// What one pass in plain precision sums.
template <class T>
struct Pass {
  const Design<T>& design;
  const Dataset<T>& data;
  Checks checks;
  const Standardization<T>& standardization;
  const RowMatrix<T>& trial;
  bool with_gram = true;  ///< false if ZᵀZ is known already

  [[nodiscard]] const DesignStructure& structure() const { return design.structure; }
};

}  // namespace lsq::detail
