// A change of basis that makes any weighted problem well conditioned (Peters and Wilkinson 1970).
//
// Column by column, the row with the greatest weight × entry² becomes the pivot, and later
// columns are reduced to zero in that row. In one dimension the result is Newton's basis on the
// heaviest points. Weights enter by their logarithms only, so they cannot underflow.
#pragma once

#include <numbers>

#include "lsq/detail/linalg/double_double.hpp"
#include "lsq/local/problem/polynomial.hpp"

namespace lsq::detail::local {

template <class T>
class PetersWilkinson {
 public:
  using Exact = DoubleDouble<T>;

  struct Pivot {
    Index column;  ///< a place in the model's active monomials
    Index row;
  };

  explicit PetersWilkinson(const LocalPolynomial<T>& model)
      : model_(model), p_(model.active.size()) {}

  /// Reduces the design rows of the chosen records. A column with nothing left in it but the
  /// rounding of the data gets no pivot.
  void reduce(const ExpansionCentre<T>& centre, const Columns<T>& records, const List<Index>& rows,
              const List<T>& log_weights) {
    load(centre, records, rows);
    pivots_.clear();
    for (Index j = 0; j < p_; ++j) {
      const Index row = choose_pivot(j, log_weights);
      if (row < 0) continue;
      pivots_.push_back({j, row});
      Exact* column = &at(0, j);
      const Exact inverse = Exact(1) / column[row];
      for (Index i = 0; i < height(); ++i) column[i] *= inverse;
      column[row] = Exact(1);
      for (Index later = j + 1; later < p_; ++later) {
        const Exact factor = at(row, later);
        for (Index i = 0; i < height(); ++i) at(i, later) -= factor * column[i];
        at(row, later) = Exact(0);
      }
    }
  }

  [[nodiscard]] const List<Pivot>& pivots() const { return pivots_; }

  /// New basis function j at row i. It is 1 at its pivot and 0 at earlier ones.
  [[nodiscard]] const Exact& value(Index i, Index j) const { return entries_[j * height() + i]; }

  /// The share of active monomial l in new basis function j.
  [[nodiscard]] const Exact& share(Index l, Index j) const { return value(m_ + l, j); }

  /// How far the rounding of row i can move basis function j there.
  [[nodiscard]] T noise(Index i, Index j) const {
    T total = 0;
    for (Index l = 0; l <= j && !noise_.empty(); ++l) {
      total += std::abs(share(l, j).hi) * noise_[i * p_ + l];
    }
    return total;
  }

 private:
  /// Below the rows stands an identity matrix, which records the column operations.
  [[nodiscard]] Index height() const { return m_ + p_; }
  Exact& at(Index i, Index j) { return entries_[j * height() + i]; }

  void load(const ExpansionCentre<T>& centre, const Columns<T>& records, const List<Index>& rows) {
    const Monomials& monomials = model_.monomials;
    m_ = rows.size();
    entries_.assign(height() * p_, Exact(0));
    noise_.assign(model_.is_curve() ? 0 : m_ * p_, 0);
    row_.assign(monomials.size(), Exact(1));
    row_noise_.assign(monomials.size(), 0);
    for (Index i = 0; i < m_; ++i) {
      for (Index j = 1; j < monomials.size(); ++j) {
        const auto [parent, f, degree] = monomials[j];
        const T z = records(rows[i], model_.features[f].column);
        const auto t = centre.template offset<Exact>(f, z);
        row_[j] = row_[parent] * t;
        if (noise_.empty()) continue;
        row_noise_[j] =
            row_noise_[parent] * std::abs(t.hi) +
            std::abs(row_[parent].hi) * (centre.noise(f, z) * centre[f].scale + centre[f].noise);
      }
      for (Index j = 0; j < p_; ++j) at(i, j) = row_[model_.active[j]];
      for (Index j = 0; j < p_ && !noise_.empty(); ++j) {
        noise_[i * p_ + j] = row_noise_[model_.active[j]];
      }
    }
    for (Index j = 0; j < p_; ++j) at(m_ + j, j) = Exact(1);
  }

  Index choose_pivot(Index j, const List<T>& log_weights) {
    T inherited = 0;
    for (const Pivot& pivot : pivots_) inherited = std::max(inherited, noise(pivot.row, j));
    const auto is_noise = [&](Index i) {
      return std::abs(value(i, j).hi) <= inherited + noise(i, j);
    };

    Index best = -1;
    T best_score = 0;
    for (Index i = 0; i < m_; ++i) {
      if (value(i, j).hi == 0) continue;
      const T score = log_weights[i] + 2 * std::numbers::ln2_v<T> * std::logb(value(i, j).hi);
      if ((best >= 0 && score <= best_score) || is_noise(i)) continue;
      best = i;
      best_score = score;
    }
    // Heavy rows that lie on one line but for rounding must not outvote a light row off that line.
    constexpr T much_heavier = 7;
    for (Index i = 0; i < m_ && best >= 0; ++i) {
      if (log_weights[i] > log_weights[best] + much_heavier && is_noise(i)) at(i, j) = Exact(0);
    }
    return best;
  }

  const LocalPolynomial<T>& model_;
  Index p_;
  Index m_ = 0;
  List<Exact> entries_, row_;
  List<T> noise_, row_noise_;
  List<Pivot> pivots_;
};

}  // namespace lsq::detail::local
