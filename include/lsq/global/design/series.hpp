// The sums of a polynomial in one predictor, in O(degree) a row: as 2·Tᵢ·Tⱼ = Tᵢ₊ⱼ + Tᵢ₋ⱼ, the
// products of each column with itself and its neighbour give all the others.
#pragma once

#include "lsq/detail/simd/clenshaw.hpp"
#include "lsq/global/solve/normal_equations.hpp"

namespace lsq::detail {

/// For each degree a there are three sums: Σ Tₐ·Tₐ₋₁, Σ Tₐ² and Σ Tₐ·y. Σ y² takes the place of the
/// first for a = 0.
inline constexpr Index moments_per_degree = 3;

template <class T>
struct MomentJob {
  const T* x;
  const T* y;
  const T* roots;
  Index rows;  ///< a multiple of max_lanes
  AffineMap<T> x_map;
  AffineMap<T> y_map;
  T root_unit;
  Index degree;
  const T* trial;  ///< a Chebyshev series to take from y, or null
  T* lanes;        ///< room for max_lanes numbers a sum
  T* sums;
};

struct MomentLoop {
  template <class P, class T>
  LSQ_INLINE static void run(const MomentJob<T>& shared) {
    const MomentJob<T> job = shared;
    constexpr int wide = P::registers / 8 + 1;  // packs at once: four registers each, and the sums
    const Index count = moments_per_degree * (job.degree + 1);
    for (Index s = 0; s < count; ++s) P(T(0)).store(job.lanes + s * P::size);
    Index i = 0;
    for (; i + wide * P::size <= job.rows; i += wide * P::size) add<P, wide>(job, i);
    for (; i < job.rows; i += P::size) add<P, 1>(job, i);
    for (Index s = 0; s < count; ++s) job.sums[s] += sum(P::load(job.lanes + s * P::size));
  }

  template <class P, int Count, class T>
  LSQ_INLINE static void add(const MomentJob<T>& job, Index first) {
    constexpr std::size_t count = Count;
    P twice[count], y[count], now[count], before[count];
    LSQ_UNROLL
    for (int i = 0; i < Count; ++i) {
      const Index row = first + i * P::size;
      twice[i] = fp_barrier(P::load(job.x + row) - P(job.x_map.centre)) * P(2 * job.x_map.scale);
      y[i] = fp_barrier(P::load(job.y + row) - P(job.y_map.centre)) * P(job.y_map.scale);
    }
    clenshaw(job.trial, 1, job.trial != nullptr ? job.degree : -1, twice, now);
    P y_squares = P::load(job.lanes);
    LSQ_UNROLL
    for (int i = 0; i < Count; ++i) {
      const P root = P::load(job.roots + first + i * P::size) * P(job.root_unit);
      y[i] = (y[i] - now[i]) * root;
      y_squares = mul_add(y[i], y[i], y_squares);
      now[i] = root;
      before[i] = root * twice[i] * P(T(0.5));  // T₋₁ = T₁
    }
    T* lanes = job.lanes;
    for (Index a = 0; a <= job.degree; ++a, lanes += moments_per_degree * P::size) {
      P neighbours = P::load(lanes), squares = P::load(lanes + P::size),
        cross = P::load(lanes + 2 * P::size);
      LSQ_UNROLL
      for (int i = 0; i < Count; ++i) {
        neighbours = mul_add(now[i], before[i], neighbours);
        squares = mul_add(now[i], now[i], squares);
        cross = mul_add(now[i], y[i], cross);
        const P next = mul_add(twice[i], now[i], -before[i]);
        before[i] = now[i];
        now[i] = next;
      }
      neighbours.store(lanes);
      squares.store(lanes + P::size);
      cross.store(lanes + 2 * P::size);
    }
    y_squares.store(job.lanes);
  }
};

template <class T>
void add_moments(const MomentJob<T>& job) {
  vectorised<MomentLoop, T>(job);
}

/// Adds moments to the sums of one response; to the Gram matrix only if `all`.
template <class T, int Size>
void gather_moments(const T* moments, bool all, NormalEquations<T, Size>& sums) {
  const auto halves = [moments](Index n) {  // Σ Tᵢ·Tⱼ with i + j = n and i − j = 0 or 1
    return moments[moments_per_degree * ((n + 1) / 2) + (n % 2 == 0 ? 1 : 0)];
  };
  for (Index j = 0; j < sums.columns(); ++j) {
    for (Index i = j; i < sums.columns() && all; ++i) {
      sums.gram.column(j)[i] += halves(i + j) + (halves(i - j) - halves((i - j) % 2));
    }
    sums.cross[j] += moments[moments_per_degree * j + 2];
  }
  sums.squares[0] += moments[0];
}

}  // namespace lsq::detail
