// The textbook formula θ = (XᵀWX + P)⁻¹XᵀWY, to twice the digits of long double: the twin of every
// path of the global solver. It shares nothing with them but the number type.
#pragma once

#include "lsq/basis.hpp"
#include "lsq/ols.hpp"
#include "support/data.hpp"

namespace test {

class Formula {
 public:
  using Number = lsq::detail::DoubleDouble<long double>;

  /// entry(i, j) gives X, which has p columns.
  template <class Entry>
  Formula(const Entry& entry, Index p, const MatrixXd& y, const VectorXd& w,
          const MatrixXd& penalty)
      : n_(y.rows()), p_(p), k_(y.cols()), rows_(n_ * (p + k_)) {
    for (Index i = 0; i < n_; ++i) {
      for (Index j = 0; j < p + k_; ++j) {
        rows_[i * (p + k_) + j] = j < p ? entry(i, j) : Number(y(i, j - p));
      }
    }
    solve(w.size() > 0 ? w : VectorXd::Ones(n_), penalty);
  }

  Formula(const MatrixXd& x, const MatrixXd& y, const VectorXd& w = {},
          const MatrixXd& penalty = {})
      : Formula([&](Index i, Index j) { return Number(x(i, j)); }, x.cols(), y, w, penalty) {}

  /// Over 1, x, x², …, whose powers are not rounded.
  static Formula polynomial(Index degree, const VectorXd& x, const MatrixXd& y,
                            const VectorXd& w = {}, const MatrixXd& penalty = {}) {
    const auto power = [&](Index i, Index j) {
      Number product(1);
      while (j-- > 0) product *= Number(x[i]);
      return product;
    };
    return {power, degree + 1, y, w, penalty};
  }

  MatrixXd coefficients;
  MatrixXd inverse;  ///< (XᵀWX + P)⁻¹
  MatrixXd fitted;
  MatrixXd rss;  ///< 1×k

  /// Of the first response, for n rows that count.
  [[nodiscard]] VectorXd standard_errors(Index n) const {
    return (inverse.diagonal() * rss(0) / static_cast<double>(n - p_)).cwiseSqrt();
  }

 private:
  /// Gauss–Jordan elimination on [XᵀWX + P | XᵀWY | I].
  void solve(const VectorXd& w, const MatrixXd& penalty) {
    using lsq::detail::axpy;
    const Index read = p_ + k_, width = read + p_;
    lsq::detail::Buffer<Number, 1> a;
    a.assign_zeros(p_ * width);
    for (Index j = 0; j < p_; ++j) {
      a[j * width + read + j] = Number(1);
      for (Index c = 0; c < penalty.cols(); ++c) a[j * width + c] = Number(penalty(j, c));
      for (Index i = 0; i < n_; ++i) {
        const Number* row = &rows_[i * read];
        if (row[j].hi != 0) axpy(&a[j * width], row, row[j] * Number(w[i]), read);
      }
    }
    for (Index j = 0; j < p_; ++j) {
      lsq::detail::scal(&a[j * width], Number(1) / a[j * width + j], width);
      for (Index i = 0; i < p_; ++i) {
        if (i != j) axpy(&a[i * width], &a[j * width], -a[i * width + j], width);
      }
    }
    coefficients.resize(p_, k_), inverse.resize(p_, p_), fitted.resize(n_, k_), rss.resize(1, k_);
    for (Index j = 0; j < p_; ++j) {
      for (Index c = 0; c < p_; ++c) {
        inverse(j, c) = static_cast<double>(a[j * width + read + c].hi);
      }
      for (Index r = 0; r < k_; ++r) {
        coefficients(j, r) = static_cast<double>(a[j * width + p_ + r].hi);
      }
    }
    for (Index r = 0; r < k_; ++r) {
      long double squares = 0;
      for (Index i = 0; i < n_; ++i) {
        Number value(0);
        for (Index j = 0; j < p_; ++j) value += rows_[i * read + j] * a[j * width + p_ + r];
        const long double residual = (rows_[i * read + p_ + r] - value).hi;
        squares += w[i] * residual * residual;
        fitted(i, r) = static_cast<double>(value.hi);
      }
      rss(r) = static_cast<double>(squares);
    }
  }

  Index n_, p_, k_;
  lsq::detail::Buffer<Number, 1> rows_;
};

/// The largest error relative to the largest value.
inline double overall_error(const MatrixXd& got, const MatrixXd& want) {
  return error(got, want, want.cwiseAbs().maxCoeff());
}

inline VectorXd sequence(Index n, double first = 0, double step = 1) {
  VectorXd values(n);
  for (Index i = 0; i < n; ++i) values[i] = first + step * static_cast<double>(i);
  return values;
}

inline MatrixXd side_by_side(std::initializer_list<MatrixXd> parts) {
  MatrixXd all(parts.begin()->rows(), 0);
  for (const MatrixXd& part : parts) {
    all.conservativeResize(Eigen::NoChange, all.cols() + part.cols());
    all.rightCols(part.cols()) = part;
  }
  return all;
}

}  // namespace test
