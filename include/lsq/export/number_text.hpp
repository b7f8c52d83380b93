// Numbers as exact text, which depends on no locale and on no layout of bits. std::from_chars would
// serve, but libc++ has it for no long double, and it rounds where this refuses.
#pragma once

#include <charconv>
#include <cmath>
#include <optional>
#include <string>
#include <string_view>

#include "lsq/detail/types.hpp"

namespace lsq::detail {

inline constexpr std::string_view hex_digits = "0123456789abcdef";

/// A whole number below 2³¹ in decimals, and any other as C's %a: `-0x1.8p-3`, `+inf`, `+nan`.
template <class T>
std::string exact_text(T x) {
  const std::string sign = std::signbit(x) ? "-" : "";
  if (!is_finite(x)) return (sign.empty() ? "+" : sign) + (is_nan(x) ? "nan" : "inf");
  const T size = std::abs(x);
  if (size < T(0x1p31) && size == std::floor(size)) {
    return sign + std::to_string(static_cast<std::int32_t>(size));
  }
  int exponent = 0;
  T rest = 2 * std::frexp(size, &exponent) - 1;
  std::string text = sign + (rest > 0 ? "0x1." : "0x1");
  for (int bits = 1; rest > 0 && bits < std::numeric_limits<T>::digits; bits += 4) {
    const T digit = std::floor(16 * rest);
    text += hex_digits[static_cast<std::size_t>(digit)];
    rest = 16 * rest - digit;
  }
  return text + (exponent > 0 ? "p+" : "p") + std::to_string(exponent - 1);
}

inline std::optional<std::int32_t> whole_number(std::string_view text) {
  std::int32_t value = 0;
  const char* const end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value);
  return error == std::errc() && stop == end ? std::optional(value) : std::nullopt;
}

/// The value of `fraction` and `exponent` in 0x1.fraction·2^exponent.
template <class T>
std::optional<T> hexadecimal(std::string_view fraction, std::optional<std::int32_t> exponent) {
  using Limits = std::numeric_limits<T>;
  T mantissa = 1, place = 1;
  int last_bit = 0;  // that is set, counted from the point
  for (int bits = 4; const char c : fraction) {
    const std::size_t digit = hex_digits.find(c);
    if (digit == std::string_view::npos) return {};
    mantissa += static_cast<T>(digit) * (place /= 16);
    if (digit != 0) last_bit = bits - std::countr_zero(digit);
    bits += 4;
  }
  if (!exponent || last_bit >= Limits::digits || *exponent >= Limits::max_exponent ||
      *exponent < Limits::min_exponent - Limits::digits + last_bit) {
    return {};
  }
  return std::ldexp(mantissa, *exponent);
}

/// The inverse of `exact_text`. It is empty unless the text is a number that T holds exactly.
template <class T>
std::optional<T> exact_number(std::string_view text) {
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  std::optional<T> size;
  if (text == "inf" || text == "nan") {
    size = std::bit_cast<double>(
        integer_barrier(text == "inf" ? infinity_bits : infinity_bits | (infinity_bits >> 1U)));
  } else if (const std::size_t p = text.find('p'); text.starts_with("0x1") && p < text.size()) {
    const std::size_t first = text[3] == '.' ? 4 : 3;
    size =
        hexadecimal<T>(text.substr(first, p - first),
                       whole_number(text.substr(p + (text.substr(p).starts_with("p+") ? 2 : 1))));
  } else if (const auto whole = whole_number(text)) {
    size = static_cast<T>(*whole);
  }
  if (size && negative) size = -*size;
  return size;
}

}  // namespace lsq::detail
