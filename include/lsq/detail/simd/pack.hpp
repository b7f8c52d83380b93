// A few numbers that one instruction works on.
#pragma once

#include <cstring>
#include <utility>

#include "lsq/detail/simd/instructions.hpp"

namespace lsq::detail {

/// Lanes of the widest pack. A buffer padded to a multiple of this suits every instance.
inline constexpr Index max_lanes = 8;

/// N numbers with lane-wise arithmetic. A number converts to a pack that holds it in every lane.
template <class T, int N>
struct Pack {
  using Scalar = T;
  static constexpr int size = N;
  static constexpr int registers = N == 8 ? 32 : lanes::baseline_registers;
  /// Whether `fused` is one instruction.
  static constexpr bool fuses = std::same_as<T, double> && (N > 2 || lanes::baseline_fuses);

  using Lanes = typename lanes::Register<T, N>::Type;
  Lanes v;

  Pack() = default;
  LSQ_INLINE Pack(T x) {
    Lanes all;
    lanes::fill(all, x);
    v = all;
  }
  // Copied as a vector, not as a struct: g++ keeps a large struct out of registers.
  LSQ_INLINE Pack(const Pack& other) : v(other.v) {}
  LSQ_INLINE Pack& operator=(const Pack& other) {
    v = other.v;
    return *this;
  }

  LSQ_INLINE static Pack of(const Lanes& lanes) {
    Pack p;
    p.v = lanes;
    return p;
  }

  // Calls get copies of the lanes, as g++ would keep a pack in memory for the sake of its address.
  LSQ_INLINE static Pack load(const T* from) {
    Lanes copy;
    std::memcpy(&copy, from, sizeof copy);
    return of(copy);
  }
  LSQ_INLINE void store(T* to) const {
    const Lanes copy = v;
    std::memcpy(to, &copy, sizeof copy);
  }

  LSQ_INLINE friend Pack operator+(const Pack& a, const Pack& b) { return of(a.v + b.v); }
  LSQ_INLINE friend Pack operator-(const Pack& a, const Pack& b) { return of(a.v - b.v); }
  LSQ_INLINE friend Pack operator*(const Pack& a, const Pack& b) { return of(a.v * b.v); }
  LSQ_INLINE friend Pack operator/(const Pack& a, const Pack& b) { return of(a.v / b.v); }
  LSQ_INLINE Pack operator-() const { return of(-v); }
  LSQ_INLINE void operator+=(const Pack& b) { v += b.v; }
  LSQ_INLINE void operator-=(const Pack& b) { v -= b.v; }
  LSQ_INLINE void operator*=(const Pack& b) { v *= b.v; }

  /// a·b + c, in one instruction where the CPU has it. Use `fused` where the rounding matters.
  LSQ_INLINE friend Pack mul_add(const Pack& a, const Pack& b, const Pack& c) {
    return of(a.v * b.v + c.v);
  }
  LSQ_INLINE friend Pack fused(const Pack& a, const Pack& b, const Pack& c) {
    Lanes result = c.v;
    lanes::fuse(result, Lanes(a.v), Lanes(b.v));
    return of(result);
  }
  LSQ_INLINE friend Pack fp_barrier(const Pack& a) {
    Lanes result = a.v;
    lanes::hide(result);
    return of(result);
  }
  LSQ_INLINE friend Pack if_less(const Pack& a, const Pack& b, const Pack& yes, const Pack& no) {
    Lanes result = no.v;
    lanes::pick(result, Lanes(a.v), Lanes(b.v), Lanes(yes.v));
    return of(result);
  }
  LSQ_INLINE friend unsigned less_bits(const Pack& a, const Pack& b) {
    return lanes::less_bits(Lanes(a.v), Lanes(b.v));
  }
  LSQ_INLINE friend Pack min(const Pack& a, const Pack& b) { return if_less(a, b, a, b); }
  LSQ_INLINE friend Pack max(const Pack& a, const Pack& b) { return if_less(b, a, a, b); }
  LSQ_INLINE friend Pack abs(const Pack& a) { return max(a, -a); }
  LSQ_INLINE friend Pack sqrt(const Pack& a) {
    Lanes result = a.v;
    lanes::root(result);
    return of(result);
  }

  /// For a finite a, to about an ulp.
  LSQ_INLINE friend Pack quick_sqrt(const Pack& a) {
    Lanes result = a.v;
    lanes::quick_root(result);
    return of(result);
  }

  /// The sum of the lanes, added pairwise.
  LSQ_INLINE friend T sum(const Pack& a) {
    if constexpr (N == 1) {
      return a.v;
    } else {
      using Half = Pack<T, N / 2>;
      T lane[std::size_t{N}];
      a.store(lane);
      return sum(Half::load(lane) + Half::load(lane + N / 2));
    }
  }
};

#if defined(LSQ_GNU_EXTENSIONS)
template <auto Place, class P, int... Lane>
LSQ_INLINE P shuffle(const P& a, const P& b, std::integer_sequence<int, Lane...> /*lanes*/) {
  using Bits [[maybe_unused]] = typename lanes::Register<double, P::size>::Bits;
  return P::of(LSQ_SHUFFLE(Bits, a.v, b.v, Place(Lane)...));
}
#endif

/// Of the 2N lanes of a followed by b, lane i of the result is the one at Place(i).
template <auto Place, class P>
LSQ_INLINE P shuffle(const P& a, const P& b) {
  return shuffle<Place>(a, b, std::make_integer_sequence<int, P::size>());
}

template <int First>
constexpr int every_second(int lane) {
  return 2 * lane + First;
}

/// The reverse: one half of a and of b, lane by lane.
template <int Lanes, int Half>
constexpr int interleaved(int lane) {
  return (Half * Lanes + lane) / 2 + lane % 2 * Lanes;
}

/// Runs of `Run` lanes, from a and b in turn: their even runs, or their odd ones.
template <int Lanes, int Run, bool Odd>
constexpr int in_turn(int lane) {
  return (lane & ~Run) + (Odd ? Run : 0) + ((lane & Run) != 0 ? Lanes : 0);
}

/// Lane i of the result is sum(packs[i]), for as many packs as there are lanes. Neighbours are
/// added first, as shuffles over short distances are the cheapest.
template <class P, int Count = P::size>
LSQ_INLINE P sum_each(const P* packs) {
  if constexpr (Count == 1) {
    return packs[0];
  } else {
    constexpr int half = Count / 2;
    const P a = sum_each<P, half>(packs), b = sum_each<P, half>(packs + half);
    return shuffle<in_turn<P::size, half, false>>(a, b) +
           shuffle<in_turn<P::size, half, true>>(a, b);
  }
}

/// The greatest of the lanes.
template <class P>
LSQ_INLINE typename P::Scalar largest_lane(const P& pack) {
  if constexpr (P::size == 1) {
    return pack.v;
  } else {
    using Half = Pack<typename P::Scalar, P::size / 2>;
    typename P::Scalar lane[std::size_t{P::size}];
    pack.store(lane);
    return largest_lane(max(Half::load(lane), Half::load(lane + Half::size)));
  }
}

}  // namespace lsq::detail
