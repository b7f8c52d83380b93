// The x at which a fitted curve takes a value, and the x at which its prediction band holds it:
// the calibration interval of Eisenhart (1939).
#pragma once

#include "lsq/global/stats/predict.hpp"
#include "lsq/global/stats/whitened.hpp"

namespace lsq::detail {

template <class T>
class Inversion {
 public:
  Inversion(const FitRef<T>& fit, T value, T multiplier)
      : fit_(fit), value_(value), multiplier_(multiplier) {}

  /// A curve of p columns turns about p times at most, so a grid of many more points parts its
  /// roots.
  [[nodiscard]] Band<T> within(T low, T high) const {
    constexpr Index cells_a_column = 32;
    const Scratch<T> x =
        grid(low, high, cells_a_column * (fit_.function().structure.coefficients + 2));
    Scratch<T> gaps = gap(x, 0), roots;
    const T rounding = 16 * epsilon<T> * (std::abs(value_) + std::abs(gaps[0] - gaps.back()));
    for (T* end : {&gaps[0], &gaps.back()}) *end = std::abs(*end) <= rounding ? 0 : *end;
    find_roots(x, gaps, zooms, roots);
    if (roots.empty()) {
      const auto [least, most] = std::minmax_element(gaps.begin(), gaps.end());
      fail("the curve does not reach ", value_, " on [", low, ", ", high, "], where it runs from ",
           *least + value_, " to ", *most + value_);
    }
    if (roots.size() > 1) {
      fail("the curve takes the value ", value_, " several times, as at ", roots[0], " and ",
           roots[1], ". Narrow the range.");
    }
    const Scratch<T> outside = gap(x, multiplier_);
    return {roots[0], limit(x, outside, roots[0], 1), limit(x, outside, roots[0], -1)};
  }

 private:
  static constexpr Index cells = 16;  ///< of each finer grid
  static constexpr int zooms = 6;     ///< on a turn of the curve: to about √ε of the range.

  static Scratch<T> grid(T from, T to, Index count) {
    Scratch<T> x(count + 1);
    for (Index i = 0; i <= count; ++i) {
      x[i] = std::lerp(from, to, static_cast<T>(i) / static_cast<T>(count));
    }
    x.resize(std::unique(x.begin(), x.end()) - x.begin());
    return x;
  }

  /// The curve less the value or, with a multiplier, how far the value lies outside the band.
  [[nodiscard]] Scratch<T> gap(const Scratch<T>& x, T multiplier) const {
    const InputView<T> rows = make_view<T>("x", x.data(), x.size(), 1, 1, x.size());
    Scratch<T> gaps(x.size());
    predict_rows(fit_, rows, gaps.data());
    for (Index i = 0; i < x.size(); ++i) {
      if (!is_finite(gaps[i])) fail("the curve is not finite at ", x[i]);
      gaps[i] -= value_;
    }
    if (multiplier == 0) return gaps;
    const Scratch<T> errors = prediction_errors(fit_, rows, view<T>("w", T(1)));
    for (Index i = 0; i < x.size(); ++i) gaps[i] = std::abs(gaps[i]) - multiplier * errors[i];
    return gaps;
  }

  /// Stops at the second. Where the curve turns back just short of the value, it looks closer.
  void find_roots(const Scratch<T>& x, const Scratch<T>& gaps, int depth, Scratch<T>& roots) const {
    for (Index i = 0, last = x.size() - 1; i <= last && roots.size() < 2; ++i) {
      const Index before = std::max<Index>(i - 1, 0), after = std::min(i + 1, last);
      const T sign = gaps[i] < 0 ? T(-1) : T(1), here = sign * gaps[i], left = sign * gaps[before],
              right = sign * gaps[after];
      if (here == 0) {
        roots.push_back(x[i]);
      } else if (right < 0) {
        roots.push_back(sign > 0 ? crossing(x[i], x[after], 0) : crossing(x[after], x[i], 0));
      } else if (depth > 0 && (here < left || i == 0) && here <= right &&
                 2 * here < std::max(left, right)) {
        const Scratch<T> finer = grid(x[before], x[after], cells);
        find_roots(finer, gap(finer, 0), depth - 1, roots);
      }
    }
  }

  /// Where the gap stops being positive, between a point where it is and one where it is not.
  [[nodiscard]] T crossing(T positive, T other, T multiplier) const {
    constexpr int steps = std::numeric_limits<T>::digits / 2;  // of four bits each
    for (int step = 0; step < steps; ++step) {
      const Scratch<T> x = grid(positive, other, cells), gaps = gap(x, multiplier);
      if (x.size() <= 2) return std::abs(gaps[0]) < std::abs(gaps[x.size() - 1]) ? positive : other;
      Index i = 1;
      while (i + 1 < x.size() && !(is_finite(gaps[i]) && gaps[i] <= 0)) ++i;
      positive = x[i - 1], other = x[i];
    }
    return other;
  }

  /// The first x whose band holds the value, going towards the root from one end of the range.
  [[nodiscard]] T limit(const Scratch<T>& x, const Scratch<T>& outside, T root,
                        Index direction) const {
    const Index end = direction > 0 ? 0 : x.size() - 1;
    const auto short_of_root = [&](Index i) { return direction > 0 ? x[i] < root : x[i] > root; };
    Index i = end;
    while (short_of_root(i) && (is_nan(outside[i]) || outside[i] > 0)) i += direction;
    if (is_nan(multiplier_) || is_nan(outside[i])) return not_a_number<T>;
    return i == end ? x[end]
                    : crossing(x[i - direction], short_of_root(i) ? x[i] : root, multiplier_);
  }

  const FitRef<T>& fit_;
  T value_;
  T multiplier_;
};

template <class T>
Band<T> inverse_of(const FitRef<T>& fit, T value, T low, T high, double level) {
  const FitState<T> state = state_of(fit);
  require_one_response("invert", state.structure.responses);
  if (state.structure.predictors != 1) {
    fail("invert needs a fit of one predictor, not ", state.structure.predictors);
  }
  if (!is_finite(value)) fail("the value to invert is ", value);
  require_interval("the range of invert", low, high);
  return Inversion<T>(fit, value,
                      static_cast<T>(t_multiplier(level, Inference<T>(state, 0).t_dof())))
      .within(low, high);
}
LSQ_ENTRY_POINT(inverse_of<double>);

}  // namespace lsq::detail
