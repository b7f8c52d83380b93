// The normal equations (ZᵀZ + Q)·β = ZᵀY, solved by the same code in plain or extended precision.
#pragma once

#include "lsq/global/fit_state.hpp"
#include "lsq/global/solve/penalty.hpp"
#include "lsq/global/solve/rank.hpp"

namespace lsq::detail {

template <class N, int Size>
struct Equations {
  using T = Plain<N>;
  using Coefficients = Buffer<N, Index{Size} * Size / 4>;  ///< m×k, row-major

  const DesignStructure<Size>& structure;
  const Options& options;
  NormalEquations<N, Size>& sums;
  T tolerance;         ///< of the rank rule
  Coefficients trial;  ///< if not empty, the sums are of Y − Z·pilot

  Intercept<T> intercept;
  BackTransform<N, Size> back_transform;
  SymmetricMatrix<N, Size> penalty;  ///< Q, if there is one
  Ldlt<N, Size> factor;
  Buffer<T, Size> norms;        ///< of the columns, with their penalty
  Buffer<T, Size> noise_floor;  ///< of the rank rule
  Index rank = 0;

  Coefficients step;  ///< β − pilot
  Coefficients beta;
  Buffer<N, Size> rss;

  Equations(const DesignStructure<Size>& its_structure, const Options& its_options,
            NormalEquations<N, Size>& its_sums, T its_tolerance)
      : structure(its_structure), options(its_options), sums(its_sums), tolerance(its_tolerance) {}

  /// Finds the intercept and factors the left side.
  void factorise() {
    intercept = find_intercept(structure, sums);
    factorise_with(intercept.exists());
    // Centred columns span the ones. If the intercept comes late, that may have decided the rank.
    for (Index j = 1; is_double_double<N> && j < intercept.end && intercept.first > 1; ++j) {
      if (!factor.kept(j)) return factorise_with(false);
    }
  }

  /// Finds β and the residual sums of squares.
  LSQ_NOINLINE void solve() {
    const Index k = structure.responses;
    step = sums.cross;
    if (penalty.size() > 0) {
      uncentre(trial, beta);
      penalty.subtract_product(step.data(), beta.data(), k);
    }
    factor.solve(step.data(), k);
    beta = step;
    axpy(beta.data(), trial.data(), N(1), trial.size());

    // ‖Y − Z·step‖² = YᵀY − stepᵀ(ZᵀY + gradient), where the gradient is zero without a penalty.
    rss = sums.squares;
    subtract_inner_products(step, sums.cross, rss.data());
    if (penalty.size() > 0) {
      Coefficients gradient = sums.cross;
      sums.gram.subtract_product(gradient.data(), step.data(), k);
      subtract_inner_products(step, gradient, rss.data());
    }
  }

  /// The user's coefficients, before their powers of two. It brings β into line with them.
  LSQ_NOINLINE void convert(Coefficients& theta) {
    uncentre(beta, theta);
    back_transform.map.on_coefficients(theta.data(), structure.responses);
    if constexpr (is_double_double<N>) {
      bool divides = false;  // whether a monomial that is kept may be a multiple of column j
      for (Index j = structure.columns() - 1; j >= structure.implicit_intercept; --j) {
        if (!factor.kept(j) && (divides || intercept.holds(j))) clear_aliased(j, theta);
        divides = divides || (factor.kept(j) && structure.degree > 1);
      }
    }
  }

  /// Coefficient j of response r in the user's units.
  [[nodiscard]] T in_units(const Coefficients& theta, Index j, Index r) const {
    const Index column = j + structure.implicit_intercept;
    const T scale = sums.standardization.maps[structure.response_variable(r)].scale;
    if (!factor.kept(column)) return 0;
    return scaled(rounded(theta[column * structure.responses + r]),
                  back_transform.exponents[column] - exponent_of(scale));
  }

