// The seam of lsq::compiled. An entry point is a function template that knows none of the user's
// types, and neither takes nor returns a type in which Eigen owns memory, as the alignment of that
// depends on the flags of each file.
//
// `LSQ_ENTRY_POINT(name<double>);` after its definition leaves that instance to <lsq/src.hpp> in a
// program that defines LSQ_COMPILED. Other scalars are still compiled where they are used.
#pragma once

#if defined(LSQ_SOURCE)
#define LSQ_ENTRY_POINT(...) template decltype(__VA_ARGS__) __VA_ARGS__
#elif defined(LSQ_COMPILED)
#define LSQ_ENTRY_POINT(...) extern template decltype(__VA_ARGS__) __VA_ARGS__
#else
#define LSQ_ENTRY_POINT(...) static_assert(true)
#endif
