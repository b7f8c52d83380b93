// What is smoothed: the weights of the rows and their responses, by row and by point.
#pragma once

#include "lsq/local/index/proxy_tree.hpp"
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

  /// The prior weights times `factors`, which it overwrites, for the responses of `other`.
  Weights(const Weights& other, const SharedMatrix<T>& factors)
      : training(other.training), responses(other.responses), own_(factors), means_(other.means_) {
    for (Index i = 0; i < training.w.rows; ++i) factors(i, 0) *= training.weight(i);
  }

  [[nodiscard]] bool reweighted() const { return own_.data != nullptr; }
  [[nodiscard]] T operator[](Index row) const {
    return reweighted() ? own_(row, 0) : training.weight(row);
  }

  /// The weights are scale() × data(), or all 1 if that is null.
  [[nodiscard]] const T* data() const {
    return reweighted() ? own_.data : training.w.cols == 1 ? training.w.data : nullptr;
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
    return reweighted() ? own_(row, 0) / training.weight(row) : 1;
  }

  /// The weights before any reweighting.
  [[nodiscard]] const Weights& plain() const {
    return *plain_.get([&] { return std::make_unique<const Weights>(training, responses); });
  }

  /// For each point and for their end, how many before it have a weight.
  [[nodiscard]] const List<Index>& weighty_points_before() const {
    return weighty_points_before_.get([&] {
      const Columns<T>& weights = point_weights().weights;
      List<Index> counts(weights.rows + 1, 0);
      for (Index i = 0; i < weights.rows; ++i) counts[i + 1] = counts[i] + Index{weights(i, 0) > 0};
      return counts;
    });
  }

  /// The mean robustness weight ρ of each point, or null if all are 1. A row weighs ρw but its
  /// variance stays σ²/w, so sums for variances take ρ as a further factor.
  [[nodiscard]] LSQ_NOINLINE const T* point_robustness() const {
    if (!reweighted()) return nullptr;
    const auto make = [&] {
      const SharedMatrix<T> means = allocate<T>(training.points().count(), 1);
      fill(means, 0);
      for (Index i = 0; i < training.rows(); ++i) {
        const Index row = training.points().order()[i], point = training.points().point(i);
        if (own_(row, 0) > 0) {
          means(point, 0) += robustness(row) * own_(row, 0) / point_weights().weights(point, 0);
        }
      }
      return means;
    };
    return point_robustness_.get(make).data;
  }

  [[nodiscard]] LSQ_NOINLINE const PointWeights<T>& point_weights() const {
    return point_weights_.get(
        [&] { return training.points().tied() ? merged(training.points()) : reordered(); });
  }

  /// For a window of so many points. Null until such windows have cost as much as the tree would.
  [[nodiscard]] const ProxyTree<T>* proxy_tree(Index window) const {
    constexpr std::int64_t cost = 8;  // of a point in the tree, per that of one in a window
    if (summed_ < cost * training.points().count()) {
      summed_ += window;
      return nullptr;
    }
    return &proxy_tree_.get([&] {
      return ProxyTree<T>(training.points(), point_weights().weights, point_weights().means);
    });
  }

  /// With each row as a point, in the given order.
  [[nodiscard]] PointWeights<T> by_row() const {
    const Index n = training.rows();
    const SharedMatrix<T> weights = allocate<T>(n, 1), means = allocate<T>(n, responses.size());
    fill(weights, 1);
    if (data() != nullptr) write_affine(data(), 0, scale(), weights);
    for (Index r = 0; r < means.cols; ++r) {
      write_affine(y(r), centre(r), 1, means.middle_cols(r, 1));
    }
    return {weights, means};
  }

  /// The weights of any points made from the rows.
  [[nodiscard]] LSQ_NOINLINE PointWeights<T> merged(const SortedPoints<T>& points) const {
    const SharedMatrix<T> weights = allocate<T>(points.count(), 1),
                          means = allocate<T>(points.count(), responses.size());
    fill(weights, 0);
    fill(means, 0);
    for (Index i = 0; i < points.rows(); ++i) {
      const Index row = points.order()[i], point = points.point(i);
      const T weight = (*this)[row];
      if (weight == 0) continue;
      const T share = weight / (weights(point, 0) += weight);
      for (Index r = 0; r < means.cols; ++r) {
        means(point, r) += share * (y(r)[row] - centre(r) - means(point, r));
      }
    }
    return measured(weights, means);
  }

 private:
  /// to ← (from − shift)·factor.
  static void write_affine(const T* from, T shift, T factor, MatrixView<T> to) {
    using P = BaselinePack<T>;
    Index i = 0;
    for (; i + P::size <= to.rows; i += P::size) {
      ((P::load(from + i) - shift) * factor).store(to.data + i);
    }
    for (; i < to.rows; ++i) to.data[i] = (from[i] - shift) * factor;
  }

  [[nodiscard]] PointWeights<T> reordered() const {
    const Index* rows = training.points().order();
    const Index n = training.rows();
    const SharedMatrix<T> weights = allocate<T>(n, 1);
    const T *given = data(), factor = scale();
    for (Index i = 0; i < n; ++i) weights.data[i] = given != nullptr ? given[rows[i]] * factor : 1;
    return measured(weights, means_->get([&] {
      const SharedMatrix<T> means = allocate<T>(n, responses.size());
      for (Index r = 0; r < means.cols; ++r) {
        const T *from = y(r), shift = centre(r);
        for (Index i = 0; i < n; ++i) means(i, r) = from[rows[i]] - shift;
      }
      return means;
    }));
  }

  static PointWeights<T> measured(const Columns<T>& weights, const Columns<T>& means) {
    using P = BaselinePack<T>;
    Interval<T> extent{};
    find_extent(weights.data, weights.rows, extent);
    P total = 0;
    for (Index i = 0; i < weights.rows; i += P::size) total += P::load(weights.data + i);
    return {weights, means, sum(total), extent.high};
  }

  Columns<T> own_;
  Columns<T> values_;
  /// Without ties the means do not depend on the weights, and are shared.
  std::shared_ptr<Lazy<Columns<T>>> means_ = std::make_shared<Lazy<Columns<T>>>();
  Lazy<PointWeights<T>> point_weights_;
  Lazy<std::unique_ptr<const Weights>> plain_;
  Lazy<List<Index>> weighty_points_before_;
  Lazy<Columns<T>> point_robustness_;
  Lazy<ProxyTree<T>> proxy_tree_;
  mutable std::atomic<std::int64_t> summed_{0};
};

}  // namespace lsq::detail::local
