// Lines of C99 in one floating-point type, and the numbers in them.
#pragma once

#include <charconv>
#include <string>
#include <string_view>

#include "lsq/detail/checks.hpp"

namespace lsq::detail {

inline void require_c_identifier(std::string_view name) {
  constexpr std::string_view letters =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789";
  constexpr std::string_view reserved =
      " auto break case char const continue default do double else enum extern float for goto if "
      "inline int long main register restrict return short signed sizeof static struct switch "
      "typedef union unsigned void volatile while _Bool _Complex _Imaginary ";
  if (name.empty() || name.find_first_not_of(letters) != name.npos ||
      (name[0] >= '0' && name[0] <= '9')) {
    fail("the name \"", std::string(name),
         "\" is no C identifier: use letters, digits and _, with no digit first");
  }
  if (reserved.find(' ' + std::string(name) + ' ') != reserved.npos) {
    fail("the name \"", std::string(name),
         "\" is no C identifier that a function may have: C reserves it");
  }
}

template <class Real>
class CWriter {
 public:
  static constexpr const char* real = std::same_as<Real, float> ? "float" : "double";

  /// Integers are written as they are, and other numbers as literals of type Real.
  template <class... Part>
  void line(const Part&... parts) {
    const std::string text = joined(parts...);
    if (text.starts_with('}')) --depth_;
    source_.append(2 * depth_, ' ').append(text).append("\n");
    if (text.ends_with('{')) ++depth_;
  }

  template <class... Part>
  [[nodiscard]] static std::string joined(const Part&... parts) {
    std::string text;
    (text.append(spelled(parts)), ...);
    return text;
  }

  /// `static const Real name[] = {of(0), of(1), …};`
  void table(const char* name, Index size, const auto& of) {
    constexpr Index in_line = 4;
    line("static const ", real, " ", name, "[", size, "] = {");
    for (Index first = 0; first < size; first += in_line) {
      std::string numbers;
      for (Index i = first; i < std::min(size, first + in_line); ++i) {
        numbers += joined(i > first ? " " : "", of(i), ",");
      }
      line(numbers);
    }
    line("};");
  }

  /// Declares an array under a new name, and returns that.
  std::string array(Index size) {
    std::string name = joined("h", ++arrays_);
    line(real, " ", name, "[", size, "];");
    return name;
  }

  /// (x − origin), for an origin that Real holds.
  [[nodiscard]] static std::string shifted(const std::string& x, Real origin) {
    return origin == 0 ? x : joined("(", x, origin < 0 ? " + " : " - ", std::abs(origin), ")");
  }

  /// The Real nearest to the centre of a range, if Real can tell the points of that range apart.
  [[nodiscard]] static Real origin_of(long double centre, long double half_width) {
    constexpr long double least_steps = 1000;
    if (std::abs(centre) * epsilon<Real> * least_steps > half_width) {
      fail("a ", real, " cannot resolve x near ", static_cast<double>(centre),
           ". Use to_c<double>, or subtract an origin from x before the fit.");
    }
    return static_cast<Real>(centre);
  }

  [[nodiscard]] const std::string& source() const { return source_; }

 private:
  template <class Part>
  static std::string spelled(const Part& part) {
    if constexpr (std::integral<Part>) {
      return std::to_string(part);
    } else if constexpr (std::floating_point<Part>) {
      if (!is_finite(part) ||
          std::abs(part) > static_cast<Part>(std::numeric_limits<Real>::max())) {
        fail("the fit needs the number ", part, ", which a ", real, " cannot hold");
      }
      char digits[32];
      std::string number(digits,
                         std::to_chars(digits, std::end(digits), static_cast<Real>(part)).ptr);
      if (number.find_first_of(".e") == number.npos) number += ".0";
      return std::same_as<Real, float> ? number + 'f' : number;
    } else {
      return part;
    }
  }

  std::string source_;
  std::size_t depth_ = 0;
  Index arrays_ = 0;
};

}  // namespace lsq::detail
