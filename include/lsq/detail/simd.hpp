// Vector speed from a plain -O2 build.
//
// A kernel is a struct with `template <class P> LSQ_INLINE static R run(args...)`, written once
// on a Pack type P. `vectorised<Kernel, T>(args...)` runs the widest instance that the CPU has.
// All that a kernel calls with a Pack must be LSQ_INLINE, or it is compiled for the baseline.
#pragma once

#include <atomic>
#include <cmath>
#include <cstring>
#include <utility>

#include "lsq/detail/types.hpp"

#if defined(__GNUC__)
#define LSQ_INLINE [[gnu::always_inline]] inline
#define LSQ_UNROLL _Pragma("GCC unroll 32")
#else
#define LSQ_INLINE inline
#define LSQ_UNROLL
#endif

#if defined(__GNUC__) && defined(__x86_64__)
#define LSQ_AVX2 gnu::target("avx2,fma")
#define LSQ_AVX512 gnu::target("avx512f,avx512dq,avx512vl,avx2,fma")
#endif

namespace lsq::detail {

/// Lanes of the widest pack. A buffer padded to a multiple of this suits every instance.
inline constexpr Index max_lanes = 8;

/// The instructions that portable vector syntax cannot name. They take references, so that no
/// vector crosses a call between code for different CPUs.
namespace lanes {

template <class T, int N>
struct Register {
  using Type = T;
};

#if defined(FP_FAST_FMA)
inline constexpr bool baseline_fuses = true;
#else
inline constexpr bool baseline_fuses = false;
#endif

/// Stops the optimiser from seeing how x was made: no reassociation, no contraction.
template <class V>
LSQ_INLINE void hide([[maybe_unused]] V& x) {
#if defined(__GNUC__) && defined(__x86_64__)
  if constexpr (std::same_as<V, long double>) {
    asm("" : "+t"(x));
  } else {
    asm("" : "+x"(x));
  }
#elif defined(__GNUC__)
  asm("" : "+m"(x));
#endif
}

template <class T>
LSQ_INLINE void fill(T& out, const T& x) {
  out = x;
}

template <class T>
LSQ_INLINE void root(T& x) {
  using std::sqrt;
  x = sqrt(x);
}

/// c ← a·b + c, rounded once.
template <std::floating_point T>
LSQ_INLINE void fuse(T& c, const T& a, const T& b) {
  c = std::fma(a, b, c);
}

/// no ← a < b ? yes : no.
template <class V>
LSQ_INLINE void pick(V& no, const V& a, const V& b, const V& yes) {
  no = a < b ? yes : no;
}

/// Bit i is set where lane i of a is less than that of b.
template <class T>
LSQ_INLINE unsigned less_bits(const T& a, const T& b) {
  return a < b ? 1U : 0U;
}

#if defined(__GNUC__)
template <int N>
requires(N > 1) struct Register<double, N> {
  using Type [[gnu::vector_size(8 * N)]] = double;
  using Bits [[gnu::vector_size(8 * N)]] = std::uint64_t;
};

using V2 = Register<double, 2>::Type;

LSQ_INLINE void fill(V2& out, double x) { out = V2{x, x}; }
LSQ_INLINE void root(V2& x) { x = V2{std::sqrt(x[0]), std::sqrt(x[1])}; }
LSQ_INLINE void fuse(V2& c, const V2& a, const V2& b) {
  c = V2{std::fma(a[0], b[0], c[0]), std::fma(a[1], b[1], c[1])};
}
LSQ_INLINE unsigned less_bits(const V2& a, const V2& b) {
  return less_bits(a[0], b[0]) | less_bits(a[1], b[1]) << 1U;
}
#endif

#if defined(LSQ_AVX2)
using V4 = Register<double, 4>::Type;
using V8 = Register<double, 8>::Type;

#define LSQ_WIDE_LANES(V, TARGET)                                            \
  [[TARGET]] inline void hide(V& x) { asm("" : "+v"(x)); }                   \
  [[TARGET]] inline void fill(V& out, double x) { out = x - V{}; }           \
  [[TARGET]] inline void root(V& x) { asm("vsqrtpd %0, %0" : "+v"(x)); }     \
  [[TARGET]] inline void fuse(V& c, const V& a, const V& b) {                \
    asm("vfmadd231pd {%2, %1, %0|%0, %1, %2}" : "+v"(c) : "v"(a), "v"(b));   \
  }                                                                          \
  [[TARGET]] inline void pick(V& no, const V& a, const V& b, const V& yes) { \
    no = a < b ? yes : no;                                                   \
  }
LSQ_WIDE_LANES(V4, LSQ_AVX2)
LSQ_WIDE_LANES(V8, LSQ_AVX512)
#undef LSQ_WIDE_LANES

[[LSQ_AVX2]] inline unsigned less_bits(const V4& a, const V4& b) {
  return static_cast<unsigned>(__builtin_ia32_movmskpd256(reinterpret_cast<V4>(a < b)));
}
[[LSQ_AVX512]] inline unsigned less_bits(const V8& a, const V8& b) {
  constexpr int less = 1, every_lane = 0xff, current_rounding = 4;
  return __builtin_ia32_cmppd512_mask(a, b, less, every_lane, current_rounding);
}

/// Two Newton steps from a 14-bit estimate of 1/√x take half the time of the divider.
[[LSQ_AVX512]] inline void quick_root(V8& x) {
  V8 inverse = x + std::numeric_limits<double>::min();
  asm("vrsqrt14pd %0, %0" : "+v"(inverse));
  const V8 first = x * inverse, half = 0.5 * inverse, error = 0.5 - first * half;
  const V8 second = first + first * error;
  x = second + (x - second * second) * (half + half * error);
}
#endif

template <class V>
LSQ_INLINE void quick_root(V& x) {
  root(x);
}

}  // namespace lanes

/// N numbers with lane-wise arithmetic. A number converts to a pack that holds it in every lane.
template <class T, int N>
struct Pack {
  using Scalar = T;
  static constexpr int size = N;
  static constexpr int registers = N == 8 ? 32 : 16;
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
  LSQ_INLINE friend Pack opaque(const Pack& a) {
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

/// Of the 2N lanes of a followed by b, lane i of the result is the one at Place(i).
template <auto Place, class P, int... Lane>
LSQ_INLINE P shuffle(const P& a, const P& b, std::integer_sequence<int, Lane...> /*lanes*/) {
  P p;
#if defined(__clang__)
  p.v = __builtin_shufflevector(a.v, b.v, Place(Lane)...);
#else
  using Bits = typename lanes::Register<double, P::size>::Bits;
  p.v = __builtin_shuffle(a.v, b.v, Bits{Place(Lane)...});
#endif
  return p;
}

template <int First>
constexpr int every_second(int lane) {
  return 2 * lane + First;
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
    constexpr std::make_integer_sequence<int, P::size> all;
    return shuffle<in_turn<P::size, half, false>>(a, b, all) +
           shuffle<in_turn<P::size, half, true>>(a, b, all);
  }
}

/// Starts to load a cache line, into the cache of this level.
template <int Level = 1>
LSQ_INLINE void prefetch([[maybe_unused]] const void* address) {
#if defined(__GNUC__)
  __builtin_prefetch(address, 0, 4 - Level);
#endif
}

enum class InstructionSet { baseline, avx2, avx512 };

inline InstructionSet widest_instruction_set() {
#if defined(LSQ_AVX2)
  __builtin_cpu_init();
  if (__builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl")) {
    return InstructionSet::avx512;
  }
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return InstructionSet::avx2;
#endif
  return InstructionSet::baseline;
}

/// The instance that `vectorised` runs. Tests and benchmarks lower it.
inline std::atomic<InstructionSet> instruction_set{widest_instruction_set()};

#if defined(__GNUC__)
template <class T>
using BaselinePack = Pack<T, std::same_as<T, double> ? 2 : 1>;
#else
template <class T>
using BaselinePack = Pack<T, 1>;
#endif

template <class Kernel, class T, class... Args>
[[gnu::noinline]] auto run_baseline(Args&&... args) {
  return Kernel::template run<BaselinePack<T>>(args...);
}

#if defined(LSQ_AVX2)
template <class Kernel, class... Args>
[[LSQ_AVX2]] auto run_avx2(Args&&... args) {
  return Kernel::template run<Pack<double, 4>>(args...);
}

template <class Kernel, class... Args>
[[LSQ_AVX512]] auto run_avx512(Args&&... args) {
  return Kernel::template run<Pack<double, 8>>(args...);
}
#endif

/// Runs Kernel on packs of T. Each list of argument types compiles the kernel again, so call it
/// from one plain function.
template <class Kernel, class T, class... Args>
auto vectorised(Args&&... args) {
#if defined(LSQ_AVX2)
  if constexpr (std::same_as<T, double>) {
    const InstructionSet chosen = instruction_set.load(std::memory_order_relaxed);
    if (chosen == InstructionSet::avx512) return run_avx512<Kernel>(args...);
    if (chosen == InstructionSet::avx2) return run_avx2<Kernel>(args...);
  }
#endif
  return run_baseline<Kernel, T>(args...);
}

}  // namespace lsq::detail
