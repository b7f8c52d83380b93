// The Gauss transform: local sums from a grid of moments, in one or two dimensions. Queries are
// taken cell by cell, so that those in a cell share its expansion.
#pragma once

#include "lsq/detail/parallel.hpp"
#include "lsq/local/methods/translation.hpp"

namespace lsq::detail::local {

class GaussTransform {
 public:
  explicit GaussTransform(const Job<double>& job) : grid_(job) {
    for (int power = 1; power <= job.powers() && usable(); ++power) {
      for (const MomentGrid::Side* side : {&grid_.across, &grid_.down}) {
        translations_.emplace_back(*side, power, job.model().degree);
      }
    }
  }

  [[nodiscard]] bool usable() const { return grid_.sources > 0; }

  /// Answers the job's queries, in any order. Returns those that it could not.
  [[nodiscard]] List<Index> answer(const Job<double>& job) const {
    const Index count = job.queries.rows, rows = grid_.down.served.size();
    List<double> keys(count);
    for (Index q = 0; q < count; ++q) {
      const Index column = served_cell(grid_.across, job, q),
                  row = grid_.down.terms == 1 ? 0 : served_cell(grid_.down, job, q);
      keys[q] = column < 0 || row < 0 ? -1 : static_cast<double>(column * rows + row);
    }
    const Array<Keyed<double>> order = sorted(keys.data(), count);

    constexpr Index task_size = 4096;
    List<Index> cuts(1);
    for (Index i = 1; i <= count; ++i) {
      const auto column = [&](Index at) { return static_cast<Index>(order[at].key) / rows; };
      if (i == count || (i - cuts.back() >= task_size && column(i) != column(i - 1))) {
        cuts.push_back(i);
      }
    }
    std::vector<List<Index>> failed(static_cast<std::size_t>(cuts.size() - 1));
    parallel_for(std::ssize(failed), true, [&](Index task) {
      answer(job, order.data() + cuts[task], order.data() + cuts[task + 1], failed.data()[task]);
    });
    return joined(failed);
  }

 private:
  /// The query's place among the cells served, or −1.
  static Index served_cell(const MomentGrid::Side& side, const Job<double>& job, Index q) {
    Index cell = 0;
    side.cells.locate(Pack<double, 1>(job.queries(q, side.column)), &cell);
    return cell >= side.served.begin && cell < side.served.end ? cell - side.served.begin : -1;
  }

  void answer(const Job<double>& job, const Keyed<double>* next, const Keyed<double>* end,
              List<Index>& failed) const {
    for (; next != end && next->key < 0; ++next) failed.push_back(next->index);
    LocalSystems<double> batch(job);
    std::vector<LocalExpansion> expansions;
    for (int power = 1; power <= job.powers(); ++power) {
      expansions.emplace_back(job, grid_, translations_.data() + 2 * (power - 1), power);
    }
    const MomentGrid::Side* sides[] = {&grid_.across, &grid_.down};
    for (double key = -1; next != end;) {
      const Index rows = grid_.down.served.size(), place = static_cast<Index>(next->key);
      const Index cell[] = {place / rows + grid_.across.served.begin,
                            place % rows + grid_.down.served.begin};
      for (LocalExpansion& expansion : expansions) {
        if (key != next->key) expansion.move_to(cell[0], cell[1]);
      }
      Index queries[batch_size], count = 0;
      for (key = next->key; next != end && next->key == key && count < batch_size; ++next) {
        queries[count++] = next->index;
      }
      batch.start({queries, static_cast<std::size_t>(count)});

      alignas(64) double offsets[2 * batch_size] = {};
      for (Index axis = 0; axis < job.training.axes.size(); ++axis) {
        const MomentGrid::Side& side = *sides[axis];
        batch.centre.set(axis, side.cells.centre(cell[axis]), 1 / side.cells.width);
        for (Index i = 0; i < count; ++i) {
          offsets[axis * batch_size + i] =
              batch.centre.offset<double>(axis, job.queries(queries[i], side.column));
        }
      }
      for (const LocalExpansion& expansion : expansions) expansion.add_to(batch, offsets);
      batch.add_tail_error(grid_.weight, grid_.cutoff, (grid_.cutoff + 1) * job.fixed_radius);
      batch.finish(failed);
    }
  }

  MomentGrid grid_;
  std::vector<TranslationOperator> translations_;
};

}  // namespace lsq::detail::local
