// Runs of sorted points on a line, each summed up in a few proxy points (Fong and Darve 2009).
//
// With Lₖ the Lagrange polynomials on a run's Chebyshev nodes sₖ, Σᵢ wᵢ·f(xᵢ) = Σₖ Wₖ·f(sₖ) for any
// polynomial f of lower degree, where Wₖ = Σᵢ wᵢ·Lₖ(xᵢ). A proxy's weight may be negative.
#pragma once

#include <numbers>

#include "lsq/detail/linalg/gemm.hpp"
#include "lsq/local/index/sorted_points.hpp"

namespace lsq::detail::local {

template <class T>
class ProxyTree {
 public:
  static constexpr Index proxies_a_run = 16;
  /// Run i of a level holds the points from i·leaf·2^level on. So many distinct points leave room
  /// for distinct nodes between their ends.
  static constexpr Index leaf = 128;

  LSQ_COLD ProxyTree(const SortedPoints<T>& points, const Columns<T>& weights,
                     const Columns<T>& means) {
    const Index n = points.count();
    Index size = n;
    for (Index runs = n / leaf; runs > 0; runs /= 2) {
      starts_.push_back(size);
      size += runs * proxies_a_run;
    }
    const SharedMatrix<T> x = allocate<T>(size, 1);
    sums_ = allocate<T>(size, 1 + means.cols);
    fill(sums_, 0);
    std::copy_n(points.line(), n, x.data);
    std::copy_n(weights.data, n, sums_.data);
    for (Index r = 0; r < means.cols; ++r) {
      for (Index i = 0; i < n; ++i) sums_(i, 1 + r) = weights(i, 0) * means(i, r);
    }
    for (Index level = 0; level < levels(); ++level) {
      for (Index first = 0, length = leaf << level; first + length <= n; first += length) {
        const Index below = level == 0 ? first : proxies(level - 1, first).begin;
        condense(x.data, {x(first, 0), x(first + length - 1, 0)},
                 {below, below + (level == 0 ? leaf : 2 * proxies_a_run)}, proxies(level, first));
      }
    }
    for (Index r = 0; r < means.cols; ++r) {
      std::copy_n(means.col(r), n, sums_.col(1 + r));
      for (Index i = n; i < size; ++i) sums_(i, 1 + r) /= sums_(i, 0) != 0 ? sums_(i, 0) : 1;
    }
    points_ = std::make_unique<SortedPoints<T>>(x, points.axes());
  }

  /// The points, and after them all the proxies.
  [[nodiscard]] const SortedPoints<T>& points() const { return *points_; }
  [[nodiscard]] Columns<T> weights() const { return columns(0, 1); }
  [[nodiscard]] Columns<T> means() const { return columns(1, sums_.cols - 1); }

  [[nodiscard]] Index levels() const { return starts_.size(); }

  /// Those of the run that starts at point `first`.
  [[nodiscard]] Range proxies(Index level, Index first) const {
    const Index begin = starts_[level] + first / (leaf << level) * proxies_a_run;
    return {begin, begin + proxies_a_run};
  }

  /// Starts to load some points or proxies, so that the waits for several runs overlap.
  void fetch(Range some) const {
    for (Index i = some.begin; i < some.end; i += max_lanes) {
      prefetch(points_->line() + i);
      for (Index j = 0; j < sums_.cols; ++j) prefetch(sums_.col(j) + i);
    }
  }

 private:
  [[nodiscard]] Columns<T> columns(Index first, Index count) const {
    Columns<T> part = sums_;
    part.data = part.col(first);
    part.cols = count;
    return part;
  }

  /// Places the proxies `to` in a span, and gives them the sums of the points or proxies `from`.
  void condense(T* x, Interval<T> span, Range from, Range to) {
    static const List<T> chebyshev = [] {
      List<T> nodes;
      for (Index k = 0; k < proxies_a_run; ++k) {
        nodes.push_back((1 - std::cos(std::numbers::pi_v<T> * (T(k) + T(0.5)) / proxies_a_run)) /
                        2);
      }
      return nodes;
    }();
    for (Index k = 0; k < proxies_a_run; ++k) {
      x[to.begin + k] = span.low + span.length() * chebyshev[k];
    }
    alignas(64) T values[std::size_t{leaf * proxies_a_run}];
    const MatrixView<T> lagrange{values, from.size(), proxies_a_run, from.size()};
    vectorised<LagrangeLoop, T>(x + from.begin, x + to.begin, 1 / span.length(), lagrange);
    for (Index k = 0; k < proxies_a_run; k += max_lanes) {
      gemm<T>(lagrange.middle_cols(k, max_lanes), sums_.middle_rows(from.begin, from.size()),
              sums_.middle_rows(to.begin + k, max_lanes));
    }
    // A mean is a sum over a weight, so that must not cancel to nothing.
    const T* weights = sums_.data + to.begin;
    const T least = epsilon<T> * epsilon<T> * *std::max_element(weights, weights + to.size());
    for (Index k = to.begin; k < to.end; ++k) {
      if (std::abs(sums_(k, 0)) < least) sums_(k, 0) = least;
    }
  }

  /// out(i, k) = Πⱼ≠ₖ (xᵢ − sⱼ)/(sₖ − sⱼ), for the nodes as they were rounded.
  struct LagrangeLoop {
    template <class P>
    LSQ_INLINE static void run(const T* x, const T* nodes, T scale, MatrixView<T> out) {
      T factors[std::size_t{proxies_a_run}];
      for (Index k = 0; k < proxies_a_run; k += P::size) {
        P product = T(1);
        for (Index j = 0; j < proxies_a_run; ++j) {
          const P step = (P::load(nodes + k) - nodes[j]) * scale;
          product *= if_less(P(T(0)), abs(step), step, P(T(1)));
        }
        (P(T(1)) / product).store(factors + k);
      }
      for (Index i = 0; i < out.rows; i += P::size) {
        const P at = P::load(x + i);
        P before = T(1), after = T(1);
        for (Index k = 0; k < proxies_a_run; ++k) {
          (before * factors[k]).store(out.col(k) + i);
          before *= (at - nodes[k]) * scale;
        }
        for (Index k = proxies_a_run - 1; k >= 0; --k) {
          (P::load(out.col(k) + i) * after).store(out.col(k) + i);
          after *= (at - nodes[k]) * scale;
        }
      }
    }
  };

  List<Index> starts_;    ///< of the proxies of each level
  SharedMatrix<T> sums_;  ///< w, and w·y until that gives way to the means
  std::unique_ptr<SortedPoints<T>> points_;
};

}  // namespace lsq::detail::local
