// The values of the options that bring their own method. They point to its code, so a program that
// does not make one compiles none of that.
#pragma once

#include <memory>
#include <vector>

#include "lsq/global/solve/model.hpp"

namespace lsq {

class Constraint;

namespace detail {

/// A Method for the one working type that was named with the option.
struct AnyMethod {
  const Method<double>* for_double = nullptr;
  const Method<long double>* for_long_double = nullptr;

  constexpr explicit AnyMethod(const Method<double>& method) : for_double(&method) {}
  constexpr explicit AnyMethod(const Method<long double>& method) : for_long_double(&method) {}

  template <class T>
  [[nodiscard]] const Method<T>* get(const char* option) const {
    if constexpr (std::same_as<T, double>) {
      if (for_double != nullptr) return for_double;
      fail(option, " was made for long double, but the data are not of that type");
    } else {
      if (for_long_double != nullptr) return for_long_double;
      fail("data in long double need ", option, " of that type, as in huber<long double>()");
    }
  }
};

template <const auto& Code>
inline constexpr AnyMethod any_method{Code};

}  // namespace detail

/// From `huber` or `tukey` in <lsq/robust.hpp>. By default it is the square.
struct Loss {
  const detail::AnyMethod* method = nullptr;
  double tuning = 0;
};

/// From `reml` in <lsq/reml.hpp>. By default the penalty is taken as it is.
struct PenaltyChoice {
  const detail::AnyMethod* method = nullptr;
};

/// One `Constraint` of <lsq/constraints.hpp>, a list of them in braces, or a vector.
class Constraints {
 public:
  Constraints() = default;
  template <std::same_as<Constraint> C>
  Constraints(const C& one) : set_(C::gather({&one, 1})) {}
  template <std::same_as<Constraint> C>
  Constraints(std::initializer_list<C> list) : set_(C::gather(list)) {}
  template <std::same_as<Constraint> C>
  Constraints(const std::vector<C>& list) : set_(C::gather(list)) {}

  Constraints(const Constraints& other) : set_(other.set_ ? other.set_->clone() : nullptr) {}
  Constraints(Constraints&&) noexcept = default;
  ~Constraints() = default;
  Constraints& operator=(const Constraints& other) { return *this = Constraints(other); }
  Constraints& operator=(Constraints&&) noexcept = default;

  /// Null if there are none.
  [[nodiscard]] const detail::ConstraintSet* get() const { return set_.get(); }

 private:
  std::unique_ptr<const detail::ConstraintSet> set_;
};

}  // namespace lsq
