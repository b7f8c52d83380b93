// Binary floating point of any precision: slow, plain, and independent of the library.
#pragma once

#include <cmath>
#include <cstdint>
#include <vector>

namespace test {

/// ±Σ digits[i]·2^(32·(i + exponent)), cut to `precision` digits after each operation.
class Big {
 public:
  static inline std::size_t precision = 12;

  Big(long double x = 0);

  [[nodiscard]] bool is_zero() const { return digits_.empty(); }
  /// The power of 2³² just above the value.
  [[nodiscard]] long order() const { return exponent_ + static_cast<long>(digits_.size()); }
  [[nodiscard]] long double value() const {
    return std::ldexp(mantissa(), static_cast<int>(32 * order()));
  }

  Big operator-() const {
    Big result = *this;
    result.negative_ = !negative_;
    return result;
  }

  friend Big operator+(const Big& a, const Big& b);
  friend Big operator*(const Big& a, const Big& b);
  friend Big operator-(const Big& a, const Big& b) { return a + -b; }

  /// By Newton's iteration, which doubles the correct digits each time.
  [[nodiscard]] Big inverse() const;

 private:
  [[nodiscard]] std::int64_t digit(long place) const;
  [[nodiscard]] long double mantissa() const;
  void trim();

  bool negative_;
  long exponent_ = 0;
  std::vector<std::uint32_t> digits_;
};

}  // namespace test
