// Which instruction sets this build can name, and which of them the CPU runs.
#pragma once

#include "lsq/detail/config.hpp"

#if defined(LSQ_GNU_EXTENSIONS) && defined(__x86_64__)
#define LSQ_AVX2 gnu::target("avx2,fma")
#define LSQ_AVX512 gnu::target("avx512f,avx512dq,avx512vl,avx2,fma")
#elif defined(LSQ_GNU_EXTENSIONS) && defined(__aarch64__) && defined(__ARM_NEON)
#define LSQ_NEON
#endif

namespace lsq::detail {

enum class InstructionSet { baseline, avx2, avx512 };

#if defined(LSQ_AVX2)
struct CpuidLeaf {
  unsigned eax, ebx, ecx, edx;
};

inline CpuidLeaf cpuid(unsigned leaf) {
  CpuidLeaf out{};
  __asm__("cpuid" : "=a"(out.eax), "=b"(out.ebx), "=c"(out.ecx), "=d"(out.edx) : "a"(leaf), "c"(0));
  return out;
}

/// Asks the CPU itself: __builtin_cpu_supports needs a library that clang-cl does not link.
inline InstructionSet widest_instruction_set() {
  constexpr unsigned fma = 1U << 12U, xgetbv = 1U << 27U, avx = 1U << 28U;     // leaf 1, ecx
  constexpr unsigned avx2 = 1U << 5U, avx512_f_dq_vl = 3U << 16U | 1U << 31U;  // leaf 7, ebx
  constexpr unsigned ymm = 0x06, zmm = 0xe6;  // the registers that the operating system saves
  const auto has = [](unsigned bits, unsigned wanted) { return (bits & wanted) == wanted; };

  if (cpuid(0).eax < 7 || !has(cpuid(1).ecx, fma | xgetbv | avx)) return InstructionSet::baseline;
  unsigned saved = 0;
  __asm__ volatile("xgetbv" : "=a"(saved) : "c"(0) : "edx");
  const unsigned features = cpuid(7).ebx;
  if (has(saved, zmm) && has(features, avx2 | avx512_f_dq_vl)) return InstructionSet::avx512;
  return has(saved, ymm) && has(features, avx2) ? InstructionSet::avx2 : InstructionSet::baseline;
}
#else
inline InstructionSet widest_instruction_set() { return InstructionSet::baseline; }
#endif

}  // namespace lsq::detail
