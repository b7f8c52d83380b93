// Unsorted rows binned into cells about a radius wide, without loss: each keeps its moments.
#pragma once

#include "lsq/local/methods/cells.hpp"
#include "lsq/local/problem/problem.hpp"

namespace lsq::detail::local {

/// One axis is treated as two, the second with one cell and one term.
class MomentGrid {
 public:
  struct Side {
    Cells cells;
    Index column = 0;
    Index terms = 1;
    double radius = 1;   ///< in cells
    Range served{0, 1};  ///< the cells whose queries have every row in reach on the grid
    Index halo = 0;      ///< cells each way that are in reach
  };

  Side across, down;
  Index sources = 0;  ///< w, then w·y for each response
  double cutoff = 0;  ///< the u from which rows are out of reach
  double weight = 0;  ///< of all rows

  /// Leaves `sources` at 0 where the rows are too few for their cells.
  explicit MomentGrid(const Job<double>& job)
      : cutoff(job.shape.cutoff(0, job.truncation_exponent())) {
    const TrainingData<double>& training = job.training;
    // A cell costs as much as this many rows on the other paths.
    const Index dimensions = training.axes.size(), rows_a_cell = dimensions == 1 ? 48 : 16;
    const double most_cells = static_cast<double>(training.rows() / rows_a_cell);
    const double allowed = job.cells() <= most_cells / job.powers()
                               ? 1e9
                               : std::pow(most_cells, 1.0 / static_cast<double>(dimensions));
    if (!cover(job, 0, allowed, across) || (dimensions == 2 && !cover(job, 1, allowed, down))) {
      return;
    }

    sources = 1 + job.responses();
    moments_ = Array<double>(sources * down.cells.count * down.terms * stride());
    std::fill_n(moments_.data(), sources * down.cells.count * down.terms * stride(), 0.0);
    weight = vectorised<Bin, double>(*this, job);
  }

  /// Σ source·sᵃ·s′ᵇ over the cell (i, row) is at moments(source, row) + b·stride + i·16 + a.
  [[nodiscard]] double* moments(Index source, Index row) const {
    return moments_.data() + (row * sources + source) * down.terms * stride();
  }
  [[nodiscard]] Index stride() const { return across.cells.count * cell_terms + max_lanes; }

 private:
  /// Lays at most `allowed` cells along an axis: over all the rows, or else over the bulk of them.
  bool cover(const Job<double>& job, Index axis, double allowed, Side& side) const {
    constexpr Index margin = 3;  // cells beyond the data in which queries may still pass
    const auto [column, scale] = job.training.axes[axis];
    const Interval<double> all = job.training.extents[column];
    const double radius = job.fixed_radius / scale;
    const double width = std::min(radius / std::sqrt(job.powers()), all.length());
    if (width < finest_cell * std::max(-all.low, all.high) || width <= 0) return false;
    const double halo = std::min(std::ceil(cutoff * radius / width * 1.07),
                                 all.length() / width * 1.07 + margin + 2);

    Interval<double> span = all;
    if (all.length() > allowed * width) {
      if (allowed < 3 * halo) return false;
      const double* x = job.training.records.col(column);
      const double pad = (halo + margin) * width;
      span = densest(x, job.training.rows(), allowed * width - 2 * pad);
      Index inside = 0, seen = 0;
      for (Index i = 0; i < job.training.rows(); i += job.training.rows() / 64 + 1, ++seen) {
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

  struct Bin {
    template <class P>
    LSQ_INLINE static void add(double* cell, const P* powers, const P& value) {
      LSQ_UNROLL
      for (Index a = 0; a < cell_terms; a += P::size) {
        mul_add(*powers++, value, P::load(cell + a)).store(cell + a);
      }
    }

    template <class P>
    LSQ_INLINE static double run(const MomentGrid& grid, const Job<double>& job) {
      const TrainingData<double>& training = job.training;
      const Cells across = grid.across.cells, down = grid.down.cells;
      const double *x = training.records.col(grid.across.column),
                   *y = training.records.col(grid.down.column);
      const Index n = training.rows(), terms = grid.down.terms, stride = grid.stride();
      const double *weights = job.weights.data(), weight_scale = job.weights.scale();
      const Index sources = grid.sources, stem_step = terms * stride,
                  row_step = sources * stem_step;
      const Array<double> buffer(sources * P::size);
      double *values = buffer.data(), *table = grid.moments(0, 0);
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
          (w * (P::load(job.weights.y(r) + at) - job.weights.centre(r)))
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

  Array<double> moments_;
};

}  // namespace lsq::detail::local
