// Many queries on a line: the Gaussian's results are smooth, so they are interpolated.
#pragma once

#include "lsq/detail/parallel.hpp"
#include "lsq/local/methods/cells.hpp"
#include "lsq/local/problem/problem.hpp"

namespace lsq::detail::local {

template <std::same_as<double> T>
class ChebyshevInterpolant {
 public:
  /// Lays cells of the given width where the queries are dense.
  ChebyshevInterpolant(const LocalProblem<T>& problem, const Columns<T>& queries, double width)
      : problem_(problem), x_(queries.data), count_(queries.rows) {
    const Index count = count_;
    const Interval<double> span = densest(x_, count, width * static_cast<double>(count / 8));
    if (width < finest_cell * std::max(-span.low, span.high)) return;
    cells_ = Cells({span.low - width, span.high + width}, width);
    slots_ = List<Index>(cells_.count, 0);
    // A cell pays for its nodes from about step × hits queries. The step is a prime, so that the
    // sample falls in with no usual pattern.
    constexpr Index step = 23, hits = 2;
    for (Index q = 0; q < count; q += step) {
      Index cell = 0;
      cells_.locate(Pack<double, 1>(x_[q]), &cell);
      if (cells_.holds(cell)) ++slots_[cell];
    }
    for (Index cell = 0; cell < cells_.count; ++cell) {
      if (std::exchange(slots_[cell], 0) >= hits) chosen_.push_back(cell);
    }
  }

  /// The queries whose answers `fit` needs.
  [[nodiscard]] Columns<double> nodes() const {
    const SharedMatrix<T> nodes = allocate<T>(chosen_.size() * cell_terms, 1);
    double* x = nodes.data;
    for (Index i = 0; i < cell_terms; ++i) {
      const double offset = cell_node(i) * cells_.width / 2;
      for (Index c = 0; c < chosen_.size(); ++c) {
        x[c * cell_terms + i] = cells_.centre(chosen_[c]) + offset;
      }
    }
    return nodes;
  }

  /// Keeps the cells on which the answers at the nodes lie on a polynomial.
  void fit(const Columns<double>& nodes, MatrixView<const T> answers) {
    const Index size = problem_.outputs() * cell_terms;
    polynomials_ = List<double>((chosen_.size() + 1) * size);
    std::fill_n(polynomials_.data(), size, 0.0);  // slot 0 stands for no polynomial
    for (Index c = 0; c < chosen_.size(); ++c) {
      double s[cell_terms];  // where the nodes are after rounding
      for (Index i = 0; i < cell_terms; ++i) {
        s[i] = (nodes(c * cell_terms + i, 0) - cells_.centre(chosen_[c])) * 2 / cells_.width;
      }
      const NodeInterpolation interpolate(s);
      bool smooth = true;
      for (Index output = 0; output < problem_.outputs() && smooth; ++output) {
        double* f = polynomials_.data() + (c + 1) * size + output * cell_terms;
        std::copy_n(&answers(c * cell_terms, output), cell_terms, f);
        double least = std::abs(f[0]), most = 0;
        for (Index i = 0; i < cell_terms; ++i) {
          smooth = smooth && is_finite(f[i]);
          least = std::min(least, std::abs(f[i]));
          most = std::max(most, std::abs(f[i]));
        }
        interpolate(f);
        // The last two Chebyshev coefficients, and the rounding of the largest value.
        const double error =
            std::abs(f[15]) / 0x1p14 + std::abs(f[14]) / 0x1p13 + 16 * epsilon<double> * most;
        smooth = smooth && error < tolerance * (least + unit(output));
      }
      if (smooth) slots_[chosen_[c]] = (c + 1) * size;
    }
  }

  /// Returns the queries that lie in no kept cell.
  [[nodiscard]] List<Index> answer(Outputs<T> out) const {
    constexpr Index task_size = 1 << 16;
    return parallel_gather(
        (count_ + task_size - 1) / task_size, [&](Index task, List<Index>& failed) {
          const Range queries{task * task_size, std::min(count_, (task + 1) * task_size)};
          const Index whole = queries.end - queries.size() % max_lanes;
          vectorised<EvaluateLoop, T>(*this, Range{queries.begin, whole}, out, failed);
          EvaluateLoop::template run<Pack<T, 1>>(*this, Range{whole, queries.end}, out, failed);
        });
  }

 private:
  static constexpr double tolerance = 4e-12;

  /// What an output's error is measured against, besides its own size.
  [[nodiscard]] double unit(Index output) const {
    if (output >= problem_.values()) return 0;
    const double per_length = problem_.profile != nullptr
                                  ? 1 / problem_.model().features[0].range
                                  : problem_.training.axes[0].scale / problem_.fixed_radius;
    return problem_.weights.spread(output) * (problem_.request.target == Request::Target::value
                                                  ? 1
                                                  : std::pow(per_length, problem_.request.order));
  }

