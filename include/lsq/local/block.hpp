// Sites copied a cache-sized block at a time, as the terms that the local sums are made of.
#pragma once

#include "lsq/local/batch.hpp"
#include "lsq/local/products.hpp"

namespace lsq::detail::local {

template <class T, class N = T>
class Block {
 public:
  static constexpr Index capacity = 256;

  explicit Block(const Job<T>& job)
      : job_(job),
        sites_(job.sample.sites()),
        axes_(sites_.axes().count()),
        stride_(round_up(std::min(capacity, sites_.count()), max_lanes) + max_lanes),
        memory_((axes_ + job.model().features.count() + job.channels() + 1 + max_lanes) * stride_),
        robustness_(job.request.variance ? job.weights.site_robustness() : nullptr) {}

  /// Loads the runs block by block and calls use() on each. Without `products`, only the channels
  /// of the constant monomial are filled.
  template <class Use>
  void for_each(std::span<const Range> runs, const Anchor<T>& anchor, bool products,
                const Use& use) {
    pieces_.clear();
    size_ = 0;
    const auto flush = [&] {
      run_on<Load, N>(*this, anchor, products);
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

  /// The sites in the block, and weightless ones that make up whole packs.
  [[nodiscard]] Index length() const {
    return std::same_as<N, T> ? round_up(size_, max_lanes) : size_;
  }
  [[nodiscard]] N* position(Index axis) const { return memory_.data() + axis * stride_; }
  [[nodiscard]] N* channel(Index c) const { return offset(job_.model().features.count() + c); }
  /// A factor for sums of K², or null.
  [[nodiscard]] N* robustness() const {
    return robustness_ != nullptr ? scratch(max_lanes) : nullptr;
  }
  /// Rows for the user of the block, as many as a pack has lanes.
  [[nodiscard]] N* scratch(Index i) const { return channel(job_.channels() + i); }

  /// Adds the sites to the batch's sums, with the kernel's value at each: the formula itself.
  void add_to(Batch<T>& batch, std::span<const Range> runs) {
    for_each(runs, batch.anchor, true, [&] {
      for (Index first = 0; first < batch.count(); first += max_lanes) {
        const Group queries = batch.group().subspan(
            std::size_t(first), std::size_t(std::min(max_lanes, batch.count() - first)));
        const Strip<const T> weights{scratch(0), stride_, std::ssize(queries)};
        vectorised<Weigh, T>(*this, queries);
        for (Index q = 0; q < weights.count && job_.shape.family == Family::custom; ++q) {
          std::transform(scratch(q), scratch(q) + size_, scratch(q), std::cref(job_.shape));
          std::fill(scratch(q) + size_, scratch(q) + length(), T(0));
        }
        for (int power = 1; power <= job_.powers(); ++power) {
          if (power == 2) vectorised<Square, T>(*this, weights.count);
          add_products(weights, {channel(0), stride_, job_.channels(power)}, length(),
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
    LSQ_INLINE static void copy(const Block& block, const T* from, N* to, T origin, T scale,
                                T pad) {
      const P shift = N(origin), factor = N(scale);
      for (const Range& piece : block.pieces_) {
        const Index size = piece.size();
        const T* source = from + piece.begin;
        for (Index i = 0; i < size; i += P::size)
          ((load_as<P>(source + i) - shift) * factor).store(to + i);
        to += size;
      }
      for (Index i = 0; i < max_lanes; i += P::size) P(N(pad)).store(to + i);
    }

    template <class P>
    LSQ_INLINE static void multiply(N* to, const N* a, const N* b, Index length) {
      for (Index i = 0; i < length; i += P::size) (P::load(a + i) * P::load(b + i)).store(to + i);
    }

    template <class P>
    LSQ_INLINE static void run(const Block& block, const Anchor<T>& anchor, bool products) {
      const Job<T>& job = block.job_;
      const Model<T>& model = job.model();
      const Columns<T>& records = block.sites_.records();
      const Index length = block.length();
      for (Index a = 0; a < block.axes_; ++a) {
        const T* x = records.col(block.sites_.axes()[a].column);
        copy<P>(block, x, block.position(a), 0, 1, x[block.pieces_[0].begin]);
      }
      for (Index f = 0; f < model.features.count() && products; ++f) {
        copy<P>(block, records.col(model.features[f].column), block.offset(f), anchor[f].origin,
                anchor[f].scale, 0);
      }
      if (block.robustness_ != nullptr)
        copy<P>(block, block.robustness_, block.robustness(), 0, 1, 0);
      for (Index r = -1; r < job.responses(); ++r) {  // the weights come first
        const Index first = r < 0 ? 0 : job.response_channel(r);
        const Index count = !products ? 1
                            : r < 0   ? model.monomials.products()
                                      : model.monomials.size();
        copy<P>(block, job.weights.masses().columns.col(r + 1), block.channel(first), 0, 1, 0);
        for (Index j = r < 0 ? 1 : 0; j < count; ++j) {
          const Monomial& monomial = model.monomials[j];
          multiply<P>(block.channel(first + j), block.channel(first + monomial.parent),
                      j == 0 ? block.channel(0) : block.offset(monomial.feature), length);
        }
      }
    }
  };

  /// Fills a scratch row for each query with K, or with u for a kernel of the user's.
  struct Weigh {
    template <class P>
    LSQ_INLINE static void run(const Block& block, Group queries) {
      const Job<T>& job = block.job_;
      const Shape<T> shape{job.shape.family, job.shape.inner, job.shape.outer};
      const Index length = block.length(), axes = block.axes_;
      for (Index row = 0; const Index q : queries) {
        T* out = block.scratch(row++);
        const T inverse = 1 / job.radius(q);
        for (Index a = 0; a < axes; ++a) {
          const T* x = block.position(a);
          const Axis<T>& axis = block.sites_.axes()[a];
          const P query = job.queries(q, axis.column), scale = axis.scale * inverse;
          for (Index i = 0; i < length; i += P::size) {
            P u = (P::load(x + i) - query) * scale;
            u = axes == 1 ? abs(u) : mul_add(u, u, a == 0 ? P(0) : P::load(out + i));
            if (a == axes - 1)
              u = shape.family != Family::custom ? shape.weight(u, axes > 1)
                  : axes > 1                     ? sqrt(u)
                                                 : u;
            u.store(out + i);
          }
        }
      }
    }
  };

  struct Square {
    template <class P>
    LSQ_INLINE static void run(const Block& block, Index rows) {
      for (Index q = 0; q < rows; ++q) {
        T* row = block.scratch(q);
        Load::template multiply<P>(row, row, row, block.length());
        if (block.robustness_ != nullptr)
          Load::template multiply<P>(row, row, block.robustness(), block.length());
      }
    }
  };

  const Job<T>& job_;
  const Sites<T>& sites_;
  Index axes_;
  Index stride_;  ///< not a power of two, so that rows do not meet in the cache
  Buffer<N> memory_;
  const T* robustness_;
  List<Range> pieces_;
  Index size_ = 0;
};

}  // namespace lsq::detail::local
