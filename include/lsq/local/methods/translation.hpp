// The moments of a grid, translated to the centre of one cell.
//
// A Gaussian is a product of one factor an axis. So two matrix products turn the moments of all
// cells in reach into Σ K·w·tᵃ·t′ᵇ about that centre, and a query in the cell takes its sums from
// those by a short series.
#pragma once

#include "lsq/detail/linalg/gemm.hpp"
#include "lsq/local/methods/kernel_series.hpp"
#include "lsq/local/methods/moment_grid.hpp"

namespace lsq::detail::local {

/// Along one side, for one power of K: row a holds, for each cell in reach, the polynomial in s
/// that equals Kᵖ·tᵃ there. Offsets t are in cells.
class TranslationOperator {
 public:
  LSQ_COLD TranslationOperator(const GridSide& side, int power, Index degree)
      : side_(side),
        count_(side.terms == 1 ? 1 : series_terms + 2 * degree),
        stride_((2 * side.halo + 1) * cell_terms + max_lanes),
        rows_(count_ * stride_),
        envelope_(2 * side.halo + 1, 1.0) {
    if (side.terms == 1) return;
    double nodes[cell_terms], values[cell_terms];
    for (Index i = 0; i < cell_terms; ++i) nodes[i] = cell_node(i);
    const NodeInterpolation interpolate(nodes);
    for (Index cell = 0; cell <= 2 * side.halo; ++cell) {
      const auto t = [&](Index i) { return static_cast<double>(cell - side.halo) + nodes[i] / 2; };
      for (Index i = 0; i < cell_terms; ++i) {
        values[i] = std::exp(-power * std::pow(t(i) / side.radius, 2) / 2);
      }
      for (Index a = 0; a < count_; ++a) {
        double* polynomial = rows_.data() + a * stride_ + cell * cell_terms;
        std::copy_n(values, cell_terms, polynomial);
        interpolate(polynomial);
        for (Index i = 0; i < cell_terms; ++i) values[i] *= t(i);
      }
      // By Cramér's inequality, every derivative of K is bounded by a multiple of √K.
      const double gap =
          std::max(0.0, std::abs(static_cast<double>(cell - side.halo)) - 1) / side.radius;
      envelope_[cell] = std::exp(-power * gap * gap / 4);
    }
  }

  [[nodiscard]] Index count() const { return count_; }

  [[nodiscard]] Range reach(Index cell) const {
    return {std::max<Index>(0, cell - side_.halo),
            std::min(side_.cells.count, cell + side_.halo + 1)};
  }

  /// The rows, from the first cell in reach of `cell` on.
  [[nodiscard]] MatrixView<const double> rows(Index cell) const {
    const Range cells = reach(cell);
    return {rows_.data() + (cells.begin - cell + side_.halo) * cell_terms,
            cells.size() * cell_terms, count_, stride_};
  }

  [[nodiscard]] double envelope(Index cell, Index other) const {
    return envelope_[other - cell + side_.halo];
  }

 private:
  GridSide side_;
  Index count_, stride_;
  List<double> rows_;
  List<double> envelope_;
};

/// The moments of one power of K about one cell.
template <std::same_as<double> T>
class LocalExpansion {
 public:
  LocalExpansion(const LocalProblem<T>& problem, const MomentGrid<T>& grid,
                 const TranslationOperator* translations, int power)
      : problem_(problem),
        grid_(grid),
        across_(translations[0]),
        down_(translations[1]),
        power_(power),
        sources_(power == 1 ? grid.sources : 1),
        width_(round_up(across_.count(), max_lanes)),
        height_(grid.down.cells.count * grid.down.terms + max_lanes),
        partial_(sources_ * across_.count() * height_),
        done_(grid.down.cells.count, std::numeric_limits<Index>::min()),
        nearby_(done_.size()),
        moments_(sources_ * down_.count() * width_),
        terms_(2 * series_terms * batch_size) {}

  void move_to(Index column, Index row) {
    const Range columns = across_.reach(column), rows = down_.reach(row);
    const bool flat = grid_.down.terms == 1;
    std::fill_n(moments_.data(), sources_ * down_.count() * width_, 0.0);
    weight_ = 0;
    for (Index r = rows.begin; r < rows.end; ++r) {
      if (flat || done_[r] != column) sum_row(column, columns, r);
      weight_ += nearby_[r] * down_.envelope(row, r);
    }
    for (Index source = 0; source < sources_ && !flat; ++source) {
      gemm<T>({partial(source) + rows.begin * cell_terms, rows.size() * cell_terms, across_.count(),
               height_},
              down_.rows(row), {moments(source), across_.count(), down_.count(), width_});
    }
  }

