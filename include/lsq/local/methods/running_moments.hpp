// The points that lie on one side of all the queries of a batch, held as their moments.
//
// With Kᵖ = envelope·Σ cₘtᵐ, a sum over those points is Σ cₘMₘ, where Mₘ = Σ envelope·summand·tᵐ.
// For a polynomial in the one predictor, the summands are themselves powers of t times w or w·y,
// so they share the moments of those sources.
#pragma once

#include "lsq/local/methods/kernel_series.hpp"
#include "lsq/local/methods/point_block.hpp"

namespace lsq::detail::local {

template <class T, class N>
class RunningMoments {
 public:
  RunningMoments(const LocalProblem<T>& problem, const KernelSeries<T, N>& expansion)
      : series_(expansion),
        problem_(problem),
        shared_(problem.training.is_surface()),
        sources_(shared_ ? 1 + (series_.power == 1 ? problem.responses() : 0)
                         : problem.summands(series_.power)),
        needed_(series_.terms + (shared_ ? 2 * problem.model().degree : 0)),
        length_(round_up(needed_, max_lanes)),
        memory_(2 * sources_ * length_ + series_.terms * batch_size),
        terms_(memory_.data()),
        starts_(problem.summands(series_.power)) {
    std::fill_n(terms(), series_.terms * batch_size, N(0));
    const Index products = problem.response_summand(0), size = problem.model().monomials.size();
    for (Index c = 0; c < starts_.size(); ++c) {
      starts_[c] = !shared_       ? c * length_
                   : c < products ? c
                                  : (1 + (c - products) / size) * length_ + (c - products) % size;
    }
  }

  [[nodiscard]] const KernelSeries<T, N>& series() const { return series_; }

  /// Starts afresh, with t = (x − origin)·scale and the envelope of a reference query.
  void reset(T origin, T scale, const Envelope<T>& envelope) {
    origin_ = origin, scale_ = scale, series_.envelope = envelope;
    clear();
  }

  [[nodiscard]] N weight() const { return *moments(0); }

  /// Moves the moments to the right, by the points that enter and leave.
  void move_to(Range points, PointBlock<T, N>& block, const ExpansionCentre<T>& centre) {
    if (points.begin >= points_.end) clear();
    const Range changes[] = {{points_.begin, std::min(points.begin, points_.end)},
                             {std::max(points_.end, points.begin), points.end}};
    Index leaving = changes[0].size();
    block.for_each(changes, centre, shared_ ? Summands::constant : Summands::all, [&] {
      run_on<AccumulateLoop, N>(*this, block, leaving);
      leaving -= block.capacity;
    });
    points_ = points;
  }

  /// Adds the moments to the batch's sums. With `truncated`, the last terms count as their error.
  void add_to(LocalSystems<T, N>& systems, const N* query_offsets, const N* inverse_radii,
              bool truncated) const {
    if (points_.size() == 0) return;
    series_.expand(query_offsets, inverse_radii, systems.count(), terms());
    run_on<SumLoop, N>(*this, systems, truncated);
  }

 private:
  void clear() {
    points_ = {};
    std::fill_n(moments(0), 2 * sources_ * length_, N(0));
  }

  [[nodiscard]] N* terms() const { return terms_; }
  [[nodiscard]] N* moments(Index source) const {
    return terms() + series_.terms * batch_size + source * length_;
  }
  /// The largest that each moment has been, which sets its rounding error.
  [[nodiscard]] N* peaks(Index source) const { return moments(sources_ + source); }

  /// Returns Σ terms, and multiplies them by t.
  struct ExtendedMomentLoop {
    template <class P>
    LSQ_INLINE static N run(N* terms, const N* ts, Index length) {
      DoubleDouble<P> total(T(0), T(0));
      for (Index i = 0; i < length; i += P::size) {
        const DoubleDouble<P> term = load_double_double<P>(terms + i);
        total += term;
        store_double_double(term * load_double_double<P>(ts + i), terms + i);
      }
      N lanes[std::size_t{P::size}];
      store_double_double(total, lanes);
      for (int lane = 1; lane < P::size; ++lane) lanes[0] += lanes[lane];
      return lanes[0];
    }
  };

  /// Subtracts the first `leaving` points of the block, and adds the rest.
  struct AccumulateLoop {
    /// Adds Σ term·tʲ to Count moments held in registers. Multiplies the terms by t^Count.
    template <class P, std::size_t Count>
    LSQ_INLINE static void add(N* terms, const N* ts, Index length, N* moments, N* peaks) {
      P total[std::max(Count, std::size_t{P::size})];
      LSQ_UNROLL
      for (P& moment : total) moment = N(0);
      if constexpr (Count == 1) total[0] = vectorised<ExtendedMomentLoop, T>(terms, ts, length);
      for (Index i = 0; i < length && Count > 1; i += P::size) {
        const P t = P::load(ts + i), square = t * t;
        P term = P::load(terms + i);
        LSQ_UNROLL
        for (std::size_t j = 0; j + 1 < Count; j += 2, term *= square) {
          total[j] += term;
          total[j + 1] = mul_add(term, t, total[j + 1]);
        }
        term.store(terms + i);
      }
      LSQ_UNROLL
      for (std::size_t j = 0; j < Count; j += P::size) {
        const P updated = P::load(moments + j) + sum_each(total + j);
        updated.store(moments + j);
        max(P::load(peaks + j), abs(updated)).store(peaks + j);
      }
    }

