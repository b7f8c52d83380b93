// Every form of input becomes one InputView, so that the solvers compile once for each scalar.
#pragma once

#include <algorithm>
#include <iterator>

#include "lsq/detail/checks.hpp"
#include "lsq/detail/compiled.hpp"

namespace lsq {
namespace detail {

template <class Derived>
void as_dense(const Eigen::DenseBase<Derived>&);

template <class X>
concept EigenDense = requires(const X& x) {
  detail::as_dense(x);
};

template <class X>
using ItemOf = std::remove_cvref_t<decltype(*std::data(std::declval<const X&>()))>;

template <class X>
concept NumberRange = std::is_arithmetic_v<ItemOf<X>> && requires(const X& x) {
  std::size(x);
};

/// A contiguous range of fixed-size Eigen vectors, each a row.
template <class X>
concept PointRange = !EigenDense<X> && requires(const X& x) {
  std::size(x);
  requires std::derived_from<ItemOf<X>, Eigen::PlainObjectBase<ItemOf<X>>>;
  requires ItemOf<X>::IsVectorAtCompileTime != 0 && ItemOf<X>::SizeAtCompileTime > 0;
};

template <class T>
struct InputView;

/// What AnyFit hands on to the fit that it holds.
template <class X>
concept Viewed = std::same_as<X, InputView<double>>;

template <class X>
concept RealEigen = EigenDense<X> && std::is_arithmetic_v<typename X::Scalar>;

}  // namespace detail

/// A dense Eigen matrix, array or expression, or a contiguous range such as std::vector, of numbers
/// or of fixed-size Eigen vectors.
template <class X>
concept Data =
    detail::RealEigen<std::remove_cvref_t<X>> || detail::NumberRange<std::remove_cvref_t<X>> ||
    detail::PointRange<std::remove_cvref_t<X>> || detail::Viewed<std::remove_cvref_t<X>>;

template <class X>
concept Number = std::is_arithmetic_v<std::remove_cvref_t<X>>;

/// One point: a number, or data that hold one number for each predictor.
template <class X>
concept Point = Number<X> || Data<X>;

namespace detail {

/// What the type of an input says about it. A vector of either orientation is one column.
template <class X>
struct Traits {
  using Scalar = X;
  static constexpr int cols = 1;
};

template <NumberRange X>
requires(!EigenDense<X>) struct Traits<X> {
  using Scalar = ItemOf<X>;
  static constexpr int cols = 1;
};

template <PointRange X>
struct Traits<X> {
  using Scalar = typename ItemOf<X>::Scalar;
  static constexpr int cols = ItemOf<X>::SizeAtCompileTime;
};

template <EigenDense X>
struct Traits<X> {
  using Scalar = std::remove_const_t<typename X::Scalar>;
  static constexpr int cols = X::IsVectorAtCompileTime ? 1 : int{X::ColsAtCompileTime};
};

template <class X>
using ElementOf = typename Traits<std::remove_cvref_t<X>>::Scalar;

/// The number of columns if the type fixes it, else Eigen::Dynamic.
template <class X>
inline constexpr int static_cols = Traits<std::remove_cvref_t<X>>::cols;

template <class T, class... X>
inline constexpr bool any_holds = (std::same_as<ElementOf<X>, T> || ...);

/// The scalar of a fit to these inputs: their floating-point type, or double for integers.
template <class... X>
using ScalarOf = std::conditional_t<
    any_holds<long double, X...>, long double,
    std::conditional_t<any_holds<float, X...> && !any_holds<double, X...>, float, double>>;

/// Whether each input holds Scalar or integers.
template <class Scalar, class... X>
inline constexpr bool have_scalar = ((std::integral<ElementOf<X>> ||
                                      std::same_as<ElementOf<X>, Scalar>)&&...);

template <class... X>
constexpr void require_one_scalar() {
  static_assert(
      have_scalar<ScalarOf<X...>, X...>,
      "lsq: x, y and w must share one floating-point type. Convert one with .cast<double>().");
}

/// A view of the caller's numbers, read as T. Element (i, j) is at i·row_step + j·col_step.
template <class T>
struct InputView {
  const char* name = "";  ///< the argument's name, for messages
  Index rows = 0;
  Index cols = 0;
  const void* data = nullptr;
  Index row_step = 1;
  Index col_step = 0;
  bool native = false;  ///< whether the elements already are of type T
  void (*copy)(const InputView&, Index, Index, T*, Index) = nullptr;

  /// Copies `count` rows from `first` on into the columns out, out + stride, ….
  void read(Index first, Index count, T* out, Index stride) const {
    if (count != 1 || !native) return copy(*this, first, count, out, stride);
    const T* row = static_cast<const T*>(data) + first * row_step;  // spares one row the call
    for (Index j = 0; j < cols; ++j) out[j * stride] = row[j * col_step];
  }

  /// Column j in the caller's memory, or null if it has to be read.
  [[nodiscard]] const T* column(Index j) const {
    return native && row_step == 1 ? static_cast<const T*>(data) + j * col_step : nullptr;
  }

