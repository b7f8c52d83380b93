// The local model: monomials in a few features, measured from a centre near the query.
//
// For a polynomial basis the features are the predictors. Any other basis is a model of degree 1
// whose features are its columns. A record is a row of x, in that case with its design row.
#pragma once

#include "lsq/basis/polynomial.hpp"
#include "lsq/detail/shared_matrix.hpp"
#include "lsq/local/problem/centred_terms.hpp"

namespace lsq {

/// The most columns that the basis of a local fit may have: each query sums p²/2 products a row.
inline constexpr Index max_local_columns = 256;

namespace detail::local {

template <class T>
struct Feature {
  Index column;      ///< in a record
  T range;           ///< the largest offset from a centre
  T axis_scale = 0;  ///< if the kernel sees this column: distance per unit of it
  T removed = 0;     ///< the size that centring took from it, whose rounding stays
};

/// parent × one feature.
struct Monomial {
  Index parent;
  Index feature;
  Index degree;
};

/// The monomials of twice a degree, which hold every product of two of that degree.
class Monomials {
 public:
  Monomials() = default;
  LSQ_COLD Monomials(Index degree, Index features)
      : size_(monomial_count(degree, features)), product_(size_ * size_, 0) {
    // Multiplying by a feature that precedes all of a monomial's own moves it by a fixed shift.
    List<Index> shift((2 * degree + 1) * features, 0);
    all_.push_back({0, features, 0});
    for_each_monomial(2 * degree, features, [&](Index column, Index parent, Index feature) {
      shift[all_[parent].degree * features + feature] = column - parent;
      all_.push_back({parent, feature, all_[parent].degree + 1});
    });
    for (Index i = 0; i < size_; ++i) {
      for (Index j = i == 0 ? 1 : 0; j < size_; ++j) {
        const Index feature = std::min(all_[i].feature, all_[j].feature);
        const Index rest =
            all_[i].feature == feature ? product(all_[i].parent, j) : product(i, all_[j].parent);
        product_[i * size_ + j] = rest + shift[all_[rest].degree * features + feature];
      }
    }
  }

  /// How many the model has, and how many there are with their products.
  [[nodiscard]] Index size() const { return size_; }
  [[nodiscard]] Index products() const { return all_.size(); }
  [[nodiscard]] Index product(Index i, Index j) const { return product_[i * size_ + j]; }
  const Monomial& operator[](Index j) const { return all_[j]; }

  /// The power of a feature in monomial j.
  [[nodiscard]] Index power(Index j, Index feature) const {
    Index power = 0;
    for (; j > 0; j = all_[j].parent) power += all_[j].feature == feature ? 1 : 0;
    return power;
  }

 private:
  Index size_ = 0;
  List<Monomial> all_;
  List<Index> product_;
};

template <class T>
struct LocalPolynomial {
  Index predictors = 0;
  Index columns = 0;         ///< of the user's basis
  bool is_identity = false;  ///< whether those are the predictors themselves
  T rounding = epsilon<T>;   ///< of the type that the data came in
  bool polynomial = false;
  Index degree = 1;
  List<Feature<T>> features{};
  Monomials monomials{};
  List<Index> active{};  ///< the monomials that do not depend on earlier ones over all the data
  Index constant = -1;   ///< the basis column that is the same in every row, if there is one
  T constant_value = 1;
  CentredTerms<T> centring{};  ///< of a basis that is no polynomial

  /// Whether there is one feature, whose distinct values always give independent rows.
  [[nodiscard]] bool is_curve() const { return polynomial && features.size() == 1; }
};

/// Offsets t = (z − origin)·scale keep the local sums well conditioned, whatever the units.
template <class T>
class ExpansionCentre {
 public:
  struct Offset {
    T origin;
    T scale;
    T noise;  ///< how far the rounding of the data may have moved an offset
  };

  explicit ExpansionCentre(const LocalPolynomial<T>& model)
      : model_(model), offsets_(model.features.size()) {}

  /// Centres at a record, for a window of the given radius.
  void place(const Columns<T>& records, Index row, T radius) {
    for (Index f = 0; f < offsets_.size(); ++f) {
      const Feature<T>& feature = model_.features[f];
      const bool narrower = radius > 0 && radius < feature.range * feature.axis_scale;
      set(f, model_.constant >= 0 ? records(row, feature.column) : T(0),
          narrower ? feature.axis_scale / radius : 1 / feature.range);
    }
  }

  void set(Index f, T origin, T scale) { offsets_[f] = {origin, scale, noise(f, origin) * scale}; }
  const Offset& operator[](Index f) const { return offsets_[f]; }

  /// A few roundings of the value z, but at a huge offset never so much as to hide real structure.
  [[nodiscard]] T noise(Index f, T z) const {
    constexpr T most_blur = T(1e-6);  // of the range: the rounding of epoch seconds over a second
    const Feature<T>& feature = model_.features[f];
    return std::min(4 * model_.rounding * (std::abs(z) + feature.removed),
                    std::max(most_blur, std::sqrt(model_.rounding) / 16) * feature.range);
  }

  /// The offset of z along feature f, in the number type N.
  template <class N>
  [[nodiscard]] N offset(Index f, T z) const {
    return (N(z) - N(offsets_[f].origin)) * N(offsets_[f].scale);
  }

  /// For each monomial, its greatest size within `reach` of the centre.
  void bounds(T reach, T* out) const {
    out[0] = 1;
    for (Index j = 1; j < model_.monomials.size(); ++j) {
      const auto [parent, f, degree] = model_.monomials[j];
      const Feature<T>& feature = model_.features[f];
      const bool nearer = reach < feature.range * feature.axis_scale;
      out[j] =
          out[parent] * (nearer ? reach / feature.axis_scale : feature.range) * offsets_[f].scale;
    }
  }

 private:
  const LocalPolynomial<T>& model_;
  List<Offset> offsets_;
};

/// The predictors and the degree, if the terms are exactly those of a full polynomial.
LSQ_COLD inline bool is_full_polynomial(const Scratch<Term>& terms, List<Index>& predictors,
                                        Index& degree) {
  if (terms[0].kind != Term::Kind::constant) return false;
  for (Index j = 1;
       j < terms.size() && terms[j].kind == Term::Kind::product && terms[j].parent <= 0; ++j) {
    predictors.push_back(terms[j].predictor);
  }
  const Index d = predictors.size();
  for (degree = 0; d > 0 && monomial_count(degree, d) < terms.size();) ++degree;
  bool same = monomial_count(degree, d) == terms.size();
  for_each_monomial(same ? degree : 0, d, [&](Index j, Index parent, Index v) {
    same = same && terms[j].kind == Term::Kind::product &&
           std::max<Index>(terms[j].parent, 0) == parent && terms[j].predictor == predictors[v];
  });
  return same;
}

}  // namespace detail::local
}  // namespace lsq
