// Dates and times of day, as numbers and back.
#pragma once

#include <array>
#include <charconv>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <optional>

#include "cells.hpp"
#include "numbers.hpp"

inline constexpr double seconds_a_day = 86400;

/// What the numbers of a column stand for: days since `origin`, or without one, seconds since
/// 00:00.
struct Timeline {
  std::optional<std::chrono::sys_days> origin;
  bool utc = false;

  [[nodiscard]] double unit_in_seconds() const { return origin ? seconds_a_day : 1; }
};

inline std::string iso_date(std::chrono::year_month_day date) {
  std::array<char, 24> text{};
  std::snprintf(text.data(), text.size(), "%04d-%02u-%02u", int(date.year()),
                unsigned(date.month()), unsigned(date.day()));
  return text.data();
}

/// The order of day and month where the year stands last.
enum class DateOrder { unknown, day_first, month_first };

/// A date, a time of day, or both, as it is written.
struct Stamp {
  std::optional<int> year;
  int first = 1, second = 1;  ///< the month and the day, in the order written
  bool year_last = false;     ///< and all in digits, so that the order is open
  double seconds = 0;         ///< since 00:00, in UTC if `zoned`
  bool zoned = false;

  [[nodiscard]] std::chrono::year_month_day date(DateOrder order) const {
    const bool swap = year_last && order == DateOrder::day_first;
    return std::chrono::year(year.value_or(1970)) / (swap ? second : first) /
           (swap ? first : second);
  }
};

/// Reads 2024-03-05, 2024-03, 5.3.2024, 3/5/2024, 5 Mar 2024 or March 5, 2024; then 14:30,
/// 14:30:05.25 or 2:30 PM; and then a zone.
class StampParser : Scanner {
 public:
  static std::optional<Stamp> parse(std::string_view text) {
    StampParser in;
    in.rest = text;
    const bool dated = text.find(':') > text.find_first_of("-/. ");
    if (dated && !in.worded_date()) in.date();
    if (!dated || in.skip_any({"T", ", ", " "})) in.time();
    return in.valid_ && in.rest.empty() ? std::optional(in.stamp_) : std::nullopt;
  }

 private:
  /// A number of `fewest` to `most` digits, which is at most `limit`.
  int field(std::size_t fewest, std::size_t most, int limit) {
    const std::string_view text = Scanner{rest.substr(0, most)}.digits();
    rest.remove_prefix(text.size());
    int value = 0;
    std::from_chars(text.data(), text.data() + text.size(), value);
    valid_ = valid_ && text.size() >= fewest && value <= limit;
    return value;
  }
  void expect(bool found) { valid_ = valid_ && found; }

  /// The number of the month that is named next, in English, or 0.
  int month_name() {
    int number = 1;
    for (const std::string_view name :
         {"January", "February", "March", "April", "May", "June", "July", "August", "September",
          "October", "November", "December"}) {
      if (skip_any({name, name.substr(0, 3)})) return number;
      ++number;
    }
    return 0;
  }

  /// Reads nothing unless the date has the name of its month.
  bool worded_date() {
    const StampParser start = *this;
    const bool day_first = is_digit(rest[0]);
    if (day_first) stamp_.second = field(1, 2, 31);
    skip_any({" ", "-"});
    stamp_.first = month_name();
    if (stamp_.first == 0) {
      *this = start;
      return false;
    }
    skip_any({" ", "-"});
    if (!day_first) {
      stamp_.second = field(1, 2, 31);
      expect(skip_any({", ", " "}));
    }
    stamp_.year = field(4, 4, 9999);
    return true;
  }

  void date() {
    const std::size_t at = rest.find_first_of("-/. ");
    const std::string_view separator = rest.substr(at, 1);
    expect(separator != " ");
    stamp_.year_last = at != 4;
    if (!stamp_.year_last) {
      stamp_.year = field(4, 4, 9999);
      expect(skip(separator));
    }
    stamp_.first = field(1, 2, 31);
    if (at == 4 && separator == "-" && rest.empty()) return;
    expect(skip(separator));
    stamp_.second = field(1, 2, 31);
    if (stamp_.year_last) {
      expect(skip(separator));
      stamp_.year = field(4, 4, 9999);
    }
  }

