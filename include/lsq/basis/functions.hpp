// A basis from the user's own callables.
#pragma once

#include <array>
#include <functional>
#include <tuple>

#include "lsq/basis/support.hpp"

namespace lsq {

/// What a callable of `row_functions` receives: one observation, as an Eigen vector.
template <class T = double>
using Row = Eigen::Map<const Vector<T>, Eigen::Unaligned, Eigen::InnerStride<>>;

namespace detail {

/// h(arguments…). Where that is invalid, the caller's static_assert is to be the only error.
template <class T, class H, class... Arguments>
T number_from(const H& h, const Arguments&... arguments) {
  if constexpr (std::is_invocable_r_v<T, const H&, const Arguments&...>) {
    return static_cast<T>(std::invoke(h, arguments...));
  } else {
    return not_a_number<T>;
  }
}

/// How callables are called: h(x) and h′(x) on a number, or h(row) and ∂h(row, v) on a row.
struct OnNumber {
  static void check(Index d) {
    if (d == 1) return;
    fail("functions takes one predictor, but x has ", d, ". Use row_functions or on_columns.");
  }

  template <class T, class H, class... Predictor>
  static T call(const H& h, const ConstRows<T>& x, Index i, Predictor... /*predictor*/) {
    static_assert(std::is_invocable_r_v<T, const H&, const T&>,
                  "lsq: each callable of functions() must take one number and return one, and a "
                  "lambda must not be mutable. For callables of a row use row_functions().");
    return number_from<T>(h, x(i, 0));
  }
};

struct OnRow {
  static void check(Index /*d*/) {}

  template <class T, class H, class... Predictor>
  static T call(const H& h, const ConstRows<T>& x, Index i, Predictor... predictor) {
    static_assert(std::is_invocable_r_v<T, const H&, const Row<T>&, const Predictor&...>,
                  "lsq: each callable of row_functions() must take `const auto& row` and return a "
                  "number. A derivative takes the row and the number of a predictor.");
    const Row<T> row(x.data() + i, x.cols(), Eigen::InnerStride<>(x.outerStride()));
    return number_from<T>(h, row, predictor...);
  }
};

struct NoDerivatives {};

}  // namespace detail

/// 1, h₁(x), …, hₙ(x). Values and Slopes are tuples of callables.
template <class Call, class Values, class Slopes = detail::NoDerivatives, bool ThreadSafe = false>
class Functions : public detail::LeadingOnes {
  static constexpr std::size_t count = std::tuple_size_v<Values>;
  using Names = std::array<std::string, count>;

 public:
  static constexpr bool thread_safe = ThreadSafe;

  explicit Functions(Values values, Slopes slopes = {}, Names names = {})
      : values_(std::move(values)), slopes_(std::move(slopes)), names_(std::move(names)) {}

  /// The same basis with a name for each callable, for the summary.
  template <std::convertible_to<std::string>... Name>
  [[nodiscard]] Functions named(const Name&... names) const {
    static_assert(sizeof...(Name) == count, "lsq: named() takes one name for each callable.");
    return Functions(values_, slopes_, {std::string(names)...});
  }

  /// The same basis with the derivative of each callable, which `derivative` of a fit needs.
  template <std::copy_constructible... D>
  [[nodiscard]] Functions<Call, Values, std::tuple<D...>, ThreadSafe> with_derivatives(
      D... derivatives) const {
    static_assert(sizeof...(D) == count, "lsq: with_derivatives() takes one for each callable.");
    return Functions<Call, Values, std::tuple<D...>, ThreadSafe>(
        values_, std::tuple<D...>(std::move(derivatives)...), names_);
  }

  /// The same basis with the promise that several threads may call the callables at once.
  [[nodiscard]] Functions<Call, Values, Slopes, true> concurrent() const {
    return Functions<Call, Values, Slopes, true>(values_, slopes_, names_);
  }

  [[nodiscard]] static Index size(Index d) {
    Call::check(d);
    return count + 1;
  }
  [[nodiscard]] static constexpr int static_size(int /*d*/) { return count + 1; }

  template <class T>
  void evaluate(ConstRows<T> x, Rows<T> out) const {
    out.col(0).setOnes();
    fill<T>(values_, x, out);
  }

  template <class T>
  requires(!std::same_as<Slopes, detail::NoDerivatives>) void derivative(ConstRows<T> x,
                                                                         Index predictor,
                                                                         Rows<T> out) const {
    out.col(0).setZero();
    fill<T>(slopes_, x, out, predictor);
  }

  [[nodiscard]] std::vector<std::string> names(const std::vector<std::string>& predictors) const {
    std::vector<std::string> names{detail::intercept_name};
    for (const std::string& name : names_) {
      detail::append_numbered(names, "h", std::ssize(names), 1, predictors);
      if (!name.empty()) names.back() = name;
    }
    return names;
  }

 private:
  /// Fills the columns of callable J and of those after it.
  template <class T, std::size_t J = 0, class Callables, class... Predictor>
  static void fill(const Callables& callables, const ConstRows<T>& x, Rows<T>& out,
                   [[maybe_unused]] Predictor... predictor) {
    if constexpr (J < count) {
      for (Index i = 0; i < x.rows(); ++i) {
        out(i, Index{J} + 1) = Call::template call<T>(std::get<J>(callables), x, i, predictor...);
      }
      fill<T, J + 1>(callables, x, out, predictor...);
    }
  }

  Values values_;
  Slopes slopes_;
  Names names_;
};

/// For callables of one number: `functions([](double x) { return std::log(x); })`.
template <std::copy_constructible... H>
[[nodiscard]] Functions<detail::OnNumber, std::tuple<H...>> functions(H... h) {
  return Functions<detail::OnNumber, std::tuple<H...>>(std::tuple<H...>(std::move(h)...));
}

/// For callables of a row: `row_functions([](const auto& x) { return x[0] / x[1]; })`.
template <std::copy_constructible... H>
[[nodiscard]] Functions<detail::OnRow, std::tuple<H...>> row_functions(H... h) {
  return Functions<detail::OnRow, std::tuple<H...>>(std::tuple<H...>(std::move(h)...));
}

}  // namespace lsq
