// The rows that take part in a local fit: those without a NaN, and of positive weight.
#pragma once

#include "lsq/detail/checks.hpp"
#include "lsq/detail/shared_matrix.hpp"
#include "lsq/detail/sort.hpp"

namespace lsq::detail::local {

/// A record is a row of x and, for a basis that is no polynomial, its design row beside it. On a
/// globe its place follows.
template <class T>
struct KeptRows {
  /// Of the rows that are kept. One that is left out is only a query. w may have no columns.
  Columns<T> records, y, w;
  Columns<T> given_x{};         ///< with rows left out: the records of all rows,
  List<Index> given_rows{};     ///< where each kept row stood, and
  List<Index> missing_rows{};   ///< where those with a NaN did
  T weight_scale = 1;           ///< brings the weights near 1, so that their units cannot overflow
  List<Interval<T>> extents{};  ///< of the columns of a record

  [[nodiscard]] Index rows() const { return records.rows; }
  [[nodiscard]] Index given() const { return given_rows.empty() ? rows() : given_x.rows; }
  [[nodiscard]] Index given_row(Index i) const { return given_rows.empty() ? i : given_rows[i]; }
  [[nodiscard]] T weight(Index row) const { return w.cols == 0 ? 1 : w(row, 0) * weight_scale; }

  /// Where the rows stood that are left out.
  [[nodiscard]] List<Index> left_out_rows() const {
    List<Index> others(given_x.rows - rows() + 1);
    for (Index i = 0, kept = 0; i < given_x.rows; ++i) {
      others[i - kept] = i;
      kept += Index{kept < rows() && given_rows[kept] == i};
    }
    others.resize(others.size() - 1);
    return others;
  }

  /// About `size` rows, spread over the data.
  [[nodiscard]] List<Index> spread_rows(Index size) const {
    List<Index> chosen;
    for (Index i = 0; i < rows(); i += rows() / size + 1) chosen.push_back(i);
    return chosen;
  }
};

/// Appends the extents of columns from `first` on, up to one whose values are not all finite.
template <class T>
bool append_extents(const Columns<T>& columns, Index first, List<Interval<T>>& out) {
  for (Index j = first; j < columns.cols; ++j) {
    out.push_back({});
    if (!find_extent(columns.col(j), columns.rows, out.back())) return false;
  }
  return true;
}

template <class T>
T weight_scale_for(T heaviest) {
  if (heaviest == 0) fail("w is zero in every row");
  return std::ldexp(T(1), -std::max(std::ilogb(heaviest), std::numeric_limits<T>::min_exponent));
}

/// Checks each value. Returns the rows with a NaN.
template <class T>
LSQ_COLD List<Index> rows_to_skip(const KeptRows<T>& all, bool skip_missing) {
  List<Index> missing;
  for (Index i = 0; i < all.rows(); ++i) {
    bool complete = true;
    for (Index j = 0; j < all.records.cols; ++j) {
      complete &= check_value("x", i, all.records(i, j), skip_missing);
    }
    for (Index j = 0; j < all.y.cols; ++j) {
      complete &= check_value("y", i, all.y(i, j), skip_missing);
    }
    if (all.w.cols == 1) complete &= check_weight("w", i, all.w(i, 0), skip_missing);
    if (!complete) missing.push_back(i);
  }
  if (missing.size() == all.rows()) fail("no rows are left: every row has a NaN");
  return missing;
}

/// The other rows that have a weight, so that no later step can see another.
template <class T>
KeptRows<T> without_rows(const KeptRows<T>& all, List<Index> missing) {
  List<Index> places(all.rows());
  Index complete = 0, kept = 0;
  T heaviest = 0;
  for (Index i = 0; i < all.rows(); ++i) {
    if (i - complete < missing.size() && missing[i - complete] == i) continue;
    places[complete++] = i;
    heaviest = std::max(heaviest, all.weight(i));
  }
  const T scale = weight_scale_for(heaviest);
  for (Index i = 0; i < complete; ++i) {
    places[kept] = places[i];
    kept += Index{all.weight(places[i]) * scale > 0};
  }
  places.resize(kept);
  KeptRows<T> rows{gather_rows(all.records, places),
                   gather_rows(all.y, places),
                   gather_rows(all.w, places),
                   all.records,
                   std::move(places),
                   std::move(missing),
                   scale};
  append_extents(rows.records, 0, rows.extents);
  return rows;
}

/// Differences of x, and their reciprocals, must be numbers.
template <class T>
void check_ranges(const List<Interval<T>>& extents) {
  constexpr T least = std::numeric_limits<T>::min() / epsilon<T>;
  for (Index j = 0; j < extents.size(); ++j) {
    const T half = extents[j].high / 2 - extents[j].low / 2;
    if (extents[j].high == extents[j].low || (half > least && half < 1 / least)) continue;
    fail("column ", j, " of x runs from ", extents[j].low, " to ", extents[j].high,
         ", but a local fit needs a range between ", 2 * least, " and ", 2 / least);
  }
}

template <class T>
LSQ_COLD KeptRows<T> kept_rows(const Columns<T>& x, const Columns<T>& y, const Columns<T>& w,
                               bool skip_missing) {
  if (x.rows == 0) fail("x has no rows");
  KeptRows<T> rows{x, y, w};
  List<Interval<T>> others;
  const bool finite = append_extents(x, 0, rows.extents) && append_extents(y, 0, others) &&
                      append_extents(w, 0, others);
  if (!finite || (w.cols > 0 && others.back().low < 0)) {
    rows = without_rows(rows, rows_to_skip(rows, skip_missing));
  } else if (w.cols > 0) {
    const T scale = weight_scale_for(others.back().high);
    if (others.back().low * scale == 0) rows = without_rows(rows, {});
    rows.weight_scale = scale;
  }
  check_ranges(rows.extents);
  return rows;
}

}  // namespace lsq::detail::local