  [[nodiscard]] Matrix<T> matrix() const {
    Matrix<T> all(rows, cols);
    read(0, rows, all.data(), rows);
    return all;
  }
};

/// Whether T holds the integer exactly: its significant bits must fit the mantissa.
template <class T, std::integral Element>
bool is_exact(Element value) {
  auto size = static_cast<std::uint64_t>(value);
  if constexpr (std::is_signed_v<Element>) size = value < 0 ? 0 - size : size;
  return 64 - std::countl_zero(size) - std::countr_zero(size) <= std::numeric_limits<T>::digits;
}

template <class T, class Element>
void copy_rows(const InputView<T>& table, Index first, Index count, T* out, Index stride) {
  constexpr Index tile = 64;  // rows of a row-major input that stay in cache across its columns
  const Index step = table.row_step;
  const Index chunk = step == 1 ? count : tile;
  for (Index start = 0; start < count; start += chunk) {
    const Index size = std::min(chunk, count - start);
    for (Index j = 0; j < table.cols; ++j) {
      const Element* from =
          static_cast<const Element*>(table.data) + (first + start) * step + j * table.col_step;
      T* to = out + j * stride + start;
      if constexpr (std::integral<Element> &&
                    std::numeric_limits<Element>::digits > std::numeric_limits<T>::digits) {
        for (Index i = 0; i < size; ++i) {
          if (is_exact<T>(from[i * step])) continue;
          fail(table.name, " holds ", from[i * step], " in row ", first + start + i,
               ", which a double cannot hold exactly. Subtract an origin first.");
        }
      }
      if (std::same_as<T, Element> && step == 1) {
        std::copy_n(from, size, to);
        continue;
      }
      constexpr Index run = 4;  // of a fixed length, which -O2 vectorises
      Index i = 0;
      for (; step == 1 && i + run <= size; i += run) {
        for (Index k = 0; k < run; ++k) to[i + k] = static_cast<T>(from[i + k]);
      }
      for (; i < size; ++i) to[i] = static_cast<T>(from[i * step]);
    }
  }
}

LSQ_ENTRY_POINT(copy_rows<double, double>);
LSQ_ENTRY_POINT(copy_rows<double, float>);
LSQ_ENTRY_POINT(copy_rows<double, int>);

template <class T, class Element>
InputView<T> make_view(const char* name, const Element* data, Index rows, Index cols,
                       Index row_step, Index col_step) {
  return {
      name, rows, cols, data, row_step, col_step, std::same_as<T, Element>, copy_rows<T, Element>};
}

/// The input itself if its numbers lie in memory, else its value.
template <Point X>
decltype(auto) stored(const X& x) {
  if constexpr (!EigenDense<X>) {
    return (x);
  } else if constexpr ((X::Flags & Eigen::DirectAccessBit) != 0 &&
                       requires { x.derived().data(); }) {
    return (x);
  } else {
    return typename X::PlainObject(x);
  }
}

/// Views a `stored` input, which must outlive the view: `f(view<T>("x", stored(x)))`.
template <class T, Point X>
InputView<T> view(const char* name, const X& x) {
  if constexpr (std::is_arithmetic_v<X>) {
    return make_view<T>(name, &x, 1, 1, 1, 0);
  } else if constexpr (Viewed<X>) {
    return x;
  } else if constexpr (PointRange<X>) {
    const auto rows = static_cast<Index>(std::size(x));
    const auto* first = rows > 0 ? std::data(x)->data() : nullptr;
    return make_view<T>(name, first, rows, static_cols<X>, sizeof(ItemOf<X>) / sizeof *first, 1);
  } else if constexpr (!EigenDense<X>) {
    return make_view<T>(name, std::data(x), static_cast<Index>(std::size(x)), 1, 1, 0);
  } else if constexpr (X::IsVectorAtCompileTime) {
    return make_view<T>(name, x.derived().data(), x.size(), 1, x.derived().innerStride(), 0);
  } else {
    const auto& m = x.derived();
    return make_view<T>(name, m.data(), m.rows(), m.cols(), m.rowStride(), m.colStride());
  }
}

/// Views one point as one row.
template <class T>
InputView<T> as_row(InputView<T> point) {
  if (point.cols == 1) {
    std::swap(point.rows, point.cols);
    point.col_step = point.row_step;
  }
  if (point.rows != 1) fail(point.name, " must be one point, but has ", point.rows, " rows");
  point.row_step = 1;
  return point;
}

/// One point, under this name in messages.
template <class T, Point X>
InputView<T> point_view(const char* name, const X& point) {
  return as_row(view<T>(name, point));
}

/// Checks the shapes of x, y and w, which is null where there are no weights.
template <class View>
void require_matching(const View& x, const View& y, const View* w) {
  if (y.rows != x.rows) fail("x has ", x.rows, " rows but y has ", y.rows);
  if (w != nullptr && w->rows != x.rows) fail("x has ", x.rows, " rows but w has ", w->rows);
  if (x.cols == 0) fail("x has no columns");
  if (y.cols == 0) fail("y has no columns");
  if (w != nullptr && w->cols != 1) fail("w must be one column, but has ", w->cols);
}

template <class T>
void require_predictors(const InputView<T>& x, Index predictors) {
  if (x.cols == predictors) return;
  fail(x.name, " has ", x.cols, " values a point but the fit has ", predictors, " predictors",
       x.cols == 1 && x.rows == predictors ? ". A vector is a column: pass one point to predict_at."
                                           : "");
}

}  // namespace detail
}  // namespace lsq
