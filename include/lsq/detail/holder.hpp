// What lets a fit be empty and be assigned, whatever its basis: lambdas can be neither.
#pragma once

#include <optional>

#include "lsq/error.hpp"

namespace lsq::detail {

[[noreturn]] inline void fail_as_empty() {
  fail("this object is empty: nothing was assigned to it, or it was moved from");
}

/// A value or nothing. Moving leaves nothing behind, and using nothing is an error.
template <class Value>
class Holder {
  static constexpr bool moves_safely = std::is_nothrow_move_constructible_v<Value>;

 public:
  Holder() = default;
  explicit Holder(Value value) : value_(std::move(value)) {}
  Holder(const Holder&) = default;
  Holder(Holder&& other) noexcept(moves_safely) { take(other); }
  ~Holder() = default;

  Holder& operator=(const Holder& other) { return *this = Holder(other); }
  Holder& operator=(Holder&& other) noexcept(moves_safely) {
    if (this != &other) take(other);
    return *this;
  }

  const Value& operator*() const {
    if (!value_) fail_as_empty();
    return *value_;
  }

 private:
  void take(Holder& other) {
    value_.reset();
    if (other.value_) value_.emplace(std::move(*other.value_));
    other.value_.reset();
  }

  std::optional<Value> value_;
};

}  // namespace lsq::detail
