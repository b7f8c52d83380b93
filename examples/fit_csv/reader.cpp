#include "reader.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <stdexcept>

namespace {

using std::size_t;
using std::string;
using std::string_view;
using Cells = std::vector<string>;

constexpr string_view delimiters = "\t;,| ";  // in the order in which they are tried
constexpr size_t most_title_rows = 100;
constexpr size_t absent = string::npos;

[[noreturn]] void fail_at(size_t line, const string& what) {
  throw std::runtime_error("line " + std::to_string(line) + what);
}

string_view trimmed(string_view text) {
  for (size_t before = 0; before != text.size();) {
    before = text.size();
    for (const string_view space : {" ", "\t", "\u00a0"}) {
      if (text.starts_with(space)) text.remove_prefix(space.size());
      if (text.ends_with(space)) text.remove_suffix(space.size());
    }
  }
  return text;
}

bool same_letters(string_view a, string_view b) {
  return std::equal(a.begin(), a.end(), b.begin(), b.end(), [](unsigned char p, unsigned char q) {
    return std::tolower(p) == std::tolower(q);
  });
}

bool is_one_of(string_view cell, std::initializer_list<string_view> words) {
  return std::any_of(words.begin(), words.end(), [&](auto w) { return same_letters(cell, w); });
}

bool is_missing(string_view cell) {
  return is_one_of(cell, {"", "NA", "N/A", "#N/A", "NaN", "null"});
}

bool is_total(const Cells& row) {
  string_view label = *std::find_if(row.begin(), row.end(), [](auto& c) { return !c.empty(); });
  if (label.ends_with(':')) label.remove_suffix(1);
  return is_one_of(label, {"total", "totals", "subtotal", "grand total", "sum"});
}

std::optional<double> with_either_mark(string cell) {
  std::replace(cell.begin(), cell.end(), ',', '.');
  return to_number(cell);
}

/// The rows of a text, one at a time, with quotes as in RFC 4180. Empty rows are passed over.
struct Rows {
  string_view rest;
  char delimiter;
  size_t next_line = 1;
  size_t line = 0;   ///< where the current row starts
  Cells cells{};     ///< of the current row, without the empty ones at its end
  size_t width = 0;  ///< the number of cells with those
  bool unclosed = false;

  bool next() {
    for (cells.clear(); cells.empty() && !rest.empty(); ++next_line) {
      line = next_line;
      do {
        cells.push_back(cell());
      } while (skip({&delimiter, 1}));
      skip("\r");
      skip("\n");
      width = cells.size();
      while (!cells.empty() && cells.back().empty()) cells.pop_back();
    }
    return !cells.empty();
  }

  bool skip(string_view start) {
    const bool found = rest.starts_with(start);
    if (found) rest.remove_prefix(start.size());
    return found;
  }

  template <class IsEnd>
  string_view take_until(IsEnd is_end) {
    const string_view taken(rest.begin(), std::find_if(rest.begin(), rest.end(), is_end));
    rest.remove_prefix(taken.size());
    return taken;
  }

  string cell() {
    string text;
    take_until([](char c) { return c != ' '; });
    while (skip("\"")) {
      text += take_until([](char c) { return c == '"'; });
      unclosed = !skip("\"");
      if (rest.starts_with('"')) text += '"';
    }
    next_line += static_cast<size_t>(std::count(text.begin(), text.end(), '\n'));
    text += take_until([&](char c) { return c == delimiter || c == '\n' || c == '\r'; });
    return string(trimmed(text));
  }
};

/// The column that a number such as "2" means.
size_t numbered(const string& choice) {
  size_t number = 0;
  const char* end = choice.data() + choice.size();
  return std::from_chars(choice.data(), end, number).ptr == end ? number - 1 : absent;
}

/// The column that a name or number means in a header. The exact letter case goes first.
size_t find_column(const Rows& header, const string& choice) {
  if (numbered(choice) != absent) {
    return numbered(choice) < header.width ? numbered(choice) : absent;
  }
  const auto begin = header.cells.begin(), end = header.cells.end();
  const bool exact = std::find(begin, end, choice) != end;
  const auto matches = [&](const string& c) {
    return exact ? c == choice : same_letters(c, choice);
  };
  if (std::count_if(begin, end, matches) > 1) {
    fail_at(header.line, " has several columns named \"" + choice + "\". Choose one by number.");
  }
  const auto found = std::find_if(begin, end, matches);
  return found == end ? absent : static_cast<size_t>(found - begin);
}

std::vector<size_t> find_columns(const Rows& header, const Cells& wanted) {
  std::vector<size_t> columns;
  for (const string& choice : wanted) columns.push_back(find_column(header, choice));
  std::erase(columns, absent);
  return columns;
}

/// The header, or the first row of a file without one: a row that has all the wanted columns.
/// Where they are all chosen by number, a header is the last row of text above the first number.
std::pair<Rows, bool> find_start(string_view text, const Cells& wanted) {
  const bool by_number = std::none_of(wanted.begin(), wanted.end(), [](const string& choice) {
    return numbered(choice) == absent;
  });
  const auto promise = [&](const Rows& rows) {
    return std::pair(find_columns(rows, wanted).size(), rows.delimiter == ' ' ? 0 : rows.width);
  };
  Rows nearest{text, ' '};
  for (const char delimiter : delimiters) {
    std::optional<Rows> header;
    Rows rows{text, delimiter};
    for (size_t count = 0; count < most_title_rows && rows.next(); ++count) {
      if (promise(rows) > promise(nearest)) nearest = rows;
      const std::vector<size_t> columns = find_columns(rows, wanted);
      if (columns.size() < wanted.size()) continue;
      if (!by_number) return {rows, true};
      const auto any = [&](auto test) {
        return std::any_of(columns.begin(), columns.end(),
                           [&](size_t j) { return j < rows.cells.size() && test(rows.cells[j]); });
      };
      if (any(with_either_mark)) return {header.value_or(rows), header.has_value()};
      if (any([](const string& cell) { return !is_missing(cell); })) header = rows;
    }
  }
  if (nearest.cells.empty()) throw std::runtime_error("found no table of two or more columns");
  for (const string& choice : wanted) {
    if (find_column(nearest, choice) != absent) continue;
    string message = " has no column \"" + choice + "\". Its columns are";
    for (size_t j = 0; const string& name : nearest.cells) {
      message.append(j == 0 ? " " : ", ").append(std::to_string(j + 1)).append(" \"" + name + '"');
      ++j;
    }
    fail_at(nearest.line, message);
  }
  throw std::runtime_error("found no numbers in the chosen columns");
}

/// Whether a number such as 1,234 or 12.500 could be one with a separator of thousands.
bool could_be_grouped(string_view cell, size_t mark) {
  const size_t first = cell.find_first_of("0123456789");
  return first < mark && cell[first] != '0' && mark - first <= 3 && cell.size() - mark == 4 &&
         cell.find_first_of("eE") == absent;
}

}  // namespace

