// Numbers with either decimal mark, and with separators of thousands.
#pragma once

#include <charconv>
#include <cmath>
#include <optional>

#include "cells.hpp"

/// A finite number with that decimal mark. Its thousands may be set apart by the other mark, a
/// space or an apostrophe. (12) and 12- are negative, as in accounts.
inline std::optional<double> to_number(std::string_view text, char mark = '.') {
  const std::string_view other = mark == '.' ? "," : ".";
  Scanner in{text};
  const bool accounting = text.ends_with(')') ? in.skip("(") : text.ends_with('-');
  if (accounting) in.rest.remove_suffix(1);
  const bool negative = accounting || (!in.skip("+") && in.skip_any({"-", "\u2212"}));
  std::string plain(in.digits());
  const bool may_group = !plain.empty() && plain.size() <= 3 && plain[0] != '0';
  bool grouped = false;
  while (may_group && in.skip_any({other, " ", "\u00a0", "\u202f", "\u2009", "'", "\u2019"})) {
    const std::string_view group = in.digits();
    if (group.size() != 3) return {};
    plain += group;
    grouped = true;
  }
  if (in.skip({&mark, 1})) plain.append(".").append(in.digits());
  if (!in.rest.empty() && (grouped || (in.rest[0] != 'e' && in.rest[0] != 'E'))) return {};
  plain += in.rest;
  double value = 0;
  const auto [end, error] = std::from_chars(plain.data(), plain.data() + plain.size(), value);
  if (error != std::errc() || end != plain.data() + plain.size()) return {};
  return negative ? -value : value;
}

inline bool is_number(std::string_view text) {
  return to_number(text, '.') || to_number(text, ',');
}

/// The decimal mark of one file, as its numbers show it.
class DecimalMark {
 public:
  /// `given` is the user's word, or 0. `usual` is the mark that goes with the file's delimiter.
  DecimalMark(char given, char usual) : given_(given != 0), mark_(given), usual_(usual) {}

  /// The first number that only one mark can read, such as 0,5 or 1.234.567, settles it.
  void learn(const std::vector<Cell>& column) {
    for (const Cell& cell : column) {
      if (mark_ != 0) return;
      const bool point = to_number(cell.text, '.').has_value();
      if (point != to_number(cell.text, ',').has_value()) mark_ = point ? '.' : ',';
    }
  }

  /// NaN stands for a missing cell. `notes` learns of thousands that could have been decimals.
  std::vector<double> read(const std::vector<Cell>& column, std::vector<std::string>& notes) const {
    const char mark = mark_ != 0 ? mark_ : usual_, other = mark == '.' ? ',' : '.';
    std::vector<double> values;
    const Cell* doubtful = nullptr;  // the first such as 1,234 whose mark is read as a separator
    bool has_groups = false, has_decimals = false;
    for (const Cell& cell : column) {
      const std::optional<double> value = cell.text.empty() ? NAN : to_number(cell.text, mark);
      if (!value && is_number(cell.text)) cell.fail(std::string("lacks the decimal mark ") + mark);
      if (!value) cell.fail("is not a plain, finite number");
      values.push_back(*value);
      has_decimals = has_decimals || cell.text.find(mark) != std::string::npos;
      if (cell.text.find(other) == std::string::npos) continue;
      const bool either = to_number(cell.text, other).has_value();
      has_groups = has_groups || !either;
      if (either && doubtful == nullptr) doubtful = &cell;
    }
    if (doubtful == nullptr || given_ || has_groups) return values;
    if (mark_ == 0 || has_decimals) {  // among decimals, it may be a slip of the finger
      doubtful->fail(
          std::string("could have decimals or thousands. Say which mark is the decimal "
                      "one: --decimal . or --decimal ,"));
    }
    notes.push_back("the decimal mark is \"" + std::string(1, mark) + "\", so \"" + doubtful->text +
                    "\" in line " + std::to_string(doubtful->line) + " has thousands");
    return values;
  }

 private:
  bool given_;
  char mark_;  ///< or 0 while it is open
  char usual_;
};
