// The rows of each of many fits, and the table that takes their results.
#pragma once

#include "lsq/detail/matrix.hpp"

namespace lsq::detail {

/// Ranges of rows, none of them empty, whose two ends never move back. Groups are windows too.
struct Windows {
  Index count = 0;
  Index length = 0;               ///< window i is so many rows up to row i, or as many as there are
  const Range* ranges = nullptr;  ///< unless the windows are listed here
  Index least_rows = 1;           ///< a window in which fewer rows count has no fit
  Index first_fit = 0;            ///< nor has a window before this one
  bool disjoint = false;          ///< whether no two share a row

  [[nodiscard]] Range operator[](Index i) const {
    return ranges != nullptr ? ranges[i] : Range{std::max<Index>(0, i + 1 - length), i + 1};
  }
  /// The rows of all these windows.
  [[nodiscard]] Range rows(Range windows) const {
    return {(*this)[windows.begin].begin, (*this)[windows.end - 1].end};
  }
  /// The first window after i that starts after this row, or `end` if none before it does.
  [[nodiscard]] Index first_after(Index row, Index i, Index end) const {
    if (ranges == nullptr) return std::min(end, std::max(i + 1, row + length));
    for (++i; i < end && ranges[i].begin <= row;) ++i;
    return i;
  }
};

/// Consecutive windows that share a row which counts. It is a centre that suits them all.
struct WindowRun {
  Range windows;
  Index shared_row;
};

/// Column-major results with a row for each window:
/// p·k columns for θ and its errors, and k for σ and R². All but the coefficients are null if no
/// statistics are wanted.
template <class T>
struct FitTable {
  T* coefficients = nullptr;
  T* standard_errors = nullptr;
  T* sigma = nullptr;
  T* r_squared = nullptr;
  Index* observations = nullptr;
  bool for_float = false;  ///< whether the numbers have to be in the range of float

  [[nodiscard]] bool has_statistics() const { return observations != nullptr; }
};

}  // namespace lsq::detail