std::optional<double> to_number(string_view text) {
  double sign = 1, value = 0;
  for (const string_view prefix : {"+", "\u2212"}) {  // from_chars knows only the hyphen
    if (!text.starts_with(prefix)) continue;
    text.remove_prefix(prefix.size());
    if (text.starts_with('-')) return {};
    sign = prefix == "+" ? 1 : -1;
    break;
  }
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size() || !std::isfinite(value)) return {};
  return sign * value;
}

Sheet read_sheet(string_view text, const Cells& wanted, char decimal) {
  if (text.find('\0') != absent) throw std::runtime_error("not UTF-8 text. Save it as CSV UTF-8.");
  if (text.starts_with("\ufeff")) text.remove_prefix(3);
  const std::pair<Rows, bool> start = find_start(text, wanted);
  const Rows& header = start.first;
  const std::vector<size_t> columns = find_columns(header, wanted);
  Sheet sheet;
  sheet.has_header = start.second;
  for (const size_t j : columns) {
    const bool named = sheet.has_header && j < header.cells.size() && !header.cells[j].empty();
    sheet.columns.push_back({named ? header.cells[j] : "column " + std::to_string(j + 1), {}});
  }

  Rows rows = header;
  const char usual_mark = rows.delimiter == ';' ? ',' : '.';
  char mark = decimal;  // the first that is seen holds for the file
  bool settled = mark != 0;
  string doubt;  // the first number that is ambiguous unless another settles the mark
  const auto number_in = [&](size_t j) {
    const string& cell = rows.cells[j];
    const auto message = [&](const string& what) {
      return "line " + std::to_string(rows.line) + ", column " + std::to_string(j + 1) + ": \"" +
             cell + "\" " + what;
    };
    const std::optional<double> value = with_either_mark(cell);
    if (!value) throw std::runtime_error(message("is not a plain, finite number"));
    if (const size_t at = cell.find_first_of(".,"); at != absent) {
      if (mark == 0) mark = cell[at];
      if (mark != cell[at]) throw std::runtime_error(message("lacks the decimal mark ") + mark);
      settled = settled || mark == usual_mark || !could_be_grouped(cell, at);
      if (!settled && doubt.empty()) doubt = message("could have decimals or thousands");
    }
    return *value;
  };

  for (bool more = !sheet.has_header || rows.next(); more; more = rows.next()) {
    if (rows.unclosed) fail_at(rows.line, " opens a quote that is never closed");
    if (rows.cells.size() > header.width || rows.width < header.cells.size()) {
      fail_at(rows.line, " has " + std::to_string(rows.width) + " cells, but line " +
                             std::to_string(header.line) + " has " + std::to_string(header.width));
    }
    if (is_total(rows.cells)) fail_at(rows.line, " looks like a total. Delete it, or rename it.");
    bool complete = true;
    for (size_t k = 0; const size_t j : columns) {
      const bool missing = j >= rows.cells.size() || is_missing(rows.cells[j]);
      sheet.columns[k++].values.push_back(missing ? 0 : number_in(j));
      complete = complete && !missing;
    }
    if (complete) {
      sheet.lines.push_back(rows.line);
    } else {
      for (Column& column : sheet.columns) column.values.pop_back();
      ++sheet.left_out;
    }
  }
  if (!settled && !doubt.empty()) {
    throw std::runtime_error(doubt + ". If they are decimals, pass --decimal " + mark +
                             " and if not, save the file without separators of thousands.");
  }
  if (sheet.lines.empty()) throw std::runtime_error("no row has a number in every chosen column");
  return sheet;
}
