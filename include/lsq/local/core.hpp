// The sites that lie on one side of all the queries of a batch, held as their moments.
//
// With Kᵖ = envelope·Σ cₘtᵐ, a sum over those sites is Σ cₘMₘ, where Mₘ = Σ envelope·channel·tᵐ.
// For a polynomial in the one predictor, the channels are themselves powers of t times w or w·y,
// so they share the moments of those stems.
#pragma once

#include "lsq/local/block.hpp"
#include "lsq/local/series.hpp"

namespace lsq::detail::local {

template <class T, class N>
class Core {
 public:
  Series<T, N> series;

  Core(const Job<T>& job, const Series<T, N>& expansion)
      : series(expansion),
        job_(job),
        shared_(job.sample.is_surface()),
        stems_(shared_ ? 1 + (series.power == 1 ? job.responses() : 0)
                       : job.channels(series.power)),
        length_(round_up(series.terms + (shared_ ? 2 * job.model().degree : 0),
                         std::same_as<N, T> ? max_lanes : 1)),
        memory_(2 * stems_ * length_ + series.terms * batch_size) {}

  /// Empties the core. t = (x − origin)·scale.
  void reset(T origin, T scale) {
    origin_ = origin;
    scale_ = scale;
    sites_ = {};
    std::fill_n(moments(0), 2 * stems_ * length_, N(0));
  }

  /// Moves the core to the right, by the sites that enter and leave.
  void move_to(Range sites, Block<T, N>& block, const Anchor<T>& anchor) {
    if (sites.begin >= sites_.end) {
      reset(origin_, scale_);
    } else {
      add({sites_.begin, sites.begin}, -1, block, anchor);
    }
    add({std::max(sites_.end, sites.begin), sites.end}, 1, block, anchor);
    sites_ = sites;
  }

  /// Adds the core to the batch's sums. With `truncated`, the last terms count as their error.
  void add_to(Batch<T, N>& batch, const N* deltas, const N* iotas, bool truncated) const {
    if (sites_.size() == 0) return;
    series.expand(deltas, iotas, batch.count(), terms());
    run_on<Sum, N>(*this, batch, truncated);
  }

 private:
  [[nodiscard]] N* terms() const { return memory_.data(); }
  [[nodiscard]] N* moments(Index stem) const {
    return terms() + series.terms * batch_size + stem * length_;
  }
  /// The largest that each moment has been, which sets its rounding error.
  [[nodiscard]] N* peaks(Index stem) const { return moments(stems_ + stem); }

  /// Where the moments of a channel start.
  [[nodiscard]] Index start(Index channel) const {
    const Index responses = job_.response_channel(0), size = job_.model().monomials.size();
    if (!shared_) return channel * length_;
    return channel < responses
               ? channel
               : (1 + (channel - responses) / size) * length_ + (channel - responses) % size;
  }

  void add(Range sites, T sign, Block<T, N>& block, const Anchor<T>& anchor) {
    block.for_each({&sites, 1}, anchor, !shared_,
                   [&] { run_on<Accumulate, N>(*this, block, sign); });
  }

  struct Accumulate {
    template <class P>
    LSQ_INLINE static void run(const Core& core, const Block<T, N>& block, T sign) {
      constexpr std::size_t chunk =
          std::same_as<N, T> ? max_lanes : 1;  // moments held in registers
      const Index length = block.length();
      N *ts = block.scratch(0), *envelopes = block.scratch(1), *running = block.scratch(2);
      const N* robustness = core.series.power == 2 ? block.robustness() : nullptr;
      const bool decays = core.series.family != Family::compact;
      const P origin = N(core.origin_), scale = N(core.scale_), factor = N(sign);
      for (Index i = 0; i < length; i += P::size) {
        const P t = (P::load(block.position(0) + i) - origin) * scale;
        t.store(ts + i);
        P envelope = decays ? factor * exp(core.series.exponent(t)) : factor;
        if (robustness != nullptr) envelope *= P::load(robustness + i);
        envelope.store(envelopes + i);
      }
      for (Index stem = 0; stem < core.stems_; ++stem) {
        const N* channel =
            block.channel(core.shared_ && stem > 0 ? core.job_.response_channel(stem - 1) : stem);
        for (Index m = 0; m < core.length_; m += Index{chunk}) {
          P total[chunk];
          LSQ_UNROLL
          for (P& moment : total) moment = N(0);
          for (Index i = 0; i < length; i += P::size) {
            const P t = P::load(ts + i), square = t * t;
            P term = m == 0 ? P::load(channel + i) * P::load(envelopes + i) : P::load(running + i);
            LSQ_UNROLL
            for (std::size_t j = 0; j < chunk; ++j) {
              total[j] = j % 2 == 0 ? total[j] + term : mul_add(term, t, total[j]);
              if (j % 2 == 1) term *= square;
            }
            (chunk == 1 ? term * t : term).store(running + i);
          }
          LSQ_UNROLL
          for (std::size_t j = 0; j < chunk; j += P::size) {
            N *moment = core.moments(stem) + m + j, *peak = core.peaks(stem) + m + j;
            const P updated = P::load(moment) + sum_each(total + j);
            updated.store(moment);
            max(P::load(peak), abs(updated)).store(peak);
          }
        }
      }
    }
  };

  struct Sum {
    template <class P>
    LSQ_INLINE static void run(const Core& core, const Batch<T, N>& batch, bool truncated) {
      const Monomials& monomials = core.job_.model().monomials;
      const Index terms = core.series.terms, count = batch.count();
      const int power = core.series.power;
      for (Index channel = 0; channel < core.job_.channels(power); ++channel) {
        const N* moments = core.moments(0) + core.start(channel);
        N* sums = batch.sums(power, channel);
        for (Index i = 0; i < count; i += P::size) {
          const N* c = core.terms() + i;
          P total = N(0);
          for (Index m = terms - 1; m >= 0; --m)
            total = mul_add(P::load(c + m * batch_size), P(moments[m]), total);
          (P::load(sums + i) + total).store(sums + i);
        }
      }
      for (Index j = 0; j < monomials.size(); ++j) {
        const N* peaks = core.peaks(0) + core.start(monomials.product(j, j));
        N* excess = batch.excess(power, j);
        for (Index i = 0; i < count; i += P::size) {
          const N* c = core.terms() + i;
          P total = N(0);
          for (Index m = terms - 1; m >= 0; --m) {
            total = mul_add(abs(P::load(c + m * batch_size)), P(peaks[m]), total);
            if (truncated && m == terms - 2) total *= P(N(T(0.25) / Batch<T, N>::eta));
          }
          (P::load(excess + i) + total).store(excess + i);
        }
      }
    }
  };

  const Job<T>& job_;
  bool shared_;
  Index stems_, length_;
  Buffer<N> memory_;
  T origin_ = 0, scale_ = 1;
  Range sites_;
};

}  // namespace lsq::detail::local
