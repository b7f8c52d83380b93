// The middle of a sandwich covariance for errors that are not independent. Each is the Gram matrix
// of sums of the scores eᵢ·tᵢ, for the weighted residuals e and the whitened rows t.
#pragma once

#include <unordered_map>

#include "lsq/global/stats/influence.hpp"

namespace lsq {

/// Rows with the same id may share an error. As R's `sandwich::vcovCL`.
struct Clustered {
  std::vector<std::int64_t> ids;
};

/// Errors of rows up to `lags` apart may be correlated. As R's `sandwich::NeweyWest` with
/// `prewhite = FALSE`.
struct NeweyWest {
  Index lags;
};

/// An id for each row, in any order: integers, or numbers that are whole.
template <class Ids>
requires Number<std::remove_cvref_t<decltype(std::declval<const Ids&>()[0])>>
[[nodiscard]] Clustered clustered(const Ids& ids) {
  Clustered clusters;
  for (const auto id : ids) {
    if constexpr (std::floating_point<decltype(id)>) {
      constexpr long double limit = 0x1p63L;
      if (!detail::is_finite(id) || id != std::trunc(id) || std::abs(id) >= limit) {
        detail::fail("ids is ", id, " in row ", clusters.ids.size(), ", which is no integer");
      }
    }
    clusters.ids.push_back(static_cast<std::int64_t>(id));
  }
  return clusters;
}

[[nodiscard]] inline NeweyWest newey_west(Index lags) { return {lags}; }

namespace detail {

/// Σ s·sᵀ over rows s that come one at a time.
template <class T>
class RowGram {
 public:
  explicit RowGram(Index m)
      : shape_{m, m},
        block_(shape_.padded() * height, 0),
        products_(shape_.entries(), 0),
        size_(m) {}

  void add(const T* row) {
    for (Index j = 0; j < size_; ++j) block_[j * height + waiting_] = row[j];
    if (++waiting_ == height) flush();
  }

  [[nodiscard]] RowMatrix<T> times(T factor) {
    flush();
    return scaled_gram(shape_, products_, size_, factor);
  }

 private:
  static constexpr Index height = 8 * max_lanes;

  void flush() {
    syrk<false, T>({shape_, block_.data(), block_.data(), height, height, products_.data()});
    block_.assign_zeros(block_.size());
    waiting_ = 0;
  }

  GramShape shape_;
  Scratch<T> block_;
  Scratch<T> products_;
  Index size_;
  Index waiting_ = 0;
};

/// Calls visit(row of the data, its score) for each row that counts, in order.
template <class T, class Visit>
void for_each_score(const FitRef<T>& fit, const FitState<T>& state, const Dataset<T>& data,
                    Index response, const Visit& visit) {
  const Index m = state.structure.columns();
  Scratch<T> score(m);
  revisit(fit.basis, state, data,
          [&](const BlockReader<T>& block, MatrixView<T> z, const Scratch<T>& /*leverages*/) {
            for (Index i = 0; i < block.rows(); ++i) {
              for (Index j = 0; j < m; ++j) score[j] = z(i, j) * z(i, m + response);
              visit(block.source_row(i), score);
            }
          });
}

/// The sums are over each of the G clusters, and the factor is G/(G − 1)·(n − 1)/(n − p).
template <class T>
Sandwich<T> clustered_sandwich(const FitRef<T>& fit, const Dataset<T>& data,
                               const Clustered& clusters, Index response) {
  const FitState<T> state = state_of(fit);
  const Inference<T> inference(state, response);
  const Index m = state.structure.columns();
  if (std::ssize(clusters.ids) != data.rows()) {
    fail("x has ", data.rows(), " rows but ids has ", clusters.ids.size());
  }
  std::unordered_map<std::int64_t, Index> places;
  Scratch<T> sums;
  for_each_score(fit, state, data, response, [&](Index row, const Scratch<T>& score) {
    const auto [place, first] = places.try_emplace(clusters.ids.begin()[row], sums.size());
    if (first) return sums.append(score);
    for (Index j = 0; j < m; ++j) sums[place->second + j] += score[j];
  });
  if (places.size() < 2) fail("clustered errors need at least two clusters");
  RowGram<T> gram(m);
  for (Index at = 0; at < sums.size(); at += m) gram.add(&sums[at]);
  const auto count = static_cast<T>(places.size());
  return {state, gram.times(count / (count - 1) * ratio(state.observations - 1, inference.dof())),
          response};
}
LSQ_ENTRY_POINT(clustered_sandwich<double>);

/// The sums are over each run of lags + 1 rows. Rows l apart share lags + 1 − l runs, which gives
/// Bartlett's weights in time that does not grow with the lags.
template <class T>
Sandwich<T> newey_west_sandwich(const FitRef<T>& fit, const Dataset<T>& data, const NeweyWest& kind,
                                Index response) {
  const FitState<T> state = state_of(fit);
  require_within("response", response, 0, state.structure.responses - 1);
  require_within("lags", kind.lags, 0, static_cast<Index>(state.observations) - 1);
  const Index m = state.structure.columns(), run = kind.lags + 1;
  RowMatrix<T> recent(run, m);
  Scratch<T> sum(m, 0);
  RowGram<T> gram(m);
  Index count = 0;
  const auto advance = [&](Index /*row*/, const Scratch<T>& score) {
    T* oldest = recent.row(count++ % run);
    for (Index j = 0; j < m; ++j) sum[j] += score[j] - std::exchange(oldest[j], score[j]);
    gram.add(sum.data());
  };
  for_each_score(fit, state, data, response, advance);
  const Scratch<T> none(m, 0);
  for (Index lag = 0; lag < kind.lags; ++lag) advance(0, none);
  return {state, gram.times(1 / static_cast<T>(run)), response};
}
LSQ_ENTRY_POINT(newey_west_sandwich<double>);

}  // namespace detail
}  // namespace lsq
