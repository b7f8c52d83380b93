// A kernel as a power series in t, the offset of a point from the centre.
//
// On one side of a query at offset δ, u = ±(t − δ)·ι, where ι is the inverse radius. A compact
// kernel is then a polynomial in t. One that decays is its value for a reference query, the
// envelope, times the exponential of a quadratic in t, whose series is short for a query nearby.
#pragma once

#include "lsq/local/methods/systems.hpp"

namespace lsq::detail::local {

/// Terms for queries within half a radius: the next is 0.5²²/√22! = 7e-18 of the sum.
inline constexpr Index series_terms = 22;

/// The reference query.
template <class T>
struct Envelope {
  T centre = 0;     ///< its δ.
  T inverse = 1;    ///< its ι.
  T log_scale = 0;  ///< added to log K
};

template <class T, class N = T>
struct KernelSeries {
  Family family = Family::gaussian;
  int inner = 0;  ///< of a compact kernel
  int outer = 0;
  int power = 1;  ///< the series is of K to this power
  T side = 1;     ///< −1 to the left of the query
  Index terms = series_terms;
  Envelope<T> envelope{};

  /// log of the envelope at t.
  template <class P>
  LSQ_INLINE P exponent(const P& t) const {
    const P u = (t - P(N(envelope.centre))) * P(N(envelope.inverse));
    const P factor = family == Family::gaussian ? u * P(N(T(power) / -2)) : P(N(-side * T(power)));
    return mul_add(u, factor, P(N(T(power) * envelope.log_scale)));
  }

  /// The quadratic c[0] + c[1]·t + c[2]·t² for a query at δ with inverse radius ι.
  template <class P>
  LSQ_INLINE void quadratic(const P& query_offset, const P& inverse_radius, P* c) const {
    const P own = query_offset * inverse_radius, inverse0 = N(envelope.inverse),
            reference = P(N(envelope.centre)) * inverse0;
    if (family == Family::gaussian) {
      const P half = N(T(power) / 2);
      c[0] = half * (reference - own) * (reference + own);
      c[1] = (half + half) * (own * inverse_radius - reference * inverse0);
      c[2] = half * (inverse0 - inverse_radius) * (inverse0 + inverse_radius);
    } else {
      c[0] = P(N(side * T(power))) * (own - reference);
      c[1] = P(N(side * T(power))) * (inverse0 - inverse_radius);
      c[2] = N(0);
    }
  }

  /// Writes term m for `count` queries to out + m·batch_size.
  void expand(const N* query_offsets, const N* inverse_radii, Index count, N* out) const {
    run_on<ExpandLoop, N>(*this, query_offsets, inverse_radii, count, out);
  }

 private:
  struct ExpandLoop {
    /// From f′ = (c₁ + 2c₂t)·f: m·fₘ = c₁·fₘ₋₁ + 2c₂·fₘ₋₂.
    template <class P>
    LSQ_INLINE static void exponential(const KernelSeries& series, const P& query_offset,
                                       const P& inverse_radius, N* out) {
      P c[3];
      series.quadratic(query_offset, inverse_radius, c);
      const P twice = c[2] + c[2];
      P before = N(0), term = exp(c[0]);
      for (Index m = 1; m <= series.terms; ++m, out += batch_size) {
        term.store(out);
        const P share = N(1) / N(T(m));
        const P next = mul_add(c[1] * share, term, twice * share * before);
        before = term;
        term = next;
      }
    }

    /// Multiplies by 1 − u^inner, again and again.
    template <class P>
    LSQ_INLINE static void polynomial(const KernelSeries& series, const P& query_offset,
                                      const P& inverse_radius, N* out) {
      const P zero = N(0), one = N(1), b = inverse_radius * P(N(series.side)),
              a = -query_offset * b;  // u = a + b·t
      const P aa = a * a, ab = a * b, bb = b * b, three = N(-3);
      const bool cubic = series.inner == 3;
      const P f0 = one - (cubic ? aa * a : aa), f1 = cubic ? three * aa * b : -(ab + ab);
      const P f2 = cubic ? three * a * bb : -bb, f3 = cubic ? -bb * b : zero;
      one.store(out);
      for (Index known = 1; known < series.terms; known += series.inner) {
        P x1 = zero, x2 = zero, x3 = zero;
        for (Index m = 0; m < known + series.inner; ++m) {
          const P x0 = m < known ? P::load(out + m * batch_size) : zero;
          mul_add(f0, x0, mul_add(f1, x1, mul_add(f2, x2, f3 * x3))).store(out + m * batch_size);
          x3 = x2;
          x2 = x1;
          x1 = x0;
        }
      }
    }

    template <class P>
    LSQ_INLINE static void run(const KernelSeries& series, const N* query_offsets,
                               const N* inverse_radii, Index count, N* out) {
      for (Index i = 0; i < count; i += P::size) {
        if (series.family == Family::compact) {
          polynomial(series, P::load(query_offsets + i), P::load(inverse_radii + i), out + i);
        } else {
          exponential(series, P::load(query_offsets + i), P::load(inverse_radii + i), out + i);
        }
      }
    }
  };
};

}  // namespace lsq::detail::local
