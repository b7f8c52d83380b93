// Scratch memory from the stack, which makes small fits quick and lets fixed-size ones do without
// the heap.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <new>
#include <span>
#include <utility>

#include "lsq/detail/config.hpp"

namespace lsq::detail {

/// All scratch starts on a cache line, so that no pack straddles two.
inline constexpr std::size_t cache_line = 64;

/// Whether a call may take the heap, or has to cut its work to fit the stack.
enum class Heap { allowed, avoided };

/// Blocks of rows are large and soon gone. They lie at the high end of a gap, and all else at the
/// low end, so that the room which they leave is in one piece.
enum class End { low, high };

/// While it lives, each Scratch of its thread takes its memory from here, and from the heap where
/// that runs out. No such Scratch may outlive it.
class Workspace {
 public:
  /// Without memory it sends all requests to the heap, as work that other threads share must.
  explicit Workspace(std::span<std::byte> memory = {}, Heap heap = Heap::allowed)
      : memory_(memory), heap_(heap), outer_(std::exchange(current(), this)) {}
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  ~Workspace() { current() = outer_; }

  /// A block from the highest gap that holds it, or null.
  static void* take(std::size_t bytes, End end) {
    Workspace* self = current();
    if (self == nullptr || bytes >= self->memory_.size()) return nullptr;
    Header** link = &self->top_;
    for (std::span gap = self->gap_above(*link, self->limit());; gap = self->next_gap(link)) {
      const std::size_t lead =
          sizeof(Header) +
          (0 - reinterpret_cast<std::uintptr_t>(gap.data()) - sizeof(Header)) % cache_line;
      if (lead + bytes <= gap.size()) {
        const std::size_t spare = (gap.size() - lead - bytes) / cache_line * cache_line;
        std::byte* block = gap.data() + lead + (end == End::high ? spare : 0);
        *link = new (block - sizeof(Header)) Header{*link, static_cast<std::uint32_t>(bytes)};
        return block;
      }
      if (*link == nullptr) return nullptr;
    }
  }

  static void release(void* block) { (static_cast<Header*>(block) - 1)->released = true; }

  /// The bytes that the current call has to make do with, or 0 if it may take the heap.
  static std::size_t budget() {
    const Workspace* self = current();
    return self != nullptr && self->heap_ == Heap::avoided ? self->memory_.size() : 0;
  }

  /// The largest gap of a call that has a budget.
  static std::size_t room() {
    Workspace& self = *current();
    Header** link = &self.top_;
    std::size_t largest = self.gap_above(*link, self.limit()).size();
    while (*link != nullptr) largest = std::max(largest, self.next_gap(link).size());
    return largest;
  }

 private:
  /// Stands just before its block.
  struct Header {
    Header* below;
    std::uint32_t bytes;
    bool released = false;
  };

  static Workspace*& current() {
    static thread_local Workspace* innermost = nullptr;
    return innermost;
  }

  [[nodiscard]] std::byte* limit() const { return memory_.data() + memory_.size(); }

  /// Moves the link past released blocks. The gap starts where the block that it then names ends.
  std::span<std::byte> gap_above(Header*& link, std::byte* end) const {
    while (link != nullptr && link->released) link = link->below;
    return {link != nullptr ? reinterpret_cast<std::byte*>(link + 1) + link->bytes : memory_.data(),
            end};
  }

  /// The gap below the block that the link names, and its link.
  std::span<std::byte> next_gap(Header**& link) const {
    Header* above = *link;
    link = &above->below;
    return gap_above(*link, reinterpret_cast<std::byte*>(above));
  }

  std::span<std::byte> memory_;
  Heap heap_;
  Header* top_ = nullptr;
  Workspace* outer_;
};

/// What a call takes unless it has many columns and must do without the heap.
template <class T>
inline constexpr std::size_t usual_workspace = 4200 * sizeof(T);

/// Runs the call with a workspace on the stack, in a frame of its own.
template <std::size_t Bytes, class Call>
LSQ_NOINLINE auto with_workspace(Heap heap, const Call& call) {
  std::byte memory[Bytes];
  const Workspace workspace(memory, heap);
  return call();
}

}  // namespace lsq::detail
