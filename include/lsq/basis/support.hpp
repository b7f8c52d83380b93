// What the built-in bases share: checks of their arguments, and the loop over packs of rows.
#pragma once

#include "lsq/basis/concept.hpp"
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

inline void require_positive(const char* what, long double value) {
  if (is_finite(value) && value > 0) return;
  fail(what, " is ", value, ", but must be positive and finite");
}

inline void require_interval(const char* what, long double lo, long double hi) {
  if (is_finite(lo) && is_finite(hi) && lo < hi) return;
  fail(what, " is [", lo, ", ", hi, "], but must be finite, with lo < hi");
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

  const T* x;
  Index x_stride;
  T* out;
  Index out_stride;
  Index first;  ///< the number of the first row
  Index count;

  [[nodiscard]] LSQ_INLINE P load(Index predictor) const {
    const T* from = x + predictor * x_stride + first;
    if (count == P::size) return P::load(from);
    T lane[std::size_t{P::size}];
    for (Index i = 0; i < P::size; ++i) lane[i] = from[std::min(i, count - 1)];
    return P::load(lane);
  }

  LSQ_INLINE void store(Index column, const P& values) const {
    T* to = out + column * out_stride + first;
    if (count == P::size) return values.store(to);
    T lane[std::size_t{P::size}];
    values.store(lane);
    std::copy_n(lane, count, to);
  }
};

struct EachRowPack {
  template <class P, class Rule, class T>
  LSQ_INLINE static void run(const Rule& shared, const ConstRows<T>& x, Rows<T>& out) {
    const Rule rule = shared;  // a copy, which no store to `out` can be taken to change
    RowPack<P> rows{x.data(), x.outerStride(), out.data(), out.outerStride(), 0, 0};
    for (const Index n = x.rows(); rows.first < n; rows.first += P::size) {
      rows.count = std::min<Index>(P::size, n - rows.first);
      rule.fill(rows);
    }
  }
};

/// Fills `out` by `rule.fill(RowPack<P>)`, on the widest packs that the CPU has.
template <class T, class Rule>
void fill_by_packs(const Rule& rule, const ConstRows<T>& x, Rows<T>& out) {
  vectorised<EachRowPack, T>(rule, x, out);
}

}  // namespace lsq::detail
