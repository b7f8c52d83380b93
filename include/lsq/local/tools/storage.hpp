// The containers of the local solver, all indexed by Index.
#pragma once

#include <memory>
#include <mutex>

#include <optional>
#include <vector>

#include "lsq/detail/simd.hpp"

#if defined(__linux__)
#include <sys/mman.h>
#endif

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

/// Asks Linux for huge pages under a large block. Faulting in small ones takes as long as a fit.
inline void advise([[maybe_unused]] void* block, [[maybe_unused]] std::size_t bytes) {
#if defined(__linux__)
  constexpr std::size_t huge_page = std::size_t{1} << 21U;
  if (bytes >= 2 * huge_page && std::align(huge_page, 0, block, bytes) != nullptr) {
    madvise(block, bytes / huge_page * huge_page, MADV_HUGEPAGE);
  }
#endif
}

/// Uninitialised memory that starts on a cache line, so that no pack straddles two.
template <class T>
class Buffer {
 public:
  Buffer() = default;
  [[gnu::noinline]] explicit Buffer(Index n) {
    constexpr std::size_t line = 64;
    std::size_t bytes = static_cast<std::size_t>(n) * sizeof(T) + line;
    block_.reset(new std::byte[bytes]);
    void* start = block_.get();
    data_ = static_cast<T*>(std::align(line, 0, start, bytes));
    advise(start, bytes);
  }

  [[nodiscard]] T* data() const { return data_; }
  T& operator[](Index i) const { return data_[i]; }

 private:
  std::unique_ptr<std::byte[]> block_;
  T* data_ = nullptr;
};

/// A column-major table of results, in a vector that can be handed to the user as it is.
template <class T>
struct Answers {
  Index rows = 0;
  Index cols = 0;
  Vector<T> values;

  Answers() = default;
  [[gnu::noinline]] Answers(Index row_count, Index col_count)
      : rows(row_count), cols(col_count), values(rows * cols) {
    advise(values.data(), static_cast<std::size_t>(values.size()) * sizeof(T));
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
