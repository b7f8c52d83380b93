// The rows that take part in a local fit: those without a NaN, and of positive weight.
#pragma once

#include "lsq/detail/input.hpp"
#include "lsq/detail/sort.hpp"

namespace lsq::detail::local {

template <class T>
class KeptRows {
 public:
  /// Of the rows that are kept. One that is left out is only a query.
  Columns<T> records, y, w;
  Columns<T> given_x;         ///< with rows left out: the records of all rows,
  List<Index> given_rows;     ///< where each kept row stood, and
  List<Index> missing_rows;   ///< where those with a NaN did
  T weight_scale = 1;         ///< brings the weights near 1, so that their units cannot overflow
  List<Interval<T>> extents;  ///< of the columns of a record

  KeptRows(Columns<T> x, Columns<T> responses, Columns<T> weights, bool skip_missing)
      : records(std::move(x)), y(std::move(responses)), w(std::move(weights)) {
    check_rows(skip_missing);
    check_ranges();
  }

  [[nodiscard]] Index rows() const { return records.rows; }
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

 protected:
  /// Appends the extents of columns from `first` on, if all their values are finite.
  static bool measure(const Columns<T>& table, Index first, List<Interval<T>>& out) {
    for (Index j = first; j < table.cols; ++j) {
      out.push_back({});
      if (!find_extent(table.col(j), table.rows, out.back())) return false;
    }
    return true;
  }

  /// About `size` rows, spread over the data.
  [[nodiscard]] List<Index> spread_rows(Index size) const {
    List<Index> chosen;
    for (Index i = 0; i < rows(); i += rows() / size + 1) chosen.push_back(i);
    return chosen;
  }

 private:
  LSQ_COLD void check_rows(bool skip_missing) {
    if (rows() == 0) fail("x has no rows");
    List<Interval<T>> others;
    const bool finite = measure(records, 0, extents) && measure(y, 0, others) &&
                        measure(w, 0, others) && (w.cols == 0 || others.back().low >= 0);
    if (finite && w.cols == 0) return;
    scale_weights(finite ? others.back().high : find_missing_rows(skip_missing));
    if (finite && others.back().low * weight_scale > 0) return;
    leave_out_rows();
    extents.clear();
    measure(records, 0, extents);
  }

  void scale_weights(T heaviest) {
    if (heaviest == 0) fail("w is zero in every row");
    weight_scale =
        std::ldexp(T(1), -std::max(std::ilogb(heaviest), std::numeric_limits<T>::min_exponent));
  }

  /// Returns the heaviest weight of the other rows.
  LSQ_COLD T find_missing_rows(bool skip_missing) {
    T heaviest = 0;
    for (Index i = 0; i < rows(); ++i) {
      bool complete = true;
      for (Index j = 0; j < records.cols; ++j) {
        complete &= check_value("x", i, records(i, j), skip_missing);
      }
      for (Index j = 0; j < y.cols; ++j) complete &= check_value("y", i, y(i, j), skip_missing);
      if (w.cols == 1) complete &= check_weight("w", i, w(i, 0), skip_missing);
      if (!complete) missing_rows.push_back(i);
      if (complete) heaviest = std::max(heaviest, weight(i));
    }
    if (missing_rows.size() == rows()) fail("no rows are left: every row has a NaN");
    return heaviest;
  }

  /// Keeps the complete rows of positive weight, so that no later step can see another.
  void leave_out_rows() {
    given_rows.resize(rows());
    Index kept = 0;
    for (Index i = 0, next = 0; i < rows(); ++i) {
      const bool missing = next < missing_rows.size() && missing_rows[next] == i;
      next += Index{missing};
      given_rows[kept] = i;
      kept += Index{!missing && weight(i) > 0};
    }
    given_rows.resize(kept);
    given_x = records;
    for (Columns<T>* table : {&records, &y, &w}) *table = table->select(given_rows);
  }

  /// Differences of x, and their reciprocals, must be numbers.
  LSQ_COLD void check_ranges() const {
    constexpr T least = std::numeric_limits<T>::min() / epsilon<T>;
    for (Index j = 0; j < extents.size(); ++j) {
      const T half = extents[j].high / 2 - extents[j].low / 2;
      if (extents[j].high == extents[j].low || (half > least && half < 1 / least)) continue;
      fail("column ", j, " of x runs from ", extents[j].low, " to ", extents[j].high,
           ", but a local fit needs a range between ", 2 * least, " and ", 2 / least);
    }
  }
};

}  // namespace lsq::detail::local