  /// Fills the batch's sums. `offsets` holds its queries' t, and then their t′.
  void add_to(LocalSystems<T>& systems, const double* offsets) {
    for (Index axis = 0; axis < problem_.training.axes.size(); ++axis) {
      const KernelSeries<T> series{
          .power = power_,
          .envelope = {.inverse = 1 / (axis == 0 ? grid_.across : grid_.down).radius}};
      alignas(64) double inverse_radii[batch_size];
      std::fill_n(inverse_radii, batch_size, series.envelope.inverse);
      series.expand(offsets + axis * batch_size, inverse_radii, batch_size, terms(axis));
    }
    vectorised<SumLoop, T>(*this, systems);
    // Each power of t raises the derivatives, and so the error of the polynomials, about fourfold.
    const Monomials& monomials = problem_.model().monomials;
    for (Index j = 0; j < monomials.size(); ++j) {
      systems.add_error(power_, j, weight_ * (0.5 + std::pow(16, monomials[j].degree) / 8));
    }
  }

 private:
  [[nodiscard]] double* partial(Index source) {
    return partial_.data() + source * across_.count() * height_;
  }
  [[nodiscard]] double* moments(Index source) {
    return moments_.data() + source * down_.count() * width_;
  }
  [[nodiscard]] double* terms(Index axis) {
    return terms_.data() + axis * series_terms * batch_size;
  }

  /// The product along one row of cells, which the cells above and below use again.
  void sum_row(Index column, Range columns, Index row) {
    done_[row] = column;
    nearby_[row] = 0;
    for (Index c = columns.begin; c < columns.end; ++c) {
      nearby_[row] += grid_.moments(0, row)[c * cell_terms] * across_.envelope(column, c);
    }
    for (Index source = 0; source < sources_; ++source) {
      const MatrixView<const T> cells{grid_.moments(source, row) + columns.begin * cell_terms,
                                      columns.size() * cell_terms, grid_.down.terms,
                                      grid_.stride()};
      if (cells.cols == 1) {
        gemm<T>(cells, across_.rows(column), {moments(source), 1, across_.count(), 1});
        continue;
      }
      const MatrixView<T> out{partial(source) + row * cell_terms, cell_terms, across_.count(),
                              height_};
      fill(out, 0);
      if (nearby_[row] > 0) gemm<T>(cells, across_.rows(column), out);
    }
  }

  /// Σ K·source·tⁱ·t′ʲ = Σₐ cₐ Σ_b c′_b·M(a + i, b + j).
  struct SumLoop {
    template <class P>
    LSQ_INLINE static void run(LocalExpansion& self, const LocalSystems<T>& systems) {
      constexpr std::size_t packs = 4;  // independent sums, which hide the latency of each
      const LocalProblem<T>& problem = self.problem_;
      const Index second_terms = self.down_.count() == 1 ? 0 : series_terms, width = self.width_;
      for (Index source = 0; source < self.sources_; ++source) {
        const Index first = source == 0 ? 0 : problem.response_summand(source - 1);
        const Index degree = (source == 0 ? 2 : 1) * problem.model().degree;
        for (Index j = 0; j <= (second_terms == 0 ? 0 : degree); ++j) {
          for (Index lane = 0; lane < systems.count(); lane += Index{packs} * P::size) {
            for (Index a = series_terms + degree - j - 1; a >= 0; --a) {
              const double* moment = self.moments(source) + j * width + a;
              P inner[packs];
              LSQ_UNROLL
              for (P& total : inner) total = second_terms == 0 ? *moment : 0.0;
              // Terms whose orders add up to more than a series has are below its error.
              for (Index b = std::min(second_terms, series_terms + degree - a) - 1; b >= 0; --b) {
                const double* c = self.terms(1) + b * batch_size + lane;
                LSQ_UNROLL
                for (std::size_t k = 0; k < packs; ++k) {
                  inner[k] = mul_add(P::load(c + k * P::size), P(moment[b * width]), inner[k]);
                }
              }
              for (Index i = std::max<Index>(0, a - series_terms + 1); i <= std::min(a, degree - j);
                   ++i) {
                const Index summand = second_terms == 0 ? i : (i + j) * (i + j + 1) / 2 + j;
                double* sums = systems.sums(self.power_).col(first + summand) + lane;
                const double* c = self.terms(0) + (a - i) * batch_size + lane;
                LSQ_UNROLL
                for (std::size_t k = 0; k < packs; ++k) {
                  mul_add(P::load(c + k * P::size), inner[k], P::load(sums + k * P::size))
                      .store(sums + k * P::size);
                }
              }
            }
          }
        }
      }
    }
  };

  const LocalProblem<T>& problem_;
  const MomentGrid<T>& grid_;
  const TranslationOperator &across_, &down_;
  int power_;
  Index sources_, width_, height_;
  List<double> partial_;
  List<Index> done_;
  List<double> nearby_;
  List<double> moments_, terms_;
  double weight_ = 0;
};

}  // namespace lsq::detail::local
