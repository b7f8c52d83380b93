// Rows in the order of their ids, in which each group is a window.
#pragma once

#include "lsq/many/fit_windows.hpp"

namespace lsq::detail {

struct Groups {
  List<std::int64_t> keys;
  List<Range> ranges;  ///< of each group, in the sorted rows
  List<Index> order;   ///< the row of the data for each sorted row; empty if they are the same
};

/// The rows by rising id, and within a group as they stand: a radix sort on the bits that differ.
inline List<Index> order_by_id(const List<std::int64_t>& ids) {
  constexpr unsigned digit_bits = 16;
  constexpr std::uint64_t digit_mask = (std::uint64_t{1} << digit_bits) - 1;
  const auto [lowest, highest] = std::minmax_element(ids.begin(), ids.end());
  const auto origin = static_cast<std::uint64_t>(*lowest);
  const std::uint64_t span = static_cast<std::uint64_t>(*highest) - origin;
  List<Index> order = indices({0, ids.size()}), sorted(ids.size()), next;
  for (unsigned shift = 0; shift < 64 && span >> shift != 0; shift += digit_bits) {
    const auto digit = [&](Index row) {
      const std::uint64_t offset = static_cast<std::uint64_t>(ids[row]) - origin;
      return static_cast<Index>(offset >> shift & digit_mask);
    };
    next.assign_zeros(static_cast<Index>(std::min(span >> shift, digit_mask)) + 2);
    for (Index row = 0; row < ids.size(); ++row) ++next[digit(row) + 1];
    for (Index d = 1; d < next.size(); ++d) next[d] += next[d - 1];
    for (const Index row : order) sorted[next[digit(row)]++] = row;
    std::swap(order, sorted);
  }
  return order;
}

/// Lists the groups of the ids id(0) … id(rows − 1). Returns false if they are out of order.
template <class IdOf>
bool list_groups(const IdOf& id, Index rows, Groups& groups) {
  groups.keys.clear(), groups.ranges.clear();
  for (Index begin = 0, end = 0; begin < rows; begin = end) {
    const std::int64_t key = id(begin);
    if (begin > 0 && key < groups.keys.back()) return false;
    while (end < rows && id(end) == key) ++end;
    groups.keys.push_back(key);
    groups.ranges.push_back({begin, end});
  }
  return true;
}

template <std::integral Id>
Groups groups_of(const InputView<Id>& input, Index rows) {
  if (input.rows != rows) fail("x has ", rows, " rows but ids has ", input.rows);
  if (input.cols != 1) fail("ids must be one column, but has ", input.cols);
  const auto id = [data = static_cast<const Id*>(input.data), step = input.row_step](Index row) {
    const auto key = static_cast<std::int64_t>(+data[row * step]);
    if (std::is_unsigned_v<Id> && key < 0) fail("ids is past the range of int64_t in row ", row);
    return key;
  };
  Groups groups;
  if (list_groups(id, rows, groups)) return groups;
  List<std::int64_t> ids(rows);
  for (Index row = 0; row < rows; ++row) ids[row] = id(row);
  groups.order = order_by_id(ids);
  list_groups([&](Index i) { return ids[groups.order[i]]; }, rows, groups);
  return groups;
}

/// Fills the table with a row for each group.
template <class T>
void fit_groups(const BasisRef<T>& basis, const Dataset<T>& data, const Settings<T>& settings,
                const Groups& groups, const FitTable<T>& table) {
  const Windows windows{
      .count = groups.ranges.size(), .ranges = groups.ranges.data(), .disjoint = true};
  if (groups.order.empty()) return fit_windows(basis, data, settings, windows, table);

  // The rows are checked where they stand, so that a message names the caller's row.
  const Index n = data.rows();
  const DesignStructure structure = structure_for(windows, basis, data);
  const Design<T> design{basis, structure};
  BlockReader<T> block(design, data, Checks::all, design.block_rows(n, Stored::nothing));
  for (Index position = 0; position < n;) block.next(position, n);

  List<T> sorted(n * data.inputs()), column(n);
  data.read(0, n, sorted.data(), n);
  for (Index c = 0; c < data.inputs(); ++c) {
    T* values = &sorted[c * n];
    std::copy_n(values, n, column.data());
    for (Index i = 0; i < n; ++i) values[i] = column[groups.order[i]];
  }
  fit_windows(basis, data.on(sorted.data(), n, n), settings, windows, table);
}
LSQ_ENTRY_POINT(fit_groups<double>);

}  // namespace lsq::detail
