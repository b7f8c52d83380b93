// A fit of any type, for code that only uses one. This header brings no solver.
#pragma once

#include "lsq/detail/push_macros.inc"

#include <memory>
#include <span>

#include "lsq/detail/holder.hpp"
#include "lsq/detail/input.hpp"

namespace lsq {

/// A global or local fit of one response in double.
template <class F>
concept ScalarFit = std::copy_constructible<F> && requires(const F& fit, const Vector<double>& x) {
  { fit.predict_at(x) } -> std::same_as<double>;
  fit.confidence_band(x, 0.95);
};

/// Holds any ScalarFit. It is empty until one is assigned, and using it then is an Error. Copies
/// share the fit, and any number of threads may use it.
class AnyFit {
  using Values = Vector<double>;
  using Rows = detail::InputView<double>;

 public:
  AnyFit() = default;

  template <class F>
  requires(!std::same_as<F, AnyFit>) && ScalarFit<F> AnyFit(F fit)
      : fit_(std::make_shared<const Typed<F>>(std::move(fit))) {}

  [[nodiscard]] explicit operator bool() const { return fit_ != nullptr; }

  template <Data X>
  [[nodiscard]] Values predict(const X& x) const {
    return fit().predict(detail::view<double>("x", detail::stored(x)));
  }
  [[nodiscard]] double predict(double x) const { return predict_at(x); }
  [[nodiscard]] Values predict(std::initializer_list<double> x) const {
    return predict(std::span(x));
  }

  template <Point X>
  [[nodiscard]] double predict_at(const X& point) const {
    return fit().predict_at(detail::point_view<double>("point", detail::stored(point)));
  }
  [[nodiscard]] double predict_at(std::initializer_list<double> point) const {
    return predict_at(std::span(point));
  }

  /// An Error if the basis has no derivative.
  template <Data X>
  [[nodiscard]] Values derivative(const X& x, Index predictor = 0) const {
    return derivative(x, Derivative{1, predictor});
  }
  template <Data X>
  [[nodiscard]] Values derivative(const X& x, Derivative which) const {
    return fit().derivative(detail::view<double>("x", detail::stored(x)), which);
  }
  [[nodiscard]] double derivative(double x, Derivative which = {}) const {
    return *derivative(std::span(&x, 1), which).data();
  }

  template <Data X>
  [[nodiscard]] Band<Values> confidence_band(const X& x, double level = 0.95) const {
    return fit().confidence_band(detail::view<double>("x", detail::stored(x)), level);
  }
  template <Data X>
  [[nodiscard]] Band<Values> prediction_band(const X& x, double level = 0.95) const {
    return fit().prediction_band(detail::view<double>("x", detail::stored(x)), level);
  }

 private:
  struct Erased {
    virtual ~Erased() = default;
    [[nodiscard]] virtual Values predict(const Rows& x) const = 0;
    [[nodiscard]] virtual double predict_at(const Rows& point) const = 0;
    [[nodiscard]] virtual Values derivative(const Rows& x, Derivative which) const = 0;
    [[nodiscard]] virtual Band<Values> confidence_band(const Rows& x, double level) const = 0;
    [[nodiscard]] virtual Band<Values> prediction_band(const Rows& x, double level) const = 0;
  };

  template <class F>
  struct Typed final : Erased {
    F fit;

    explicit Typed(F its_fit) : fit(std::move(its_fit)) {}
    [[nodiscard]] Values predict(const Rows& x) const override { return fit.predict(x); }
    [[nodiscard]] double predict_at(const Rows& point) const override {
      return fit.predict_at(point);
    }
    [[nodiscard]] Values derivative(const Rows& x, Derivative which) const override {
      if constexpr (F::differentiable) {
        return fit.derivative(x, which);
      } else {
        detail::fail("the basis of this fit has no derivative");
      }
    }
    [[nodiscard]] Band<Values> confidence_band(const Rows& x, double level) const override {
      return fit.confidence_band(x, level);
    }
    [[nodiscard]] Band<Values> prediction_band(const Rows& x, double level) const override {
      return fit.prediction_band(x, level);
    }
  };

  [[nodiscard]] const Erased& fit() const {
    if (fit_ == nullptr) detail::fail_as_empty();
    return *fit_;
  }

  std::shared_ptr<const Erased> fit_;
};

}  // namespace lsq

#include "lsq/detail/pop_macros.inc"
