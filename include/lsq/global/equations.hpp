// The normal equations (ZᵀZ + Q)·β = ZᵀY, solved by the same code in plain or extended precision.
#pragma once

#include "lsq/global/penalty.hpp"
#include "lsq/global/rank.hpp"
#include "lsq/global/solution.hpp"

namespace lsq::detail {

template <class N, int Size>
struct Equations {
  using T = Plain<N>;
  using Coefficients = Buffer<N, Index{Size} * Size / 4>;  ///< m×k, row-major

  const Layout<Size>& layout;
  const Options& options;
  Sums<N, Size>& sums;
  T tolerance;         ///< of the rank rule
  Coefficients pilot;  ///< if not empty, the sums are of Y − Z·pilot

  Intercept<T> intercept;
  Conversion<N, Size> conversion;
  Triangle<N, Size> penalty;  ///< Q, if there is one
  Cholesky<N, Size> factor;
  Buffer<T, Size> norms;  ///< of the columns, with their penalty
  Buffer<T, Size> nu;     ///< of the rank rule
  Index rank = 0;

  Coefficients step;  ///< β − pilot
  Coefficients beta;
  Buffer<N, Size> rss;

  Equations(const Layout<Size>& its_layout, const Options& its_options, Sums<N, Size>& its_sums,
            T its_tolerance)
      : layout(its_layout), options(its_options), sums(its_sums), tolerance(its_tolerance) {}

  /// Finds the intercept and factors the left side.
  void factorise() {
    intercept = find_intercept(layout, sums);
    factorise_with(intercept.exists());
    // Centred columns span the ones. If the intercept comes late, that may have decided the rank.
    for (Index j = 1; is_extended<N> && j < intercept.end && intercept.first > 1; ++j) {
      if (!factor.kept(j)) return factorise_with(false);
    }
  }

