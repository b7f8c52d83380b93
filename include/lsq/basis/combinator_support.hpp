// What a basis needs that is made from other columns: ways to ask for them, and room to hold them.
#pragma once

#include "lsq/basis/traits.hpp"
#include "lsq/detail/buffer.hpp"
#include "lsq/detail/simd/dispatch.hpp"

namespace lsq::detail {

/// A basis for some scalar. The first test is cheap, and turns away Eigen's types in `a + b`.
template <class B>
concept SomeBasis = requires(const B& basis) {
  basis.size(Index{});
}
&&(Basis<B, double> || Basis<B, long double>);

using Terms = Scratch<Term>;

/// Calls visit(first, scratch) on successive chunks of the rows, with a scratch matrix of the
/// chunk's height and `cols` columns.
template <class T, class Visit>
void for_each_chunk(Index rows, Index cols, const Visit& visit) {
  constexpr Index cached_numbers = 2048;  // half of a first-level cache
  constexpr Index wide_rows = 64;         // of a basis too wide for that
  Index height = cached_numbers / cols < 2 * max_lanes ? wide_rows : cached_numbers / cols;
  if (Workspace::budget() > 0) {  // half of what is left, as an inner basis may need chunks too
    height = std::clamp<Index>(static_cast<Index>(Workspace::room() / (2 * sizeof(T))) / cols, 1,
                               height);
  }
  if (height > max_lanes) height -= height % max_lanes;
  Scratch<T> room = block_scratch<T>(std::min(height, rows) * cols);
  for (Index first = 0; first < rows; first += height) {
    Eigen::Map<Matrix<T>> scratch(room.data(), std::min(height, rows - first), cols);
    visit(first, Rows<T>(scratch));
  }
}

/// The things to ask of an inner basis, so that a combinator writes its logic once for all.
/// They turn any blocks of rows into the Refs that a basis takes.
template <class T>
struct ValuesOf {
  template <class B>
  void operator()(const B& basis, ConstRows<T> x, Rows<T> out) const {
    basis.evaluate(x, out);
  }
};

template <class T>
struct SlopesOf {
  Index predictor;

  template <class B>
  void operator()(const B& basis, ConstRows<T> x, Rows<T> out) const {
    basis.derivative(x, predictor, out);
  }
};

template <class T>
struct DerivativesOf {
  Index predictor;
  Index order;

  template <class B>
  void operator()(const B& basis, ConstRows<T> x, Rows<T> out) const {
    derivative_of<T>(basis, x, predictor, order, out);
  }
};

/// Appends the splines of an inner basis, whose column j is column place(j) of the outer one.
template <class Place>
void append_splines(SplineColumns& outer, const SplineColumns& inner, const Place& place) {
  for (const std::vector<Index>& spline : inner) {
    for (Index& j : outer.emplace_back(spline)) {
      if (j != dropped_spline) j = place(j);
    }
  }
}

}  // namespace lsq::detail