  void time() {
    int hour = field(1, 2, 24);
    expect(skip(":"));
    stamp_.seconds = 60 * field(2, 2, 59);
    if (skip(":")) {
      stamp_.seconds += field(2, 2, 60);  // 60 is a leap second
      if (skip_any({".", ","})) {
        stamp_.seconds += to_number("0." + std::string(digits())).value_or(0);
      }
    }
    skip_any({" ", "\u202f"});
    if (const bool pm = skip_any({"PM", "pm"}); pm || skip_any({"AM", "am"})) {
      expect(hour <= 12);
      hour = hour % 12 + (pm ? 12 : 0);
    }
    stamp_.seconds += 3600 * hour;
    stamp_.zoned = skip_any({"Z", "UTC"});
    if (const bool east = skip("+"); east || skip("-")) {
      const int hours = field(2, 2, 23), minutes = skip(":") || !rest.empty() ? field(2, 2, 59) : 0;
      stamp_.seconds += (east ? -60 : 60) * (60 * hours + minutes);
      stamp_.zoned = true;
    }
  }

  Stamp stamp_;
  bool valid_ = true;
};

/// The order that the first date such as 25/03/2024 shows. It is an error if none does, and it
/// matters.
inline DateOrder date_order(const std::vector<Cell>& column) {
  const Cell* doubtful = nullptr;
  std::string readings;
  for (const Cell& cell : column) {
    const std::optional<Stamp> stamp = StampParser::parse(cell.text);
    if (!stamp || !stamp->year_last) continue;
    const auto dmy = stamp->date(DateOrder::day_first), mdy = stamp->date(DateOrder::month_first);
    if (dmy.ok() != mdy.ok()) return dmy.ok() ? DateOrder::day_first : DateOrder::month_first;
    if (doubtful != nullptr || dmy == mdy || !dmy.ok()) continue;
    doubtful = &cell;
    readings = iso_date(dmy) + " (--dates dmy) or " + iso_date(mdy) + " (--dates mdy)";
  }
  if (doubtful != nullptr) doubtful->fail("could be read two ways: " + readings);
  return DateOrder::day_first;
}

/// The numbers of a column of dates or times, with NaN for a missing cell. Dates count from the
/// earliest, so that fractions of a second keep their digits.
inline std::vector<double> read_times(const std::vector<Cell>& column, DateOrder order,
                                      Timeline& timeline) {
  using std::chrono::sys_days;
  if (order == DateOrder::unknown) order = date_order(column);
  std::vector<std::optional<Stamp>> stamps;
  std::optional<Stamp> last;
  for (const Cell& cell : column) {
    const std::optional<Stamp>& stamp = stamps.emplace_back(StampParser::parse(cell.text));
    if (cell.text.empty()) continue;
    if (!stamp) cell.fail("is not a date or a time such as 2024-03-05 14:30:00");
    if (!stamp->date(order).ok()) {
      cell.fail(!stamp->year_last               ? "is not in the calendar"
                : order == DateOrder::day_first ? "is not in the calendar, with the day first"
                                                : "is not in the calendar, with the month first");
    }
    if (last &&
        (last->zoned != stamp->zoned || last->year.has_value() != stamp->year.has_value())) {
      cell.fail(
          "differs from the row before: all need a date or none, and all a time zone or none");
    }
    if (last && !stamp->year && last->seconds - stamp->seconds > seconds_a_day / 2) {
      cell.fail("seems to be past midnight. Add the dates, or sort the rows by time.");
    }
    const sys_days day = stamp->date(order);
    if (stamp->year) timeline.origin = std::min(day, timeline.origin.value_or(day));
    timeline.utc = stamp->zoned;
    last = stamp;
  }
  std::vector<double> values;
  for (const std::optional<Stamp>& stamp : stamps) {
    double& value = values.emplace_back(stamp ? stamp->seconds / timeline.unit_in_seconds() : NAN);
    if (stamp && stamp->year) {
      value += double((sys_days(stamp->date(order)) - *timeline.origin).count());
    }
  }
  return values;
}
