// Derivatives of the local model at its queries.
#pragma once

#include "lsq/local/stats/values.hpp"

namespace lsq::detail::local {

/// A higher derivative that is 0 for want of a power would pass for an estimate.
template <class T>
void check_derivative(const LocalPolynomial<T>& model, Derivative which) {
  require_order(which.order);
  require_within("predictor", which.predictor, 0, model.predictors - 1);
  const std::optional<Index> degree =
      model.polynomial ? model.degree : model.centring.degree_in(which.predictor);
  if (degree && which.order > std::max<Index>(*degree, 1)) {
    fail("a local polynomial of degree ", *degree, " cannot estimate a derivative of order ",
         which.order, "; raise the degree, as with polynomial(", which.order + 1, ")");
  }
}

/// The derivatives of the centred columns, by Leibniz's rule.
template <class T>
void write_derivatives(const LocalFitState<T>& fit, BasisDerivative<T> differentiate,
                       Derivative which, MatrixView<const T> x, MatrixView<T> out) {
  const auto of_basis = [&](Index order, MatrixView<T> to) {
    differentiate(fit.basis_owner.get(), x, {order, which.predictor}, to);
  };
  const CentredTerms<T>& centring = fit.training.model.centring;
  of_basis(which.order, out);
  if (centring.empty()) return;
  centring.centre(x, out, which.order);
  const SharedMatrix<T> lower = allocate<T>(out.rows, out.cols);
  for (Index order = 0; order < which.order; ++order) {
    of_basis(order, lower);
    centring.add_leibniz_term(x, lower, order, which, out);
  }
}

/// `differentiate` is called only for a basis that is no polynomial.
template <class T>
void local_derivatives(const LocalFitState<T>& fit, const InputView<T>& x, Derivative which,
                       BasisDerivative<T> differentiate, MatrixView<T> out) {
  check_derivative(fit.training.model, which);
  if (which.order == 0) return local_values(fit, &x, {}, out);
  const Request request{
      .target = Request::Target::derivative, .predictor = which.predictor, .order = which.order};
  const Columns<T> records = records_of(fit, x, [&](MatrixView<const T> in, MatrixView<T> design) {
    write_derivatives(fit, differentiate, which, in, design);
  });
  ask_each_smoother(fit, &records, out,
                    [&](const Smoother<T>& smoother, const Columns<T>* at, MatrixView<T> part) {
                      smoothed_values(smoother, request, at, part);
                    });
}
LSQ_ENTRY_POINT(local_derivatives<double>);

}  // namespace lsq::detail::local
