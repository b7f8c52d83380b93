// A Gaussian local polynomial on a few points to a window: near enough to judge a width by.
#pragma once

#include <numeric>

#include "lsq/detail/simd/dispatch.hpp"
#include "lsq/detail/simd/exp.hpp"
#include "lsq/local/automatic/run_tree.hpp"
#include "lsq/local/automatic/score.hpp"
#include "lsq/local/problem/width_profile.hpp"

namespace lsq::detail::local {

/// A short run of points stands as two, at its mean ± its standard deviation and on its own line.
/// That keeps its moments up to the second.
class Sketch {
 public:
  static constexpr Index highest_degree = 3;

  struct Residuals {
    double squares = 0;  ///< Σz², with z = √w·(y − fit) at each point
    double steps = 0;    ///< Σ(zⱼ − zⱼ₋₁)², with z = 0 beyond the ends

    [[nodiscard]] double correlation() const { return squares > 0 ? 1 - steps / squares / 2 : 0; }
  };

  struct Trace {
    double plain = 0;     ///< ΣLᵢᵢ.
    double by_noise = 0;  ///< ΣLᵢᵢσᵢ²/σ².
  };

  Sketch(const LinePoints& points, RunTree& tree, const WidthProfile& width)
      : points_(points), tree_(tree) {
    constexpr double longest = 0.6, of_span = 0.04;  // in widths, and in spans
    constexpr Index fewest = 4;
    tree.descend(
        [&](Index run) {
          return tree[run].points.size() >= fewest &&
                 tree[run].length <
                     std::min(of_span * tree[0].length, longest * width(tree.x(run).mean));
        },
        [&](Index run) { runs_.push_back(run), count_ += is_pair(run) ? 2 : 1; });
    table_ = allocate<double>(count_, first_response + points.y.cols);
    for (Index i = 0; const Index run : runs_) {
      const double deviation = std::sqrt(tree.x(run).squares / tree[run].weight);
      for (int side = is_pair(run) ? -1 : 1; side <= 1; side += 2, ++i) {
        table_(i, place) = tree.x(run).mean + side * deviation;
        table_(i, weight) = tree[run].weight / (is_pair(run) ? 2 : 1);
        table_(i, noise) = points.noise(tree[run].points);
        for (Index r = 0; r < points.y.cols; ++r) {
          table_(i, first_response + r) = tree.y(run, r).mean + side * deviation * slope(run, r);
        }
      }
    }
    order_.assign(count_, 0);  // a skewed run may reach past its neighbour
    std::inclusive_scan(table_.data, table_.data + count_, order_.begin(),
                        [](double a, double b) { return std::max(a, b); });
  }

  /// Σlᵢ²/wᵢ of the equivalent kernel at x, or `unfit` if the window does not determine the fit.
  double variance(double x, double width, Index degree) {
    const Window window = solve(x, width, degree);
    return window.determined ? window.variance : unfit;
  }

  /// How far the fit at x lies beyond all the points, in the response where that is most.
  double swing(double x, double width, Index degree) {
    List<double> values(points_.y.cols);
    solve(x, width, degree, values);
    double most = 0;
    for (Index r = 0; r < values.size(); ++r) {
      most =
          std::max({most, values[r] - points_.extents[r].high, points_.extents[r].low - values[r]});
    }
    return most;
  }

  /// Fits every point.
  Trace smooth(const WidthProfile& width, Index degree) {
    fitted_ = allocate<double>(count_, points_.y.cols);
    List<double> values(points_.y.cols);
    Trace trace;
    for (Index i = 0; i < count_; ++i) {
      const double x = table_(i, place);
      const double leverage = table_(i, weight) * solve(x, width(x), degree, values).leverage;
      trace.plain += leverage;
      trace.by_noise += leverage * table_(i, noise);
      for (Index r = 0; r < values.size(); ++r) fitted_(i, r) = values[r];
    }
    return trace;
  }

  /// Of the last `smooth`, at all the points. Within a run the fit is taken as straight.
  [[nodiscard]] Residuals residuals(Index r) const {
    Residuals sums;
    double before = 0;
    for (Index i = 0; const Index run : runs_) {
      const RunTree::Moments &x = tree_.x(run), &y = tree_.y(run, r);
      const Index first = tree_[run].points.begin, last = tree_[run].points.end - 1;
      const Index other = is_pair(run) ? i + 1 : i;
      const double level = (fitted_(i, r) + fitted_(other, r)) / 2,
                   apart = table_(other, place) - table_(i, place),
                   b = apart > 0 ? (fitted_(other, r) - fitted_(i, r)) / apart : 0;
      const auto residual = [&](Index j) {
        return points_.y(j, r) - level - b * (points_.x[j] - x.mean);
      };
      const double step = residual(first) - std::exchange(before, residual(last));
      sums.squares += tree_[run].weight * (y.mean - level) * (y.mean - level) +
                      std::max(0.0, y.squares - b * (2 * y.cross - b * x.squares));
      sums.steps += (first > 0 ? points_.step_weight(first) : points_.w[0]) * step * step +
                    std::max(0.0, y.step_squares - b * (2 * y.step_cross - b * x.step_squares));
      i = other + 1;
    }
    sums.steps += points_.w.back() * before * before;
    return sums;
  }

