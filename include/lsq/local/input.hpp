// The user's data, as columns that the local solver can read in packs and keep.
#pragma once

#include <vector>

#include "lsq/detail/input.hpp"
#include "lsq/detail/shared_matrix.hpp"

namespace lsq::detail::local {

template <class T>
Columns<T> copied(const InputView<T>& input) {
  const SharedMatrix<T> copy = allocate<T>(input.rows, input.cols);
  input.read(0, input.rows, copy.data, copy.stride);
  return copy;
}
LSQ_ENTRY_POINT(copied<double>);

/// The caller's memory itself, where it has the solver's layout.
template <class T>
Columns<T> view_or_copy(const InputView<T>& input) {
  if (input.rows == 0 || input.column(0) == nullptr) return copied(input);
  return {{input.column(0), input.rows, input.cols, input.col_step}};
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

}  // namespace lsq::detail::local
