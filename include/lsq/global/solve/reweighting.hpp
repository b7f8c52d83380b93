// The rows of one response of a robust fit, and the steps of iteratively reweighted least squares
// on them. Residuals are √w·(y − ŷ).
#pragma once

#include "lsq/detail/loss.hpp"
#include "lsq/ols.hpp"

namespace lsq::detail {

using PackedFit = Buffer<std::byte, 1, Packing::alignment<long double>>;

/// `least_squares` in a workspace of its own.
template <class T>
PackedFit packed_fit(const BasisRef<T>& basis, const Dataset<T>& data,
                     const Settings<T>& settings) {
  PackedFit fit;
  with_workspace<usual_workspace<T>>(Heap::allowed,
                                     [&] { least_squares<T>(basis, data, settings, fit); });
  return fit;
}

template <class T>
T median_size(Scratch<T> values) {
  for (T& value : values) value = std::abs(value);
  T* middle = values.begin() + values.size() / 2;
  std::nth_element(values.begin(), middle, values.end());
  return values.size() % 2 == 1 ? *middle
                                : *middle / 2 + *std::max_element(values.begin(), middle) / 2;
}

/// The weight of a row in a robust fit. `size` is its √w·|y|.
template <class T>
T robustness_weight(const Robustness<T>& robustness, T residual, T size, T resolution) {
  constexpr T room = 8;  // a residual sums the rounding of several rows
  if (robustness.scale > 0) return robustness.loss.weight(residual, robustness.scale);
  return std::abs(residual) <= room * (robustness.rounding + resolution * size) ? 1 : 0;
}

template <class T>
class Reweighting {
 public:
  /// The chosen rows of one response. A penalty keeps its share if `gain` makes up for the others.
  Reweighting(const BasisRef<T>& basis, const Settings<T>& settings, const Dataset<T>& data,
              const Scratch<Index>& chosen, Index response, T gain = 1)
      : basis_(basis),
        settings_(settings),
        n_(chosen.size()),
        d_(data.x.cols),
        columns_((d_ + 3) * n_) {
    Scratch<T> row(data.inputs());
    for (Index i = 0; i < n_; ++i) {
      data.read(chosen[i], 1, row.data(), 1);
      for (Index v = 0; v < d_; ++v) columns_[v * n_ + i] = row[v];
      columns_[d_ * n_ + i] = row[d_ + response];
      const T weight = columns_[(d_ + 1) * n_ + i] = (data.weighted() ? row.back() : 1) * gain;
      columns_[(d_ + 2) * n_ + i] = std::sqrt(weight);
    }
  }

  [[nodiscard]] Reweighting subset(const Scratch<Index>& chosen) const {
    return {basis_, settings_, data(), chosen, 0, T(n_) / T(chosen.size())};
  }

  [[nodiscard]] Index rows() const { return n_; }
  [[nodiscard]] T y(Index i) const { return columns_[d_ * n_ + i]; }
  [[nodiscard]] T root(Index i) const { return columns_[(d_ + 2) * n_ + i]; }
  [[nodiscard]] const Tolerances<T>& tolerances() const { return settings_.tolerances; }

  [[nodiscard]] Dataset<T> data() const {
    return {view_of("x", columns_.data(), d_), view_of("y", &columns_[d_ * n_]),
            view_of("w", &columns_[(d_ + 1) * n_])};
  }

  /// The rounding of a typical √w·y: the median, or the least that is not zero.
  [[nodiscard]] T rounding() const {
    Scratch<T> sizes(n_);
    T least = 0;
    for (Index i = 0; i < n_; ++i) {
      sizes[i] = std::abs(y(i)) * root(i);
      if (sizes[i] > 0 && (least == 0 || sizes[i] < least)) least = sizes[i];
    }
    return tolerances().rank * std::max(least, median_size(std::move(sizes)));
  }

  [[nodiscard]] PackedFit fit() const { return packed_fit(basis_, data(), settings_); }

