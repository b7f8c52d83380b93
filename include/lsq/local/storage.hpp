// The containers of the local solver, all indexed by Index.
#pragma once

#include <memory>
#include <mutex>
#include <new>
#include <optional>
#include <vector>

#include "lsq/detail/simd.hpp"

namespace lsq::detail::local {

template <class T>
struct List : std::vector<T> {
  List() = default;
  explicit List(Index n, const T& value = T())
      : std::vector<T>(static_cast<std::size_t>(n), value) {}

  [[nodiscard]] Index count() const { return static_cast<Index>(this->size()); }
  T& operator[](Index i) { return this->data()[i]; }
  const T& operator[](Index i) const { return this->data()[i]; }
};

/// Uninitialised memory that starts on a cache line, so that no pack straddles two.
template <class T>
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(Index n)
      : data_(static_cast<T*>(::operator new(static_cast<std::size_t>(n) * sizeof(T), line))) {}

  [[nodiscard]] T* data() const { return data_.get(); }
  T& operator[](Index i) const { return data()[i]; }

 private:
  static constexpr std::align_val_t line{64};
  struct Free {
    void operator()(T* data) const { ::operator delete(data, line); }
  };
  std::unique_ptr<T, Free> data_;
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
    auto buffer = std::make_shared<Buffer<T>>(stride * cols);
    T* fresh = buffer->data();
    for (Index j = 0; j < cols; ++j) std::fill_n(fresh + j * stride + rows, stride - rows, T(0));
    data = fresh;
    owner = std::move(buffer);
    return fresh;
  }

  [[nodiscard]] Columns select(const List<Index>& chosen) const {
    Columns part;
    T* out = part.allocate(chosen.count(), cols);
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
  for (Index i = 0; i < all.count(); ++i) all[i] = range.begin + i;
  return all;
}

inline List<Index> joined(const List<List<Index>>& parts) {
  List<Index> all;
  for (const List<Index>& part : parts) all.insert(all.end(), part.begin(), part.end());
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
