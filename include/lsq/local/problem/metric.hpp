// How distances are measured: which predictors the kernel sees, and at what scale.
#pragma once

#include "lsq/local/great_circle.hpp"
#include "lsq/local/index/kd_tree.hpp"
#include "lsq/local/problem/kept_rows.hpp"
#include "lsq/local/problem/kernel_function.hpp"

namespace lsq::detail::local {

template <class T>
struct Metric {
  List<DistanceAxis<T>> axes;
  List<T> divisors;  ///< for each distance column, what makes it comparable to the rest
  T unit = 1;  ///< distances are multiplied by this power of two, so that the data span about 1
  Globe<T> globe;

  [[nodiscard]] Arcs<T> arcs() const { return {globe.calls, 2 * globe.radius * unit}; }

  /// The radius of a bandwidth of widths, in these distances. Several widths are in the axes.
  [[nodiscard]] T fixed_radius(const KernelFunction<T>& kernel, const BandwidthSpec& spec) const {
    const T k = T(spec.widths[0]), scaled = spec.widths.size() > 1 ? unit : k * unit;
    const bool squared = spec.widths.size() == 1 && kernel.family == Family::exponential;
    return std::clamp(squared ? 2 * k * scaled : scaled, std::numeric_limits<T>::min(),
                      kernel.endless);
  }
};

/// The standard deviation without the outer tenth at each end, as in R's loess. Where that is
/// zero, the range stands in for it.
template <class T>
T trimmed_deviation(const T* x, Index n) {
  const List<Keyed<T>> items = sorted(x, n);
  const Index cut = (n + 9) / 10, kept = n - 2 * cut;
  const T range = items[n - 1].key - items[0].key;
  if (kept < 2 || items[cut].key == items[n - 1 - cut].key) return range > 0 ? range : 1;
  const T low = items[cut].key, length = items[n - 1 - cut].key - low;
  T mean = 0, squares = 0;
  for (Index i = cut; i < n - cut; ++i) mean += (items[i].key - low) / length / T(kept);
  for (Index i = cut; i < n - cut; ++i) {
    squares += std::pow((items[i].key - low) / length - mean, T(2));
  }
  return length * std::sqrt(squares / T(kept - 1));
}

/// The columns that the user chose of d, or else all.
LSQ_COLD inline List<Index> distance_columns(std::span<const Index> chosen, Index d) {
  List<Index> columns = indices({0, chosen.empty() ? d : 0});
  for (const Index column : chosen) {
    if (column < 0 || column >= d) {
      fail("distance_columns names column ", column, " but x has ", d, " columns, counted from 0");
    }
    if (std::count(columns.begin(), columns.end(), column) > 0) {
      fail("distance_columns names column ", column, " twice");
    }
    columns.push_back(column);
  }
  return columns;
}

/// Distances are in spans of the data. Those between most rows must survive being squared.
template <class T>
void check_scales(const KeptRows<T>& rows, const Metric<T>& metric) {
  constexpr T finest = T(1e-80);
  constexpr Index sample_size = 15;
  const List<Index> sample = rows.spread_rows(sample_size);
  Index unresolved = 0;
  for (Index i = 1; i < sample.size(); ++i) {
    T distance = 0;
    bool differs = false;
    for (const auto& [column, scale] : metric.axes) {
      const T step =
          std::abs(rows.records(sample[i], column) - rows.records(sample[i - 1], column));
      distance = std::max(distance, step * scale);
      differs = differs || (step > 0 && rows.extents[column].length() * scale > finest);
    }
    unresolved += differs && distance < finest ? 1 : 0;
  }
  if (2 * unresolved >= sample.size()) {
    fail("some rows of x lie over ", 1 / finest, " times as far away as the others lie apart");
  }
}

/// `ones` is the column of ones in a design matrix, which is no direction in space, or −1.
template <class T>
LSQ_COLD Metric<T> metric_of(const KeptRows<T>& rows, const List<Index>& columns, Index ones,
                             const KernelFunction<T>& kernel, const BandwidthSpec& spec) {
  const bool several = spec.widths.size() > 1;
  if (several && std::ssize(spec.widths) != columns.size()) {
    fail("the bandwidth has ", spec.widths.size(), " widths but the kernel sees ", columns.size(),
         " predictors");
  }
  Metric<T> metric;
  T span = 0;
  for (const Index column : columns) {
    const T length = rows.extents[column].length();
    T divisor = 1;
    if (several) {
      divisor =
          std::min({kernel.radius(T(spec.widths.data()[metric.divisors.size()])),
                    kernel.endless * (length > 0 ? length : 1), 1 / std::numeric_limits<T>::min()});
    }
    if (spec.normalized && columns.size() > 1) {
      divisor = trimmed_deviation(rows.records.col(column), rows.rows());
    }
    metric.divisors.push_back(divisor);
    if (column == ones && columns.size() > 1) continue;
    metric.axes.push_back({column, 1 / divisor});
    span = std::max(span, length / divisor);
  }
  if (span > 0) metric.unit = std::ldexp(T(1), -std::ilogb(span));
  for (DistanceAxis<T>& axis : metric.axes) {
    axis.scale *= metric.unit;
    if (!is_finite(span) || !is_finite(axis.scale) || metric.unit == 0) {
      fail("the bandwidth of column ", axis.column, " of x is too far out of scale with the data");
    }
  }
  check_scales(rows, metric);
  return metric;
}

/// Appends to each record its place on the globe, and measures between those.
template <class T>
LSQ_COLD Metric<T> metric_on(const Globe<T>& globe, KeptRows<T>& rows,
                             const KernelFunction<T>& kernel, const BandwidthSpec& spec) {
  if (spec.widths.size() > 1 || spec.normalized) {
    fail("great_circle() takes one width for both coordinates, and does not normalize them");
  }
  const Index first = rows.records.cols;
  rows.records = globe.calls->with_places(globe, rows.records);
  if (!rows.given_rows.empty()) rows.given_x = globe.calls->with_places(globe, rows.given_x);
  append_extents(rows.records, first, rows.extents);
  Metric<T> metric = metric_of(rows, indices({first, rows.records.cols}), -1, kernel, spec);
  metric.divisors.resize(2);  // the user sees two columns
  metric.globe = globe;
  return metric;
}

}  // namespace lsq::detail::local
