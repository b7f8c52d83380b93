// F tests of linear hypotheses: by Wald's statistic, and between nested fits.
#pragma once

#include "lsq/global/stats/orthogonal_rows.hpp"

namespace lsq::detail {

/// Brings [A | b] to echelon form, which states the same hypothesis.
template <class T>
void to_echelon_form(RowMatrix<T>& rows) {
  constexpr T cancelled = 1024 * epsilon<T>;  // of the two numbers in a difference
  const Index q = rows.rows(), width = rows.cols();
  Index done = 0;
  for (Index j = 0; j + 1 < width && done < q; ++j) {
    Index pivot = done;
    for (Index i = done; i < q; ++i) {
      pivot = std::abs(rows(i, j)) > std::abs(rows(pivot, j)) ? i : pivot;
    }
    if (rows(pivot, j) == 0) continue;
    if (pivot != done) std::swap_ranges(rows.row(pivot), rows.row(pivot + 1), rows.row(done));
    for (Index i = done + 1; i < q; ++i) {
      const T multiple = rows(i, j) / rows(done, j);
      for (Index l = j; l < width && multiple != 0; ++l) {
        const T rest = rows(i, l) - multiple * rows(done, l);
        rows(i, l) = std::abs(rest) > cancelled * std::abs(rows(i, l)) ? rest : 0;
      }
    }
    ++done;
  }
  if (done < q) fail("the rows of A are dependent: only ", done, " of ", q, " state anything new");
}

/// rᵀC⁻¹r, or NaN if C is singular, as it is from too few clusters.
template <class T>
T inverse_form(RowMatrix<T> c, RowMatrix<T> r) {
  const T singular = std::pow(epsilon<T>, T(2) / 3);  // of a diagonal entry
  const RowMatrix<T> given = c;
  T sum = 0;
  for (Index j = 0, q = c.rows(); j < q; ++j) {
    if (is_nan(c(j, j)) || c(j, j) <= singular * given(j, j)) return not_a_number<T>;
    sum += r(j, 0) * r(j, 0) / c(j, j);
    for (Index i = j + 1; i < q; ++i) {
      const T multiple = -c(i, j) / c(j, j);
      axpy(c.row(i), c.row(j), multiple, q);
      r(i, 0) += multiple * r(j, 0);
    }
  }
  return sum;
}

/// γ = D^½·Lᵀ·β, for which θ = K·γ.
template <class T>
RowMatrix<T> whitened_coefficients(const FitState<T>& fit, Index response) {
  const Ldlt<T> ldlt = fit.factor.unpacked();
  RowMatrix<T> gamma(ldlt.size(), 1);
  for (Index j = 0; j < ldlt.size(); ++j) {
    if (!ldlt.kept(j)) continue;
    T sum = fit.beta(j, response);
    for (Index i = j + 1; i < ldlt.lower.end(j); ++i) {
      sum += ldlt.lower(i, j) * fit.beta(i, response);
    }
    gamma(j, 0) = sum / std::sqrt(ldlt.inverse_pivot[j]);
  }
  return gamma;
}

/// (Aθ − b)ᵀ(A·V·Aᵀ)⁻¹(Aθ − b)/q, for the q rows of [A | b].
template <class T>
FTest wald_test_of(const FitState<T>& fit, RowMatrix<T> hypothesis, Index response) {
  const Inference<T> inference(fit, response);
  const Index q = hypothesis.rows(), p = fit.structure.coefficients;
  to_echelon_form(hypothesis);
  const T* theta = &fit.coefficients[response * p];
  const RowMatrix<T> k = inverse_root(fit);
  // θ is K·γ but for the centre of y, or the constraints. The part in γ is formed without
  // cancellation.
  RowMatrix<T> gamma(k.cols(), 1), ones(k.cols(), 1), a(q, p), rest(q, 1);
  if (!fit.flags.constrained) gamma = whitened_coefficients(fit, response);
  ones(0, 0) = fit.response_map(response).centre * fit.response_map(response).scale;
  fit.back.map.on_coefficients(ones.data(), 1);
  for (Index j = 0; j < p; ++j) {
    const T unit = inference.in_units(1, j);
    const T beside =
        fit.flags.constrained ? theta[j] : unit * ones(j + fit.structure.implicit_intercept, 0);
    for (Index i = 0; i < q; ++i) {
      if (hypothesis(i, j) == 0) continue;
      if (!fit.kept(j)) fail("A refers to coefficient ", j, ", which is aliased");
      a(i, j) = hypothesis(i, j) * unit;
      rest(i, 0) += hypothesis(i, j) * beside;
    }
  }
  for (Index i = 0; i < q; ++i) rest(i, 0) -= hypothesis(i, p);

  const OrthogonalRows<T> rows(product(a, k), least_length(fit));
  RowMatrix<T> r = product(rows.q, gamma);
  axpy(r.data(), product(rows.u, rest).data(), T(1), q);
  const RowMatrix<T> c =
      product(product(rows.q, whitened_covariance(fit, response)), transposed(rows.q));
  const auto terms = static_cast<double>(q), f = static_cast<double>(inverse_form(c, r)) / terms;
  return {f, terms, static_cast<double>(inference.dof()), f_tail(f, terms, inference.t_dof())};
}

template <class T>
FTest wald_test(const FitState<T>& fit, const InputView<T>& a, const InputView<T>& b,
                Index response) {
  const Index p = fit.structure.coefficients, q = b.rows;
  const bool one_row = q == 1 && a.cols == 1 && a.rows == p;  // given as a vector
  if (q == 0 || b.cols != 1) fail("b must be a vector with a number for each row of A");
  if (!one_row && (a.rows != q || a.cols != p)) {
    fail("A is ", a.rows, " by ", a.cols, " but b has ", q, " rows and the fit ", p,
         " coefficients");
  }
  RowMatrix<T> columns(p + 1, q);
  a.read(0, a.rows, columns.data(), a.rows);
  b.read(0, q, columns.row(p), q);
  for (Index i = 0; i < columns.size(); ++i) {
    if (!is_finite(columns.data()[i])) fail(i < p * q ? "A" : "b", " is not finite in row ", i % q);
  }
  return wald_test_of(fit, transposed(columns), response);
}
LSQ_ENTRY_POINT(wald_test<double>);

/// The test that the fit is a constant, or zero if it has no intercept.
template <class T>
FTest overall_test(const FitState<T>& fit, Index response) {
  const FTest classical = Inference<T>(fit, response).f_test();
  if (fit.given_covariance.empty() || classical.numerator_dof <= 0) return classical;
  const Index p = fit.structure.coefficients, first = fit.flags.has_intercept ? 1 : 0;
  const Index ones = fit.structure.implicit_intercept == 0 ? 1 : fit.structure.unit_sum;
  if ((first > 0 && ones == 0) || fit.flags.constrained) {
    return {not_a_number<double>, 0, classical.denominator_dof, not_a_number<double>};
  }
  RowMatrix<T> hypothesis(fit.rank - first, p + 1);
  for (Index j = first, i = 0; j < p && i < hypothesis.rows(); ++j) {
    if (!fit.kept(j)) continue;
    if (j < ones) hypothesis(i, 0) = -1;
    hypothesis(i++, j) = 1;
  }
  return wald_test_of(fit, std::move(hypothesis), response);
}
LSQ_ENTRY_POINT(overall_test<double>);

/// Σwy², or NaN where the fit does not tell it.
template <class T>
T squares_about_zero(const FitState<T>& fit, Index response) {
  const Inference<T> inference(fit, response);
  if (!fit.flags.has_intercept) return inference.total_squares();
  if (fit.structure.implicit_intercept > 0 || fit.penalised() || fit.flags.constrained) {
    return not_a_number<T>;
  }
  const AffineMap<T>& map = fit.response_map(response);
  const T mean = map.centre + whitened_coefficients(fit, response)(0, 0) /
                                  std::sqrt(fit.total_weight) / map.scale;
  return inference.total_squares() + inference.total_weight() * mean * mean;
}

/// ((rss₀ − rss₁)/(ν₀ − ν₁))/σ₁².
template <class T>
FTest anova_of(const FitState<T>& small, const FitState<T>& large, Index response, T rounding) {
  const Inference<T> null(small, response), full(large, response);
  for (const FitState<T>* fit : {&small, &large}) {
    if (fit->robust() || !fit->given_covariance.empty()) {
      fail("anova compares sums of squares. With a loss or another covariance use wald_test.");
    }
  }
  if (small.flags.known_variance != large.flags.known_variance) {
    fail("only one of the fits has a known variance");
  }
  const T same = std::sqrt(rounding);
  const auto differ = [&](T a, T b) {
    return !is_nan(a - b) && std::abs(a - b) > same * std::max(std::abs(a), std::abs(b));
  };
  const bool comparable = small.flags.has_intercept == large.flags.has_intercept;
  if (small.observations != large.observations) {
    fail("the fits are of different rows: ", small.observations, " and ", large.observations,
         " of them");
  }
  if (differ(null.total_weight(), full.total_weight()) ||
      std::abs(small.log_weights - large.log_weights) > same * small.observations) {
    fail("the fits are of different rows: their weights differ");
  }
  if (comparable
          ? differ(null.total_squares(), full.total_squares())
          : differ(squares_about_zero(small, response), squares_about_zero(large, response))) {
    fail("the fits are of different rows: their y differ");
  }
  const T terms = null.dof() - full.dof(), gain = null.rss() - full.rss();
  if (terms <= 0) fail("anova takes the fit with fewer parameters first");
  if (gain < -same * null.rss() - rounding * null.total_squares() && !small.penalised() &&
      !large.penalised()) {
    fail("the fits are not nested: the larger one leaves more of y unexplained");
  }
  const T variance = large.flags.known_variance ? 1 : full.sigma() * full.sigma();
  const auto f = static_cast<double>(std::max(gain, T(0)) / terms / variance),
             numerator = static_cast<double>(terms);
  return {f, numerator, static_cast<double>(full.dof()), f_tail(f, numerator, full.t_dof())};
}
LSQ_ENTRY_POINT(anova_of<double>);

}  // namespace lsq::detail
