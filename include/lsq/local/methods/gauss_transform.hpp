// The Gauss transform: local sums from a grid of moments, in one or two dimensions. Queries are
// taken cell by cell, so that those in a cell share its expansion.
#pragma once

#include "lsq/detail/lazy.hpp"
#include "lsq/detail/parallel.hpp"
#include "lsq/local/methods/translation.hpp"

namespace lsq::detail::local {

template <std::same_as<double> T>
class GaussTransform {
 public:
  explicit GaussTransform(const LocalProblem<T>& problem) : grid_(problem) {
    for (int power = 1; power <= problem.powers() && usable(); ++power) {
      for (const GridSide* side : {&grid_.across, &grid_.down}) {
        translations_.emplace_back(*side, power, problem.model().degree);
      }
    }
  }

  [[nodiscard]] bool usable() const { return grid_.sources > 0; }

  /// Takes queries in any order. Returns those that it could not.
  [[nodiscard]] List<Index> answer(const LocalProblem<T>& problem, const Queries<T>& queries,
                                   Outputs<T> out) const {
    const Index count = queries.rows, rows = grid_.down.served.size();
    List<double> keys(count);
    for (Index q = 0; q < count; ++q) {
      const Index column = served_cell(grid_.across, queries, q),
                  row = grid_.down.terms == 1 ? 0 : served_cell(grid_.down, queries, q);
      keys[q] = column < 0 || row < 0 ? -1 : static_cast<double>(column * rows + row);
    }
    const List<Keyed<double>> order = sorted(keys.data(), count);

    constexpr Index task_size = 4096;
    List<Index> cuts(1, 0);
    for (Index i = 1; i <= count; ++i) {
      const auto column = [&](Index at) { return static_cast<Index>(order[at].key) / rows; };
      if (i == count || (i - cuts.back() >= task_size && column(i) != column(i - 1))) {
        cuts.push_back(i);
      }
    }
    return parallel_gather(cuts.size() - 1, [&](Index task, List<Index>& failed) {
      answer(problem, queries, out, order.data() + cuts[task], order.data() + cuts[task + 1],
             failed);
    });
  }

 private:
  /// The query's place among the cells served, or −1.
  static Index served_cell(const GridSide& side, const Queries<T>& queries, Index q) {
    Index cell = 0;
    side.cells.locate(Pack<double, 1>(queries(q, side.column)), &cell);
    return cell >= side.served.begin && cell < side.served.end ? cell - side.served.begin : -1;
  }

  void answer(const LocalProblem<T>& problem, const Queries<T>& queries, Outputs<T> out,
              const Keyed<double>* next, const Keyed<double>* end, List<Index>& failed) const {
    for (; next != end && next->key < 0; ++next) failed.push_back(next->index);
    ExpansionCentre<T> centre(problem.model());
    LocalSystems<T> systems(problem, queries, centre, out);
    std::vector<LocalExpansion<T>> expansions;
    for (int power = 1; power <= problem.powers(); ++power) {
      expansions.emplace_back(problem, grid_, translations_.data() + 2 * (power - 1), power);
    }
    const GridSide* sides[] = {&grid_.across, &grid_.down};
    for (double key = -1; next != end;) {
      const Index rows = grid_.down.served.size(), place = static_cast<Index>(next->key);
      const Index cell[] = {place / rows + grid_.across.served.begin,
                            place % rows + grid_.down.served.begin};
      for (LocalExpansion<T>& expansion : expansions) {
        if (key != next->key) expansion.move_to(cell[0], cell[1]);
      }
      Index group[batch_size], count = 0;
      for (key = next->key; next != end && next->key == key && count < batch_size; ++next) {
        group[count++] = next->index;
      }
      systems.start({group, static_cast<std::size_t>(count)}, 0);

      alignas(64) double offsets[2 * batch_size] = {};
      for (Index axis = 0; axis < problem.training.axes.size(); ++axis) {
        const GridSide& side = *sides[axis];
        centre.set(axis, side.cells.centre(cell[axis]), 1 / side.cells.width);
        for (Index i = 0; i < count; ++i) {
          offsets[axis * batch_size + i] =
              centre.template offset<T>(axis, queries(group[i], side.column));
        }
      }
      for (LocalExpansion<T>& expansion : expansions) expansion.add_to(systems, offsets);
      systems.add_tail_error(grid_.weight, grid_.cutoff, (grid_.cutoff + 1) * problem.fixed_radius);
      systems.solve(failed);
    }
  }

  MomentGrid<T> grid_;
  std::vector<TranslationOperator> translations_;
};

/// The fewest that repay the tables of the transform.
inline constexpr Index rows_to_bin_on_line = 10000;

/// The method. It keeps the transforms of one smoother, each made when it is first needed.
template <class T>
class GaussTransforms {
 public:
  [[nodiscard]] bool applies(const LocalProblem<T>& problem, const Columns<T>& queries) const {
    if (!problem.is_smooth() || !pays(problem, queries.rows)) return false;
    if (problem.request.variance && problem.weights.reweighted()) {
      return false;  // no moments of ρ²w
    }
    return transform(problem).usable();
  }

  [[nodiscard]] std::optional<List<Index>> answer(const LocalProblem<T>& problem,
                                                  const Columns<T>& queries, Outputs<T> out) const {
    return transform(problem).answer(problem, {queries, problem.fixed_radius}, out);
  }

 private:
  /// The rows must repay its tables. In the plane a lone query also translates every cell in reach,
  /// each at the cost of summing some hundred rows.
  static bool pays(const LocalProblem<T>& problem, Index queries) {
    constexpr Index rows_in_plane = 3000, few_queries = 8, rows_a_cell = 100;
    const Index rows = problem.training.rows();
    if (problem.training.axes.size() == 1) return rows >= rows_to_bin_on_line;
    return rows >= rows_in_plane &&
           (queries > few_queries || T(rows) > T(rows_a_cell) * covering_cells(problem));
  }

  [[nodiscard]] LSQ_NOINLINE const GaussTransform<T>& transform(
      const LocalProblem<T>& problem) const {
    return transforms_[problem.request.variance ? 1 : 0].get(
        [&] { return GaussTransform<T>(problem); });
  }

  Lazy<GaussTransform<T>> transforms_[2];  ///< without variances, and with
};

/// Its cells hold no more digits than those of a double.
template <>
class GaussTransforms<long double> {};

}  // namespace lsq::detail::local
