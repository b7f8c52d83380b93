// The caller's x, y and w as one view.
#pragma once

#include <utility>

#include "lsq/detail/input.hpp"

namespace lsq::detail {

/// The data of a fit. y and w have no columns where there are none.
template <class T>
struct Dataset {
  InputView<T> x;
  InputView<T> y{};
  InputView<T> w{};
  bool skip_missing = false;

  [[nodiscard]] Index rows() const { return x.rows; }
  [[nodiscard]] bool weighted() const { return w.cols > 0; }
  [[nodiscard]] Index inputs() const { return x.cols + y.cols + w.cols; }

  /// The input that holds input c, counted through x, y and w, and the column in it.
  [[nodiscard]] std::pair<const InputView<T>*, Index> input(Index c) const {
    if (c < x.cols) return {&x, c};
    return c < x.cols + y.cols ? std::pair{&y, c - x.cols} : std::pair{&w, Index{0}};
  }

  /// Copies rows of x, y and w side by side into the columns out, out + stride, ….
  void read(Index first, Index count, T* out, Index stride) const {
    for (const InputView<T>* input : {&x, &y, &w}) {
      if (input->cols > 0) input->read(first, count, out, stride);
      out += input->cols * stride;
    }
  }

  /// The same kind of data on rows that `read` has copied.
  [[nodiscard]] Dataset on(const T* copy, Index count, Index stride) const {
    Dataset other = *this;
    for (InputView<T>* input : {&other.x, &other.y, &other.w}) {
      *input = make_view<T>(input->name, copy, count, input->cols, 1, stride);
      copy += input->cols * stride;
    }
    return other;
  }
};

/// Calls use(data) on the inputs x, y and perhaps w, once their shapes are checked.
template <class T, class Use, class X, class Y, class... W>
auto with_dataset(bool skip_missing, const Use& use, const X& x, const Y& y, const W&... w) {
  const auto checked = [&](const Dataset<T>& data) {
    require_matching(data.x, data.y, sizeof...(W) > 0 ? &data.w : nullptr);
    return use(data);
  };
  if constexpr (sizeof...(W) > 0) {
    return checked({view<T>("x", stored(x)), view<T>("y", stored(y)), view<T>("w", stored(w))...,
                    skip_missing});
  } else {
    return checked({view<T>("x", stored(x)), view<T>("y", stored(y)), {}, skip_missing});
  }
}

template <class T>
void require_responses(const InputView<T>& y, Index responses) {
  if (y.cols == responses) return;
  fail(y.name, " has ", y.cols, " values a point but the fit has ", responses, " responses");
}

}  // namespace lsq::detail