  struct EvaluateLoop {
    template <class P>
    LSQ_INLINE static void run(const ChebyshevInterpolant& curve, Range queries, Outputs<T> out,
                               List<Index>& failed) {
      const Cells cells = curve.cells_;
      const Index* slots = curve.slots_.data();

      for (Index q = queries.begin; q < queries.end; q += P::size) {
        Index slot[std::size_t{P::size}];
        const Powers<P> powers(cells.locate(P::load(curve.x_ + q), slot));
        bool all = true;
        LSQ_UNROLL
        for (Index& cell : slot) {
          cell = cells.holds(cell) ? slots[cell] : 0;
          all &= cell != 0;
        }
        for (Index output = 0; output < out.cols; ++output) {
          const double* polynomials = curve.polynomials_.data() + output * cell_terms;
          P terms[std::size_t{P::size}];
          LSQ_UNROLL
          for (int lane = 0; lane < P::size; ++lane) {
            const double* f = polynomials + slot[lane];
            P total = P::load(f + cell_terms - P::size);
            LSQ_UNROLL
            for (Index m = cell_terms - 2 * P::size; m >= 0; m -= P::size) {
              total = mul_add(total, powers.step(lane), P::load(f + m));
            }
            terms[lane] = total * powers.of(lane);
          }
          sum_each(terms).store(&out(q, output));
        }
        for (int lane = 0; lane < P::size && !all; ++lane) {
          if (slot[lane] == 0) failed.push_back(q + lane);
        }
      }
    }
  };

  const LocalProblem<T>& problem_;
  const double* x_;
  Index count_;
  Cells cells_;
  List<Index> slots_, chosen_;
  List<double> polynomials_;
};

/// A width that varies is smooth only between its knots. This scale puts those at whole numbers
/// plus half a cell, so that no cell straddles one.
class KnotScale {
 public:
  KnotScale(const WidthProfile& profile, double cell) : profile_(profile), shift_(cell / 2) {}

  [[nodiscard]] Columns<double> from_line(const Columns<double>& x) const {
    const SharedMatrix<double> places = allocate<double>(x.rows, 1);
    const double* knots = profile_.knots.data();
    for (Index q = 0; q < x.rows; ++q) {
      const Index i = profile_.piece(x(q, 0));
      places(q, 0) =
          static_cast<double>(i) + shift_ + (x(q, 0) - knots[i]) / (knots[i + 1] - knots[i]);
    }
    return places;
  }

  [[nodiscard]] Columns<double> to_line(const Columns<double>& places) const {
    const SharedMatrix<double> x = allocate<double>(places.rows, 1);
    const double *knots = profile_.knots.data(),
                 last = static_cast<double>(profile_.knots.size() - 2);
    for (Index q = 0; q < x.rows; ++q) {
      const double place = places(q, 0) - shift_, piece = std::clamp(std::floor(place), 0.0, last);
      const auto i = static_cast<Index>(piece);
      x(q, 0) = knots[i] + (place - piece) * (knots[i + 1] - knots[i]);
    }
    return x;
  }

 private:
  const WidthProfile& profile_;
  double shift_;
};

/// Each level has cells an eighth as wide, for where the curve turns sharply.
inline constexpr int interpolation_levels = 3;

/// The method. at_nodes(nodes, out) answers the nodes by the methods that follow it.
template <class AtNodes>
struct Interpolation {
  int level;
  const AtNodes& at_nodes;

  template <class T>
  [[nodiscard]] static bool applies(const LocalProblem<T>& problem, const Columns<T>& queries) {
    constexpr Index fewest_queries = 1024;
    return (problem.is_smooth() || problem.is_piecewise_smooth()) && queries.cols == 1 &&
           queries.rows >= fewest_queries;
  }

  /// Returns the queries that it rejects, or nothing if the nodes would not pay.
  template <class T>
  [[nodiscard]] std::optional<List<Index>> answer(const LocalProblem<T>& problem,
                                                  const Columns<T>& queries, Outputs<T> out) const {
    if (problem.profile != nullptr) {
      const T cell = std::ldexp(T(1), -1 - 3 * level);
      const KnotScale scale(*problem.profile, cell);
      const Columns<T> places = scale.from_line(queries);
      ChebyshevInterpolant<T> curve(problem, places, cell);
      const Columns<T> nodes = scale.to_line(curve.nodes());
      return interpolate(curve, nodes, scale.from_line(nodes), out);
    }
    const T radius = std::min(problem.fixed_radius / problem.training.axes[0].scale,
                              problem.model().features[0].range);
    ChebyshevInterpolant<T> curve(problem, queries, std::ldexp(radius, -1 - 3 * level));
    const Columns<T> nodes = curve.nodes();
    return interpolate(curve, nodes, nodes, out);
  }

  /// `places` are the nodes on the curve's own scale.
  template <class T>
  std::optional<List<Index>> interpolate(ChebyshevInterpolant<T>& curve, const Columns<T>& nodes,
                                         const Columns<T>& places, Outputs<T> out) const {
    if (nodes.rows == 0 || nodes.rows > out.rows / 2) return {};
    const SharedMatrix<T> values = allocate<T>(nodes.rows, out.cols);
    at_nodes(nodes, values);
    curve.fit(places, values);
    return curve.answer(out);
  }
};

}  // namespace lsq::detail::local
