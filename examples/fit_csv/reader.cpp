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

bool is_stamp(string_view cell) { return StampParser::parse(cell).has_value(); }
bool is_value(string_view cell) { return is_number(cell) || is_stamp(cell); }

/// The rows of a text, one at a time, with quotes as in RFC 4180. Empty rows are passed over.
struct Rows : Scanner {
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

  [[nodiscard]] string_view operator[](size_t j) const {
    return j < cells.size() ? string_view(cells[j]) : "";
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
  Rows nearest{{text}, ' '};
  for (const char delimiter : delimiters) {
    std::optional<Rows> header;
    Rows rows{{text}, delimiter};
    for (size_t count = 0; count < most_title_rows && rows.next(); ++count) {
      if (promise(rows) > promise(nearest)) nearest = rows;
      const std::vector<size_t> columns = find_columns(rows, wanted);
      if (columns.size() < wanted.size()) continue;
      if (!by_number) return {rows, true};
      const auto any = [&](auto test) {
        return std::any_of(columns.begin(), columns.end(), [&](size_t j) { return test(rows[j]); });
      };
      if (any(is_number)) return {header.value_or(rows), header.has_value()};
      if (any([](string_view cell) { return !is_missing(cell) && !is_stamp(cell); })) {
        header = rows;
      }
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

/// Whether a row has no value at all, and text such as "kg" or "1/s" in a chosen column.
bool has_units(const Rows& row, const std::vector<size_t>& columns) {
  const auto is_unit = [&](size_t j) {
    return !is_missing(row[j]) && !is_one_of(row[j], {"inf", "-inf"}) &&
           (!is_digit(row[j][0]) || row[j].starts_with("1/"));
  };
  return std::none_of(row.cells.begin(), row.cells.end(), is_value) &&
         std::any_of(columns.begin(), columns.end(), is_unit);
}

string without_brackets(string_view unit) {
  const bool enclosed = (unit.starts_with('(') && unit.find(')') == unit.size() - 1) ||
                        (unit.starts_with('[') && unit.ends_with(']'));
  return string(enclosed ? unit.substr(1, unit.size() - 2) : unit);
}

/// Reads the rows under the header: their lines and units into the sheet, and the chosen cells.
std::vector<std::vector<Cell>> read_cells(const Rows& header, bool has_header,
                                          const std::vector<size_t>& columns, Sheet& sheet) {
  constexpr size_t most_unit_rows = 2;  // some loggers add one that says how each was sampled
  std::vector<std::vector<Cell>> cells(columns.size());
  Rows rows = header;
  size_t unit_rows = 0;
  for (bool more = !has_header || rows.next(); more; more = rows.next()) {
    if (rows.unclosed) fail_at(rows.line, " opens a quote that is never closed");
    if (rows.cells.size() > header.width || rows.width < header.cells.size()) {
      fail_at(rows.line, " has " + std::to_string(rows.width) + " cells, but line " +
                             std::to_string(header.line) + " has " + std::to_string(header.width));
    }
    if (is_total(rows.cells)) fail_at(rows.line, " looks like a total. Delete it, or rename it.");
    if (sheet.lines.empty() && unit_rows < most_unit_rows && has_units(rows, columns)) {
      for (size_t k = 0; k < columns.size() && unit_rows == 0; ++k) {
        sheet.columns[k].unit = without_brackets(rows[columns[k]]);
      }
      sheet.notes.push_back("line " + std::to_string(rows.line) + " is taken as a row of units");
      ++unit_rows;
      continue;
    }
    sheet.lines.push_back(rows.line);
    for (size_t k = 0; const size_t j : columns) {
      cells[k++].push_back({string(is_missing(rows[j]) ? "" : rows[j]), rows.line, j + 1});
    }
  }
  return cells;
}

/// A column holds dates or times if its first cell does.
bool starts_stamps(const Cell& first) {
  if (is_number(first.text)) return false;
  if (is_stamp(first.text)) return true;
  const auto is_separator = [](char c) { return c == '/' || c == '.' || c == '-'; };
  if (is_digit(first.text[0]) &&
      std::count_if(first.text.begin(), first.text.end(), is_separator) == 2) {
    first.fail(
        "is no date that can be read in just one way. Write it as 2024-03-05 14:30:00, with all "
        "four digits of the year.");
  }
  first.fail("is neither a plain, finite number nor a date such as 2024-03-05 14:30:00");
}

void read_stamps(std::vector<Cell>& cells, DateOrder order, Column& column) {
  Timeline& timeline = column.timeline.emplace();
  column.values = read_times(cells, order, timeline);
  column.unit =
      timeline.origin ? "days since " + iso_date(*timeline.origin) : "seconds since 00:00";
  if (timeline.utc) column.unit += " UTC";
  for (Cell& cell : cells) column.stamps.push_back(std::move(cell.text));
}

void drop_incomplete_rows(Sheet& sheet) {
  std::vector<size_t> kept;
  for (size_t i = 0; i < sheet.lines.size(); ++i) {
    const auto is_missing_in = [i](const Column& column) { return std::isnan(column.values[i]); };
    if (std::none_of(sheet.columns.begin(), sheet.columns.end(), is_missing_in)) kept.push_back(i);
  }
  if (kept.empty()) throw std::runtime_error("no row has a number in every chosen column");
  if (const size_t left_out = sheet.lines.size() - kept.size(); left_out > 0) {
    sheet.notes.push_back("rows left out for an empty or NA cell: " + std::to_string(left_out));
  }
  const auto keep = [&](auto& items) {
    for (size_t k = 0; k < kept.size(); ++k) std::swap(items[k], items[kept[k]]);
    items.resize(kept.size());
  };
  keep(sheet.lines);
  for (Column& column : sheet.columns) {
    keep(column.values);
    if (column.timeline) keep(column.stamps);
  }
}

}  // namespace

Sheet read_sheet(string_view text, const Cells& wanted, Conventions conventions) {
  if (text.find('\0') != absent) throw std::runtime_error("not UTF-8 text. Save it as CSV UTF-8.");
  if (text.starts_with("\ufeff")) text.remove_prefix(3);
  const auto [header, has_header] = find_start(text, wanted);
  const std::vector<size_t> columns = find_columns(header, wanted);
  Sheet sheet;
  if (!has_header) sheet.notes.emplace_back("found no header, so the first row is data");
  for (const size_t j : columns) {
    const bool named = has_header && !header[j].empty();
    sheet.columns.push_back({named ? header.cells[j] : "column " + std::to_string(j + 1)});
  }
  std::vector<std::vector<Cell>> cells = read_cells(header, has_header, columns, sheet);

  DecimalMark mark(conventions.decimal, header.delimiter == ';' ? ',' : '.');
  for (const std::vector<Cell>& column : cells) mark.learn(column);
  for (size_t k = 0; k < columns.size(); ++k) {
    const auto first = std::find_if(cells[k].begin(), cells[k].end(),
                                    [](const Cell& cell) { return !cell.text.empty(); });
    if (first == cells[k].end()) {
      throw std::runtime_error("no row has a value for \"" + sheet.columns[k].name + '"');
    }
    if (starts_stamps(*first)) {
      read_stamps(cells[k], conventions.dates, sheet.columns[k]);
    } else {
      sheet.columns[k].values = mark.read(cells[k], sheet.notes);
    }
  }
  drop_incomplete_rows(sheet);
  return sheet;
}
