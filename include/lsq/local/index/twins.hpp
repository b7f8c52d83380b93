// Records that are equal in every column, as those on a grid or on rating scales are.
#pragma once

#include <functional>

#include "lsq/detail/shared_matrix.hpp"

namespace lsq::detail::local {

template <class T>
class Twins {
 public:
  /// `extra`, unless null, is one more column.
  LSQ_COLD Twins(const Columns<T>& records, const T* extra) : kind_(records.rows) {
    const std::size_t slots = std::bit_ceil(2 * static_cast<std::size_t>(records.rows));
    List<Index> table(static_cast<Index>(slots), -1);  // of kinds, with open addressing
    for (Index i = 0; i < records.rows; ++i) {
      std::size_t hash = 0;
      for (Index j = 0; j < records.cols; ++j) hash = 31 * hash + std::hash<T>()(records(i, j));
      for (;; ++hash) {  // half the slots stay empty
        Index& kind = table.data()[hash % slots];
        if (kind < 0) {
          kind = firsts_.size();
          firsts_.push_back(i);
        }
        kind_[i] = kind;
        const Index first = firsts_[kind];
        if (first == i ||
            (are_equal(records, first, i) && (extra == nullptr || extra[first] == extra[i]))) {
          break;
        }
      }
    }
  }

  /// Whether records in spatial order have enough twins to repay the search for them.
  static bool are_common(const Columns<T>& records) {
    constexpr Index records_a_pair = 16;
    Index pairs = 0;
    for (Index i = 1; i < records.rows; ++i) pairs += Index{are_equal(records, i - 1, i)};
    return pairs > records.rows / records_a_pair;
  }

  /// The first record of each kind, in order, and the kind of record i.
  [[nodiscard]] const List<Index>& firsts() const { return firsts_; }
  [[nodiscard]] const List<Index>& kinds() const { return kind_; }

 private:
  static bool are_equal(const Columns<T>& records, Index a, Index b) {
    for (Index j = 0; j < records.cols; ++j) {
      if (records(a, j) != records(b, j)) return false;
    }
    return true;
  }

  List<Index> firsts_, kind_;
};

}  // namespace lsq::detail::local
