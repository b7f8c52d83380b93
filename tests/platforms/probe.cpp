// The compiler-specific code alone, for settings under which a whole program would not run here.
#include "lsq/detail/linalg/syrk.hpp"

#if !defined(LSQ_AVX2)
#error "Every clang and g++ for x86-64 must get the vector code"
#endif

template void lsq::detail::syrk<true>(const GramJob<double>&);
template void lsq::detail::syrk<true>(const GramJob<long double>&);
