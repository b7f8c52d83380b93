// Where the data lie: the range, mean and deviation of each variable, which set the
// Standardization.
#pragma once

#include "lsq/global/design/reader.hpp"

namespace lsq::detail {

template <class T>
struct Summary {
  T low;
  T high;
  T mean;
  T deviation;
};

struct SummaryLoop {
  /// The weights are (root × unit)². Returns their sum.
  template <class P, class T>
  LSQ_INLINE static T run(const DesignStructure& structure, const BlockReader<T>& block, T unit,
                          Summary<T>* summaries) {
    const Index rows = block.padded();
    const T* roots = block.roots();
    P weights = T(0);
    for (Index i = 0; i < rows; i += P::size) weights += weight<P>(roots + i, unit);
    const T total = sum(weights), share = 1 / total;
    for (Index v = 0; v < structure.variables.size(); ++v) {
      summaries[v] = {};
      if (structure.variables[v].degree == 0) continue;
      const T* x = block.values()[v];
      const P origin = x[0];
      P low = origin, high = origin, offsets = T(0), squares = T(0);
      for (Index i = 0; i < rows; i += P::size) {
        const P value = P::load(x + i);
        low = min(low, value);
        high = max(high, value);
        offsets = mul_add(weight<P>(roots + i, unit), fp_barrier(value - origin), offsets);
      }
      const T lowest = -largest_lane(-low), highest = largest_lane(high);
      const T mean = x[0] + sum(offsets) * share;
      const int exponent = exponent_of(highest - lowest);
      const P centre = mean, scale = scaled(T(1), -exponent);
      for (Index i = 0; i < rows; i += P::size) {
        const P u = fp_barrier(fp_barrier(P::load(x + i) - centre) * scale);
        squares = mul_add(weight<P>(roots + i, unit) * u, u, squares);
      }
      summaries[v] = {lowest, highest, mean, scaled(std::sqrt(sum(squares) * share), exponent)};
    }
    return total;
  }

  template <class P, class T>
  LSQ_INLINE static P weight(const T* roots, T unit) {
    const P root = fp_barrier(P::load(roots) * P(unit));
    return root * root;
  }
};

template <class T>
struct ColumnStats {
  T root_weight = 0;  ///< √Σw, which unlike Σw cannot overflow
  Scratch<Summary<T>> summaries;

  void add(const DesignStructure& structure, const BlockReader<T>& block) {
    ColumnStats part;
    part.summaries.resize(structure.variables.size());
    const T unit = unit_scale(block.weight_summary().heaviest);
    Summary<T>* const out = part.summaries.data();
    part.root_weight = std::sqrt(vectorised<SummaryLoop, T>(structure, block, unit, out)) / unit;
    merge(part);
  }

  void merge(const ColumnStats& other) {
    if (other.root_weight == 0) return;
    if (root_weight == 0) {
      *this = other;
      return;
    }
    const T root = std::hypot(root_weight, other.root_weight);
    const T mine = root_weight / root, theirs = other.root_weight / root;
    for (Index v = 0; v < summaries.size(); ++v) {
      const Summary<T> a = summaries[v], b = other.summaries[v];
      const T low = std::min(a.low, b.low), high = std::max(a.high, b.high), gap = b.mean - a.mean;
      const int exponent = exponent_of(high - low);
      const auto square = [exponent](T x) { return scaled(x, -exponent) * scaled(x, -exponent); };
      const T variance =
          square(mine * a.deviation) + square(theirs * b.deviation) + square(mine * theirs * gap);
      const T mean = mine > theirs ? a.mean + theirs * theirs * gap : b.mean - mine * mine * gap;
      summaries[v] = {low, high, mean, scaled(std::sqrt(variance), exponent)};
    }
    root_weight = root;
  }

  void for_each_field(auto& visit) { visit(root_weight, summaries); }
};

}  // namespace lsq::detail
