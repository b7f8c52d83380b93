// Points copied a cache-sized block at a time, as the summands that the local sums are made of.
#pragma once

#include "lsq/local/methods/systems.hpp"

namespace lsq::detail::local {

template <class P, class N>
LSQ_INLINE void multiply(N* to, const N* a, const N* b, Index length) {
  for (Index i = 0; i < length; i += P::size) (P::load(a + i) * P::load(b + i)).store(to + i);
}

/// Which summands a block is to hold: all, or only those of the constant monomial, w and w·y.
enum class Summands { all, constant };

template <class T, class N = T>
class PointBlock {
 public:
  static constexpr Index capacity = 256;

  explicit PointBlock(const SortedProblem<T>& problem)
      : problem_(problem),
        points_(problem.points),
        axes_(points_.axes().size()),
        features_(problem.model().features.size()),
        stride_(round_up(std::min(capacity, points_.count()), max_lanes) + max_lanes),
        memory_((axes_ + features_ + problem.summands() + 1 + max_lanes) * stride_),
        columns_{memory_.data(), 0, 0, stride_},
        robustness_(problem.request.variance ? problem.weights.point_robustness() : nullptr) {}

  /// Loads the runs block by block and calls use() on each.
  template <class Use>
  void for_each(std::span<const Range> runs, const ExpansionCentre<T>& centre, Summands wanted,
                const Use& use) {
    pieces_.clear();
    size_ = 0;
    const auto flush = [&] {
      columns_.rows = is_double_double<N> ? size_ : round_up(size_, max_lanes);
      run_on<LoadLoop, N>(*this, centre, wanted);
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

  [[nodiscard]] const SortedProblem<T>& problem() const { return problem_; }
  /// The points in the block, and weightless ones that make up whole packs.
  [[nodiscard]] Index length() const { return columns_.rows; }
  [[nodiscard]] N* position(Index axis) const { return columns_.col(axis); }
  /// A row for each point, and a column for each entry of the sums under Kᵖ.
  [[nodiscard]] MatrixView<N> summands(int power = 1) const {
    return columns_.middle_cols(axes_ + features_, problem_.summands(power));
  }
  /// Columns for the user of the block, as many as a pack has lanes.
  [[nodiscard]] N* scratch(Index i) const { return summands().col(problem_.summands() + i); }
  /// A factor for sums of K², or null.
  [[nodiscard]] N* robustness() const {
    return robustness_ != nullptr ? scratch(max_lanes) : nullptr;
  }

  /// K·e^log_scale in the scratch: a row for each point, and a column for each of a few queries.
  [[nodiscard]] MatrixView<T> kernel_weights(const Queries<T>& queries, Group group,
                                             T log_scale) const {
    const MatrixView<T> weights{scratch(0), length(), static_cast<Index>(group.size()), length()};
    vectorised<DistanceLoop, T>(*this, queries, group);
    for (Index q = 0; points_.arcs() && q < weights.cols; ++q) {
      points_.arcs().of_squares(weights.col(q), weights.rows, queries.radius(group.data()[q]));
    }
    problem_.kernel.weigh(weights.data, weights.rows * weights.cols, axes_ > 1, log_scale);
    return weights;
  }

  /// Turns those into the weights of a variance.
  void square(MatrixView<T> weights) const { vectorised<SquareLoop, T>(weights, robustness()); }

 private:
  [[nodiscard]] N* offset(Index feature) const { return position(axes_ + feature); }

  struct LoadLoop {
    /// to ← (from − origin)·scale over the pieces, and `pad` after them.
    template <class P>
    LSQ_INLINE static void copy(const PointBlock& block, const T* from, N* to, T origin, T scale,
                                T pad) {
      const P shift = N(origin), factor = N(scale);
      for (const Range& piece : block.pieces_) {
        const Index size = piece.size();
        const T* source = from + piece.begin;
        constexpr Index lead = 128;  // points, to where a sliding window loads next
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
                               Summands wanted) {
      const SortedProblem<T>& problem = block.problem_;
      const LocalPolynomial<T>& model = problem.model();
      const Columns<T>& records = block.points_.records();
      const MatrixView<N> summands = block.summands();
      const bool all = wanted == Summands::all;
      for (Index a = 0; a < block.axes_; ++a) {
        const T* x = records.col(block.points_.axes()[a].column);
        copy<P>(block, x, block.position(a), 0, 1, x[block.pieces_[0].begin]);
      }
      for (Index f = 0; f < block.features_ && all; ++f) {
        copy<P>(block, records.col(model.features[f].column), block.offset(f), centre[f].origin,
                centre[f].scale, 0);
      }
      if (block.robustness_ != nullptr) {
        copy<P>(block, block.robustness_, block.robustness(), 0, 1, 0);
      }
      for (Index r = -1; r < problem.responses(); ++r) {  // the weights come first
        const Index first = r < 0 ? 0 : problem.response_summand(r);
        const Index count = !all ? 1 : r < 0 ? model.monomials.products() : model.monomials.size();
        const T* source =
            r < 0 ? problem.point_weights.weights.data : problem.point_weights.means.col(r);
        copy<P>(block, source, summands.col(first), 0, 1, 0);
        for (Index j = r < 0 ? 1 : 0; j < count; ++j) {
          const Monomial& monomial = model.monomials[j];
          multiply<P>(summands.col(first + j), summands.col(first + monomial.parent),
                      j == 0 ? summands.col(0) : block.offset(monomial.feature), summands.rows);
        }
      }
    }
  };

  /// Fills the scratch with each query's u on a line, and u² in space.
  struct DistanceLoop {
    template <class P>
    LSQ_INLINE static void run(const PointBlock& block, const Queries<T>& queries, Group group) {
      const Index length = block.length();
      T* out = block.scratch(0);
      for (const Index q : group) {
        const auto place = [&, inverse = 1 / queries.radius(q)](Index a) {
          const DistanceAxis<T>& axis = block.points_.axes()[a];
          return Coordinates<T>{block.position(a), queries(q, axis.column), axis.scale * inverse};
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

  struct SquareLoop {
    template <class P>
    LSQ_INLINE static void run(MatrixView<T> weights, const T* robustness) {
      for (Index q = 0; q < weights.cols; ++q) {
        T* column = weights.col(q);
        multiply<P>(column, column, column, weights.rows);
        if (robustness != nullptr) multiply<P>(column, column, robustness, weights.rows);
      }
    }
  };

  const SortedProblem<T>& problem_;
  const SortedPoints<T>& points_;
  Index axes_, features_;
  Index stride_;  ///< not a power of two, so that columns do not meet in the cache
  Scratch<N> memory_;
  MatrixView<N>
      columns_;  ///< the positions, the offsets of the features, the summands, the scratch
  const T* robustness_;
  List<Range> pieces_;
  Index size_ = 0;
};

}  // namespace lsq::detail::local
