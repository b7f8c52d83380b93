// A Chebyshev series by Clenshaw's recurrence: bₐ = cₐ + 2u·bₐ₊₁ − bₐ₊₂.
#pragma once

#include "lsq/detail/simd/dispatch.hpp"

namespace lsq::detail {

/// out ← Σ c[a·step]·Tₐ(u) over a = 0 … degree, for a few packs of 2u, whose steps overlap.
/// A degree of −1 gives 0.
template <class P, std::size_t Count, class T>
LSQ_INLINE void clenshaw(const T* c, Index step, Index degree, const P (&twice)[Count],
                         P (&out)[Count]) {
  P before[Count];
  LSQ_UNROLL
  for (std::size_t i = 0; i < Count; ++i) out[i] = before[i] = T(0);
  for (Index a = degree; a >= 0; --a) {
    const P coefficient = c[a * step], half = T(0.5);
    LSQ_UNROLL
    for (std::size_t i = 0; i < Count; ++i) {
      const P next = mul_add(twice[i], a > 0 ? out[i] : out[i] * half, coefficient - before[i]);
      before[i] = out[i];
      out[i] = next;
    }
  }
}

}  // namespace lsq::detail
