// The first query of a fit, if it comes alone: direct sums over all rows as they lie. That costs
// less than sorting them, which a fit that is asked only once would never win back.
#pragma once

#include "lsq/local/methods/direct.hpp"
#include "lsq/local/smoother.hpp"

namespace lsq::detail::local {

template <class T>
struct UnsortedSums {
  Radius<T> radius;

  [[nodiscard]] bool applies(const LocalProblem<T>& problem, const Columns<T>& queries) const {
    constexpr Index fewest_rows = 128;
    const TrainingData<T>& training = problem.training;
    const bool has_radius =
        problem.fixed_radius > 0 || (radius.neighbours > 0 && radius.scale == 1 &&
                                     problem.kernel.family != Family::exponential);
    const bool binning_is_quicker =
        training.axes.size() == 1 && problem.is_smooth() && training.rows() >= rows_to_bin_on_line;
    return queries.rows == 1 && training.rows() >= fewest_rows && has_radius &&
           !binning_is_quicker && training.is_surface() && !problem.weights.reweighted() &&
           training.is_first_use() && training.can_answer(queries, 0) &&
           !shows_blurred_ties(training);
  }

  /// Returns an empty list, or nothing if the query needs the sorted rows after all.
  [[nodiscard]] LSQ_COLD std::optional<List<Index>> answer(const LocalProblem<T>& problem,
                                                           const Columns<T>& query,
                                                           Outputs<T> out) const {
    const TrainingData<T>& training = problem.training;
    const SortedPoints<T> points(training.copy_of_records(), training.axes);
    const PointWeights<T> weights = problem.weights.by_row();
    const SortedProblem<T> all{problem, points, weights};
    const List<Range> rows(1, {0, training.rows()});
    const Index q = 0;

    const auto [reach, nearest] = reach_and_nearest(all, rows, query);
    const Queries<T> queries{query, reach};
    ExpansionCentre<T> centre(problem.model());
    centre.place(points.records(), nearest, reach);
    if (!resolves(problem, query, reach)) return {};
    PointBlock<T> block(all);
    LocalSystems<T> systems(problem, queries, centre, out);
    systems.start({&q, 1}, 0);
    add_points(block, rows, systems);
    List<Index> failed;
    systems.solve(failed);
    if (!failed.empty() || !is_spread_out(problem.model(), systems)) return {};
    return failed;
  }

 private:
  /// Of the range of a predictor: ten times the widest cluster of blurred ties. Only the sorted
  /// rows can tell whether a narrower window holds anything else.
  static constexpr T narrowest = T(1e-4);

  LSQ_COLD static bool shows_blurred_ties(const TrainingData<T>& training) {
    const List<Index> sample = training.spread_rows(median_sample);
    List<T> values(sample.size());
    for (Index a = 0; a < training.axes.size(); ++a) {
      for (Index i = 0; i < sample.size(); ++i) {
        values[i] = training.records(sample[i], training.axes[a].column);
      }
      if (restore_ties(values.data(), values.size(), training.window_size(a))) return true;
    }
    return false;
  }

  /// The radius of the window, and the row nearest the query.
  [[nodiscard]] Keyed<T> reach_and_nearest(const SortedProblem<T>& all, const List<Range>& rows,
                                           const Columns<T>& query) const {
    const Index n = all.points.count(), room = n + 2 * max_lanes, q = 0;
    List<Interval<T>> point;
    all.points.enclose(query, {&q, 1}, point);
    List<T> squares(2 * room);
    vectorised<SquaresLoop, T>(all.points, rows, point, squares.data());
    Interval<T> extent{};
    find_extent(squares.data(), n, extent);
    const Index nearest = std::find(&squares[0], &squares[n - 1], extent.low) - squares.data();
    if (all.fixed_radius > 0) return {all.fixed_radius, nearest};
    const T growth = T(point.size()) / 2;
    const T guess = extent.high * std::pow(T(radius.neighbours) / T(n), 1 / growth) / 2;
    return {std::sqrt(select(squares.data(), squares.data() + room, n, radius.neighbours,
                             2 * extent.high, guess, growth)),
            nearest};
  }

  /// Whether the window is wide against blurred ties, and against the rounding of x, by which the
  /// sorted rows merge ties and place the edge of a window.
  static bool resolves(const LocalProblem<T>& problem, const Columns<T>& query, T reach) {
    constexpr T farthest = 1000;  // radii from 0
    return reach > narrowest &&
           std::all_of(problem.training.axes.begin(), problem.training.axes.end(),
                       [&](const auto& axis) {
                         return std::abs(query(0, axis.column)) * axis.scale < farthest * reach;
                       });
  }

  /// Whether the weight lies over more than one cluster of each predictor.
  static bool is_spread_out(const LocalPolynomial<T>& model, const LocalSystems<T>& systems) {
    const MatrixView<T> gram = systems.sums(1);
    for (Index f = 0; f < model.features.size() && model.degree > 0; ++f) {
      const T least = narrowest * model.features[f].range * systems.centre()[f].scale;
      if (gram(0, model.monomials.product(f + 1, f + 1)) <= least * least * gram(0, 0)) {
        return false;
      }
    }
    return true;
  }
};

}  // namespace lsq::detail::local
