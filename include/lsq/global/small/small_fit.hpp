// From the solution of a small system to a fit, if its digits and its rank are beyond doubt.
#pragma once

#include "lsq/global/fit_state.hpp"
#include "lsq/global/small/steps.hpp"

namespace lsq::detail {

/// Whether the options leave the plain formula.
inline bool suits_small_fit(const Settings<double>& settings) {
  return settings.solver == nullptr && settings.ridge == 0 && !settings.has_matrix();
}

/// The caller fills in the structure, the standardization, the counts of rows and `intercept`. The
/// other arrays of the state lie in this object.
class SmallFit {
  using T = double;
  using N = DoubleDouble<T>;
  static constexpr std::size_t most = max_small_size + 1;  ///< working columns

 public:
  FitState<T> state;
  Intercept<T> intercept;
  SmallSystem system;
  SmallSolution solution;

  /// Points the system at working columns that lie `stride` apart, with the response last. `ones`
  /// is a later one that equals the ones, or 0.
  void take_columns(const T* z, Index stride, Index rows, Index ones = 0) {
    const Index p = state.structure.coefficients, first = state.structure.implicit_intercept;
    system.size = p, system.rows = rows;
    for (Index j = 0; j <= p; ++j) system.column[j] = z + (first + j) * stride;
    system.column[p + 1] = z;
    ones_ = first == 0 ? 0 : ones > 0 ? ones - 1 : p + 1;
    system.columns = std::max(p, ones_) + 1;
  }

  /// For a system of earlier sums alone.
  void take_no_rows() {
    take_columns(nullptr, 0, 0);
    system.low_offset = 0, system.residuals = nullptr;
  }

  /// `sensitivity` is that of NormalEquations, or null if the basis is not called.
  bool solve(const Settings<T>& settings, const T* sensitivity = nullptr) {
    const Tolerances<T>& tolerances = settings.tolerances;
    // One step of refinement must converge, also where float leaves more room.
    const T most_condition = std::min(tolerances.most_condition(), T(1e8));
    if (state.observations <= static_cast<T>(system.size) ||
        !solve_small(system, most_condition, solution) || !has_full_rank(tolerances, sensitivity) ||
        !sum_squares(most_condition)) {
      return false;
    }
    state.flags = {intercept.exists(), settings.known_variance, settings.skip_missing};
    keep_factor();
    return state.structure.degree == 1 ? undo_centres(tolerances) : undo_maps(tolerances);
  }

 private:
  using Step = ChangeOfBasis<N>::Step;

  /// a + b as packs, which unlike numbers are added without a call.
  LSQ_INLINE static N plus(const N& a, const N& b) {
    using E = DoubleDouble<Pack<T, 1>>;
    const E total = E(a.hi, a.lo) + E(b.hi, b.lo);
    return {total.hi.v, total.lo.v};
  }

  [[nodiscard]] T ones_square() const { return solution.gram[ones_][ones_]; }

  /// Whether the rank rule keeps every column by a wide margin.
  bool has_full_rank(const Tolerances<T>& tolerances, const T* sensitivity) const {
    constexpr T rank_margin = 16;
    const DesignStructure& structure = state.structure;
    const Index first = structure.implicit_intercept;
    T norms[most], noise = 0;
    norms[0] = ones_ < system.size ? solution.norms[ones_] : std::sqrt(ones_square());
    for (Index j = first; j < structure.columns(); ++j) norms[j] = solution.norms[j - first];
    for (Index j = first; j < structure.columns(); ++j) {
      noise += noise_floor_of(structure, state.standardization, j, norms, sensitivity) / norms[j];
    }
    noise *= rank_margin * tolerances.rank;
    return is_finite(noise) && noise * noise * solution.condition < 1;
  }

  /// Fails if the columns may imply an intercept, or if the squares about the mean cancel.
  bool sum_squares(T most_condition) {
    constexpr T resolution = 8 * epsilon<T> * epsilon<T>;  // less is an exact fit
    constexpr T apart = T(1e-6);                           // of the ones from the span, squared
    const Index p = system.size;
    const T squares = solution.gram[p][p];
    T total = squares;
    if (intercept.exists()) {
      const T sum = solution.gram[std::min(p, ones_)][std::max(p, ones_)];
      total -= sum * (sum / ones_square());
    } else if (SmallSteps<0>::eliminate(solution, ones_, p) < apart * ones_square()) {
      return false;
    }
    const T rss = solution.rss < resolution * squares ? 0 : solution.rss;
    squares_ = {rss, total - rss, total};
    if (2 * rss > total && (!intercept.exists() || ones_ == 0)) {  // the difference cancels
      SmallSteps<0>::eliminate(solution, p, p);
      squares_.explained = 0;
      for (Index j = intercept.exists() ? 1 : 0; j < p; ++j) {
        squares_.explained +=
            solution.lower[p][j] * solution.lower[p][j] / solution.inverse_pivot[j];
      }
    }
    state.squares.borrow(&squares_, 1);
    return total * most_condition > squares;
  }

