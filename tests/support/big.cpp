#include "support/big.hpp"

#include <algorithm>

namespace test {

Big::Big(long double x) : negative_(x < 0) {
  if (x == 0) return;
  exponent_ = static_cast<long>(std::floor(std::ilogb(x) / 32.0)) - 2;
  x = std::ldexp(std::abs(x), static_cast<int>(-32 * (exponent_ + 2)));
  digits_.resize(3);
  for (std::size_t i = 3; i-- > 0; x = (x - digits_[i]) * 0x1p32L) {
    digits_[i] = static_cast<std::uint32_t>(x);
  }
  trim();
}

Big operator+(const Big& a, const Big& b) {
  if (a.is_zero() || b.is_zero()) return a.is_zero() ? b : a;
  Big sum;
  const long top = std::max(a.order(), b.order());
  sum.exponent_ =
      std::max(std::min(a.exponent_, b.exponent_), top - static_cast<long>(Big::precision) - 1);
  sum.digits_.reserve(static_cast<std::size_t>(top - sum.exponent_ + 1));
  std::int64_t carry = 0;
  for (long place = sum.exponent_; place <= top; ++place, carry >>= 32) {
    carry += a.digit(place) + b.digit(place);
    sum.digits_.push_back(static_cast<std::uint32_t>(carry));
  }
  sum.negative_ = carry < 0;
  // Two's complement.
  for (std::size_t i = 0, one = 1; i < sum.digits_.size() && sum.negative_; ++i) {
    sum.digits_[i] = ~sum.digits_[i] + static_cast<std::uint32_t>(one);
    one = one == 1 && sum.digits_[i] == 0 ? 1 : 0;
  }
  sum.trim();
  return sum;
}

Big operator*(const Big& a, const Big& b) {
  Big product;
  product.negative_ = a.negative_ != b.negative_;
  product.exponent_ = a.exponent_ + b.exponent_;
  product.digits_.resize(a.digits_.size() + b.digits_.size());
  const std::uint32_t* right = b.digits_.data();
  for (std::size_t i = 0, count = b.digits_.size(); i < a.digits_.size(); ++i) {
    std::uint32_t* out = product.digits_.data() + i;
    std::uint64_t carry = 0;
    const std::uint64_t left = a.digits_[i];
    for (std::size_t j = 0; j < count; ++j, carry >>= 32U) {
      carry += left * right[j] + out[j];
      out[j] = static_cast<std::uint32_t>(carry);
    }
    out[count] = static_cast<std::uint32_t>(carry);
  }
  product.trim();
  return product;
}

Big Big::inverse() const {
  Big x(1 / mantissa());
  x.exponent_ -= order();
  for (std::size_t correct = 1; correct <= precision; correct *= 2) {
    x = x + x * (Big(1) - *this * x);
  }
  return x;
}

std::int64_t Big::digit(long place) const {
  if (place < exponent_ || place >= order()) return 0;
  const std::int64_t size = digits_.data()[place - exponent_];
  return negative_ ? -size : size;
}

long double Big::mantissa() const {
  long double total = 0;
  for (long place = order() - 4; place < order(); ++place) {
    total = (total + static_cast<long double>(digit(place))) * 0x1p-32L;
  }
  return total;
}

void Big::trim() {
  while (!digits_.empty() && digits_.back() == 0) digits_.pop_back();
  std::size_t cut = digits_.size() - std::min(digits_.size(), precision);
  while (cut < digits_.size() && digits_[cut] == 0) ++cut;
  digits_.erase(digits_.begin(), digits_.begin() + static_cast<long>(cut));
  exponent_ += static_cast<long>(cut);
}

}  // namespace test