  /// Finds β and the residual sums of squares.
  [[gnu::noinline]] void solve() {
    const Index k = layout.responses;
    step = sums.cross;
    if (penalty.size() > 0) {
      uncentre(pilot, beta);
      penalty.subtract_product(step.data(), beta.data(), k);
    }
    factor.solve(step.data(), k);
    beta = step;
    add_multiple(beta.data(), pilot.data(), N(1), pilot.size());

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
  [[gnu::noinline]] void convert(Coefficients& theta) {
    uncentre(beta, theta);
    conversion.map.on_coefficients(theta.data(), layout.responses);
    if constexpr (is_extended<N>) {
      bool divides = false;  // whether a monomial that is kept may be a multiple of column j
      for (Index j = layout.columns() - 1; j >= layout.hidden; --j) {
        if (!factor.kept(j) && (divides || intercept.holds(j))) clear_aliased(j, theta);
        divides = divides || (factor.kept(j) && layout.degree > 1);
      }
    }
  }

  /// Coefficient j of response r in the user's units.
  [[nodiscard]] T in_units(const Coefficients& theta, Index j, Index r) const {
    const Index column = j + layout.hidden;
    const T scale = sums.frame.axes[layout.response_variable(r)].scale;
    if (!factor.kept(column)) return 0;
    return scaled(rounded(theta[column * layout.responses + r]),
                  conversion.exponents[column] - exponent_of(scale));
  }

  /// Fills in all that a fit keeps. It leaves the equations spent.
  [[gnu::noinline]] void finish(const Coefficients& theta, Solution<T, Size>& out) {
    const Index p = layout.coefficients, k = layout.responses, m = layout.columns();
    out.frame = sums.frame;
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
    out.has_intercept = intercept.exists() || layout.spans_ones;
    out.known_variance = options.known_variance;
    out.skip_missing = options.skip_missing;
    if constexpr (is_extended<N>) {
      out.factor.lower.assign(factor.lower, factor.lower.band());
      for (const N& inverse : factor.inverse_pivot) out.factor.inverse_pivot.push_back(inverse.hi);
      for (const auto& s : conversion.map.steps) out.conversion.map.add(s.to, s.from, s.factor.hi);
      out.conversion.exponents = conversion.exponents;
    } else {
      out.factor = std::move(factor);
      out.conversion = std::move(conversion);
    }
  }

 private:
  [[gnu::noinline]] void factorise_with(bool centred) {
    undo_centring(centred);
    conversion.reset(layout, sums.frame, intercept);
    if (is_penalised(options)) {
      working_penalty(layout, options, conversion, intercept, sums.frame.root_unit, penalty);
      add_penalty(sums.gram, penalty, factor.lower);
    } else {
      factor.lower = sums.gram;
    }
    const Index m = layout.columns();
    norms.resize(m);
    nu.resize(m);
    for (Index j = 0; j < m; ++j) norms[j] = std::sqrt(std::abs(rounded(sums.gram(j, j))));
    rounding_norms(layout, sums, norms.data(), nu.data());
    for (Index j = 0; j < m && penalty.size() > 0; ++j) {
      norms[j] = std::sqrt(std::abs(rounded(factor.lower(j, j))));
      nu[j] = std::max(nu[j], norms[j]);
    }
    RankRule<N, Size> rule(factor, nu.data(), tolerance);
    const T least = vanishing<T> * rounded(sums.gram(0, 0));
    rank = 0;
    factor.factor([&](Index j, T pivot) {
      bool keep = j >= layout.hidden && pivot > least;
      if constexpr (is_extended<N>) {  // plain precision cannot decide, and its caller gives up
        if (j >= layout.hidden && options.penalty.size() > 0 &&
            pivot < -std::sqrt(tolerance) * nu[j] * nu[j]) {
          fail("penalty is not positive semidefinite");
        }
        // Once a power of x depends on the lower ones, so does every higher power.
        keep = keep && (rank == j || !layout.is_series() || penalty.size() > 0) &&
               rule.independent(j, pivot);
      }
      rank += keep ? 1 : 0;
      return keep;
    });
  }

  /// Takes the centre out of the columns that make the intercept and of constant variables, or
  /// unless `centred` of everything, as only an intercept can carry the ones that it brings in.
  void undo_centring(bool centred) {
    Frame<T, Size> target = sums.frame;
    Substitution<N, Size> back;
    bool moves = false;
    for (Index v = 0; v < layout.response_variable(0); ++v) {
      if (layout.variables[v].degree == 0) continue;
      const Axis<T> axis = target.axes[v];
      const bool constant = is_constant(layout, sums, v);
      if (centred && !constant &&
          !intercept.holds(layout.factors[layout.variables[v].first].column)) {
        continue;
      }
      target.axes[v] =
          constant && axis.chebyshev && axis.centre == 0 ? Axis<T>{} : axis.uncentred();
      moves = moves || target.axes[v] != axis;
      if (pilot.size() > 0) back.add_variable(layout, v, target.axes[v], axis);
    }
    if (moves) sums.move_to(layout, target);
    back.on_coefficients(pilot.data(), layout.responses);
    for (Index r = 0; r < layout.responses && !centred; ++r) {
      Axis<T>& axis = sums.frame.axes[layout.response_variable(r)];
      const N ones = pilot.size() > 0 ? std::exchange(pilot[r], N(0)) : N(0);
      sums.change_response(r, N(1), ones + N(std::exchange(axis.centre, 0) * axis.scale));
    }
  }

  /// out ← coefficients, which may be empty, with the centres of the responses put back.
  [[gnu::noinline]] void uncentre(const Coefficients& coefficients, Coefficients& out) const {
    out = coefficients;
    if (out.size() == 0) out.assign_zeros(sums.cross.size());
    for (Index r = 0; r < layout.responses; ++r) {
      const Axis<T>& axis = sums.frame.axes[layout.response_variable(r)];
      out[r] += N(axis.centre * axis.scale);
    }
  }

  /// out[r] −= the inner product of column r of a and b.
  [[gnu::noinline]] void subtract_inner_products(const Coefficients& a, const Coefficients& b,
                                                 N* out) const {
    const Index k = layout.responses;
    for (Index r = 0; r < k; ++r) subtract(out + r, 1, {&a[r], k, &b[r], k, layout.columns()});
  }

  /// Undoing the centring may give a coefficient to an aliased column. This moves it to the
  /// columns on which that one depends, and has the conversion do the same from now on.
  [[gnu::noinline, gnu::cold]] void clear_aliased(Index j, Coefficients& theta) {
    const Index k = layout.responses;
    Buffer<N, Size> null, users_null;
    factor.residual_weights(j, null);
    users_null = null;
    conversion.map.on_coefficients(users_null.data(), 1);
    if (rounded(users_null[j]) == 0) return;
    const N inverse = N(-1) / users_null[j];
    for (Index i = 0; i <= j; ++i) {
      if (rounded(null[i]) != 0) add_multiple(&beta[i * k], &theta[j * k], null[i] * inverse, k);
      if (i == j || rounded(users_null[i]) == 0) continue;
      conversion.map.add(i, j, users_null[i] * inverse);
      add_multiple(&theta[i * k], &theta[j * k], users_null[i] * inverse, k);
    }
    conversion.map.add(j, j, N(0));
  }

  /// With Y = R + Z·pilot: YᵀY = RᵀR + pilotᵀ(ZᵀR + ZᵀY), less (ΣY)²/Σw for an intercept.
  void split_squares(Buffer<Squares<T>, Size>& out) {
    const Index k = layout.responses;
    Buffer<N, Size> total = sums.squares;
    Coefficients cross = sums.cross;
    if (pilot.size() > 0) {
      multiply(pilot.data(), N(-1), pilot.size());
      sums.gram.subtract_product(cross.data(), pilot.data(), k);
      subtract_inner_products(pilot, sums.cross, total.data());
      subtract_inner_products(pilot, cross, total.data());
    }
    out.resize(k);
    constexpr T resolution = 8 * epsilon<T> * epsilon<T>;  // of extended sums: less is an exact fit
    const bool interpolates = penalty.size() == 0 && static_cast<T>(rank) == sums.observations;
    for (Index r = 0; r < k; ++r) {
      if (intercept.exists() || layout.spans_ones) {
        total[r] -= cross[r] * (cross[r] / sums.gram(0, 0));
      }
      if (interpolates || rounded(rss[r]) < resolution * rounded(sums.squares[r])) rss[r] = N(0);
      out[r] = {rounded(rss[r]), rounded(total[r] - rss[r]), std::max(T(0), rounded(total[r]))};
    }
  }
};

}  // namespace lsq::detail
