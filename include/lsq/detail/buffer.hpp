// An array that stays off the heap while it is small.
#pragma once

#include <cstring>
#include <new>

#include "lsq/detail/types.hpp"

namespace lsq::detail {

/// Up to `Inline` items lie in the object itself. New items are not initialised.
template <class Item, Index Inline, std::size_t Alignment = alignof(Item)>
class Buffer {
  static_assert(std::is_trivially_copyable_v<Item>);

 public:
  Buffer() {}  // NOLINT(modernize-use-equals-default): `= default` lets `{}` zero the storage
  explicit Buffer(Index size) { resize(size); }
  Buffer(const Buffer& other) { *this = other; }
  Buffer(Buffer&& other) noexcept { *this = static_cast<Buffer&&>(other); }
  ~Buffer() { release(); }

  Buffer& operator=(const Buffer& other) {
    if (this == &other) return *this;
    resize(other.size_);
    if (size_ > 0) std::memcpy(data_, other.data_, bytes(size_));
    return *this;
  }

  Buffer& operator=(Buffer&& other) noexcept {
    if (this == &other || other.capacity_ == Inline) return *this = other;
    release();
    data_ = other.data_, size_ = other.size_, capacity_ = other.capacity_;
    other.data_ = other.storage(), other.size_ = 0, other.capacity_ = Inline;
    return *this;
  }

  void resize(Index size) {
    if (size > capacity_) grow(size);
    size_ = size;
  }

  /// Makes it `size` items with all bits zero.
  void assign_zeros(Index size) {
    resize(size);
    std::memset(static_cast<void*>(data_), 0, bytes(size));
  }

  void push_back(const Item& item) {
    if (size_ == capacity_) grow(2 * size_);
    data_[size_++] = item;
  }

  [[nodiscard]] Index size() const { return size_; }
  [[nodiscard]] Item* data() { return data_; }
  [[nodiscard]] const Item* data() const { return data_; }
  Item& operator[](Index i) { return data_[i]; }
  const Item& operator[](Index i) const { return data_[i]; }
  [[nodiscard]] Item* begin() { return data_; }
  [[nodiscard]] Item* end() { return data_ + size_; }
  [[nodiscard]] const Item* begin() const { return data_; }
  [[nodiscard]] const Item* end() const { return data_ + size_; }

 private:
  static constexpr std::size_t item_bytes = sizeof(Item[1]);

  static constexpr std::size_t bytes(Index size) {
    return static_cast<std::size_t>(size) * item_bytes;
  }

  Item* storage() { return reinterpret_cast<Item*>(storage_); }

  [[gnu::noinline]] void grow(Index capacity) {
    void* larger = ::operator new (bytes(capacity), std::align_val_t{Alignment});
    if (size_ > 0) std::memcpy(larger, data_, bytes(size_));
    release();
    data_ = static_cast<Item*>(larger);
    capacity_ = capacity;
  }

  void release() {
    if (data_ != storage()) ::operator delete (data_, std::align_val_t{Alignment});
  }

  Item* data_ = storage();
  Index size_ = 0;
  Index capacity_ = Inline;
  alignas(Alignment) unsigned char storage_[std::size_t{Inline} * item_bytes];
};

/// Numbers in a block of rows on the stack: 25 KiB of doubles, which fits a first-level cache.
inline constexpr Index block_capacity = 3200;

/// Room for a block of rows, aligned to cache lines.
template <class T>
using BlockBuffer = Buffer<T, block_capacity, 64>;

}  // namespace lsq::detail
