// The containers of the local solver, all indexed by Index.
#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "lsq/detail/buffer.hpp"
#include "lsq/detail/simd/dispatch.hpp"

namespace lsq::detail::local {

/// A growing list, off the heap while it is short.
template <class T>
class List : public Buffer<T, Index{128 / sizeof(T)}> {
 public:
  List() = default;
  explicit List(Index n, const T& value = T()) { assign(n, value); }

  void assign(Index n, const T& value = T()) { List::Buffer::assign(n, value); }
};

/// Numbers in a block of rows on the stack: 25 KiB of doubles, which fits a first-level cache.
inline constexpr Index block_capacity = 3200;

/// Uninitialised numbers that start on a cache line, so that no pack straddles two. Like a pointer,
/// a const Array gives access to write.
template <class T, Index Inline = 32>
class Array {
 public:
  Array() = default;
  explicit Array(Index n) : buffer_(n) {}

  [[nodiscard]] T* data() const { return buffer_.data(); }
  T& operator[](Index i) const { return data()[i]; }

 private:
  mutable Buffer<T, Inline, 64> buffer_;
};

/// A column-major table of results, in a vector that can be handed to the user as it is.
template <class T>
struct Answers {
  Index rows = 0;
  Index cols = 0;
  Vector<T> values;

  Answers() = default;
  LSQ_NOINLINE Answers(Index row_count, Index col_count)
      : rows(row_count), cols(col_count), values(rows * cols) {
    ask_for_huge_pages(values.data(), static_cast<std::size_t>(values.size()) * sizeof(T));
  }

  [[nodiscard]] T* col(Index j) { return values.data() + j * rows; }
  [[nodiscard]] const T* col(Index j) const { return values.data() + j * rows; }
  T& operator()(Index i, Index j) { return col(j)[i]; }
  const T& operator()(Index i, Index j) const { return col(j)[i]; }
};

/// Column-major numbers, with a share in whatever owns them.
template <class T>
struct Columns {
  const T* data = nullptr;
  Index rows = 0;
  Index cols = 0;
  Index stride = 0;
  std::shared_ptr<const void> owner{};

  [[nodiscard]] const T* col(Index j) const { return data + j * stride; }
  const T& operator()(Index i, Index j) const { return col(j)[i]; }

  [[nodiscard]] bool is_finite(Index row) const {
    for (Index j = 0; j < cols; ++j) {
      if (!detail::is_finite((*this)(row, j))) return false;
    }
    return true;
  }

  /// Takes new memory and returns it to be filled. A pack may be read from any row on.
  T* allocate(Index row_count, Index col_count) {
    rows = row_count;
    cols = col_count;
    stride = round_up(rows, max_lanes) + max_lanes;
    auto buffer = std::make_shared<Array<T>>(stride * cols);
    T* fresh = buffer->data();
    for (Index j = 0; j < cols; ++j) std::fill_n(fresh + j * stride + rows, stride - rows, T(0));
    data = fresh;
    owner = std::move(buffer);
    return fresh;
  }

  [[nodiscard]] Columns select(const List<Index>& chosen) const {
    Columns part;
    T* out = part.allocate(chosen.size(), cols);
    for (Index j = 0; j < cols; ++j, out += part.stride) {
      for (Index i = 0; i < part.rows; ++i) out[i] = (*this)(chosen[i], j);
    }
    return part;
  }
};

/// Consecutive indices.
struct Range {
  Index begin = 0;
  Index end = 0;

  [[nodiscard]] Index size() const { return end - begin; }
};

inline List<Index> indices(Range range) {
  List<Index> all(range.size());
  for (Index i = 0; i < all.size(); ++i) all[i] = range.begin + i;
  return all;
}

inline List<Index> joined(const std::vector<List<Index>>& parts) {
  List<Index> all;
  for (const List<Index>& part : parts) all.append(part);
  return all;
}

/// A value that is made when first asked for, once, whichever threads ask.
template <class T>
class Lazy {
 public:
  template <class Make>
  const T& get(const Make& make) const {
    if (!ready_.load(std::memory_order_acquire)) {
      const std::lock_guard lock(mutex_);
      if (!value_) value_.emplace(make());
      ready_.store(true, std::memory_order_release);
    }
    return *value_;
  }

 private:
  mutable std::mutex mutex_;
  mutable std::atomic<bool> ready_{false};
  mutable std::optional<T> value_;
};

}  // namespace lsq::detail::local
