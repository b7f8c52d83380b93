// What only some compilers can spell.
#pragma once

#if defined(__GNUC__)
#define LSQ_INLINE [[gnu::always_inline]] inline
#define LSQ_NOINLINE [[gnu::noinline]]
/// For set-up and rare paths, which are compiled for size and so compile faster.
#define LSQ_COLD [[gnu::noinline, gnu::cold]]
#define LSQ_UNROLL _Pragma("GCC unroll 32")
#else
#define LSQ_INLINE inline
#define LSQ_NOINLINE
#define LSQ_COLD
#define LSQ_UNROLL
#endif