  /// With each weight times its factor. If the rows that are left do not reach this rank, those of
  /// factor 0 settle the rest, at a weight too faint to move anything else.
  [[nodiscard]] PackedFit fit(const Scratch<T>& factors, const Scratch<T>& residuals, T scale,
                              Index rank) const {
    constexpr T faint = T(1e-12);
    Dataset<T> weighted = data();
    Scratch<T> w(n_);
    const T* given = weighted.w.column(0);
    weighted.w = view_of("w", w.data());
    for (Index i = 0; i < n_; ++i) w[i] = given[i] * factors[i];
    if (std::count(w.begin(), w.end(), T(0)) < n_) {
      PackedFit result = packed_fit(basis_, weighted, settings_);
      if (rank_of(result) >= rank) return result;
    }
    for (Index i = 0; i < n_; ++i) {
      w[i] = std::max(w[i], given[i] * faint * huber_weight(residuals[i], scale / faint));
    }
    return packed_fit(basis_, weighted, settings_);
  }

  [[nodiscard]] Index rank_of(const PackedFit& fit) const {
    return FitRef<T>{basis_, fit}.function().rank;
  }

  /// A residual that overflows is as far out as any.
  [[nodiscard]] Scratch<T> residuals(const PackedFit& fit) const {
    Scratch<T> values(n_);
    residual_rows<T>({basis_, fit}, data(), values.data());
    for (Index i = 0; i < n_; ++i) {
      values[i] *= root(i);
      if (!is_finite(values[i])) values[i] = largest_value<T>;
    }
    return values;
  }

  [[nodiscard]] Scratch<T> fitted(const PackedFit& fit) const {
    Scratch<T> values(n_);
    predict_rows<T>({basis_, fit}, data().x, values.data());
    return values;
  }

 private:
  [[nodiscard]] InputView<T> view_of(const char* name, const T* values, Index cols = 1) const {
    return make_view<T>(name, values, n_, cols, 1, n_);
  }

  BasisRef<T> basis_;
  const Settings<T>& settings_;
  Index n_;
  Index d_;
  Scratch<T> columns_;  ///< x, y, w and √w
};

/// A fit on its way.
template <class T>
struct Iterate {
  PackedFit fit;
  T scale = 0;
  bool converged = false;
};

/// Reweights until the residuals settle, or the scale falls to rounding. `scale_of(residuals,
/// scale so far)` gives the scale for each step.
template <class T, class ScaleOf>
Iterate<T> reweighted(const Reweighting<T>& rows, Iterate<T> now, const LossFunction<T>& loss,
                      Index rank, Index most_steps, const ScaleOf& scale_of) {
  constexpr T stalled = 1000;  // times `settled`: the error of the solver may keep it from less
  const T settled = rows.tolerances().noise / 10, rounding = rows.rounding();
  const Index n = rows.rows();
  Scratch<T> residuals = rows.residuals(now.fit), factors(n);
  T change = std::numeric_limits<T>::max();  // the root mean square, in units of the scale
  now.converged = false;
  for (Index step = 0;; ++step) {
    now.scale = scale_of(residuals, now.scale);
    if (now.scale <= rounding) return {std::move(now.fit), 0, true};
    if (now.converged || step == most_steps) return now;
    for (Index i = 0; i < n; ++i) factors[i] = loss.weight(residuals[i], now.scale);
    now.fit = rows.fit(factors, residuals, now.scale, rank);
    const Scratch<T> before = std::exchange(residuals, rows.residuals(now.fit));
    T squares = 0, largest = 0;  // the largest y that counts sets the error of the residuals
    for (Index i = 0; i < n; ++i) {
      const T move = loss.weight(residuals[i], now.scale) * residuals[i] - factors[i] * before[i];
      squares += (move / now.scale) * (move / now.scale);
      largest = std::max(largest, factors[i] * rows.root(i) * std::abs(rows.y(i)));
    }
    const T last = std::exchange(change, std::sqrt(squares / T(n)));
    now.converged = change <= settled ||
                    (change >= last &&
                     change <= stalled * settled + rows.tolerances().rank * largest / now.scale);
  }
}

/// Huber's M-estimate from the least-squares fit, with the scale from the median |residual|.
template <class T>
Iterate<T> huber_estimate(const Reweighting<T>& rows, T tuning, Index rank, Index most_steps) {
  constexpr T normal_median = T(0.6745);  // of |z|, to the digits of MASS::rlm
  return reweighted<T>(rows, {rows.fit()}, {LossKind::huber, tuning}, rank, most_steps,
                       [](const Scratch<T>& residuals, T /*scale*/) {
                         return median_size(residuals) / normal_median;
                       });
}

}  // namespace lsq::detail
