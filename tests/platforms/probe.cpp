// The compiler-specific code alone, for settings that get no whole program.
#include "lsq/detail/linalg/syrk.hpp"

#if !defined(LSQ_AVX2) && !defined(LSQ_NEON)
#error "Every clang and g++ for x86-64 or aarch64 must get the vector code"
#endif

template void lsq::detail::syrk<true>(const GramJob<double>&);
template void lsq::detail::syrk<true>(const GramJob<long double>&);
