// An array that stays off the heap while it is small.
#pragma once

#include <cstring>
#include <new>

#include "lsq/detail/types.hpp"

namespace lsq::detail {

/// What all Buffers share, so that it is compiled once. Sizes are in bytes.
class Bytes {
 public:
  Bytes(const Bytes&) = delete;
  Bytes& operator=(const Bytes&) = delete;

 protected:
  static constexpr std::align_val_t cache_line{64};

  Bytes(void* storage, std::size_t capacity) : data(storage), capacity_(capacity) {}
  ~Bytes() {
    if (on_heap_) release();
  }

  void resize(std::size_t bytes) {
    if (bytes > capacity_) grow(bytes);
    used = bytes;
  }

  LSQ_NOINLINE void assign_zeros(std::size_t bytes) {
    resize(bytes);
    std::memset(data, 0, bytes);
  }

  LSQ_NOINLINE void copy(const Bytes& other) {
    resize(other.used);
    if (used > 0) std::memmove(data, other.data, used);
  }

  /// Takes over the other's memory if that is on the heap. Both have storage of the same size.
  LSQ_NOINLINE void take(Bytes& other, void* its_storage, std::size_t its_size) noexcept {
    if (this == &other || !other.on_heap_) return copy(other);
    release();
    data = other.data, used = other.used, capacity_ = other.capacity_, on_heap_ = true;
    other.data = its_storage, other.used = 0, other.capacity_ = its_size, other.on_heap_ = false;
  }

  void* data;
  std::size_t used = 0;

 private:
  LSQ_NOINLINE void release() noexcept {
    if (on_heap_) ::operator delete(data, cache_line);
  }

  LSQ_NOINLINE void grow(std::size_t bytes) {
    const std::size_t capacity = bytes < 2 * used ? 2 * used : bytes;
    void* larger = ::operator new(capacity, cache_line);
    std::memcpy(larger, data, used);
    release();
    data = larger, capacity_ = capacity, on_heap_ = true;
  }

  std::size_t capacity_;
  bool on_heap_ = false;
};

/// Up to `Inline` items lie in the object itself. New items are not initialised.
template <class Item, Index Inline, std::size_t Alignment = alignof(Item)>
class Buffer : private Bytes {
  static_assert(std::is_trivially_copyable_v<Item>);

 public:
  Buffer() : Bytes(storage_, sizeof storage_) {}
  explicit Buffer(Index size) : Buffer() { resize(size); }
  Buffer(const Buffer& other) : Buffer() { copy(other); }
  Buffer(Buffer&& other) noexcept : Buffer() { take(other, other.storage_, sizeof storage_); }
  ~Buffer() = default;

  Buffer& operator=(const Buffer& other) {
    if (this != &other) copy(other);
    return *this;
  }
  Buffer& operator=(Buffer&& other) noexcept {
    take(other, other.storage_, sizeof storage_);
    return *this;
  }

  void resize(Index size) { Bytes::resize(bytes(size)); }
  /// Makes it `size` items with all bits zero.
  void assign_zeros(Index size) { Bytes::assign_zeros(bytes(size)); }

  void push_back(const Item& item) {
    Bytes::resize(used + bytes(1));
    end()[-1] = item;
  }

  [[nodiscard]] Index size() const { return static_cast<Index>(used / bytes(1)); }
  [[nodiscard]] Item* data() { return static_cast<Item*>(Bytes::data); }
  [[nodiscard]] const Item* data() const { return static_cast<const Item*>(Bytes::data); }
  Item& operator[](Index i) { return data()[i]; }
  const Item& operator[](Index i) const { return data()[i]; }
  [[nodiscard]] Item* begin() { return data(); }
  [[nodiscard]] Item* end() { return data() + size(); }
  [[nodiscard]] const Item* begin() const { return data(); }
  [[nodiscard]] const Item* end() const { return data() + size(); }

 private:
  static constexpr std::size_t bytes(Index size) {
    return static_cast<std::size_t>(size) * sizeof(Item[1]);
  }

  alignas(Alignment) unsigned char storage_[std::size_t{Inline} * sizeof(Item[1])];
};

/// Numbers in a block of rows on the stack: 25 KiB of doubles, which fits a first-level cache.
inline constexpr Index block_capacity = 3200;

/// Room for a block of rows, aligned to cache lines.
template <class T>
using BlockBuffer = Buffer<T, block_capacity, 64>;

}  // namespace lsq::detail
