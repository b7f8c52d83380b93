// Gaussian radial basis functions, in any number of predictors.
#pragma once

#include <utility>

#include "lsq/basis/support.hpp"
#include "lsq/detail/simd/exp.hpp"

namespace lsq {
namespace detail {

template <class T, class Centre>
struct RbfEvaluator {
  static constexpr Index values = -1;

  MatrixView<const Centre> centres;
  T inverse_width;
  Index predictor;  ///< of the derivative, or `values`

  template <class P>
  LSQ_INLINE void fill(const RowPack<P>& rows) const {
    rows.store(0, predictor == values ? T(1) : T(0));
    for (Index j = 0; j < centres.rows; ++j) {
      P square = T(0), factor = T(1);
      for (Index v = 0; v < centres.cols; ++v) {
        const P u = fp_barrier(rows.load(v) - static_cast<T>(centres(j, v))) * inverse_width;
        square = mul_add(u, u, square);
        if (v == predictor) factor = u * -inverse_width;
      }
      rows.store(j + 1, factor * exp(square * T(-0.5)));
    }
  }
};

LSQ_ENTRY_POINT(fill_rows<double, RbfEvaluator<double, double>>);

}  // namespace detail

/// 1, and exp(−‖x − cⱼ‖²/(2·width²)) for each row cⱼ of the centres.
template <std::floating_point Centre = double>
class Rbf : public detail::LeadingOnes {
 public:
  static constexpr bool thread_safe = true;

  template <Data Centres>
  Rbf(const Centres& centres, long double width)
      : centres_(detail::finite_copy<Centre>("centres", centres)), width_(width) {
    detail::require_within("the number of centres", centres_.rows(), 1, max_columns - 1);
    detail::require_positive("the width of rbf", width);
  }

  [[nodiscard]] const Matrix<Centre>& centres() const { return centres_; }
  [[nodiscard]] long double width() const { return width_; }

  [[nodiscard]] Index size(Index d) const {
    if (d != centres_.cols()) {
      detail::fail("the centres have ", centres_.cols(), " columns but x has ", d,
                   ". Each centre is a row.");
    }
    return centres_.rows() + 1;
  }

  template <class T>
  void evaluate(ConstRows<T> x, Rows<T> out) const {
    derivative<T>(x, detail::RbfEvaluator<T, Centre>::values, out);
  }

  template <class T>
  void derivative(ConstRows<T> x, Index predictor, Rows<T> out) const {
    const detail::MatrixView<const Centre> centres{centres_.data(), centres_.rows(),
                                                   centres_.cols(), centres_.rows()};
    detail::fill_by_packs<T>(detail::RbfEvaluator<T, Centre>{centres, 1 / T(width_), predictor}, x,
                             out);
  }

  /// Dⁿexp(−u²/2) = (−1)ⁿ·Heₙ(u)·exp(−u²/2), with Hermite's Heₙ₊₁ = u·Heₙ − n·Heₙ₋₁.
  template <class T>
  void derivative(ConstRows<T> x, Index predictor, Index order, Rows<T> out) const {
    detail::require_order(order);
    evaluate<T>(x, out);
    if (order > 0) out.col(0).setZero();
    const T width = T(width_);
    for (Index j = 0; j < centres_.rows(); ++j) {
      for (Index i = 0; i < x.rows(); ++i) {
        const T u = (x(i, predictor) - static_cast<T>(centres_(j, predictor))) / width;
        T before = 0, &current = out(i, j + 1);
        for (Index n = 0; n < order; ++n) {
          const T next = -(u * current + static_cast<T>(n) * before / width) / width;
          before = std::exchange(current, next);
        }
      }
    }
  }

  [[nodiscard]] std::vector<std::string> names(const std::vector<std::string>& predictors) const {
    std::vector<std::string> names{detail::intercept_name};
    detail::append_numbered(names, "rbf", 0, centres_.rows(), predictors);
    return names;
  }

 private:
  Matrix<Centre> centres_;
  long double width_;
};

template <Data Centres>
[[nodiscard]] Rbf<detail::Working<detail::ScalarOf<Centres>>> rbf(const Centres& centres,
                                                                  long double width) {
  return {centres, width};
}

/// For one predictor: `rbf({0.0, 0.5, 1.0}, 0.3)`.
template <class Centre = double>
[[nodiscard]] Rbf<Centre> rbf(std::initializer_list<std::type_identity_t<Centre>> centres,
                              long double width) {
  return {centres, width};
}

}  // namespace lsq