  void keep_factor() {
    const Index p = system.size, first = state.structure.implicit_intercept, m = p + first;
    inverse_pivot_[0] = beta_[0] = gain_[0] = 0;
    theta_[0] = N(0);
    Index count = 0;
    for (; count < first * p; ++count) below_diagonal_[count] = 0;
    for (Index j = 0; j < p; ++j) {
      inverse_pivot_[first + j] = solution.inverse_pivot[j];
      for (Index i = j + 1; i < p; ++i) below_diagonal_[count++] = solution.lower[i][j];
      theta_[first + j] = N::two_sum(solution.beta[j], solution.correction[j]);
      beta_[first + j] = theta_[first + j].hi;
      gain_[first + j] = solution.error / solution.norms[j];
    }
    const auto borrow = [&](Index /*cols*/, Scratch<T>& entries) { entries.borrow(beta_, m); };
    state.beta.for_each_field(borrow);
    state.factor.inverse_pivot.borrow(inverse_pivot_, m);
    state.factor.below_diagonal.borrow(below_diagonal_, count);
    state.rank = p;
    state.parameters = static_cast<T>(p);
    state.total_weight = ones_square();

    constexpr T rounding = 8 * epsilon<T> * epsilon<T>;  // of the steps to θ.
    const AffineMap<T>& map = state.response_map(0);
    if (map.centre == 0) return;
    theta_[0] = plus(theta_[0], map.centre * map.scale);
    gain_[0] += rounding * std::abs(map.centre * map.scale);
  }

  /// The BackTransform of columns of degree 1, whose steps are exact but for the intercept's.
  bool undo_centres(const Tolerances<T>& tolerances) {
    const DesignStructure& structure = state.structure;
    const Index m = structure.columns();
    Step steps[2 * most];
    Index count = 0;
    exponents_[0] = 0;
    for (Index j = 1; j < m; ++j) {
      const AffineMap<T>& map = state.standardization.maps[structure.factors[j - 1].variable];
      exponents_[j] = exponent_of(map.scale);
      if (map.centre != 0) steps[count++] = {0, shortened(j), N(-map.centre * map.scale)};
    }
    for (Index j = std::max<Index>(1, intercept.first); j < intercept.end; ++j) {
      const T value = scaled(intercept.value, exponents_[j]);
      steps[count++] = {shortened(j), 0, value == 1 ? N(1) : N(1) / N(value)};
    }
    state.back.map.steps.borrow(steps_, count);
    return certify(tolerances, steps);
  }

  LSQ_NOINLINE bool undo_maps(const Tolerances<T>& tolerances) {
    NormalEquations<N> frame;
    frame.standardization.maps.borrow(state.standardization.maps.data(),
                                      state.standardization.maps.size());
    frame.intercept = intercept;
    const BackTransform<N> back(state.structure, frame);
    std::copy(back.exponents.begin(), back.exponents.end(), exponents_);
    state.back.map.steps.resize(back.map.steps.size());
    return certify(tolerances, back.map.steps.data());
  }

  /// Takes β and its error through the steps, and says whether each coefficient has its digits.
  bool certify(const Tolerances<T>& tolerances, const Step* steps) {
    for (auto& kept : state.back.map.steps) {
      const auto& [to, from, multiple] = *steps++;
      kept = {to, from, multiple.hi};
      const N rest = to == from ? N(0) : theta_[to];
      theta_[to] = multiple.hi == 1 && multiple.lo == 0 ? plus(theta_[from], rest)
                                                        : mul_add(theta_[from], multiple, rest);
      gain_[to] = std::abs(multiple.hi) * gain_[from] + (to == from ? 0 : gain_[to]);
    }
    const Index p = system.size, first = state.structure.implicit_intercept;
    const int unit = exponent_of(state.response_map(0).scale);
    for (Index j = first; j < first + p; ++j) {
      const T room = tolerances.coefficient * std::abs(theta_[j].hi) - gain_[j];
      if (!is_finite(room) || room < 0) return false;
      coefficients_[j - first] = scaled(theta_[j].hi, exponents_[j] - unit);
    }
    state.coefficients.borrow(coefficients_, p);
    state.back.exponents.borrow(exponents_, first + p);
    return true;
  }

  Index ones_;  ///< their place in the system
  N theta_[most];
  T gain_[most];  ///< the error of θ.
  T beta_[most];
  T coefficients_[most];
  T inverse_pivot_[most];
  T below_diagonal_[most * max_small_size / 2];
  int exponents_[most];
  ChangeOfBasis<T>::Step steps_[2 * most];
  Squares<T> squares_;
};

}  // namespace lsq::detail
