// The input of a fit as a search varies it: at another bandwidth, or on fewer rows.
#pragma once

#include <numeric>

#include "lsq/local/problem/training_data.hpp"

namespace lsq::detail::local {

/// Of degree 0, 1 or 2.
template <class T>
BasisRef<T> polynomial_basis(Index degree) {
  static const Polynomial<> bases[] = {Polynomial<>(0), Polynomial<>(1), Polynomial<>(2)};
  return BasisRef<T>(bases[degree]);
}

/// The bandwidth's degree serves unless a basis was named.
template <class T>
LocalInput<T> with_bandwidth(LocalInput<T> input, BandwidthSpec spec) {
  if (spec.default_basis) input.basis = polynomial_basis<T>(spec.degree);
  if (input.x.cols > 1) spec.profile = nullptr;
  input.bandwidth = std::move(spec);
  return input;
}

/// `rows` counts among the kept rows.
template <class T>
LocalInput<T> with_rows(LocalInput<T> input, const TrainingData<T>& training,
                        const List<Index>& rows) {
  input.x = gather_rows(training.records.middle_cols(0, input.x.cols), rows);
  input.y = gather_rows(training.y, rows);
  input.w = gather_rows(training.w, rows);
  return input;
}

/// An order that depends neither on the given one nor on the units. Equal rows stand together.
template <class T>
LSQ_COLD List<Keyed<T>> canonical_order(const TrainingData<T>& training) {
  List<T> keys(training.rows(), 0);
  for (const Columns<T>* table : {&training.w, &training.y, &training.records}) {
    for (Index j = 0; j < table->cols; ++j) {
      Interval<T> extent{};
      find_extent(table->col(j), table->rows, extent);
      const T half = extent.high / 2 - extent.low / 2;
      for (Index i = 0; i < keys.size() && half > 0; ++i) {
        keys[i] =
            keys[i] * std::numbers::egamma_v<T> + ((*table)(i, j) / 2 - extent.low / 2) / half;
      }
    }
  }
  return sorted(keys.data(), keys.size());
}

/// Every step-th row in that order.
template <class T>
List<Index> thinned_rows(const TrainingData<T>& training, Index step) {
  const List<Keyed<T>> order = canonical_order(training);
  List<Index> rows;
  for (Index i = step / 2; i < order.size(); i += step) rows.push_back(order[i].index);
  return rows;
}

/// How many times the whole of the data is given. A copy is no evidence.
template <class T>
LSQ_COLD Index copies_of_data(const TrainingData<T>& training) {
  const auto same = [&](Index a, Index b) {
    for (const Columns<T>* table : {&training.records, &training.y, &training.w}) {
      for (Index j = 0; j < table->cols; ++j) {
        if ((*table)(a, j) != (*table)(b, j)) return false;
      }
    }
    return true;
  };
  Index copies = 1;
  for (Index i = 1; i < training.rows(); ++i) copies += Index{same(0, i)};
  if (copies == 1) return 1;
  const List<Keyed<T>> order = canonical_order(training);
  for (Index i = 1; i < order.size() && copies > 1; ++i) {
    if (!same(order[i - 1].index, order[i].index)) copies = std::gcd(copies, i);
  }
  return std::gcd(copies, order.size());
}

}  // namespace lsq::detail::local
