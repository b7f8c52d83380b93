// What only some compilers can spell. The rest is the code for each instruction set, in simd/.
#pragma once

// Attributes, asm and vector types. clang-cl has them too, but does not define __GNUC__.
// The tests define LSQ_AS_MSVC to compile MSVC's spellings with clang.
#if (defined(__GNUC__) || defined(__clang__)) && !defined(LSQ_AS_MSVC)
#define LSQ_GNU_EXTENSIONS
#endif

#if defined(LSQ_GNU_EXTENSIONS)
#define LSQ_INLINE [[gnu::always_inline]] inline
#define LSQ_NOINLINE [[gnu::noinline]]
/// For set-up and rare paths, which are compiled for size and so compile faster.
#define LSQ_COLD [[gnu::noinline, gnu::cold]]
#define LSQ_FLATTEN [[gnu::flatten]]
#define LSQ_UNROLL _Pragma("GCC unroll 32")
#define LSQ_VECTOR(bytes) [[gnu::vector_size(bytes)]]
#if defined(__clang__)
#define LSQ_UNROLL_SMALL
#define LSQ_SHUFFLE(Bits, a, b, places) __builtin_shufflevector(a, b, places)
#else
#define LSQ_UNROLL_SMALL _Pragma("GCC unroll 4")
#define LSQ_SHUFFLE(Bits, a, b, places) __builtin_shuffle(a, b, Bits{places})
#endif
#elif defined(_MSC_VER) || defined(LSQ_AS_MSVC)
#define LSQ_INLINE __forceinline
#define LSQ_NOINLINE __declspec(noinline)
#define LSQ_COLD __declspec(noinline)
#define LSQ_FLATTEN
#define LSQ_UNROLL
#define LSQ_UNROLL_SMALL
#else
#define LSQ_INLINE inline
#define LSQ_NOINLINE
#define LSQ_COLD
#define LSQ_FLATTEN
#define LSQ_UNROLL
#define LSQ_UNROLL_SMALL
#endif

namespace lsq::detail {

/// Whether the compiler promises to round each operation as written and to respect NaN. MSVC does
/// so from 2022 on, unless it is given /fp:fast or /fp:contract.
#if !defined(__clang__) && defined(_MSC_VER) && _MSC_VER >= 1930 && !defined(_M_FP_FAST) && \
    !defined(_M_FP_CONTRACT)
inline constexpr bool computes_as_written = true;
#else
inline constexpr bool computes_as_written = false;
#endif

/// Whether the optimiser may take it that no number is NaN or infinite.
#if defined(__GNUC__) && defined(LSQ_GNU_EXTENSIONS)
inline constexpr bool assumes_finite = __FINITE_MATH_ONLY__ != 0;
#else
inline constexpr bool assumes_finite = !computes_as_written;
#endif

/// Stops the optimiser from seeing how x was made, at the cost of a store and a load.
template <class T>
LSQ_INLINE void memory_barrier(T& x) {
#if defined(LSQ_GNU_EXTENSIONS)
  __asm__("" : "+m"(x));
#else
  if constexpr (!computes_as_written) {
    const volatile T copy = x;
    x = copy;
  }
#endif
}

/// The same for an integer, which stays in its register where the compiler allows.
template <class Integer>
LSQ_INLINE Integer integer_barrier(Integer x) {
#if defined(LSQ_GNU_EXTENSIONS)
  __asm__("" : "+r"(x));
#else
  memory_barrier(x);
#endif
  return x;
}

/// Starts to load a cache line, into the cache of this level.
template <int Level = 1>
LSQ_INLINE void prefetch([[maybe_unused]] const void* address) {
#if defined(LSQ_GNU_EXTENSIONS)
  __builtin_prefetch(address, 0, 4 - Level);
#endif
}

}  // namespace lsq::detail
