// What a basis needs that is made from other columns: ways to ask for them, and room to hold them,
// which is on the stack unless the basis is large.
#pragma once

#include "lsq/basis/concept.hpp"
#include "lsq/detail/buffer.hpp"
#include "lsq/detail/simd/dispatch.hpp"

namespace lsq::detail {

/// A basis for some scalar. The first test is cheap, and turns away Eigen's types in `a + b`.
template <class B>
concept SomeBasis = requires(const B& basis) {
  basis.size(Index{});
}
&&(Basis<B, double> || Basis<B, long double>);

/// The most columns that scratch on the stack serves. Eigen allows no larger fixed-size p×p matrix.
inline constexpr Index stack_columns = 128;

/// Numbers in a chunk on the stack: 16 rows of the most columns, and half of a first-level cache.
inline constexpr Index scratch_capacity = 16 * stack_columns;

using Terms = Buffer<Term, stack_columns>;

/// Calls visit(first, scratch) on successive chunks of the rows, with a scratch matrix of the
/// chunk's height and `cols` columns.
template <class T, class Visit>
void for_each_chunk(Index rows, Index cols, const Visit& visit) {
  constexpr Index heap_rows = 64;
  const Index height =
      cols > stack_columns ? heap_rows : scratch_capacity / cols / max_lanes * max_lanes;
  Buffer<T, scratch_capacity> room(std::min(height, rows) * cols);
  for (Index first = 0; first < rows; first += height) {
    Eigen::Map<Matrix<T>> scratch(room.data(), std::min(height, rows - first), cols);
    visit(first, Rows<T>(scratch));
  }
}

/// The two things to ask of an inner basis, so that a combinator writes its logic once for both.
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

}  // namespace lsq::detail
