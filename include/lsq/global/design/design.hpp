// X without its numbers: the basis, the working columns that stand for it, and how many rows of
// them are made at a time.
#pragma once

#include "lsq/global/design/structure.hpp"
#include "lsq/global/footprint.hpp"

namespace lsq::detail {

/// What is made of a block of rows besides reading it.
enum class Stored { nothing, columns, extended_columns };

template <class T>
struct Design {
  BasisRef<T> basis;
  const DesignStructure& structure;
  std::size_t budget = Workspace::budget();
  bool equal_weights = false;  ///< whether every positive weight is taken as 1

  /// As many rows as the first-level cache holds, or for many columns enough to repay the set-up of
  /// a tile.
  [[nodiscard]] LSQ_NOINLINE Index block_rows(Index rows, Stored stored) const {
    constexpr Index cached_numbers = 3200, narrow = 16;  // 25 KiB of doubles, up to so many columns
    constexpr Index wide_rows = 192, most_numbers = 1 << 21;
    const Index copies = static_cast<Index>(stored);
    const Index working = copies > 0 ? round_up(structure.columns() + structure.responses, 4) : 0;
    const Index read = structure.predictors + structure.responses + 2 + structure.basis_outputs();
    const Index widest = std::max(working, read);
    Index room = working <= narrow && read <= 2 * narrow + 2
                     ? cached_numbers / widest - max_lanes
                     : std::min(wide_rows, most_numbers / widest);
    if (budget > 0) {
      room = std::min(room, spare(stored) / (copies * working + read + 1) - max_lanes);
    }
    return std::max(max_lanes, std::min(room / max_lanes * max_lanes, round_up(rows, max_lanes)));
  }

 private:
  /// The numbers that the budget leaves for blocks. A basis that is called may need some too.
  [[nodiscard]] Index spare(Stored stored) const {
    const Footprint footprint{structure.coefficients, structure.responses, structure.predictors,
                              structure.degree, structure.is_polynomial()};
    const Index left = static_cast<Index>(budget / sizeof(T)) -
                       footprint.pass_numbers(stored == Stored::extended_columns ? 2 : 1);
    return structure.evaluates() ? left * 2 / 3 : left;
  }
};

}  // namespace lsq::detail
