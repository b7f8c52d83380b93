// Points copied a cache-sized block at a time, as the terms that the local sums are made of.
#pragma once

#include "lsq/detail/linalg/gemm.hpp"
#include "lsq/local/methods/systems.hpp"

namespace lsq::detail::local {

template <class P, class N>
LSQ_INLINE void multiply(N* to, const N* a, const N* b, Index length) {
  for (Index i = 0; i < length; i += P::size) (P::load(a + i) * P::load(b + i)).store(to + i);
}

template <class T, class N = T>
class PointBlock {
 public:
  static constexpr Index capacity = 256;

  explicit PointBlock(const Job<T>& job)
      : job_(job),
        points_(*job.points),
        axes_(points_.axes().size()),
        stride_(round_up(std::min(capacity, points_.count()), max_lanes) + max_lanes),
        memory_((axes_ + job.model().features.size() + job.summands() + 1 + max_lanes) * stride_),
        robustness_(job.request.variance ? job.weights.point_robustness() : nullptr) {}

  /// Loads the runs block by block and calls use() on each. Without `products`, only the summands
  /// of the constant monomial are filled.
  template <class Use>
  void for_each(std::span<const Range> runs, const ExpansionCentre<T>& centre, bool products,
                const Use& use) {
    pieces_.clear();
    size_ = 0;
    const auto flush = [&] {
      run_on<Load, N>(*this, centre, products);
      use();
      pieces_.clear();
      size_ = 0;
    };
    for (Range run : runs) {
      while (run.size() > 0) {
        const Index taken = std::min(run.size(), capacity - size_);
        pieces_.push_back({run.begin, run.begin + taken});
        run.begin += taken;
        size_ += taken;
        if (size_ == capacity) flush();
      }
    }
    if (size_ > 0) flush();
  }

  /// The points in the block, and weightless ones that make up whole packs.
  [[nodiscard]] Index length() const {
    return is_double_double<N> ? size_ : round_up(size_, max_lanes);
  }
  [[nodiscard]] N* position(Index axis) const { return memory_.data() + axis * stride_; }
  [[nodiscard]] N* summand(Index c) const { return offset(job_.model().features.size() + c); }
  /// A factor for sums of K², or null.
  [[nodiscard]] N* robustness() const {
    return robustness_ != nullptr ? scratch(max_lanes) : nullptr;
  }
  /// Rows for the user of the block, as many as a pack has lanes.
  [[nodiscard]] N* scratch(Index i) const { return summand(job_.summands() + i); }

  /// Adds the points to the batch's sums, with the kernel's value at each: the formula itself.
  void add_to(LocalSystems<T>& batch, std::span<const Range> runs) {
    for_each(runs, batch.centre, true, [&] {
      for (Index first = 0; first < batch.count(); first += max_lanes) {
        const Group queries = batch.group().subspan(
            std::size_t(first), std::size_t(std::min(max_lanes, batch.count() - first)));
        const Strip<const T> weights{scratch(0), length(), std::ssize(queries)};
        vectorised<Measure, T>(*this, queries);
        job_.shape.weigh(scratch(0), weights.count * length(), axes_ > 1, batch.log_scale);
        for (int power = 1; power <= job_.powers(); ++power) {
          if (power == 2) vectorised<Square, T>(*this, weights.count);
          gemm(weights, {summand(0), stride_, job_.summands(power)}, length(),
               {batch.sums(power) + first, batch_size});
        }
      }
    });
  }

 private:
  [[nodiscard]] N* offset(Index feature) const { return position(axes_ + feature); }

  struct Load {
    /// to ← (from − origin)·scale over the pieces, and `pad` after them.
    template <class P>
    LSQ_INLINE static void copy(const PointBlock& block, const T* from, N* to, T origin, T scale,
                                T pad) {
      const P shift = N(origin), factor = N(scale);
      for (const Range& piece : block.pieces_) {
        const Index size = piece.size();
        const T* source = from + piece.begin;
        constexpr Index lead = 128;  // points, to where a sweep loads next
        const Index ahead = std::min(lead, block.points_.count() - piece.end);
        for (Index i = 0; i < size; i += P::size) {
          prefetch(source + i + ahead);
          ((load_as<P>(source + i) - shift) * factor).store(to + i);
        }
        to += size;
      }
      for (Index i = 0; i < max_lanes; i += P::size) P(N(pad)).store(to + i);
    }

    template <class P>
    LSQ_INLINE static void run(const PointBlock& block, const ExpansionCentre<T>& centre,
                               bool products) {
      const Job<T>& job = block.job_;
      const LocalPolynomial<T>& model = job.model();
      const PointWeights<T>& point_weights = *job.point_weights;
      const Columns<T>& records = block.points_.records();
      const Index length = block.length();
      for (Index a = 0; a < block.axes_; ++a) {
        const T* x = records.col(block.points_.axes()[a].column);
        copy<P>(block, x, block.position(a), 0, 1, x[block.pieces_[0].begin]);
      }
      for (Index f = 0; f < model.features.size() && products; ++f) {
        copy<P>(block, records.col(model.features[f].column), block.offset(f), centre[f].origin,
                centre[f].scale, 0);
      }
      if (block.robustness_ != nullptr) {
        copy<P>(block, block.robustness_, block.robustness(), 0, 1, 0);
      }
      for (Index r = -1; r < job.responses(); ++r) {  // the weights come first
        const Index first = r < 0 ? 0 : job.response_summand(r);
        const Index count = !products ? 1
                            : r < 0   ? model.monomials.products()
                                      : model.monomials.size();
        copy<P>(block, r < 0 ? point_weights.weights.data : point_weights.means.col(r),
                block.summand(first), 0, 1, 0);
        for (Index j = r < 0 ? 1 : 0; j < count; ++j) {
          const Monomial& monomial = model.monomials[j];
          multiply<P>(block.summand(first + j), block.summand(first + monomial.parent),
                      j == 0 ? block.summand(0) : block.offset(monomial.feature), length);
        }
      }
    }
  };

  /// Fills the scratch with each query's u on a line, and u² in space.
  struct Measure {
    template <class P>
    LSQ_INLINE static void run(const PointBlock& block, Group queries) {
      const Job<T>& job = block.job_;
      const Index length = block.length();
      T* out = block.scratch(0);
      for (const Index q : queries) {
        const auto place = [&, inverse = 1 / job.radius(q)](Index a) {
          const DistanceAxis<T>& axis = block.points_.axes()[a];
          return Coordinates<T>{block.position(a), job.queries(q, axis.column),
                                axis.scale * inverse};
        };
        if (block.axes_ == 1) {
          const auto [x, query, scale] = place(0);
          for (Index i = 0; i < length; i += P::size) {
            abs((P::load(x + i) - query) * scale).store(out + i);
          }
        } else {
          squared_distances<P>(block.axes_, length, place, out);
        }
        out += length;
      }
    }
  };

  struct Square {
    template <class P>
    LSQ_INLINE static void run(const PointBlock& block, Index rows) {
      for (Index q = 0; q < rows; ++q) {
        T* row = block.scratch(0) + q * block.length();
        multiply<P>(row, row, row, block.length());
        if (block.robustness_ != nullptr) multiply<P>(row, row, block.robustness(), block.length());
      }
    }
  };

  const Job<T>& job_;
  const SortedPoints<T>& points_;
  Index axes_;
  Index stride_;  ///< not a power of two, so that rows do not meet in the cache
  Array<N, block_capacity> memory_;
  const T* robustness_;
  List<Range> pieces_;
  Index size_ = 0;
};

}  // namespace lsq::detail::local