    template <class P>
    LSQ_INLINE static void run(const RunningMoments& running, const PointBlock<T, N>& block,
                               Index leaving) {
      constexpr Index chunk = is_double_double<N> ? 1 : max_lanes;
      alignas(64) static constexpr T lanes[] = {0, 1, 2, 3, 4, 5, 6, 7};
      const Index length = block.length();
      N *ts = block.scratch(0), *envelopes = block.scratch(1), *terms = block.scratch(2);
      const N* robustness = running.series_.power == 2 ? block.robustness() : nullptr;
      const KernelSeries<T, N> series = running.series_;
      const P origin = N(running.origin_), scale = N(running.scale_), one = N(1);
      for (Index i = 0; i < length; i += P::size) {
        const P t = (P::load(block.position(0) + i) - origin) * scale;
        t.store(ts + i);
        P envelope = if_less(load_as<P>(lanes), P(N(T(leaving - i))), -one, one);
        if (series.family != Family::compact) envelope *= exp(series.exponent(t));
        if (robustness != nullptr) envelope *= P::load(robustness + i);
        envelope.store(envelopes + i);
      }
      std::fill(ts + length, ts + round_up(length, max_lanes), N(0));
      for (Index source = 0; source < running.sources_; ++source) {
        const Index summand =
            running.shared_ && source > 0 ? running.problem_.response_summand(source - 1) : source;
        multiply<P>(terms, block.summands().col(summand), envelopes, length);
        std::fill(terms + length, terms + round_up(length, max_lanes), N(0));
        for (Index m = 0; m < running.needed_; m += chunk) {
          N *moments = running.moments(source) + m, *peaks = running.peaks(source) + m;
          if (P::size == max_lanes && running.needed_ - m <= chunk / 2) {
            add<P, max_lanes / 2>(terms, ts, length, moments, peaks);
          } else {
            add<P, chunk>(terms, ts, length, moments, peaks);
          }
        }
      }
    }
  };

  struct SumLoop {
    /// out += Σ cₘ·moments[m] over `range`, or of |cₘ|, for a few packs whose sums hide each
    /// other's latency.
    template <class P, bool Absolute>
    LSQ_INLINE static void add(const N* terms, const N* moments, Range range, T factor, Index count,
                               N* out) {
      constexpr std::size_t packs = is_double_double<N> ? 1 : 4;
      for (Index i = 0; i < count; i += Index{packs} * P::size) {
        P total[packs];
        LSQ_UNROLL
        for (P& part : total) part = N(0);
        for (Index m = range.end - 1; m >= range.begin; --m) {
          const P moment = moments[m];
          LSQ_UNROLL
          for (std::size_t k = 0; k < packs; ++k) {
            const P c = P::load(terms + m * batch_size + i + k * P::size);
            total[k] = mul_add(Absolute ? abs(c) : c, moment, total[k]);
          }
        }
        LSQ_UNROLL
        for (std::size_t k = 0; k < packs; ++k) {
          N* to = out + i + k * P::size;
          mul_add(total[k], P(N(factor)), P::load(to)).store(to);
        }
      }
    }

    template <class P>
    LSQ_INLINE static void run(const RunningMoments& running, const LocalSystems<T, N>& systems,
                               bool truncated) {
      const Monomials& monomials = running.problem_.model().monomials;
      const Index terms = running.series_.terms;
      const int power = running.series_.power;
      for (Index summand = 0; summand < running.problem_.summands(power); ++summand) {
        add<P, false>(running.terms(), running.moments(0) + running.starts_[summand], {0, terms}, 1,
                      systems.count(), systems.sums(power).col(summand));
      }
      for (Index j = 0; j < monomials.size(); ++j) {
        const N* peaks = running.peaks(0) + running.starts_[monomials.product(j, j)];
        // The terms that are cut off are under a quarter of the last two.
        for (int tail = 0; tail <= int{truncated}; ++tail) {
          add<P, true>(running.terms(), peaks, {tail == 1 ? terms - 2 : 0, terms},
                       tail == 1 ? T(0.25) / LocalSystems<T, N>::unit_roundoff : 1, systems.count(),
                       systems.error_terms(power, j));
        }
      }
    }
  };

  KernelSeries<T, N> series_;
  const LocalProblem<T>& problem_;
  bool shared_;
  Index sources_, needed_, length_;  ///< moments a source: those in use, and room for whole packs
  Scratch<N> memory_;
  N* terms_;  ///< of the series for each query, and after them the moments and their peaks
  List<Index> starts_;  ///< where the moments of each summand start
  T origin_ = 0, scale_ = 1;
  Range points_;
};

}  // namespace lsq::detail::local