  /// Fills in all that a fit keeps. It leaves the equations spent.
  LSQ_NOINLINE void finish(const Coefficients& theta, FitState<T, Size>& out) {
    const Index p = structure.coefficients, k = structure.responses, m = structure.columns();
    out.standardization = sums.standardization;
    out.coefficients.resize(p * k);
    for (Index r = 0; r < k; ++r) {
      for (Index j = 0; j < p; ++j) out.coefficients[r * p + j] = in_units(theta, j, r);
    }
    out.working.resize(m * k);
    for (Index i = 0; i < m * k; ++i) out.working[i] = rounded(beta[i]);
    split_squares(out.squares);
    out.rank = rank;
    out.parameters = static_cast<T>(rank);
    if (penalty.size() > 0) {
      shrinkage(sums.gram, factor, out.shrinkage);
      out.parameters = 0;
      for (Index j = 0; j < m; ++j) out.parameters += out.shrinkage[j * m + j];
    }
    out.observations = sums.observations;
    out.log_weights = sums.log_weights;
    out.total_weight = rounded(sums.gram(0, 0));
    out.has_intercept = intercept.exists() || structure.spans_ones;
    out.known_variance = options.known_variance;
    out.skip_missing = options.skip_missing;
    if constexpr (is_double_double<N>) {
      out.factor.lower.assign(factor.lower, factor.lower.band());
      for (const N& inverse : factor.inverse_pivot) out.factor.inverse_pivot.push_back(inverse.hi);
      for (const auto& s : back_transform.map.steps)
        out.back_transform.map.add(s.to, s.from, s.factor.hi);
      out.back_transform.exponents = back_transform.exponents;
    } else {
      out.factor = std::move(factor);
      out.back_transform = std::move(back_transform);
    }
  }

 private:
  LSQ_NOINLINE void factorise_with(bool centred) {
    undo_centring(centred);
    back_transform.reset(structure, sums.standardization, intercept);
    if (is_penalised(options)) {
      working_penalty(structure, options, back_transform, intercept, sums.standardization.root_unit,
                      penalty);
      add_penalty(sums.gram, penalty, factor.lower);
    } else {
      factor.lower = sums.gram;
    }
    const Index m = structure.columns();
    norms.resize(m);
    noise_floor.resize(m);
    for (Index j = 0; j < m; ++j) norms[j] = std::sqrt(std::abs(rounded(sums.gram(j, j))));
    noise_floors(structure, sums, norms.data(), noise_floor.data());
    for (Index j = 0; j < m && penalty.size() > 0; ++j) {
      norms[j] = std::sqrt(std::abs(rounded(factor.lower(j, j))));
      noise_floor[j] = std::max(noise_floor[j], norms[j]);
    }
    RankRule<N, Size> rule(factor, noise_floor.data(), tolerance);
    const T least = underflow_limit<T> * rounded(sums.gram(0, 0));
    rank = 0;
    factor.factor([&](Index j, T pivot) {
      bool keep = j >= structure.implicit_intercept && pivot > least;
      if constexpr (is_double_double<N>) {  // plain precision cannot decide, and its caller gives
                                            // up
        if (j >= structure.implicit_intercept && options.penalty.size() > 0 &&
            pivot < -std::sqrt(tolerance) * noise_floor[j] * noise_floor[j]) {
          fail("penalty is not positive semidefinite");
        }
        // Once a power of x depends on the lower ones, so does every higher power.
        keep = keep && (rank == j || !structure.is_series() || penalty.size() > 0) &&
               rule.independent(j, pivot);
      }
      rank += keep ? 1 : 0;
      return keep;
    });
  }

