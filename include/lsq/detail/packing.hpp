// A struct of numbers and Scratch as one run of bytes: the form in which a fit or an accumulator
// keeps its state between calls, and in which MPI sends it. It is no stored format.
//
// The struct names its parts once: `void for_each_field(auto& visit) { visit(a, b, c); }`.
#pragma once

#include "lsq/detail/buffer.hpp"

namespace lsq::detail {

/// Items of up to four bytes' alignment come first, and the others after them, so none is padded.
class Packing {
 public:
  /// What the bytes must be aligned to, for numbers of type T.
  template <class T>
  static constexpr std::size_t alignment = std::max(alignof(T), alignof(double));

  template <class State>
  LSQ_NOINLINE LSQ_FLATTEN static void pack(State& state, Bytes& out) {
    Cursor<Mode::measure> sizes{nullptr, sizeof(Count), 0};
    sizes(state);
    const auto wide = static_cast<Count>((sizes.narrow + sizes.most - 1) / sizes.most * sizes.most);
    out.resize_bytes(wide + sizes.wide);
    std::memcpy(out.bytes(), &wide, sizeof wide);
    Cursor<Mode::write>{out.bytes(), sizeof(Count), wide}(state);
  }

  /// The result borrows its arrays from the bytes. State may also be the first field of what was
  /// packed.
  template <class State>
  static State unpack(const Bytes& in) {
    State state;
    unpack(in, state);
    return state;
  }

  /// The same into a state that is new.
  template <class State>
  LSQ_FLATTEN static void unpack(const Bytes& in, State& state) {
    Count wide = 0;
    std::memcpy(&wide, in.bytes(), sizeof wide);
    Cursor<Mode::read>{in.bytes(), sizeof(Count), wide}(state);
  }

 private:
  using Count = std::uint32_t;  ///< of items, and an Index, which is never negative
  enum class Mode { measure, write, read };

  template <Mode Does>
  struct Cursor {
    std::byte* bytes;
    std::size_t narrow;
    std::size_t wide;
    std::size_t most = 1;  ///< the strictest alignment

    template <class... Field>
    LSQ_INLINE void operator()(Field&... fields) {
      (visit(fields), ...);
    }

    template <class Item>
    LSQ_INLINE Item* next(std::size_t count) {
      std::size_t& offset = alignof(Item) > alignof(Count) ? wide : narrow;
      std::byte* place = Does == Mode::measure ? nullptr : bytes + offset;
      offset += (count * sizeof(Item) + sizeof(Count) - 1) / sizeof(Count) * sizeof(Count);
      most = std::max(most, alignof(Item));
      return reinterpret_cast<Item*>(place);
    }

    template <class Field>
    LSQ_INLINE void visit(Field& field) {
      if constexpr (requires { field.for_each_field(*this); }) {
        field.for_each_field(*this);
      } else if constexpr (std::same_as<Field, Index>) {
        auto count = static_cast<Count>(field);
        visit(count);
        if constexpr (Does == Mode::read) field = static_cast<Index>(count);
      } else {
        Field* place = next<Field>(1);
        if constexpr (Does == Mode::write) std::memcpy(place, &field, sizeof field);
        if constexpr (Does == Mode::read) std::memcpy(&field, place, sizeof field);
      }
    }

    template <class Item>
    LSQ_INLINE void visit(Scratch<Item>& items) {
      Index size = items.size();
      visit(size);
      Item* place = next<Item>(static_cast<std::size_t>(size));
      if constexpr (Does == Mode::write) copy_few(items.data(), size, place);
      if constexpr (Does == Mode::read) items.borrow(place, size);
    }
  };
};

}  // namespace lsq::detail
