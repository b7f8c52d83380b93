// The cells of a column as text, and the steps that read one.
#pragma once

#include <algorithm>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

struct Cell {
  std::string text;  ///< empty if the value is missing
  std::size_t line = 0, column = 0;

  [[noreturn]] void fail(const std::string& what) const {
    throw std::runtime_error("line " + std::to_string(line) + ", column " + std::to_string(column) +
                             ": \"" + text + "\" " + what);
  }
};

inline bool is_digit(char c) { return c >= '0' && c <= '9'; }

/// Takes text from the front of `rest`.
struct Scanner {
  std::string_view rest;

  bool skip(std::string_view start) {
    const bool found = rest.starts_with(start);
    if (found) rest.remove_prefix(start.size());
    return found;
  }

  bool skip_any(std::initializer_list<std::string_view> starts) {
    return std::any_of(starts.begin(), starts.end(), [&](auto start) { return skip(start); });
  }

  template <class IsEnd>
  std::string_view take_until(IsEnd is_end) {
    const std::string_view taken(rest.begin(), std::find_if(rest.begin(), rest.end(), is_end));
    rest.remove_prefix(taken.size());
    return taken;
  }

  std::string_view digits() {
    return take_until([](char c) { return !is_digit(c); });
  }
};
