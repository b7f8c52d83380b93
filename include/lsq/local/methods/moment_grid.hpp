// Unsorted rows binned into cells about a radius wide, without loss: each keeps its moments.
#pragma once

#include "lsq/local/methods/cells.hpp"
#include "lsq/local/problem/problem.hpp"

namespace lsq::detail::local {

struct GridSide {
  Cells cells;
  Index column = 0;
  Index terms = 1;
  double radius = 1;   ///< in cells
  Range served{0, 1};  ///< the cells whose queries have every row in reach on the grid
  Index halo = 0;      ///< cells each way that are in reach
};

/// How many cells one radius wide cover the data.
template <class T>
T covering_cells(const LocalProblem<T>& problem) {
  T count = 1;
  for (const auto& [column, scale] : problem.training.axes) {
    count *= problem.training.extents[column].length() * scale / problem.fixed_radius + 2;
  }
  return count;
}

/// One axis is treated as two, the second with one cell and one term.
template <std::same_as<double> T>
class MomentGrid {
 public:
  GridSide across, down;
  Index sources = 0;  ///< w, then w·y for each response
  double cutoff = 0;  ///< the u from which rows are out of reach
  double weight = 0;  ///< of all rows

  /// Leaves `sources` at 0 where the rows are too few for their cells.
  explicit MomentGrid(const LocalProblem<T>& problem)
      : cutoff(problem.kernel.cutoff(0, problem.truncation_exponent())) {
    constexpr Index rows_on_line = 48,
                    rows_in_plane = 16;  // that cost the other methods as much as a cell
    constexpr double unlimited = 1e9;
    const Index dimensions = problem.training.axes.size();
    const auto most_cells = static_cast<double>(problem.training.rows() /
                                                (dimensions == 1 ? rows_on_line : rows_in_plane));
    const double allowed = covering_cells(problem) <= most_cells / problem.powers()
                               ? unlimited
                               : std::pow(most_cells, 1.0 / static_cast<double>(dimensions));
    if (!cover(problem, 0, allowed, across) ||
        (dimensions == 2 && !cover(problem, 1, allowed, down))) {
      return;
    }

    sources = 1 + problem.responses();
    moments_.assign_zeros(sources * down.cells.count * down.terms * stride());
    double* table = moments_.data();
    weight = vectorised<BinLoop, T>(*this, problem, table);
  }

  /// Σ source·sᵃ·s′ᵇ over the cell (i, row) is at moments(source, row) + b·stride + i·16 + a.
  [[nodiscard]] const double* moments(Index source, Index row) const {
    return moments_.data() + (row * sources + source) * down.terms * stride();
  }
  [[nodiscard]] Index stride() const { return across.cells.count * cell_terms + max_lanes; }

 private:
  /// Lays at most `allowed` cells along an axis: over all the rows, or else over the bulk of them.
  LSQ_COLD bool cover(const LocalProblem<T>& problem, Index axis, double allowed,
                      GridSide& side) const {
    constexpr double narrowing = 1.07;  // of a cell, by the rounding of its width
    constexpr Index margin = 3;         // cells beyond the data in which queries may still pass
    const auto [column, scale] = problem.training.axes[axis];
    const Interval<double> all = problem.training.extents[column];
    const double radius = problem.fixed_radius / scale;
    const double width = std::min(radius / std::sqrt(problem.powers()), all.length());
    if (width < finest_cell * std::max(-all.low, all.high) || width <= 0) return false;
    const double halo = std::min(std::ceil(cutoff * radius / width * narrowing),
                                 all.length() / width * narrowing + margin + 2);

    Interval<double> span = all;
    if (all.length() > allowed * width) {
      if (allowed < 3 * halo) return false;
      const double* x = problem.training.records.col(column);
      const double pad = (halo + margin) * width;
      span = densest(x, problem.training.rows(), allowed * width - 2 * pad);
      Index inside = 0, seen = 0;
      for (Index i = 0; i < problem.training.rows();
           i += problem.training.rows() / 64 + 1, ++seen) {
        inside += x[i] >= span.low && x[i] <= span.high;
      }
      if (4 * inside < 3 * seen) return false;
      span = {std::max(all.low, span.low - pad), std::min(all.high, span.high + pad)};
    }
    side = {Cells(span, width), column, cell_terms};
    side.radius = radius / side.cells.width;
    side.halo = static_cast<Index>(halo);
    side.served = {span.low > all.low ? side.halo : -margin,
                   side.cells.count + (span.high < all.high ? -side.halo : margin)};
    return true;
  }

  struct BinLoop {
    template <class P>
    LSQ_INLINE static void add(double* cell, const P* powers, const P& value) {
      LSQ_UNROLL
      for (Index a = 0; a < cell_terms; a += P::size) {
        mul_add(*powers++, value, P::load(cell + a)).store(cell + a);
      }
    }

    template <class P>
    LSQ_INLINE static double run(const MomentGrid& grid, const LocalProblem<T>& problem,
                                 double* table) {
      const TrainingData<T>& training = problem.training;
      const Cells across = grid.across.cells, down = grid.down.cells;
      const double *x = training.records.col(grid.across.column),
                   *y = training.records.col(grid.down.column);
      const Index n = training.rows(), terms = grid.down.terms, stride = grid.stride();
      const double *weights = problem.weights.data(), weight_scale = problem.weights.scale();
      const Index sources = grid.sources, stem_step = terms * stride,
                  row_step = sources * stem_step;
      List<double> buffer(sources * P::size);
      double* values = buffer.data();
      P total = 0;
      for (Index first = 0; first < n; first += P::size) {
        const Index at = std::min(first, n - P::size);  // the last pack overlaps the one before
        Index columns[std::size_t{P::size}], rows[std::size_t{P::size}] = {};
        double second[std::size_t{P::size}] = {};
        const Powers<P> powers(across.locate(P::load(x + at), columns));
        if (terms > 1) down.locate(P::load(y + at), rows).store(second);
        const P w = weights != nullptr ? P::load(weights + at) * weight_scale : P(1);
        total += w;
        w.store(values);
        for (Index r = 0; r + 1 < sources; ++r) {
          (w * (P::load(problem.weights.y(r) + at) - problem.weights.centre(r)))
              .store(values + (r + 1) * P::size);
        }
        for (auto lane = static_cast<int>(first - at); lane < P::size; ++lane) {
          if (!across.holds(columns[lane]) || !down.holds(rows[lane])) continue;
          P power[std::size_t{cell_terms / P::size}] = {powers.of(lane)};
          LSQ_UNROLL
          for (Index a = 1; a < cell_terms / P::size; ++a) {
            power[a] = power[a - 1] * powers.step(lane);
          }
          double* cell = table + rows[lane] * row_step + columns[lane] * cell_terms;
          if (terms == 1 && sources == 2) {  // the usual case, without loops
            add(cell, power, P(values[lane]));
            add(cell + stride, power, P(values[P::size + lane]));
            continue;
          }
          for (Index source = 0; source < sources; ++source) {
            P value = values[source * P::size + lane];
            for (Index b = 0; b < terms; ++b, cell += stride, value *= second[lane]) {
              add(cell, power, value);
            }
          }
        }
      }
      return sum(total);
    }
  };

  List<double> moments_;
};

}  // namespace lsq::detail::local
