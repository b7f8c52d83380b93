// Reads columns of numbers and dates from delimited text, as people save it.
#pragma once

#include "dates.hpp"

struct Column {
  std::string name;
  std::string unit{};  ///< from a row of units, or such as "days since 2024-03-05"
  std::vector<double> values{};
  std::optional<Timeline> timeline{};  ///< if the cells are dates or times
  std::vector<std::string> stamps{};   ///< those, as they are written
};

struct Sheet {
  std::vector<Column> columns;     ///< in the order asked for
  std::vector<std::size_t> lines;  ///< where each row stands in the file, from 1
  std::vector<std::string> notes;  ///< what was passed over or assumed
};

/// The user's word on what a file may leave in doubt.
struct Conventions {
  char decimal = 0;  ///< '.' or ',', or 0 to tell from the file
  DateOrder dates = DateOrder::unknown;
};

/// `wanted` holds names, in any letter case, or numbers from 1. Throws std::runtime_error on what
/// is neither a number nor a date, or is ambiguous.
Sheet read_sheet(std::string_view text, const std::vector<std::string>& wanted,
                 Conventions conventions);
