// A sample with its weights and bandwidth: takes queries in any order and picks their path.
#pragma once

#include "lsq/local/cascade.hpp"
#include "lsq/local/methods/gauss_transform.hpp"
#include "lsq/local/methods/interpolation.hpp"
#include "lsq/local/methods/tails.hpp"

namespace lsq::detail::local {

/// A bandwidth in the solver's terms: a radius of `scale`, or of that times a neighbour's distance.
template <class T>
struct Radius {
  T scale = 1;
  Index neighbours = 0;
};

template <class T>
class Smoother {
 public:
  Smoother(std::shared_ptr<const Weights<T>> weights, const KernelFunction<T>& shape,
           Radius<T> reach)
      : weights_(std::move(weights)), training_(weights_->training), shape_(shape), reach_(reach) {}

  /// The same windows under other weights.
  Smoother(const Smoother& other, std::shared_ptr<const Weights<T>> weights)
      : Smoother(std::move(weights), other.shape_, other.reach_) {
    point_radii_ = other.point_radii_;
  }

  [[nodiscard]] const Weights<T>& weights() const { return *weights_; }

  /// The answers for query records, laid out as Job says. Values lack the centre of y.
  [[nodiscard]] Answers<T> at(const Columns<T>& queries, Request request) const {
    return interpolated(job(queries, request), 0);
  }

  /// The same at the sample's own rows.
  [[nodiscard]] Answers<T> at_rows(Request request) const {
    if (transform(job(training_.records, request)) != nullptr)
      return at(training_.records, request);
    return spread_back(point_job(request), training_.points(), training_.rows());
  }

  /// A job whose queries are the points.
  [[nodiscard]] Job<T> point_job(Request request) const {
    Job<T> at_points = with_points(job(training_.points().records(), request));
    if (reach_.neighbours > 0) {
      at_points.radii = point_radii_->get([&] { return radii(at_points); }).data();
    }
    return at_points;
  }

  [[nodiscard]] Index rank(const Columns<T>& query) const {
    if (!training_.can_answer(query, 0)) return 0;
    Job<T> one = with_points(job(query, {}));
    const Array<T> radius = radii(one);
    if (reach_.neighbours > 0) one.radii = radius.data();
    return StiffSolver<T>(one).rank(0);
  }

  [[nodiscard]] Job<T> job(const Columns<T>& queries, Request request) const {
    return {training_, *weights_, shape_, request, queries, bounded(reach_.scale)};
  }

  /// Whether the results are entire functions of the query: one Gaussian, over a polynomial.
  [[nodiscard]] bool is_smooth(Request request) const {
    constexpr Index highest_degree = 4;  // the polynomials on a cell hold no more
    return std::same_as<T, double> && shape_.family == Family::gaussian && reach_.neighbours == 0 &&
           training_.is_surface() && training_.axes.size() <= 2 &&
           training_.model.degree <= highest_degree &&
           request.target != Request::Target::coefficients;
  }

 private:
  /// Radii beyond these act as these do, and would overflow.
  static T bounded(T radius) { return radius == 0 ? 0 : std::clamp(radius, T(1e-100), T(1e100)); }

  [[nodiscard]] Job<T> with_points(Job<T> job) const {
    job.points = &training_.points();
    job.point_weights = &weights_->point_weights();
    return job;
  }

  /// The rows must repay its tables. In the plane a lone query also translates every cell in reach,
  /// each at the cost of summing some hundred rows.
  [[nodiscard]] bool transform_pays(const Job<T>& job) const {
    constexpr Index rows_on_line = 10000, rows_in_plane = 3000, few_queries = 8, rows_a_cell = 100;
    if (job.queries.rows == 0) return false;
    if (training_.axes.size() == 1) return training_.rows() >= rows_on_line;
    return training_.rows() >= rows_in_plane &&
           (job.queries.rows > few_queries || T(training_.rows()) > T(rows_a_cell) * job.cells());
  }

  [[nodiscard]] const GaussTransform* transform(const Job<T>& job) const {
    if constexpr (std::same_as<T, double>) {
      if (!is_smooth(job.request) || !transform_pays(job)) return nullptr;
      if (job.request.variance && weights_->reweighted()) return nullptr;  // no moments of ρ²w
      const GaussTransform& made =
          transforms_[job.request.variance ? 1 : 0].get([&] { return GaussTransform(job); });
      if (made.usable()) return &made;
    }
    return nullptr;
  }

  /// Overwrites some answers with those that `next` gives for just these queries.
  template <class Next>
  static void redo(const Job<T>& job, const List<Index>& queries, const Next& next) {
    if (queries.empty()) return;
    Job<T> rest = job;
    rest.queries = job.queries.select(queries);
    const Answers<T> answers = next(rest);
    for (Index output = 0; output < answers.cols; ++output) {
      for (Index i = 0; i < queries.size(); ++i) {
        job.answer(queries[i], output) = answers(i, output);
      }
    }
  }

