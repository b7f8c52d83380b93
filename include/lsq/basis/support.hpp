// What the built-in bases share: their constant, their names, and the loop over packs of rows.
#pragma once

#include "lsq/basis/concept.hpp"
#include "lsq/detail/matrix.hpp"
#include "lsq/detail/simd/dispatch.hpp"

namespace lsq::detail {

/// The extras of a basis whose first column is 1.
struct LeadingOnes {
  [[nodiscard]] static constexpr Index unit_sum(Index /*d*/) { return 1; }
  static void terms(Index /*d*/, std::span<Term> out) { out[0].kind = Term::Kind::constant; }
};

inline void require_one_predictor(const char* basis, Index d) {
  if (d == 1) return;
  fail(basis, " takes one predictor, but x has ", d, ". Choose one with on_columns({0}, basis).");
}

/// A copy of a basis's own numbers, such as knots, all of which must be finite.
template <class T, Data X>
Matrix<T> finite_copy(const char* name, const X& x) {
  Matrix<T> values = view<T>(name, stored(x)).matrix();
  for (Index i = 0; i < values.size(); ++i) {
    if (!is_finite(values.data()[i])) fail(name, " is not finite in row ", i % values.rows());
  }
  return values;
}

/// Appends `count` names such as "T1(x)", "T2(x)", ….
inline void append_numbered(std::vector<std::string>& names, const char* stem, Index first,
                            Index count, const std::vector<std::string>& predictors) {
  std::string arguments;
  for (const std::string& name : predictors) arguments += (arguments.empty() ? '(' : ',') + name;
  for (Index k = first; k < first + count; ++k) {
    names.emplace_back(stem).append(std::to_string(k)).append(arguments).push_back(')');
  }
}

/// As many rows of x and out as P has lanes, or the fewer that are left at the end.
template <class P>
struct RowPack {
  using T = typename P::Scalar;

  MatrixView<const T> x;
  MatrixView<T> out;
  Index first;  ///< the number of the first row
  Index count;

  [[nodiscard]] LSQ_INLINE P load(Index predictor) const {
    const T* from = &x(first, predictor);
    if (count == P::size) return P::load(from);
    T lane[std::size_t{P::size}];
    for (Index i = 0; i < P::size; ++i) lane[i] = from[std::min(i, count - 1)];
    return P::load(lane);
  }

  LSQ_INLINE void store(Index column, const P& values) const {
    T* to = &out(first, column);
    if (count == P::size) return values.store(to);
    T lane[std::size_t{P::size}];
    values.store(lane);
    std::copy_n(lane, count, to);
  }
};

struct EachRowPack {
  template <class P, class Evaluator, class T>
  LSQ_INLINE static void run(const Evaluator& shared, MatrixView<const T> x, MatrixView<T> out) {
    const Evaluator evaluator = shared;  // a copy, which no store to `out` can be taken to change
    RowPack<P> rows{x, out, 0, 0};
    for (; rows.first < x.rows; rows.first += P::size) {
      rows.count = std::min<Index>(P::size, x.rows - rows.first);
      evaluator.fill(rows);
    }
  }
};

/// Fills `out` by `evaluator.fill(RowPack<P>)`, on the widest packs that the CPU has.
template <class T, class Evaluator>
void fill_rows(const Evaluator& evaluator, MatrixView<const T> x, MatrixView<T> out) {
  vectorised<EachRowPack, T>(evaluator, x, out);
}

template <class T, class Evaluator>
void fill_by_packs(const Evaluator& evaluator, const ConstRows<T>& x, Rows<T>& out) {
  fill_rows<T>(evaluator, {x.data(), x.rows(), x.cols(), x.outerStride()},
               {out.data(), out.rows(), out.cols(), out.outerStride()});
}

}  // namespace lsq::detail
