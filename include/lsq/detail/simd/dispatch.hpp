// Vector speed from a plain -O2 build.
//
// A kernel is a struct with `template <class P> LSQ_INLINE static R run(args...)`, written once
// on a Pack type P. `vectorised<Kernel, T>(args...)` runs the widest instance that the CPU has.
// All that a kernel calls with a Pack must be LSQ_INLINE, or it is compiled for the baseline.
#pragma once

#include <atomic>

#include "lsq/detail/simd/cpu.hpp"
#include "lsq/detail/simd/pack.hpp"

namespace lsq::detail {

/// The instance that `vectorised` runs. Tests and benchmarks lower it.
inline std::atomic<InstructionSet> instruction_set{widest_instruction_set()};

#if defined(LSQ_GNU_EXTENSIONS)
template <class T>
using BaselinePack = Pack<T, std::same_as<T, double> ? 2 : 1>;
#else
template <class T>
using BaselinePack = Pack<T, 1>;
#endif

template <class Kernel, class T, class... Args>
LSQ_NOINLINE auto run_baseline(Args&&... args) {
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
