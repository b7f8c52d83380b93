// The one array of the solvers. It stays off the heap while it is small.
#pragma once

#include <algorithm>
#include <cstring>

#include "lsq/detail/types.hpp"
#include "lsq/detail/workspace.hpp"

#if defined(__linux__)
#include <sys/mman.h>
#endif

namespace lsq::detail {

/// Asks Linux for huge pages under a large block. Faulting in small ones takes as long as a fit.
inline void ask_for_huge_pages([[maybe_unused]] void* block, [[maybe_unused]] std::size_t bytes) {
#if defined(__linux__)
  constexpr std::size_t huge_page = std::size_t{1} << 21U;
  const std::size_t lead = (0 - reinterpret_cast<std::uintptr_t>(block)) % huge_page;
  if (bytes < 2 * huge_page) return;
  madvise(static_cast<char*>(block) + lead, (bytes - lead) / huge_page * huge_page, MADV_HUGEPAGE);
#endif
}

/// A Buffer without the type of its items, so that its code is compiled once.
class Bytes {
 public:
  Bytes(const Bytes&) = delete;
  Bytes& operator=(const Bytes&) = delete;

  [[nodiscard]] std::byte* bytes() const { return static_cast<std::byte*>(data_); }
  [[nodiscard]] std::size_t byte_count() const { return used_; }

  void resize_bytes(std::size_t count) {
    reserve(count);
    used_ = count;
  }

 protected:
  Bytes(void* storage, std::size_t capacity, bool scratch)
      : data_(storage), capacity_(capacity), scratch_(scratch) {}
  ~Bytes() {
    if (origin_ != Origin::given) release();
  }

  void reserve(std::size_t count, End end = End::low) {
    if (count > capacity_) grow(count, end);
  }

  LSQ_NOINLINE void assign_zeros(std::size_t count) {
    used_ = 0;
    resize_bytes(count);
    if (count > 0) std::memset(data_, 0, count);
  }

  LSQ_NOINLINE void copy(const Bytes& other) {
    if (this == &other) return;
    used_ = 0;
    if (!scratch_) reserve(other.capacity_);  // a copy keeps what was reserved
    resize_bytes(other.used_);
    if (used_ > 0) std::memcpy(data_, other.data_, used_);
  }

  /// Takes over the other's memory, unless that is its own storage.
  LSQ_NOINLINE void take(Bytes& other, void* its_storage, std::size_t its_size) noexcept {
    if (this == &other || other.data_ == its_storage) return copy(other);
    release();
    data_ = std::exchange(other.data_, its_storage);
    used_ = std::exchange(other.used_, 0);
    capacity_ = std::exchange(other.capacity_, its_size);
    origin_ = std::exchange(other.origin_, Origin::given);
  }

  /// For a new one, which then stands on memory that is not its own.
  void borrow(void* memory, std::size_t count) { data_ = memory, used_ = capacity_ = count; }

 private:
  enum class Origin : char { given, workspace, heap, small_heap };

  LSQ_NOINLINE void release() noexcept {
    if (origin_ == Origin::heap) ::operator delete (data_, std::align_val_t{cache_line});
    if (origin_ == Origin::small_heap) ::operator delete(data_);
    if (origin_ == Origin::workspace) Workspace::release(data_);
  }

  LSQ_NOINLINE void grow(std::size_t count, End end) {
    const std::size_t capacity = std::max(count, 2 * used_);
    void* larger = scratch_ ? Workspace::take(capacity, end) : nullptr;
    constexpr std::size_t small = 4096;  // bytes: aligning so few costs more than it gains
    Origin origin = Origin::workspace;
    if (!scratch_ && capacity <= small) {
      origin = Origin::small_heap;
      larger = ::operator new(capacity);
    } else if (larger == nullptr) {
      origin = Origin::heap;
      larger = ::operator new (capacity, std::align_val_t{cache_line});
      ask_for_huge_pages(larger, capacity);
    }
    if (used_ > 0) std::memcpy(larger, data_, used_);
    release();
    data_ = larger, capacity_ = capacity, origin_ = origin;
  }