  /// Takes the centre out of the columns that make the intercept and of constant variables, or
  /// unless `centred` of everything, as only an intercept can carry the ones that it brings in.
  void undo_centring(bool centred) {
    Standardization<T, Size> target = sums.standardization;
    ChangeOfBasis<N, Size> back;
    bool moves = false;
    for (Index v = 0; v < structure.response_variable(0); ++v) {
      if (structure.variables[v].degree == 0) continue;
      const AffineMap<T> map = target.maps[v];
      const bool constant = is_constant(structure, sums, v);
      if (centred && !constant &&
          !intercept.holds(structure.factors[structure.variables[v].first].column)) {
        continue;
      }
      target.maps[v] =
          constant && map.chebyshev && map.centre == 0 ? AffineMap<T>{} : map.uncentred();
      moves = moves || target.maps[v] != map;
      if (trial.size() > 0) back.add_variable(structure, v, target.maps[v], map);
    }
    if (moves) sums.move_to(structure, target);
    back.on_coefficients(trial.data(), structure.responses);
    for (Index r = 0; r < structure.responses && !centred; ++r) {
      AffineMap<T>& map = sums.standardization.maps[structure.response_variable(r)];
      const N ones = trial.size() > 0 ? std::exchange(trial[r], N(0)) : N(0);
      sums.change_response(r, N(1), ones + N(std::exchange(map.centre, 0) * map.scale));
    }
  }

  /// out ← coefficients, which may be empty, with the centres of the responses put back.
  LSQ_NOINLINE void uncentre(const Coefficients& coefficients, Coefficients& out) const {
    out = coefficients;
    if (out.size() == 0) out.assign_zeros(sums.cross.size());
    for (Index r = 0; r < structure.responses; ++r) {
      const AffineMap<T>& map = sums.standardization.maps[structure.response_variable(r)];
      out[r] += N(map.centre * map.scale);
    }
  }

  /// out[r] −= the inner product of column r of a and b.
  LSQ_NOINLINE void subtract_inner_products(const Coefficients& a, const Coefficients& b,
                                            N* out) const {
    const Index k = structure.responses;
    for (Index r = 0; r < k; ++r) gemv_sub(out + r, 1, {&a[r], k, &b[r], k, structure.columns()});
  }

  /// Undoing the centring may give a coefficient to an aliased column. This moves it to the
  /// columns on which that one depends, and has the conversion do the same from now on.
  LSQ_COLD void clear_aliased(Index j, Coefficients& theta) {
    const Index k = structure.responses;
    Buffer<N, Size> null, users_null;
    factor.residual_weights(j, null);
    users_null = null;
    back_transform.map.on_coefficients(users_null.data(), 1);
    if (rounded(users_null[j]) == 0) return;
    const N inverse = N(-1) / users_null[j];
    for (Index i = 0; i <= j; ++i) {
      if (rounded(null[i]) != 0) axpy(&beta[i * k], &theta[j * k], null[i] * inverse, k);
      if (i == j || rounded(users_null[i]) == 0) continue;
      back_transform.map.add(i, j, users_null[i] * inverse);
      axpy(&theta[i * k], &theta[j * k], users_null[i] * inverse, k);
    }
    back_transform.map.add(j, j, N(0));
  }

  /// With Y = R + Z·pilot: YᵀY = RᵀR + pilotᵀ(ZᵀR + ZᵀY), less (ΣY)²/Σw for an intercept.
  void split_squares(Buffer<Squares<T>, Size>& out) {
    const Index k = structure.responses;
    Buffer<N, Size> total = sums.squares;
    Coefficients cross = sums.cross;
    if (trial.size() > 0) {
      scal(trial.data(), N(-1), trial.size());
      sums.gram.subtract_product(cross.data(), trial.data(), k);
      subtract_inner_products(trial, sums.cross, total.data());
      subtract_inner_products(trial, cross, total.data());
    }
    out.resize(k);
    constexpr T resolution = 8 * epsilon<T> * epsilon<T>;  // of extended sums: less is an exact fit
    const bool interpolates = penalty.size() == 0 && static_cast<T>(rank) == sums.observations;
    for (Index r = 0; r < k; ++r) {
      if (intercept.exists() || structure.spans_ones) {
        total[r] -= cross[r] * (cross[r] / sums.gram(0, 0));
      }
      if (interpolates || rounded(rss[r]) < resolution * rounded(sums.squares[r])) rss[r] = N(0);
      out[r] = {rounded(rss[r]), rounded(total[r] - rss[r]), std::max(T(0), rounded(total[r]))};
    }
  }
};

}  // namespace lsq::detail
