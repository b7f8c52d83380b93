// A basis without its type, so that each solver is compiled once for all bases.
#pragma once

#include "lsq/basis/identity.hpp"
#include "lsq/basis/polynomial.hpp"
#include "lsq/basis/traits.hpp"
#include "lsq/detail/matrix.hpp"

namespace lsq::detail {

/// What a basis says of its columns, for some number of predictors.
struct BasisStructure {
  Index predictors = 0;
  Index unit_sum = 0;         ///< so many of the first columns sum to 1
  bool has_constant = false;  ///< whether some combination of the columns is 1
  Index band = 0;             ///< of a banded basis, else 0
  Scratch<Term> terms{};      ///< one for each column

  [[nodiscard]] Index size() const { return terms.size(); }

  /// Whether the columns are the predictors themselves.
  [[nodiscard]] bool is_identity() const {
    bool same = size() == predictors;
    for (Index j = 0; j < size() && same; ++j) {
      same = terms[j].kind == Term::Kind::product && terms[j].parent < 0 && terms[j].predictor == j;
    }
    return same;
  }
};

/// The bases whose columns are the predictors themselves, without ones before them or with.
enum class BasisForm : char { other, identity, linear };

template <class B>
BasisForm form_of([[maybe_unused]] const B& basis) {
  if constexpr (is_polynomial<B>) {
    return basis.degree() == 1 ? BasisForm::linear : BasisForm::other;
  } else {
    return std::same_as<B, Identity> ? BasisForm::identity : BasisForm::other;
  }
}

/// Refers to a basis, which must outlive it.
template <class T>
class BasisRef {
 public:
  using In = MatrixView<const T>;
  using Out = MatrixView<T>;

  template <class B>
  requires(!std::same_as<B, BasisRef>) && Basis<B, T> explicit BasisRef(const B& basis)
      : basis_(&basis),
  calls_(&calls_of<B>), traits_(traits_of<T>(basis)), form_(form_of(basis)) {}

  [[nodiscard]] BasisStructure structure(Index predictors) const {
    BasisStructure structure = calls_->structure(basis_, predictors);
    structure.has_constant = traits_.has_constant;
    return structure;
  }

  void evaluate(In x, Out out) const { calls_->evaluate(basis_, x, out); }
  void derivative(In x, Index predictor, Out out) const {
    calls_->derivative(basis_, x, predictor, out);
  }
  /// `first` receives the column at which the band starts in each row.
  void evaluate_band(In x, Index* first, Out out) const {
    calls_->evaluate_band(basis_, x, first, out);
  }

  [[nodiscard]] const BasisTraits& traits() const { return traits_; }
  [[nodiscard]] BasisForm form() const { return form_; }

  static ConstRows<T> as_rows(In x) {
    using Stride = Eigen::OuterStride<>;
    return Eigen::Map<const Matrix<T>, 0, Stride>(x.data, x.rows, x.cols, Stride(x.stride));
  }
  static Rows<T> as_rows(Out out) {
    using Stride = Eigen::OuterStride<>;
    Eigen::Map<Matrix<T>, 0, Stride> map(out.data, out.rows, out.cols, Stride(out.stride));
    return map;
  }

 private:
  struct Calls {
    BasisStructure (*structure)(const void*, Index);
    void (*evaluate)(const void*, In, Out);
    void (*derivative)(const void*, In, Index, Out);
    void (*evaluate_band)(const void*, In, Index*, Out);
  };

  template <class B>
  struct Typed {
    /// The solvers form the columns of a polynomial themselves.
    static constexpr bool called = !is_polynomial<B>;

    static const B& of(const void* basis) { return *static_cast<const B*>(basis); }

    static BasisStructure structure(const void* basis, Index d) {
      BasisStructure structure{.predictors = d};
      structure.terms.resize(checked_size(of(basis), d));
      structure.unit_sum = std::clamp<Index>(unit_sum(of(basis), d), 0, structure.size());
      if constexpr (BandedBasis<B, T>) structure.band = of(basis).band();
      describe_terms(of(basis), d, structure.terms);
      return structure;
    }
    static void evaluate(const void* basis, In x, Out out) {
      if constexpr (called) {
        Rows<T> rows = as_rows(out);
        of(basis).evaluate(as_rows(x), rows);
      }
    }
    static void derivative(const void* basis, In x, Index predictor, Out out) {
      if constexpr (called && DifferentiableBasis<B, T>) {
        Rows<T> rows = as_rows(out);
        of(basis).derivative(as_rows(x), predictor, rows);
      }
    }
    static void evaluate_band(const void* basis, In x, Index* first, Out out) {
      if constexpr (BandedBasis<B, T>) {
        Rows<T> rows = as_rows(out);
        of(basis).evaluate_band(as_rows(x), std::span(first, first + x.rows), rows);
      }
    }
  };

  template <class B>
  static constexpr Calls calls_of{Typed<B>::structure, Typed<B>::evaluate, Typed<B>::derivative,
                                  Typed<B>::evaluate_band};

  const void* basis_;
  const Calls* calls_;
  BasisTraits traits_;
  BasisForm form_;
};

/// `derivative_of` for a basis without its type. It is no part of a BasisRef, so that it is
/// compiled only where it is called.
template <class T>
using BasisDerivative = void (*)(const void* basis, MatrixView<const T> x, Derivative which,
                                 MatrixView<T> out);

template <class T, class B>
void erased_derivative(const void* basis, MatrixView<const T> x, Derivative which,
                       MatrixView<T> out) {
  if constexpr (!is_polynomial<B>) {
    derivative_of<T>(*static_cast<const B*>(basis), BasisRef<T>::as_rows(x), which.predictor,
                     which.order, BasisRef<T>::as_rows(out));
  }
}

}  // namespace lsq::detail
