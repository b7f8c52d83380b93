// The centre and scale of each variable, chosen so that the working columns are well conditioned
// and their products neither overflow nor underflow.
#pragma once

#include "lsq/global/spread.hpp"

namespace lsq::detail {

/// u = (x − centre)·scale. A working column holds Tₐ(u) for the a-th power, or else uᵃ.
template <class T>
struct Axis {
  T centre = 0;
  T scale = 1;  ///< a power of two unless `chebyshev`
  bool chebyshev = false;

  bool operator==(const Axis&) const = default;

  /// The axis whose columns are the user's, but for a power of two.
  [[nodiscard]] Axis uncentred() const {
    return {0, chebyshev ? unit_scale(std::abs(centre) + 1 / scale) : scale};
  }
};

template <class T, int Size>
struct Frame {
  Buffer<Axis<T>, 2 * Size> axes;
  T root_unit = 1;  ///< a power of two that multiplies the root of each weight
};

/// The axis that maps the bulk of the data to [−1, 1], for a basis of this total degree.
template <class T>
Axis<T> chebyshev_axis(const Extent<T>& extent, Index degree) {
  constexpr T bulk = 3;          // deviations: all of uniform data, and no far outlier
  constexpr int headroom = 400;  // no column may pass 2 to this power, so that its square is finite
  const T low = std::max(extent.low, extent.mean - bulk * extent.deviation);
  const T high = std::min(extent.high, extent.mean + bulk * extent.deviation);
  const T range = extent.high - extent.low;
  // Widening an axis keeps the digits of its sums, so data without spread start at the narrowest.
  const T narrowest = range > 0  ? scaled(range, -static_cast<int>(headroom / degree))
                      : low != 0 ? std::abs(low) * epsilon<T>
                                 : scaled(T(1), -widest_exponent<T>);
  const T half_width = std::max((high - low) / 2, narrowest);
  return {low + (high - low) / 2, 1 / half_width, true};
}

/// The axis of a variable of degree 1. A mean within `near` deviations of zero is left in.
template <class T>
Axis<T> linear_axis(const Extent<T>& extent, T near) {
  const T range = extent.high - extent.low;
  if (range == 0) return {extent.low, extent.low != 0 ? unit_scale(extent.low) : T(1)};
  const T scale = unit_scale(range);
  if (std::abs(extent.mean) <= near * extent.deviation) return {0, scale};
  // A centre of few bits is taken from integers and other short numbers without rounding.
  const T coarse = scaled(extent.deviation, std::numeric_limits<T>::digits - 6);
  if (std::abs(extent.mean) >= coarse) return {extent.mean, scale};
  return {opaque(opaque(extent.mean + coarse) - coarse), scale};
}

/// The root unit for this total weight. Ordinary weights are left as they are.
template <class T>
T root_unit_for(T root_weight) {
  constexpr int ordinary = 32;  // the exponent of √n for any n
  return std::abs(exponent_of(root_weight)) <= ordinary ? T(1) : unit_scale(root_weight);
}

/// Takes the centres out where the solver would: without an intercept to carry them, and of the
/// columns that sum to 1.
template <class T, int Size>
void keep_useful_centres(const Layout<Size>& layout, const Spread<T, Size>& spread,
                         Frame<T, Size>& frame) {
  bool intercept = layout.hidden == 0 || layout.unit_sum > 0;
  for (Index v = 0; v < layout.response_variable(0) && !intercept; ++v) {
    intercept = spread.extents[v].low == spread.extents[v].high && spread.extents[v].low != 0;
  }
  for (Index v = 0; v < frame.axes.size(); ++v) {
    const Index source = layout.variables[v].source;
    if (!intercept || (source >= 0 && source < layout.unit_sum)) {
      frame.axes[v] = frame.axes[v].uncentred();
    }
  }
}

/// The frame for sums in plain precision, from a sample of the rows.
template <class T, int Size>
void choose_frame(const Layout<Size>& layout, const Spread<T, Size>& sample,
                  Frame<T, Size>& frame) {
  frame.root_unit = root_unit_for(sample.root_weight);
  frame.axes.resize(layout.variables.size());
  for (Index v = 0; v < frame.axes.size(); ++v) {
    frame.axes[v] = layout.variables[v].degree > 1
                        ? chebyshev_axis(sample.extents[v], layout.degree)
                        : linear_axis(sample.extents[v], T(0));
  }
  keep_useful_centres(layout, sample, frame);
}

/// Moves the axes that no longer suit the data, for sums in extended precision. These can afford a
/// looser fit, which spares most moves, and most low parts: x − centre is exact if centre is zero
/// or far from it.
template <class T, int Size>
void adapt_frame(const Layout<Size>& layout, const Spread<T, Size>& spread, Frame<T, Size>& frame) {
  constexpr T near = 8;      // deviations, which cost two of the 32 digits
  constexpr int drift = 16;  // powers of two by which a plain scale may be off
  const bool fresh = frame.axes.size() == 0;
  frame.root_unit = root_unit_for(spread.root_weight);
  frame.axes.resize(layout.variables.size());
  for (Index v = 0; v < frame.axes.size(); ++v) {
    const Extent<T>& extent = spread.extents[v];
    const Index degree = layout.variables[v].degree;
    const Axis<T> best =
        degree > 1 ? chebyshev_axis(extent, layout.degree) : linear_axis(extent, near);
    Axis<T>& axis = frame.axes[v];
    if (fresh) {
      axis = best;
    } else if (degree > 1) {  // T_g grows by about e^√(2g²δ) at 1 + δ
      const T misfit =
          std::abs(axis.centre - best.centre) * best.scale + std::abs(best.scale / axis.scale - 1);
      if (misfit * static_cast<T>(2 * degree) > 1) axis = best;
    } else if (std::abs(axis.centre - extent.mean) > 2 * near * extent.deviation ||
               std::abs(exponent_of(axis.scale) - exponent_of(best.scale)) > drift) {
      axis = best;
    }
  }
}

}  // namespace lsq::detail
