// The user's data and basis, turned into the solver's records.
#pragma once

#include "lsq/basis/identity.hpp"
#include "lsq/local/problem/training_data.hpp"

namespace lsq::detail::local {

template <class T>
Columns<T> copied(const InputView<T>& table) {
  Columns<T> columns;
  T* out = columns.allocate(table.rows, table.cols);
  table.read(0, table.rows, out, columns.stride);
  return columns;
}

/// The caller's memory itself, where it has the solver's layout.
template <class T>
Columns<T> view_or_copy(const InputView<T>& table) {
  if (table.rows == 0 || table.column(0) == nullptr) return copied(table);
  return {table.column(0), table.rows, table.cols, table.col_step};
}

template <class X>
inline constexpr bool owns_memory = std::is_base_of_v<Eigen::PlainObjectBase<X>, X>;
template <class Element, class Allocator>
inline constexpr bool owns_memory<std::vector<Element, Allocator>> = true;

/// Numbers that the fit can keep: those of a container that was moved in, else a copy.
template <class T, Data X>
Columns<T> take_or_copy(const char* name, X&& x) {
  if constexpr (std::same_as<X, std::remove_cvref_t<X>> && std::same_as<ElementOf<X>, T>) {
    if constexpr (owns_memory<X>) {
      const auto owner = std::make_shared<const X>(std::forward<X>(x));
      Columns<T> columns = view_or_copy(view<T>(name, *owner));
      if (!columns.owner) columns.owner = owner;
      return columns;
    }
  }
  return copied(view<T>(name, stored(x)));
}

/// x, and beside it the `columns` columns that fill(x, out) gives for a block of rows. A row that
/// is not finite is hidden from the basis, and its columns are of no account.
template <class T, class Fill>
Columns<T> append_design_columns(const Columns<T>& x, Index columns, const Fill& fill) {
  constexpr Index block = 256;
  using Stride = Eigen::OuterStride<>;
  Columns<T> records;
  T* out = records.allocate(x.rows, x.cols + columns);
  for (Index j = 0; j < x.cols; ++j) std::copy_n(x.col(j), x.rows, out + j * records.stride);
  for (Index first = 0, end = 0; first < x.rows; first = end) {
    while (end < std::min(x.rows, first + block) && x.is_finite(end)) ++end;
    Eigen::Map<Matrix<T>, 0, Stride> design(out + x.cols * records.stride + first,
                                            std::max<Index>(end - first, 1), columns,
                                            Stride(records.stride));
    if (end == first) {
      design.setZero();
      ++end;
      continue;
    }
    ConstRows<T> in(Eigen::Map<const Matrix<T>, 0, Stride>(out + first, end - first, x.cols,
                                                           Stride(records.stride)));
    Rows<T> rows(design);
    fill(in, rows);
  }
  return records;
}

template <class T, class B>
Columns<T> with_design(const B& basis, const CentredTerms<T>& centring, const Columns<T>& x) {
  if constexpr (is_polynomial<B>) {  // the solver forms monomials itself
    return x;
  } else {
    return append_design_columns(x, basis.size(x.cols), [&](ConstRows<T>& in, Rows<T>& out) {
      basis.evaluate(in, out);
      centring.centre(in, out);
    });
  }
}

/// x, and beside it the slopes of the design's columns along one predictor.
template <class T, class B>
Columns<T> with_slopes(const B& basis, const CentredTerms<T>& centring, const Columns<T>& x,
                       Index predictor) {
  return append_design_columns(x, basis.size(x.cols), [&](ConstRows<T>& in, Rows<T>& out) {
    basis.derivative(in, predictor, out);
    if (centring.empty()) return;
    Matrix<T> values(out.rows(), out.cols());
    Rows<T> design(values);
    basis.evaluate(in, design);
    centring.centre_slopes(in, design, predictor, out);
  });
}

/// The result refers to `basis`.
template <class Scalar, class B, class T = Working<Scalar>>
Inputs<T> inputs(const B& basis, Columns<T> x, Columns<T> y, const Columns<T>* w) {
  const InputView<T> weights{"w", w != nullptr ? w->rows : 0, w != nullptr ? w->cols : 0};
  require_matching<T>({"x", x.rows, x.cols}, {"y", y.rows, y.cols},
                      w != nullptr ? &weights : nullptr);
  const auto size = static_cast<Index>(basis.size(x.cols));
  if (size > max_local_columns) {
    fail("the basis has more than ", max_local_columns,
         " columns, which is the limit of a local fit");
  }
  List<Term> terms(checked_size(basis, x.cols));
  describe_terms(basis, x.cols, terms);
  const Index ones = unit_sum(basis, x.cols);
  return {std::move(x),
          std::move(y),
          w != nullptr ? *w : Columns<T>(),
          std::move(terms),
          ones,
          [&basis](const CentredTerms<T>& centring, const Columns<T>& rows) {
            return with_design(basis, centring, rows);
          },
          std::same_as<B, Identity>,
          epsilon<Scalar>};
}

}  // namespace lsq::detail::local
