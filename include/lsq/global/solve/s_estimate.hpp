// The S-estimate: the fit whose residuals have the least robust scale, which resists up to half the
// rows. It is sought from random subsets, as in the fast-S method of Salibian-Barrera and Yohai.
#pragma once

#include <numeric>
#include <random>

#include "lsq/global/solve/reweighting.hpp"

namespace lsq::detail {

/// With this size the mean of Tukey's ρ over normal errors is 1/2.
inline constexpr double half_breakdown = 1.548;

template <class T>
class SEstimator {
 public:
  /// Of the least-squares fit: its rank, and its effective number of parameters.
  SEstimator(const Reweighting<T>& rows, Index rank, T parameters)
      : rows_(rows), rank_(rank), parameters_(parameters) {}

  Iterate<T> estimate() {
    constexpr Index least_sample = 1000, rows_per_column = 20;
    const Index size = std::max(least_sample, rows_per_column * rank_);
    if (size >= rows_.rows()) return search(rows_);
    Scratch<Index> order = indices_below(rows_.rows());
    return refined(rows_, {search(rows_.subset(drawn(order, size))).fit}, final_steps);
  }

 private:
  static constexpr Index first_steps = 2, final_steps = 50, finalists = 5;

  static Scratch<Index> indices_below(Index count) {
    Scratch<Index> all(count);
    std::iota(all.begin(), all.end(), Index{0});
    return all;
  }

  /// By a partial shuffle, as <random>'s own differ between libraries.
  Scratch<Index> drawn(Scratch<Index>& order, Index count) {
    for (Index i = 0; i < count; ++i) {
      const auto choices = static_cast<std::uint64_t>(order.size() - i);
      std::swap(order[i], order[i + static_cast<Index>(engine_() % choices)]);
    }
    Scratch<Index> chosen;
    chosen.append({order.data(), order.data() + count});
    return chosen;
  }

  /// Enough that one is clean even if half the rows are outliers, within limits.
  [[nodiscard]] Index subsets() const {
    constexpr T fewest = 50, most = 500, expected_clean = 12;
    return static_cast<Index>(std::clamp(expected_clean * std::exp2(T(rank_)), fewest, most));
  }

  Iterate<T> search(const Reweighting<T>& sample) {
    const Index n = sample.rows(), rank = sample.rank_of(sample.fit());
    // Huber's fit joins the candidates, for bases of which hardly any small subset is clean.
    std::vector<Iterate<T>> best{
        refined(sample, huber_estimate(sample, T(1), rank, final_steps), first_steps)};
    Scratch<Index> order = indices_below(n);
    for (Index trial = 0, size = std::max<Index>(rank, 1); trial < subsets(); ++trial) {
      if (best.front().scale == 0) break;
      const Reweighting<T> few = sample.subset(drawn(order, size));
      PackedFit fit = few.fit();
      // Splines and dummies take more rows than they have columns to reach their rank.
      size = few.rank_of(fit) < rank ? std::min(n, size + 1 + size / 8)
                                     : std::max({size - 1 - size / 8, rank, Index{1}});
      Iterate<T> next = refined(sample, {std::move(fit)}, first_steps);
      const auto worse = [&](const Iterate<T>& other) { return other.scale > next.scale; };
      const auto place = std::find_if(best.begin(), best.end(), worse);
      best.insert(place, std::move(next));
      if (std::ssize(best) > finalists) best.pop_back();
    }
    for (Iterate<T>& finalist : best) finalist = refined(sample, finalist, final_steps);
    return *std::min_element(best.begin(), best.end(),
                             [](const auto& a, const auto& b) { return a.scale < b.scale; });
  }

  /// Each step lowers the scale.
  [[nodiscard]] Iterate<T> refined(const Reweighting<T>& rows, Iterate<T> start,
                                   Index steps) const {
    return reweighted<T>(
        rows, std::move(start), {LossKind::tukey, T(half_breakdown)}, 0, steps,
        [&](const Scratch<T>& residuals, T guess) { return m_scale(residuals, guess); });
  }

  /// The s with Σρ(r/s) = (n − p)/2, by Newton's method in ln s, within a bracket.
  [[nodiscard]] T m_scale(const Scratch<T>& residuals, T guess) const {
    constexpr int most_steps = 200;
    constexpr T settled = T(1e-6);  // a step so small leaves its square
    const Index n = residuals.size();
    const T target = std::max(T(0.25), (T(n) - parameters_) / 2);
    if (T(n - std::count(residuals.begin(), residuals.end(), T(0))) <= target) return 0;
    T scale = guess > 0 ? guess : median_size(residuals);
    for (Index i = 0; scale == 0; ++i) scale = std::abs(residuals[i]);
    T low = 0, high = std::numeric_limits<T>::max(), stride = 1;
    for (int step = 0; step < most_steps; ++step) {
      T excess = -target, slope = 0;
      for (const T residual : residuals) {
        const T size = T(half_breakdown) * scale;
        excess += tukey_loss(residual, size);
        slope += 6 * capped_square(residual, size) * tukey_weight(residual, size);
      }
      if (std::abs(excess) <= settled * slope) return scale * (1 + ratio_or_zero(excess, slope));
      (excess > 0 ? low : high) = scale;
      const bool tame = std::abs(excess) < stride * slope;
      scale *= std::exp(tame ? excess / slope : std::copysign(stride, excess));
      if (!tame) stride *= 2;
      if (scale <= low || scale >= high) scale = std::sqrt(low) * std::sqrt(high);
      if (scale == 0) break;
    }
    return scale;
  }

  static T ratio_or_zero(T a, T b) { return b > 0 ? a / b : 0; }

  const Reweighting<T>& rows_;
  Index rank_;
  T parameters_;
  std::mt19937_64 engine_{};  // NOLINT(cert-msc32-c,cert-msc51-cpp): results must repeat
};

}  // namespace lsq::detail
