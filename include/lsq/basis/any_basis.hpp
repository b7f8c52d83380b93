// A basis that is chosen at run time.
#pragma once

#include <memory>

#include "lsq/basis/no_intercept.hpp"

namespace lsq {

class AnyBasis;

namespace detail {

/// Basis<B> would ask whether B can be copied, which for a combinator of an AnyBasis leads back
/// here.
template <class B>
concept HoldableBasis =
    !std::same_as<B, AnyBasis> && requires(const B& basis, ConstRows<> x, Rows<> out) {
  basis.size(Index{});
  basis.evaluate(x, out);
};

}  // namespace detail

/// Holds any basis for double, with all that it declares: its terms, band, derivatives and names.
/// It is empty until one is assigned, and using it then is an Error. Copies share the basis.
class AnyBasis {
  using Names = std::vector<std::string>;

 public:
  AnyBasis() = default;

  template <detail::HoldableBasis B>
  AnyBasis(B basis) : basis_(std::make_shared<const Typed<B>>(std::move(basis))) {}

  [[nodiscard]] explicit operator bool() const { return basis_ != nullptr; }

  /// The basis that it holds if that is a B, and otherwise null, as with std::function.
  template <detail::HoldableBasis B>
  [[nodiscard]] const B* target() const {
    if (basis_ == nullptr || basis_->type() != &Typed<B>::tag) return nullptr;
    return &static_cast<const Typed<B>&>(*basis_).basis;
  }

  [[nodiscard]] Index size(Index d) const { return basis().size(d); }
  [[nodiscard]] Index unit_sum(Index d) const { return basis().unit_sum(d); }
  [[nodiscard]] Index constant_column(Index d) const { return basis().constant_column(d); }
  [[nodiscard]] Index band() const { return basis().band(); }  ///< 0 unless it is banded
  [[nodiscard]] Names names(const Names& predictors) const { return basis().names(predictors); }
  [[nodiscard]] detail::SplineColumns spline_columns(Index d) const {
    return basis().spline_columns(d);
  }
  void terms(Index d, std::span<Term> out) const { basis().terms(d, out); }

  void evaluate(ConstRows<> x, Rows<> out) const { basis().evaluate(x, out); }
  void derivative(ConstRows<> x, Index predictor, Rows<> out) const {
    basis().derivative(x, predictor, out);
  }
  void derivative(ConstRows<> x, Index predictor, Index order, Rows<> out) const {
    basis().derivative(x, predictor, order, out);
  }
  void evaluate_band(ConstRows<> x, std::span<Index> first, Rows<> out) const {
    basis().evaluate_band(x, first, out);
  }

  template <class T>
  [[nodiscard]] detail::BasisTraits traits() const {
    return basis().traits();
  }

 private:
  struct Erased {
    virtual ~Erased() = default;
    [[nodiscard]] virtual Index size(Index d) const = 0;
    [[nodiscard]] virtual Index unit_sum(Index d) const = 0;
    [[nodiscard]] virtual Index constant_column(Index d) const = 0;
    [[nodiscard]] virtual Index band() const = 0;
    [[nodiscard]] virtual Names names(const Names& predictors) const = 0;
    [[nodiscard]] virtual detail::BasisTraits traits() const = 0;
    [[nodiscard]] virtual detail::SplineColumns spline_columns(Index d) const = 0;
    [[nodiscard]] virtual const char* type() const = 0;
    virtual void terms(Index d, std::span<Term> out) const = 0;
    virtual void evaluate(const ConstRows<>& x, Rows<>& out) const = 0;
    virtual void derivative(const ConstRows<>& x, Index predictor, Rows<>& out) const = 0;
    virtual void derivative(const ConstRows<>& x, Index predictor, Index order,
                            Rows<>& out) const = 0;
    virtual void evaluate_band(const ConstRows<>& x, std::span<Index> first, Rows<>& out) const = 0;
  };

  template <class B>
  struct Typed final : Erased {
    static inline char tag = 0;  ///< its address tells the type without RTTI
    B basis;

    explicit Typed(B its_basis) : basis(std::move(its_basis)) {}
    [[nodiscard]] Index size(Index d) const override { return static_cast<Index>(basis.size(d)); }
    [[nodiscard]] Index unit_sum(Index d) const override { return detail::unit_sum(basis, d); }
    [[nodiscard]] Index constant_column(Index d) const override {
      return detail::constant_column(basis, d);
    }
    [[nodiscard]] Index band() const override {
      if constexpr (BandedBasis<B>) return basis.band();
      return 0;
    }
    [[nodiscard]] Names names(const Names& predictors) const override {
      return detail::term_names(basis, predictors);
    }
    [[nodiscard]] detail::BasisTraits traits() const override {
      return detail::traits_of<double>(basis);
    }
    [[nodiscard]] detail::SplineColumns spline_columns(Index d) const override {
      return detail::spline_columns(basis, d);
    }
    [[nodiscard]] const char* type() const override { return &tag; }
    void terms(Index d, std::span<Term> out) const override {
      detail::describe_terms(basis, d, out);
    }
    void evaluate(const ConstRows<>& x, Rows<>& out) const override { basis.evaluate(x, out); }
    void derivative(const ConstRows<>& x, Index predictor, Rows<>& out) const override {
      if constexpr (DifferentiableBasis<B>) return basis.derivative(x, predictor, out);
      detail::fail("this basis has no derivative");
    }
    void derivative(const ConstRows<>& x, Index predictor, Index order,
                    Rows<>& out) const override {
      detail::derivative_of(basis, x, predictor, order, out);
    }
    void evaluate_band(const ConstRows<>& x, std::span<Index> first, Rows<>& out) const override {
      if constexpr (BandedBasis<B>) return basis.evaluate_band(x, first, out);
      detail::fail("this basis is not banded");
    }
  };

  [[nodiscard]] const Erased& basis() const {
    if (basis_ == nullptr) detail::fail("the AnyBasis is empty: assign a basis to it first");
    return *basis_;
  }

  std::shared_ptr<const Erased> basis_;
};

namespace detail {

/// Whether only run time tells if B has the constant.
template <class B>
inline constexpr bool holds_any_basis = std::same_as<B, AnyBasis>;
template <template <class...> class Combinator, class... B>
inline constexpr bool holds_any_basis<Combinator<B...>> = (holds_any_basis<B> || ...);
template <template <class, int> class Combinator, class B, int Count>
inline constexpr bool holds_any_basis<Combinator<B, Count>> = holds_any_basis<B>;

}  // namespace detail
}  // namespace lsq
