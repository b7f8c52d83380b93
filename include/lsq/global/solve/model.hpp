// A least-squares problem without its rows: the design, the penalty and the digits that are asked.
#pragma once

#include <memory>
#include <optional>

#include "lsq/detail/dataset.hpp"
#include "lsq/detail/linalg/double_double.hpp"
#include "lsq/global/design/design.hpp"

namespace lsq::detail {

/// What is asked of a solution. Data in float leave more room.
template <class T>
struct Tolerances {
  T rank;         ///< τ of the rank rule
  T coefficient;  ///< the relative error of a coefficient: 13 digits, with a margin of two
  T noise;        ///< or, past `few_rows`, its error in standard errors
  T variance;     ///< the relative error of σ and of standard errors: 12 digits
  bool needs_rss = true;

  /// Up to here extended precision costs microseconds, so every coefficient gets its digits.
  static constexpr T few_rows = 256;

  /// Of the normal equations in plain precision: beyond it, standard errors would miss `variance`.
  [[nodiscard]] T most_condition() const { return variance / (2 * epsilon<T>); }

  /// Data in double are mostly the results of a few operations; float has no digits to spare.
  template <class Scalar>
  static constexpr Tolerances of() {
    constexpr bool single = std::same_as<Scalar, float>;
    constexpr T unit = single ? T(1e4) : epsilon<T> / epsilon<double>;
    return {epsilon<Scalar> * (single ? 1 : 16), T(5e-14) * unit, T(1e-10) * unit, T(1e-12) * unit};
  }
};

template <class T>
struct Model;
template <class T>
struct FitState;
template <class N>
struct NormalEquations;
template <class N>
struct Factorization;
template <class N>
struct Estimate;
struct AnyMethod;

/// A method that has done all that does not depend on y.
template <class T>
struct PreparedMethod {
  using N = DoubleDouble<T>;

  virtual ~PreparedMethod() = default;
  /// Puts the responses into the fit, from their sums and their estimate by least squares.
  virtual void finish(const NormalEquations<N>& sums, Estimate<N>& estimate,
                      FitState<T>& fit) const = 0;
};

/// The code of an option that brings its own method.
template <class T>
struct Method {
  /// It may return nothing, which leads to `from_sums`.
  std::optional<FitState<T>> (*from_rows)(const Model<T>&, const Dataset<T>&);
  /// Null for a loss, which needs the rows.
  FitState<T> (*from_sums)(const Model<T>&, NormalEquations<DoubleDouble<T>>&) = nullptr;
  /// Null unless the factors serve every y. The result refers to the arguments.
  std::unique_ptr<const PreparedMethod<T>> (*prepare)(
      const Model<T>&, const Factorization<DoubleDouble<T>>&,
      const NormalEquations<DoubleDouble<T>>&) = nullptr;
};

/// The user's constraints, as far as a program without any has to know them.
struct ConstraintSet {
  virtual ~ConstraintSet() = default;
  [[nodiscard]] virtual std::unique_ptr<const ConstraintSet> clone() const = 0;
  [[nodiscard]] virtual const AnyMethod& method() const = 0;
  virtual void check(Index coefficients) const = 0;
};

/// The user's Options, as the solver sees them.
template <class T>
struct Settings {
  Tolerances<T> tolerances;
  double ridge = 0;
  MatrixView<const double> penalty{};  ///< P, which is taken as (P + Pᵀ)/2
  bool known_variance = false;
  bool skip_missing = false;
  /// Of an option that brings its own method: it takes the place of the pass in plain precision.
  std::optional<FitState<T>> (*solver)(const Model<T>&, const Dataset<T>&) = nullptr;
  /// That of the loss, else of the choice of the penalty, else of the constraints. Each of the
  /// first two solves by least squares under the constraints.
  const Method<T>* method = nullptr;
  const Method<T>* constrained_method = nullptr;
  const ConstraintSet* constraints = nullptr;
  double tuning = 0;               ///< of the loss
  T penalty_factor = 1;            ///< multiplies P and the ridge
  mutable Index checked_band = 0;  ///< of P, once `check` has found it

  [[nodiscard]] Settings with_method(const Method<T>* other) const {
    Settings changed = *this;
    changed.method = other;
    changed.solver = other != nullptr ? other->from_rows : nullptr;
    return changed;
  }

  void require_sums_suffice() const {
    if (method == nullptr || method->from_sums != nullptr) return;
    fail("a loss needs all rows at once: use ols or wls, not an Accumulator");
  }

  [[nodiscard]] bool has_matrix() const { return penalty.rows * penalty.cols > 0; }
  [[nodiscard]] bool penalised() const { return ridge > 0 || has_matrix(); }

  /// P is zero so far from its diagonal and farther. Only this reads the whole of a banded P.
  [[nodiscard]] Index penalty_band() const { return checked_band > 0 ? checked_band : find_band(); }

  LSQ_NOINLINE void check(Index coefficients) const {
    require_not_negative("ridge", ridge);
    if (has_matrix() && checked_band == 0) check_matrix(coefficients);
    if (constraints != nullptr) constraints->check(coefficients);
  }

 private:
  [[nodiscard]] LSQ_COLD Index find_band() const {
    const auto is_zero = [](double x) { return !is_nan(x) && x == 0; };
    const auto all_zero = [&](const double* x, Index count) {  // memcmp is the quickest loop
      return count <= 0 ||
             (is_zero(*x) &&
              std::memcmp(x, x + 1, static_cast<std::size_t>(count - 1) * sizeof *x) == 0);
    };
    Index band = 1;
    for (Index j = 0, p = penalty.rows; j < penalty.cols; ++j) {
      const double* column = penalty.col(j);
      if (all_zero(column, j - band + 1) &&
          (j + band >= p || all_zero(column + j + band, p - j - band))) {
        continue;
      }
      for (Index i = 0; i < p; ++i) {
        if (!is_zero(column[i])) band = std::max(band, std::abs(i - j) + 1);
      }
    }
    return band;
  }

  LSQ_COLD void check_matrix(Index p) const {
    if (penalty.rows != p || penalty.cols != p) {
      fail("penalty is ", penalty.rows, " by ", penalty.cols, " but the basis has ", p, " columns");
    }
    const Index band = find_band();
    for (Index j = 0; j < p; ++j) {
      for (Index i = std::max<Index>(0, j - band + 1); i < std::min(p, j + band); ++i) {
        if (!is_finite(penalty(i, j))) fail("penalty is not finite in row ", i);
      }
    }
    // The factorisation finds an indefinite penalty only where it outweighs the data.
    constexpr double twice = 2.000001;  // with room for rounding
    for (Index j = 0; j < p; ++j) {
      for (Index i = std::max<Index>(0, j - band + 1); i <= j; ++i) {
        const double limit =
            twice * std::sqrt(std::abs(penalty(i, i))) * std::sqrt(std::abs(penalty(j, j)));
        if (penalty(j, j) >= 0 && std::abs(penalty(i, j) + penalty(j, i)) <= limit) continue;
        fail("penalty is not positive semidefinite in row ", i, ", column ", j);
      }
    }
    checked_band = band;
  }
};

template <class T>
struct Model : Design<T> {
  const Settings<T>& settings;
  /// If not null: not zero for each working column that is independent without the weights.
  const T* independent = nullptr;

  [[nodiscard]] Model with(const Settings<T>& other) const { return {*this, other, independent}; }
};

}  // namespace lsq::detail
