// Centres the monomials within any basis: root·xᵏ becomes root·(x − c)ᵏ, where that keeps the span.
// Raw powers of a year or an epoch second, once rounded, have lost what tells them apart.
#pragma once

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

  /// Turns the basis's columns at x into the centred ones.
  void centre(MatrixView<const T> x, MatrixView<T> design) const {
    for (const Index j : centred_) {
      for (Index i = 0; i < x.rows; ++i) {
        design(i, j) = (roots_[j] < 0 ? 1 : design(i, roots_[j])) * monomial(x, i, j);
      }
    }
  }

  /// The same for their slopes along predictor v: (root·m)′ = root′·m + root·m′.
  void centre_slopes(MatrixView<const T> x, MatrixView<const T> design, Index v,
                     MatrixView<T> slopes) const {
    for (const Index j : centred_) {
      const Index root = roots_[j];
      for (Index i = 0; i < x.rows; ++i) {
        const T slope = T(power(j, v)) * monomial(x, i, j, v);
        slopes(i, j) =
            root < 0 ? slope : slopes(i, root) * monomial(x, i, j) + design(i, root) * slope;
      }
    }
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

  /// Π (xᵥ − cᵥ)^kᵥ of column j in row i, with one power less of predictor `lowered`.
  [[nodiscard]] T monomial(MatrixView<const T> x, Index i, Index j, Index lowered = -1) const {
    T product = 1;
    for (Index v = 0; v < predictors(); ++v) {
      for (Index k = v == lowered ? 1 : 0; k < power(j, v); ++k) product *= x(i, v) - centres_[v];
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
