// The textbook formula θ = (XᵀWX + P)⁻¹XᵀWY, to over 60 digits: the twin of every path of the
// global solver. It shares no code with them.
#pragma once

#include "lsq/basis.hpp"
#include "lsq/ols.hpp"
#include "support/big.hpp"
#include "support/data.hpp"

namespace test {

class Formula {
 public:
  /// entry(i, j) gives X, which has p columns.
  template <class Entry>
  Formula(const Entry& entry, Index p, const MatrixXd& y, const VectorXd& w,
          const MatrixXd& penalty)
      : p_(p), k_(y.cols()) {
    Big::precision = 8;
    std::vector<Row> rows;
    for (Index i = 0; i < y.rows(); ++i) {
      Row& row = rows.emplace_back();
      for (Index j = 0; j < p + k_; ++j) row.push_back(j < p ? entry(i, j) : Big(y(i, j - p)));
    }
    const VectorXd weights = w.size() > 0 ? w : VectorXd::Ones(y.rows());
    evaluate(rows, weights, solve(normal_equations(rows, weights, penalty)));
  }

  Formula(const MatrixXd& x, const MatrixXd& y, const VectorXd& w = {},
          const MatrixXd& penalty = {})
      : Formula([&](Index i, Index j) { return Big(x(i, j)); }, x.cols(), y, w, penalty) {}

  /// Over 1, x, x², …, whose powers are not rounded.
  static Formula polynomial(Index degree, const VectorXd& x, const MatrixXd& y,
                            const VectorXd& w = {}, const MatrixXd& penalty = {}) {
    const auto power = [&](Index i, Index j) {
      Big product(1);
      while (j-- > 0) product = product * Big(x[i]);
      return product;
    };
    return {power, degree + 1, y, w, penalty};
  }

  MatrixXd coefficients;
  MatrixXd inverse;  ///< of XᵀWX + P
  MatrixXd fitted;
  MatrixXd rss;  ///< 1×k
  /// ‖X⁺‖ in Frobenius's norm, for √W·X with unit columns: its condition number to a factor of √p.
  double condition = 0;

  /// Of the first response, for n rows that count.
  [[nodiscard]] VectorXd standard_errors(Index n) const {
    return (inverse.diagonal() * rss(0) / static_cast<double>(n - p_)).cwiseSqrt();
  }

 private:
  using Row = std::vector<Big>;

  static double rounded(const Big& x) { return static_cast<double>(x.value()); }

  /// [XᵀWX + P | XᵀWY | I], from the rows of [X | Y].
  [[nodiscard]] std::vector<Row> normal_equations(const std::vector<Row>& rows, const VectorXd& w,
                                                  const MatrixXd& penalty) const {
    std::vector<Row> system;
    for (Index j = 0; j < p_; ++j) {
      Big* sums = system.emplace_back(2 * p_ + k_).data();
      for (Index c = 0; c < j; ++c) sums[c] = system.data()[c].data()[j];
      for (Index c = j; c < penalty.cols(); ++c) sums[c] = Big(penalty(j, c));
      sums[p_ + k_ + j] = Big(1);
      for (Index i = 0; i < w.size(); ++i) {
        const Big* row = rows.data()[i].data();
        if (row[j].is_zero()) continue;
        const Big weighted = row[j] * Big(w[i]);
        for (Index c = j; c < p_ + k_; ++c) sums[c] = sums[c] + weighted * row[c];
      }
    }
    return system;
  }

  /// Gauss–Jordan elimination, which leaves [I | θ | (XᵀWX + P)⁻¹].
  std::vector<Row> solve(const std::vector<Row>& given) {
    std::vector<Row> system = given;
    for (std::size_t j = 0; j < system.size(); ++j) {
      const Big scale = system[j][j].inverse();
      for (Big& entry : system[j]) entry = entry * scale;
      for (Row& row : system) {
        if (&row == &system[j]) continue;
        const Big factor = row[j];
        for (std::size_t c = j; c < row.size(); ++c) row[c] = row[c] - factor * system[j][c];
      }
    }
    coefficients.resize(p_, k_), inverse.resize(p_, p_);
    for (Index j = 0; j < p_; ++j) {
      const Big* row = system.data()[j].data();
      for (Index r = 0; r < k_; ++r) coefficients(j, r) = rounded(row[p_ + r]);
      for (Index c = 0; c < p_; ++c) inverse(j, c) = rounded(row[p_ + k_ + c]);
      condition += rounded(row[p_ + k_ + j] * given.data()[j].data()[j]);
    }
    condition = std::sqrt(condition);
    return system;
  }

  void evaluate(const std::vector<Row>& rows, const VectorXd& w, const std::vector<Row>& solved) {
    fitted.resize(w.size(), k_), rss.resize(1, k_);
    for (Index r = 0; r < k_; ++r) {
      long double squares = 0;
      for (Index i = 0; i < w.size(); ++i) {
        const Big* row = rows.data()[i].data();
        Big value;
        for (Index j = 0; j < p_; ++j) value = value + row[j] * solved.data()[j].data()[p_ + r];
        const long double residual = (row[p_ + r] - value).value();
        squares += w[i] * residual * residual;
        fitted(i, r) = rounded(value);
      }
      rss(r) = static_cast<double>(squares);
    }
  }

  Index p_, k_;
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