  /// Interpolates where the queries are dense, on cells that shrink where the curve turns sharply.
  [[nodiscard]] Answers<T> interpolated(Job<T> job, int level) const {
    if constexpr (std::same_as<T, double>) {
      constexpr int levels = 3;
      constexpr Index fewest_queries = 1024;
      if (is_smooth(job.request) && job.queries.cols == 1 && job.queries.rows >= fewest_queries &&
          level < levels) {
        const T radius =
            std::min(job.fixed_radius / training_.axes[0].scale, training_.model.features[0].range);
        Answers<T> answers(job.queries.rows, job.outputs());
        job.answers = &answers;
        ChebyshevInterpolant curve(job, std::ldexp(radius, -1 - 3 * level));
        const Columns<T> nodes = curve.nodes();
        if (nodes.rows == 0 || nodes.rows > job.queries.rows / 2) return transformed(job);
        curve.fit(nodes, transformed(this->job(nodes, job.request)));
        redo(job, curve.answer(),
             [&](const Job<T>& rest) { return interpolated(rest, level + 1); });
        return answers;
      }
    }
    return transformed(job);
  }

  [[nodiscard]] Answers<T> transformed(Job<T> job) const {
    if constexpr (std::same_as<T, double>) {
      if (const GaussTransform* fast = transform(job)) {
        Answers<T> answers(job.queries.rows, job.outputs());
        job.answers = &answers;
        // For a few queries the sort of all rows, which is kept, pays off over later calls.
        const bool many = job.queries.rows >= 16;
        redo(job, fast->answer(job),
             [&](const Job<T>& rest) { return many ? in_tails(rest) : summed(with_points(rest)); });
        return answers;
      }
    }
    return summed(with_points(job));
  }

  /// What the transform leaves lies in sparse tails, so the bulk of the rows need not be sorted.
  [[nodiscard]] Answers<T> in_tails(Job<T> job) const {
    if (const std::optional<SortedPoints<T>> points = tail_points(job)) {
      PointWeights<T> point_weights = weights_->merged(*points);
      point_weights.total = 2 * T(training_.rows());  // no weight is above 2
      job.points = &*points;
      job.point_weights = &point_weights;
      Answers<T> answers = summed(job);
      if (!points->reached_hole()) return answers;
    }
    return summed(with_points(job));
  }

  [[nodiscard]] Answers<T> summed(Job<T> job) const {
    const Index count = job.queries.rows;
    Index finite = 0;
    while (finite < count && training_.can_answer(job.queries, finite)) ++finite;
    if (finite < count || count == 0) {
      Answers<T> answers(count, job.outputs());
      std::fill_n(answers.col(0), count * answers.cols, not_a_number<T>);
      List<Index> usable;
      for (Index q = 0; q < count; ++q) {
        if (training_.can_answer(job.queries, q)) usable.push_back(q);
      }
      job.answers = &answers;
      redo(job, usable, [&](const Job<T>& rest) { return summed(rest); });
      return answers;
    }
    if (count == 1) {
      Answers<T> answers(1, job.outputs());
      const Array<T> radius = radii(job);
      if (reach_.neighbours > 0) job.radii = radius.data();
      job.answers = &answers;
      answer_sorted(job);
      return answers;
    }
    const SortedPoints<T> order(job.queries, training_.axes, training_.model.predictors == 1, 0);
    job.queries = order.records();
    const Array<T> radius = radii(job);
    if (reach_.neighbours > 0) job.radii = radius.data();
    return spread_back(job, order, count);
  }

  /// Answers the job's sorted queries, and gives each row the answer of its point.
  static Answers<T> spread_back(Job<T> job, const SortedPoints<T>& order, Index rows) {
    Answers<T> answers(rows, job.outputs()), by_point(order.count(), job.outputs());
    job.answers = &by_point;
    answer_sorted(job);
    for (Index output = 0; output < answers.cols; ++output) {
      for (Index i = 0; i < rows; ++i) {
        answers(order.order()[i], output) = by_point(order.point(i), output);
      }
    }
    return answers;
  }

  /// The radius of each sorted query, or nothing if it is fixed.
  [[nodiscard]] Array<T> radii(const Job<T>& job) const {
    if (reach_.neighbours == 0) return {};
    constexpr Index task_size = 1024;
    const Index count = job.queries.rows;
    const SortedPoints<T>& points = training_.points();
    Array<T> out(count);
    parallel_for((count + task_size - 1) / task_size, worth_threads(job, count), [&](Index task) {
      const Range queries{task * task_size, std::min(count, (task + 1) * task_size)};
      neighbour_distances(points, training_.rows(), job.queries, queries, reach_.neighbours,
                          &out[queries.begin]);
      for (Index q = queries.begin; q < queries.end; ++q) {
        const T k = out[q] * reach_.scale;
        out[q] =
            bounded(shape_.family == Family::exponential ? shape_.radius(k) / training_.unit : k);
      }
    });
    return out;
  }

  std::shared_ptr<const Weights<T>> weights_;
  const TrainingData<T>& training_;
  const KernelFunction<T>& shape_;
  Radius<T> reach_;
  std::shared_ptr<Lazy<Array<T>>> point_radii_ = std::make_shared<Lazy<Array<T>>>();
  Lazy<GaussTransform> transforms_[2];  ///< without variances, and with
};

}  // namespace lsq::detail::local
