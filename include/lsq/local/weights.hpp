// What is smoothed: the weights of the rows and their responses, by row and by site.
#pragma once

#include "lsq/local/sample.hpp"

namespace lsq::detail::local {

/// The weight and the mean of y − centre at each site.
template <class T>
struct Masses {
  Columns<T> columns;  ///< the weights, then the responses
  T total = 0;
};

/// The weights of the rows for some responses. Smoothers that differ in reach share them.
template <class T>
class Weights {
 public:
  const Sample<T>& sample;
  const Range responses;

  /// `factors` multiplies the sample's weights, unless it is empty. `values`, if it has a column,
  /// stands in for the one response.
  Weights(const Sample<T>& data, Range chosen, List<T> factors = {}, Columns<T> values = {})
      : sample(data), responses(chosen), own_(std::move(factors)), values_(std::move(values)) {
    for (Index i = 0; i < own_.count() && sample.w.cols == 1; ++i) own_[i] *= sample.weight(i);
  }

  [[nodiscard]] bool reweighted() const { return !own_.empty(); }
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

  /// The mean robustness weight ρ of each site, or null if all are 1. A row weighs ρw but its
  /// variance stays σ²/w, so sums for variances take ρ as a further factor.
  [[nodiscard]] const T* site_robustness() const {
    if (!reweighted()) return nullptr;
    const auto make = [&] {
      Columns<T> means;
      T* out = means.allocate(sample.sites().count(), 1);
      std::fill_n(out, means.rows, T(0));
      for (Index row = 0; row < sample.rows(); ++row) {
        const Index site = sample.sites().site_of(row);
        if (own_[row] > 0) out[site] += robustness(row) * own_[row] / masses().columns(site, 0);
      }
      return means;
    };
    return site_robustness_.get(make).data;
  }

  [[nodiscard]] const Masses<T>& masses() const {
    return masses_.get([&] {
      const Sites<T>& sites = sample.sites();
      Masses<T> masses;
      T* mass = masses.columns.allocate(sites.count(), 1 + responses.size());
      std::fill_n(mass, masses.columns.stride * masses.columns.cols, T(0));
      const bool tied = sites.count() < sample.rows();
      for (Index row = 0; row < sample.rows(); ++row) {
        const T weight = (*this)[row];
        if (weight == 0) continue;
        T* site = mass + sites.site_of(row);
        const T share = tied ? weight / (*site += weight) : (*site = weight, T(1));
        masses.total += weight;
        for (Index r = 0; r < responses.size(); ++r) {
          site += masses.columns.stride;
          const T value = y(r)[row] - centre(r);
          *site = tied ? *site + share * (value - *site) : value;
        }
      }
      return masses;
    });
  }

 private:
  List<T> own_;
  Columns<T> values_;
  Lazy<Masses<T>> masses_;
  Lazy<Columns<T>> site_robustness_;
};

}  // namespace lsq::detail::local
