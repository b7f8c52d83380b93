// A polynomial in one predictor. Its sums take O(degree) a row: as 2·Tᵢ·Tⱼ = Tᵢ₊ⱼ + Tᵢ₋ⱼ, the
// products of each column with itself and its neighbour give all the others.
#pragma once

#include "lsq/detail/simd/clenshaw.hpp"
#include "lsq/global/design/columns.hpp"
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
      before[i] = root * twice[i] * P(T(0.5));  // T₋₁ = T₁.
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

inline bool has_moments(const DesignStructure& structure) {
  return structure.is_series() && structure.responses == 1 && structure.coefficients > 1;
}

template <class T>
class SeriesSummer {
 public:
  static Index block_rows(const Design<T>& design, Index rows) {
    return design.block_rows(rows, Stored::nothing);
  }

  SeriesSummer(const Pass<T>& pass, Index /*stride*/)
      : pass_(pass), degree_(pass.structure().columns() - 1), lanes_(count() * max_lanes) {}

  void clear() { moments_.assign_zeros(count()); }

  void add(const BlockReader<T>& block) {
    const auto& [maps, root_unit] = pass_.standardization;
    const T* trial = pass_.trial.empty() ? nullptr : pass_.trial.data();
    vectorised<MomentLoop, T>(MomentJob<T>{block.values()[0], block.values()[1], block.roots(),
                                           block.padded(), maps[0], maps[1], root_unit, degree_,
                                           trial, lanes_.data(), moments_.data()});
  }

  void add_to(NormalEquations<T>& sums) const {
    for (Index j = 0; j <= degree_; ++j) {
      for (Index i = j; i <= degree_ && pass_.with_gram; ++i) {
        sums.gram(i, j) += halves(i + j) + (halves(i - j) - halves((i - j) % 2));
      }
      sums.cross(j, 0) += moments_[moments_per_degree * j + 2];
    }
    sums.squares[0] += moments_[0];
  }

 private:
  [[nodiscard]] Index count() const { return moments_per_degree * (degree_ + 1); }

  /// Σ Tᵢ·Tⱼ with i + j = n and i − j = 0 or 1.
  [[nodiscard]] T halves(Index n) const {
    return moments_[moments_per_degree * ((n + 1) / 2) + (n % 2 == 0 ? 1 : 0)];
  }

  const Pass<T>& pass_;
  Index degree_;
  Scratch<T> lanes_;
  Scratch<T> moments_;
};

/// Z·β for some packs of rows, by Clenshaw's recurrence.
struct SeriesValues {
  static constexpr std::size_t chains = 4;  ///< packs at once, which hide each other's latency

  template <class P, std::size_t Count, class T>
  LSQ_INLINE static void evaluate(const ColumnJob<T>& job, const T* beta, Index step, Index row,
                                  P (&values)[Count]) {
    const AffineMap<T>& map = job.standardization.maps[0];
    P twice[Count];
    LSQ_UNROLL
    for (std::size_t i = 0; i < Count; ++i) {
      twice[i] =
          fp_barrier(P::load(job.values[0] + row + i * P::size) - map.centre) * (2 * map.scale);
    }
    clenshaw(beta, step, job.out.cols - 1, twice, values);
  }
};

}  // namespace lsq::detail