  void* data_;
  std::size_t used_ = 0;
  std::size_t capacity_;
  Origin origin_ = Origin::given;
  bool scratch_;
};

/// Up to `Inline` items lie in the object itself, and more on the heap. New items are not
/// initialised unless a value is given.
template <class Item, Index Inline, std::size_t Alignment = alignof(Item)>
class Buffer : public Bytes {
  static_assert(std::is_trivially_copyable_v<Item>);

 public:
  Buffer() : Bytes(storage(), bytes_of(Inline), Inline == 0) {}
  explicit Buffer(Index size) : Buffer() { resize(size); }
  Buffer(Index size, const Item& value) : Buffer() { assign(size, value); }
  Buffer(const Buffer& other) : Buffer() { copy(other); }
  Buffer(Buffer&& other) noexcept : Buffer() { take(other, other.storage(), bytes_of(Inline)); }
  ~Buffer() = default;

  Buffer& operator=(const Buffer& other) {
    if (this != &other) copy(other);
    return *this;
  }
  Buffer& operator=(Buffer&& other) noexcept {
    take(other, other.storage(), bytes_of(Inline));
    return *this;
  }

  /// Makes a new buffer stand on items that lie elsewhere, and outlive it.
  void borrow(Item* items, Index size) { Bytes::borrow(items, bytes_of(size)); }

  void resize(Index size) { resize_bytes(bytes_of(size)); }
  void clear() { resize(0); }
  void reserve(Index size, End end = End::low) { Bytes::reserve(bytes_of(size), end); }
  /// Makes it `size` items with all bits zero.
  void assign_zeros(Index size) { Bytes::assign_zeros(bytes_of(size)); }
  void assign(Index size, const Item& value) {
    resize(size);
    std::fill(begin(), end(), value);
  }

  void push_back(const Item& item) {
    resize_bytes(byte_count() + bytes_of(1));
    back() = item;
  }
  void append(std::span<const Item> more) {
    resize(size() + static_cast<Index>(more.size()));
    std::copy_backward(more.begin(), more.end(), end());
  }

  [[nodiscard]] Index size() const { return static_cast<Index>(byte_count() / bytes_of(1)); }
  [[nodiscard]] bool empty() const { return byte_count() == 0; }
  [[nodiscard]] Item* data() { return reinterpret_cast<Item*>(bytes()); }
  [[nodiscard]] const Item* data() const { return reinterpret_cast<const Item*>(bytes()); }
  Item& operator[](Index i) { return data()[i]; }
  const Item& operator[](Index i) const { return data()[i]; }
  [[nodiscard]] Item* begin() { return data(); }
  [[nodiscard]] Item* end() { return reinterpret_cast<Item*>(bytes() + byte_count()); }
  [[nodiscard]] const Item* begin() const { return data(); }
  [[nodiscard]] const Item* end() const { return data() + size(); }
  [[nodiscard]] Item& back() { return end()[-1]; }
  [[nodiscard]] const Item& back() const { return end()[-1]; }

 private:
  static constexpr std::size_t bytes_of(Index size) {
    return static_cast<std::size_t>(size) * sizeof(Item[1]);
  }
  void* storage() { return Inline > 0 ? storage_ : nullptr; }

  alignas(Inline > 0 ? Alignment : 1)
      std::byte storage_[std::max<std::size_t>(1, std::size_t{Inline} * sizeof(Item[1]))];
};

/// A buffer for the time of one call, from the Workspace if there is one.
template <class Item>
using Scratch = Buffer<Item, 0>;

/// A buffer that may last, with room in itself for a short list.
template <class Item>
using List = Buffer<Item, Index{128 / sizeof(Item)}>;

inline List<Index> indices(Range range) {
  List<Index> all(range.size());
  for (Index i = 0; i < all.size(); ++i) all[i] = range.begin + i;
  return all;
}

/// std::copy_n for a few items that are read again soon. memmove would store them under a mask, and
/// a load has to wait until such a store has reached the cache.
template <class Item>
LSQ_INLINE void copy_few(const Item* from, Index count, Item* to) {
  for (Index i = 0; i < count; i = integer_barrier(i + 1)) to[i] = from[i];
}

/// Scratch for a block of rows.
template <class Item>
Scratch<Item> block_scratch(Index size) {
  Scratch<Item> block;
  block.reserve(size, End::high);
  block.resize(size);
  return block;
}

}  // namespace lsq::detail
