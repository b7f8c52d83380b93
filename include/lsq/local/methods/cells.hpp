// Equal cells along an axis, and polynomials of 16 terms on them.
#pragma once

#include <numbers>

#include "lsq/detail/sort.hpp"

namespace lsq::detail::local {

/// Terms of a polynomial on a cell. It holds a Gaussian one radius wide to 5e-17.
inline constexpr Index cell_terms = 16;

/// The least width of a cell, relative to its place: in a narrower one the nodes round together.
inline constexpr double finest_cell = 1e-12;

/// Cell i has its centre at origin + i·width. On it, s runs from −1 to 1.
struct Cells {
  double origin = 0;
  double width = 1;
  Index count = 1;

  Cells() = default;

  /// Covers an interval with cells at most `widest` wide. The width has only five significant
  /// bits, so that centres are exact even at an epoch offset.
  Cells(Interval<double> span, double widest) {
    const double step = std::ldexp(1.0, std::ilogb(widest) - 4);
    width = std::floor(widest / step) * step;
    origin = std::round(span.low / width) * width;
    count = static_cast<Index>((span.high - origin) / width + 0.51) + 1;
  }

  [[nodiscard]] double centre(Index i) const { return origin + static_cast<double>(i) * width; }

  /// Finds the cells of a pack of points, and s on them. A point in no cell, or a NaN, gets an
  /// index that is negative or at least `count`.
  template <class P>
  LSQ_INLINE P locate(const P& x, Index* cells) const {
    constexpr double rounder = 0x1.8p52;  // leaves the nearest integer in the low bits
    const P offset = fp_barrier(x - origin),
            rounded = fp_barrier(mul_add(offset, P(1 / width), P(rounder)));
    std::uint64_t bits[std::size_t{P::size}];
    std::memcpy(bits, &rounded.v, sizeof bits);
    LSQ_UNROLL
    for (int i = 0; i < P::size; ++i) {
      const auto cell = static_cast<std::int64_t>(bits[i] - std::bit_cast<std::uint64_t>(rounder));
      using Limits = std::numeric_limits<Index>;  // a 32-bit Index must not wrap into the cells
      cells[i] = static_cast<Index>(std::clamp<std::int64_t>(cell, Limits::min(), Limits::max()));
    }
    return fp_barrier(mul_add(fp_barrier(rounded - rounder), P(-width), offset)) * (2 / width);
  }

  [[nodiscard]] bool holds(Index cell) const {
    return static_cast<std::size_t>(cell) < static_cast<std::size_t>(count);
  }
};

/// For each lane of a pack s: the pack (1, s, s², …), and the step sᴺ to the next such pack.
template <class P>
class Powers {
 public:
  LSQ_INLINE explicit Powers(P s) {
    LSQ_UNROLL
    for (int bit = 0; bit <= bits; ++bit, s = s * s) s.store(squares_[bit]);
  }

  LSQ_INLINE P of(int lane) const {
    // Lane j takes s^(2^bit) as a factor where j has that bit, and 1 elsewhere.
    alignas(64) static constexpr double has[3][8] = {
        {0, 1, 0, 1, 0, 1, 0, 1}, {0, 0, 1, 1, 0, 0, 1, 1}, {0, 0, 0, 0, 1, 1, 1, 1}};
    P powers = 1;
    LSQ_UNROLL
    for (int bit = 0; bit < bits; ++bit) {
      powers *= fp_barrier(
          mul_add(P::load(has[bit]), P(squares_[bit][lane]), fp_barrier(P(1) - P::load(has[bit]))));
    }
    return powers;
  }

  LSQ_INLINE P step(int lane) const { return squares_[bits][lane]; }

 private:
  static constexpr int bits = std::countr_zero(unsigned{P::size});
  double squares_[4][8];
};

/// Chebyshev's extreme points in rising order: they include both ends of the cell.
inline double cell_node(Index i) {
  return -std::cos(std::numbers::pi * static_cast<double>(i) / (cell_terms - 1));
}

/// Turns values at the nodes into the coefficients of 1, s, s², …, by way of Newton's form.
class NodeInterpolation {
 public:
  explicit NodeInterpolation(const double* nodes) {
    std::copy_n(nodes, cell_terms, nodes_);
    for (Index k = 1; k < cell_terms; ++k) {
      for (Index i = k; i < cell_terms; ++i) inverse_[k][i] = 1 / (nodes[i] - nodes[i - k]);
    }
  }

  void operator()(double* f) const {
    for (Index k = 1; k < cell_terms; ++k) {
      for (Index i = cell_terms - 1; i >= k; --i) f[i] = (f[i] - f[i - 1]) * inverse_[k][i];
    }
    for (Index k = cell_terms - 2; k >= 0; --k) {
      for (Index i = k; i < cell_terms - 1; ++i) f[i] -= nodes_[k] * f[i + 1];
    }
  }

 private:
  double nodes_[cell_terms];
  double inverse_[cell_terms][cell_terms];
};

}  // namespace lsq::detail::local
