// Reads columns of numbers from delimited text, as people save it.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

struct Column {
  std::string name;
  std::vector<double> values;
};

struct Sheet {
  std::vector<Column> columns;     ///< in the order asked for
  std::vector<std::size_t> lines;  ///< where each row stands in the file, from 1
  std::size_t left_out = 0;        ///< rows with an empty or NA cell
  bool has_header = false;
};

/// A finite number with a decimal point, and nothing else.
std::optional<double> to_number(std::string_view text);

/// `wanted` holds names, in any letter case, or numbers from 1. `decimal` is '.' or ',', or 0 to
/// tell from the file. Throws std::runtime_error on what is not a number or is ambiguous.
Sheet read_sheet(std::string_view text, const std::vector<std::string>& wanted, char decimal);
