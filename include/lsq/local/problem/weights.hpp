// What is smoothed: the weights of the rows and their responses, by row and by point.
#pragma once

#include "lsq/local/problem/training_data.hpp"

namespace lsq::detail::local {

/// The weight and the mean of y − centre at each point.
template <class T>
struct PointWeights {
  Columns<T> weights;
  Columns<T> means;
  T total = 0;
  T heaviest = 0;
};

/// The weights of the rows for some responses. Smoothers that differ in reach share them.
template <class T>
class Weights {
 public:
  const TrainingData<T>& training;
  const Range responses;

  /// `values` stands in for the responses: one column for one of y, or several of a spread of 1.
  Weights(const TrainingData<T>& data, Range chosen, Columns<T> values = {})
      : training(data), responses(chosen), values_(std::move(values)) {}

  /// The sample's weights times `factors`, for the responses of `other`.
  Weights(const Weights& other, Vector<T> factors)
      : training(other.training),
        responses(other.responses),
        own_(std::move(factors)),
        means_(other.means_) {
    for (Index i = 0; i < training.w.rows; ++i) own_[i] *= training.weight(i);
  }

  [[nodiscard]] bool reweighted() const { return own_.size() > 0; }
  [[nodiscard]] T operator[](Index row) const {
    return reweighted() ? own_[row] : training.weight(row);
  }

  /// The weights are scale() × data(), or all 1 if that is null.
  [[nodiscard]] const T* data() const {
    return reweighted() ? own_.data() : training.w.cols == 1 ? training.w.data : nullptr;
  }
  [[nodiscard]] T scale() const { return reweighted() ? 1 : training.weight_scale; }

  /// The solver smooths y(r)[row] − centre(r), for r from 0.
  [[nodiscard]] const T* y(Index r) const {
    return values_.cols > 0 ? values_.col(r) : training.y.col(responses.begin + r);
  }
  [[nodiscard]] T centre(Index r) const {
    return values_.cols > 0 ? 0 : training.responses[responses.begin + r].centre;
  }
  [[nodiscard]] T spread(Index r) const {
    return values_.cols > 1 ? 1 : training.responses[responses.begin + r].spread;
  }

  [[nodiscard]] T robustness(Index row) const {
    return reweighted() ? own_[row] / training.weight(row) : 1;
  }

  /// The weights and means of the points before any reweighting.
  [[nodiscard]] const PointWeights<T>& plain_point_weights() const {
    return plain_.get([&] { return Weights(training, responses).point_weights(); });
  }

  /// The mean robustness weight ρ of each point, or null if all are 1. A row weighs ρw but its
  /// variance stays σ²/w, so sums for variances take ρ as a further factor.
  [[nodiscard]] const T* point_robustness() const {
    if (!reweighted()) return nullptr;
    const auto make = [&] {
      Columns<T> means;
      T* out = means.allocate(training.points().count(), 1);
      std::fill_n(out, means.rows, T(0));
      for (Index i = 0; i < training.rows(); ++i) {
        const Index row = training.points().order()[i], point = training.points().point(i);
        if (own_[row] > 0)
          out[point] += robustness(row) * own_[row] / point_weights().weights(point, 0);
      }
      return means;
    };
    return point_robustness_.get(make).data;
  }

  [[nodiscard]] const PointWeights<T>& point_weights() const {
    return point_weights_.get(
        [&] { return training.points().tied() ? merged(training.points()) : reordered(); });
  }

  /// The weights of any points made from the rows.
  [[nodiscard]] PointWeights<T> merged(const SortedPoints<T>& points) const {
    PointWeights<T> point_weights;
    T* weights = point_weights.weights.allocate(points.count(), 1);
    T* means = point_weights.means.allocate(points.count(), responses.size());
    const Index stride = point_weights.means.stride;
    std::fill_n(weights, stride, T(0));
    std::fill_n(means, stride * responses.size(), T(0));
    for (Index i = 0; i < points.rows(); ++i) {
      const Index row = points.order()[i];
      const T weight = (*this)[row];
      if (weight == 0) continue;
      const T share = weight / (weights[points.point(i)] += weight);
      for (Index r = 0; r < responses.size(); ++r) {
        T& mean = means[r * stride + points.point(i)];
        mean += share * (y(r)[row] - centre(r) - mean);
      }
    }
    return measured(std::move(point_weights));
  }

 private:
  [[nodiscard]] PointWeights<T> reordered() const {
    const Index* rows = training.points().order();
    const Index n = training.rows();
    PointWeights<T> point_weights;
    T* out = point_weights.weights.allocate(n, 1);
    const T *weights = data(), factor = scale();
    for (Index i = 0; i < n; ++i) out[i] = weights != nullptr ? weights[rows[i]] * factor : 1;
    point_weights.means = means_->get([&] {
      Columns<T> means;
      T* to = means.allocate(n, responses.size());
      for (Index r = 0; r < responses.size(); ++r, to += means.stride) {
        const T *from = y(r), shift = centre(r);
        for (Index i = 0; i < n; ++i) to[i] = from[rows[i]] - shift;
      }
      return means;
    });
    return measured(std::move(point_weights));
  }

  static PointWeights<T> measured(PointWeights<T> point_weights) {
    Interval<T> weights{};
    find_extent(point_weights.weights.data, point_weights.weights.rows, weights);
    point_weights.heaviest = weights.high;
    point_weights.total =
        Eigen::Map<const Vector<T>>(point_weights.weights.data, point_weights.weights.rows).sum();
    return point_weights;
  }

  Vector<T> own_;
  Columns<T> values_;
  /// Without ties the means do not depend on the weights, and are shared.
  std::shared_ptr<Lazy<Columns<T>>> means_ = std::make_shared<Lazy<Columns<T>>>();
  Lazy<PointWeights<T>> point_weights_, plain_;
  Lazy<Columns<T>> point_robustness_;
};

}  // namespace lsq::detail::local
