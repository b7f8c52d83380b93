// What is smoothed: the weights of the rows and their responses, by row and by site.
#pragma once

#include "lsq/local/data/sample.hpp"

namespace lsq::detail::local {

/// The weight and the mean of y − centre at each site.
template <class T>
struct Masses {
  Columns<T> weights;
  Columns<T> means;
  T total = 0;
  T heaviest = 0;
};

/// The weights of the rows for some responses. Smoothers that differ in reach share them.
template <class T>
class Weights {
 public:
  const Sample<T>& sample;
  const Range responses;

  /// `values`, if it has a column, stands in for the one response.
  Weights(const Sample<T>& data, Range chosen, Columns<T> values = {})
      : sample(data), responses(chosen), values_(std::move(values)) {}

  /// The sample's weights times `factors`, for the responses of `other`.
  Weights(const Weights& other, Vector<T> factors)
      : sample(other.sample),
        responses(other.responses),
        own_(std::move(factors)),
        means_(other.means_) {
    for (Index i = 0; i < sample.w.rows; ++i) own_[i] *= sample.weight(i);
  }

  [[nodiscard]] bool reweighted() const { return own_.size() > 0; }
  [[nodiscard]] T operator[](Index row) const {
    return reweighted() ? own_[row] : sample.weight(row);
  }

  /// The weights are scale() × data(), or all 1 if that is null.
  [[nodiscard]] const T* data() const {
    return reweighted() ? own_.data() : sample.w.cols == 1 ? sample.w.data : nullptr;
  }
  [[nodiscard]] T scale() const { return reweighted() ? 1 : sample.weight_scale; }

  /// The solver smooths y(r)[row] − centre(r), for r from 0.
  [[nodiscard]] const T* y(Index r) const {
    return values_.cols == 1 ? values_.data : sample.y.col(responses.begin + r);
  }
  [[nodiscard]] T centre(Index r) const {
    return values_.cols == 1 ? 0 : sample.responses[responses.begin + r].centre;
  }
  [[nodiscard]] T spread(Index r) const { return sample.responses[responses.begin + r].spread; }

  [[nodiscard]] T robustness(Index row) const {
    return reweighted() && sample.weight(row) > 0 ? own_[row] / sample.weight(row) : 1;
  }

  /// Whether any row at a site had a weight before reweighting.
  [[nodiscard]] bool had_weight(Index site) const {
    return sample.w.cols == 0 ||
           prior_.get([&] { return Weights(sample, {}).masses().weights; })(site, 0) > 0;
  }

  /// The mean robustness weight ρ of each site, or null if all are 1. A row weighs ρw but its
  /// variance stays σ²/w, so sums for variances take ρ as a further factor.
  [[nodiscard]] const T* site_robustness() const {
    if (!reweighted()) return nullptr;
    const auto make = [&] {
      Columns<T> means;
      T* out = means.allocate(sample.sites().count(), 1);
      std::fill_n(out, means.rows, T(0));
      for (Index i = 0; i < sample.rows(); ++i) {
        const Index row = sample.sites().order()[i], site = sample.sites().site(i);
        if (own_[row] > 0) out[site] += robustness(row) * own_[row] / masses().weights(site, 0);
      }
      return means;
    };
    return site_robustness_.get(make).data;
  }

  [[nodiscard]] const Masses<T>& masses() const {
    return masses_.get(
        [&] { return sample.sites().tied() ? merged(sample.sites()) : reordered(); });
  }

  /// The masses of any sites made from the rows.
  [[nodiscard]] Masses<T> merged(const Sites<T>& sites) const {
    Masses<T> masses;
    T* weights = masses.weights.allocate(sites.count(), 1);
    T* means = masses.means.allocate(sites.count(), responses.size());
    const Index stride = masses.means.stride;
    std::fill_n(weights, stride, T(0));
    std::fill_n(means, stride * responses.size(), T(0));
    for (Index i = 0; i < sites.rows(); ++i) {
      const Index row = sites.order()[i];
      const T weight = (*this)[row];
      if (weight == 0) continue;
      const T share = weight / (weights[sites.site(i)] += weight);
      for (Index r = 0; r < responses.size(); ++r) {
        T& mean = means[r * stride + sites.site(i)];
        mean += share * (y(r)[row] - centre(r) - mean);
      }
    }
    return measured(std::move(masses));
  }

 private:
  [[nodiscard]] Masses<T> reordered() const {
    const Index* rows = sample.sites().order();
    const Index n = sample.rows();
    Masses<T> masses;
    T* out = masses.weights.allocate(n, 1);
    const T *weights = data(), factor = scale();
    for (Index i = 0; i < n; ++i) out[i] = weights != nullptr ? weights[rows[i]] * factor : 1;
    masses.means = means_->get([&] {
      Columns<T> means;
      T* to = means.allocate(n, responses.size());
      for (Index r = 0; r < responses.size(); ++r, to += means.stride) {
        const T *from = y(r), shift = centre(r);
        for (Index i = 0; i < n; ++i) to[i] = from[rows[i]] - shift;
      }
      return means;
    });
    return measured(std::move(masses));
  }

  static Masses<T> measured(Masses<T> masses) {
    Interval<T> weights{};
    find_extent(masses.weights.data, masses.weights.rows, weights);
    masses.heaviest = weights.high;
    masses.total = Eigen::Map<const Vector<T>>(masses.weights.data, masses.weights.rows).sum();
    return masses;
  }

  Vector<T> own_;
  Columns<T> values_;
  /// Without ties the means do not depend on the weights, and are shared.
  std::shared_ptr<Lazy<Columns<T>>> means_ = std::make_shared<Lazy<Columns<T>>>();
  Lazy<Masses<T>> masses_;
  Lazy<Columns<T>> site_robustness_, prior_;
};

}  // namespace lsq::detail::local