 private:
  /// The columns of the table. Offsets and kernel weights are those of the last window.
  static constexpr Index place = 0, weight = 1, offset = 2, kernel = 3, noise = 4,
                         first_response = 5;
  static constexpr double reach = 5;  ///< in widths: a weight of 4e-6
  static constexpr int terms = highest_degree + 1;

  struct Window {
    double leverage = 0;  ///< per unit of weight
    double variance = 0;
    bool determined = true;
  };

  [[nodiscard]] bool is_pair(Index run) const { return tree_[run].points.size() > 1; }
  [[nodiscard]] double slope(Index run, Index r) const {
    return tree_.x(run).squares > 0 ? tree_.y(run, r).cross / tree_.x(run).squares : 0;
  }

  Window solve(double x, double width, Index degree, std::span<double> values = {}) {
    const Index begin = std::lower_bound(order_.begin(), order_.end(), x - reach * width) -
                        order_.begin(),
                end = std::upper_bound(order_.begin() + begin, order_.end(), x + reach * width) -
                      order_.begin();
    return vectorised<WindowLoop, double>(
        table_.middle_rows(begin, round_up(end - begin, max_lanes)), x, 1 / width, degree, values);
  }

  /// Solves (XᵀWX)a = e₁ from the power sums, lowering the degree at a pivot that is lost.
  static Window first_row_of_inverse(const double* sums, Index degree, double* a) {
    constexpr double lost = 1e-10;
    double lower[terms][terms], pivot[terms];
    Index size = 0;
    for (; size <= degree; ++size) {
      pivot[size] = sums[2 * size];
      a[size] = size == 0 ? 1 : 0;
      for (Index j = 0; j < size; ++j) {
        double entry = sums[size + j];
        for (Index k = 0; k < j; ++k) entry -= lower[size][k] * lower[j][k] * pivot[k];
        lower[size][j] = entry / pivot[j];
        pivot[size] -= lower[size][j] * entry;
        a[size] -= lower[size][j] * a[j];
      }
      if (pivot[size] <= lost * sums[2 * size] + 1 / unfit) break;
    }
    std::fill(a + size, a + terms, 0.0);
    for (Index i = size - 1; i >= 0; --i) {
      a[i] /= pivot[i];
      for (Index j = i + 1; j < size; ++j) a[i] -= lower[j][i] * a[j];
    }
    return {a[0], 0, size > degree};
  }

  struct WindowLoop {
    template <class P>
    LSQ_INLINE static Window run(MatrixView<double> rows, double x, double inverse_width,
                                 Index degree, std::span<double> values) {
      constexpr double farthest = 2 * reach;  // keeps the powers of a weightless point finite
      P powers[2 * terms - 1];
      LSQ_UNROLL
      for (P& power : powers) power = 0;
      for (Index i = 0; i < rows.rows; i += P::size) {
        const P u =
            max(min((P::load(&rows(i, place)) - x) * inverse_width, P(farthest)), P(-farthest));
        const P k = if_less(u * u, P(reach * reach), exp(u * u * -0.5), P(0));
        u.store(&rows(i, offset));
        k.store(&rows(i, kernel));
        P term = k * P::load(&rows(i, weight));
        LSQ_UNROLL
        for (P& power : powers) power += term, term *= u;
      }
      double sums[2 * terms - 1], a[terms];
      LSQ_UNROLL
      for (int m = 0; m < 2 * terms - 1; ++m) sums[m] = sum(powers[m]);
      Window window = first_row_of_inverse(sums, degree, a);

      // Σlᵢyᵢ for each response or, if none is asked for, Σlᵢ²/wᵢ.
      for (Index r = 0; r < std::max<Index>(std::ssize(values), 1); ++r) {
        P total = 0;
        for (Index i = 0; i < rows.rows; i += P::size) {
          const P u = P::load(&rows(i, offset));
          const P share = P::load(&rows(i, kernel)) * (((u * a[3] + a[2]) * u + a[1]) * u + a[0]);
          total += share * P::load(&rows(i, weight)) *
                   (values.empty() ? share : P::load(&rows(i, first_response + r)));
        }
        (values.empty() ? window.variance : values.data()[r]) = sum(total);
      }
      return window;
    }
  };

  const LinePoints& points_;
  const RunTree& tree_;
  List<Index> runs_;
  Index count_ = 0;
  List<double> order_;  ///< the running maximum of the places
  SharedMatrix<double> table_, fitted_;
};

}  // namespace lsq::detail::local
