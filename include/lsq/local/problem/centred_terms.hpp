// Centres the monomials within any basis: root·xᵏ becomes root·(x − c)ᵏ, where that keeps the span.
// Raw powers of a year or an epoch second, once rounded, have lost what tells them apart.
#pragma once

#include <optional>

#include "lsq/basis/erased.hpp"
#include "lsq/detail/sort.hpp"

namespace lsq::detail::local {

template <class T>
class CentredTerms {
 public:
  /// Centres nothing.
  CentredTerms() = default;

  /// `centres` has c for each predictor.
  LSQ_COLD CentredTerms(const BasisStructure& basis, List<T> centres)
      : size_(basis.size()), centres_(std::move(centres)), ones_{0, basis.unit_sum} {
    factorise(basis.terms);
    for (Index j = 0; j < size_; ++j) {
      if (degree(j) > 0 && has_all_divisors(j)) centred_.push_back(j);
    }
    if (!empty()) expand();
  }

  [[nodiscard]] bool empty() const { return centred_.empty(); }

  /// Turns the basis's columns at x into the centred ones, root·m. Of their derivatives of some
  /// order it makes the first term of Leibniz's rule, (the root's derivative)·m.
  void centre(MatrixView<const T> x, MatrixView<T> design, Index order = 0) const {
    for (const Index j : centred_) {
      for (Index i = 0; i < x.rows; ++i) {
        design(i, j) = root(design, order, i, j) * monomial(x, i, j);
      }
    }
  }

  /// Adds the term in which the roots have a lower order, given the basis's derivatives of that.
  void add_leibniz_term(MatrixView<const T> x, MatrixView<const T> lower, Index order,
                        Derivative which, MatrixView<T> out) const {
    const Derivative rest{which.order - order, which.predictor};
    for (const Index j : centred_) {
      T factor = 1;  // the binomial coefficient, times the powers that come down
      for (Index k = 0; k < rest.order; ++k) {
        factor = factor * T((which.order - k) * (power(j, rest.predictor) - k)) / T(k + 1);
      }
      for (Index i = 0; i < x.rows && factor != 0; ++i) {
        out(i, j) += factor * root(lower, order, i, j) * monomial(x, i, j, rest);
      }
    }
  }

  /// The highest power of predictor v, if all the columns are monomials.
  [[nodiscard]] std::optional<Index> degree_in(Index v) const {
    Index highest = 0;
    for (Index j = 0; j < size_; ++j) {
      if (roots_[j] >= 0) return {};
      highest = std::max(highest, power(j, v));
    }
    return highest;
  }

  /// The share of the basis's column l in centred column j. Row l turns ŵ into the user's ŵₗ.
  [[nodiscard]] T share(Index l, Index j) const {
    return empty() ? T(l == j) : shares_[j * size_ + l];
  }

  /// Σ kᵥ·|cᵥ|/rangeᵥ: by how many roundings of its own size the rounding of x moves column j.
  [[nodiscard]] T sensitivity(Index j, const List<Interval<T>>& extents) const {
    if (std::find(centred_.begin(), centred_.end(), j) == centred_.end()) return 0;
    T total = 0;
    for (Index v = 0; v < predictors(); ++v) {
      if (extents[v].length() > 0) {
        total += T(power(j, v)) * std::abs(centres_[v]) / extents[v].length();
      }
    }
    return total;
  }

 private:
  [[nodiscard]] Index predictors() const { return centres_.size(); }
  [[nodiscard]] Index power(Index j, Index v) const { return powers_[j * predictors() + v]; }
  [[nodiscard]] Index degree(Index j) const {
    Index total = 0;
    for (Index v = 0; v < predictors(); ++v) total += power(j, v);
    return total;
  }

  /// The root of column j in row i, from the basis's derivatives of some order.
  [[nodiscard]] T root(MatrixView<const T> derivatives, Index order, Index i, Index j) const {
    return roots_[j] < 0 ? T(order == 0) : derivatives(i, roots_[j]);
  }

  /// Π (xᵥ − cᵥ)^kᵥ of column j in row i, without the powers that a derivative takes.
  [[nodiscard]] T monomial(MatrixView<const T> x, Index i, Index j,
                           Derivative lowered = {.order = 0}) const {
    T product = 1;
    for (Index v = 0; v < predictors(); ++v) {
      for (Index k = v == lowered.predictor ? lowered.order : 0; k < power(j, v); ++k) {
        product *= x(i, v) - centres_[v];
      }
    }
    return product;
  }

  /// Writes each column as root × monomial.
  void factorise(const Scratch<Term>& terms) {
    roots_.assign(size_, -1);
    powers_.assign(size_ * predictors(), 0);
    for (Index j = 0; j < size_; ++j) {
      const auto [kind, parent, v] = terms[j];
      if (kind == Term::Kind::other) roots_[j] = j;
      if (kind == Term::Kind::constant && ones_.size() <= 0) ones_ = {j, j + 1};
      if (kind != Term::Kind::product) continue;
      if (parent >= 0) {
        roots_[j] = roots_[parent];
        std::copy_n(&powers_[parent * predictors()], predictors(), &powers_[j * predictors()]);
      }
      ++powers_[j * predictors() + v];
    }
  }

  [[nodiscard]] bool divides(Index l, Index j) const {
    bool all = roots_[l] == roots_[j];
    for (Index v = 0; v < predictors() && all; ++v) all = power(l, v) <= power(j, v);
    return all;
  }

  /// The columns that divide column j, each monomial once, and without the number 1 and j itself.
  [[nodiscard]] List<Index> proper_divisors(Index j) const {
    List<Index> found;
    for (Index l = 0; l < size_; ++l) {
      if (!divides(l, j) || divides(j, l) || (roots_[l] < 0 && degree(l) == 0)) continue;
      const auto same = [&](Index other) { return divides(l, other) && divides(other, l); };
      if (std::none_of(found.begin(), found.end(), same)) found.push_back(l);
    }
    return found;
  }

  /// A monomial has Π (kᵥ + 1) divisors.
  [[nodiscard]] bool has_all_divisors(Index j) const {
    if (roots_[j] < 0 && ones_.size() <= 0) return false;
    T count = 1;
    for (Index v = 0; v < predictors(); ++v) count *= T(power(j, v) + 1);
    return T(proper_divisors(j).size() + (roots_[j] < 0 ? 2 : 1)) == count;
  }

  /// The coefficient of column l's monomial, or of 1 if l is −1, in Π (xᵥ − cᵥ)^kᵥ of column j.
  [[nodiscard]] T binomial_term(Index l, Index j) const {
    T product = 1;
    for (Index v = 0; v < predictors(); ++v) {
      const Index kept = l < 0 ? 0 : power(l, v);
      for (Index k = kept + 1; k <= power(j, v); ++k) product *= -centres_[v] * T(k) / T(k - kept);
    }
    return product;
  }

  void expand() {
    shares_.assign(size_ * size_, 0);
    for (Index j = 0; j < size_; ++j) shares_[j * size_ + j] = 1;
    for (const Index j : centred_) {
      for (const Index l : proper_divisors(j)) shares_[j * size_ + l] = binomial_term(l, j);
      for (Index l = ones_.begin; l < ones_.end && roots_[j] < 0; ++l) {
        shares_[j * size_ + l] += binomial_term(-1, j);
      }
    }
  }

  Index size_ = 0;
  List<T> centres_, shares_;
  Range ones_;         ///< the columns that sum to 1
  List<Index> roots_;  ///< a column that is no product, or −1 for the number 1
  List<Index> powers_, centred_;
};

}  // namespace lsq::detail::local
