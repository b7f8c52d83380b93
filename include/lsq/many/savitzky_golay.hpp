// The Savitzky-Golay filter: the value or a derivative, at each row, of the least-squares
// polynomial through the evenly spaced rows around it.
#pragma once

#include "lsq/detail/input.hpp"
#include "lsq/detail/matrix.hpp"
#include "lsq/detail/parallel.hpp"
#include "lsq/detail/results.hpp"
#include "lsq/detail/scaling.hpp"
#include "lsq/global/design/row_checks.hpp"

namespace lsq {

/// The last argument of `savitzky_golay`.
struct SavitzkyGolayOptions {
  /// The rows of each fit: an odd number, which must be given.
  Index window = 0;
  Index degree = 2;
  /// The order of the derivative, or 0 for the value.
  Index derivative = 0;
  /// The distance from one row to the next, in the units of the derivative.
  double step = 1;
};

namespace detail {

inline void check_filter(const SavitzkyGolayOptions& options, Index rows) {
  // The recurrence loses about exp(degree²/(2·window)), which extended precision has to spare.
  constexpr Index most_degree = 100, most_loss = 50;
  const auto& [window, degree, derivative, step] = options;
  if (window < 1 || window > rows || window % 2 == 0) {
    fail("window is ", window, ", but must be odd, and from 1 to the ", rows, " rows of y");
  }
  require_within("degree", degree, 0, most_degree);
  if (window <= degree) {
    fail("a window of ", window, " rows is too short for degree ", degree, ", which takes ",
         degree + 1);
  }
  if (degree * degree > most_loss * window) {
    fail("a window of ", window, " rows is too short for degree ", degree, " to keep its digits");
  }
  if (derivative < 0 || derivative > degree) {
    fail("derivative is ", derivative, ", but must be from 0 to the degree, ", degree);
  }
  if (!is_finite(step) || step == 0) fail("step is ", step, ", but must be finite and not 0");
}

/// The fit is Σₖ pₖ·⟨pₖ, y⟩/‖pₖ‖², for the polynomials pₖ that are orthogonal on the window.
template <class T>
class SavitzkyGolay {
  using N = DoubleDouble<T>;

 public:
  explicit SavitzkyGolay(const SavitzkyGolayOptions& options)
      : window_(options.window),
        half_(window_ / 2),
        smooths_(options.derivative == 0),
        projections_(options.degree + 1, window_),
        derivatives_(window_, options.degree + 1),
        weights_(window_) {
    // pₖ₊₁ = u·pₖ − βₖ·pₖ₋₁ with βₖ = k²(n² − k²)/(4(4k² − 1)), for rows that are 1 apart (Gram).
    const Index terms = options.degree + 1, order = options.derivative;
    const auto n = static_cast<T>(window_);
    const T spacing = 4 * unit_scale(n);  // of u, at which the norms stay near 1
    Scratch<N> betas(terms, N(0)), inverse_squares(terms, N(1) / N(n));
    for (Index k = 1; k < terms; ++k) {
      const auto kk = static_cast<T>(k * k);
      betas[k] = N(kk * spacing * spacing) * (N(n) * N(n) - N(kk)) / N(16 * kk - 4);
      inverse_squares[k] = inverse_squares[k - 1] / betas[k];
    }
    N unit = T(1);
    for (Index s = 0; s < order; ++s) unit *= N(spacing) / N(options.step);

    RowMatrix<N> p(order + 1, terms);  // row s holds the derivatives of order s
    Scratch<N> at_centre(terms);
    for (Index visited = 0; visited < window_; ++visited) {
      const Index i = (half_ + visited) % window_;
      evaluate(static_cast<T>(i - half_) * spacing, betas, p);
      N weight = T(0);
      for (Index k = 0; k < terms; ++k) {
        const N projection = p(0, k) * inverse_squares[k], derivative = p(order, k) * unit;
        if (i == half_) at_centre[k] = derivative;
        weight += at_centre[k] * projection;
        projections_(k, i) = rounded(projection);
        derivatives_(i, k) = rounded(derivative);
      }
      weights_[i] = rounded(weight);
    }
  }

  /// Filters the rows that have a whole window among these. out[0] is for the first of them.
  void filter_inside(const T* y, Index rows, T* out) const {
    const Index count = rows - 2 * half_;
    if (count < Convolution::packs * max_lanes) {
      Convolution::template block<Pack<T, 1>, 1>(*this, y, count, out);
    } else {
      vectorised<Convolution, T>(*this, y, count, out);
    }
  }

  /// Writes some rows of the fit to one window.
  void filter_end(const T* y, Range rows, T* out) const {
    const T centre = y[half_];
    std::fill(out + rows.begin, out + rows.end, T(0));
    for (Index k = 0; k < projections_.rows(); ++k) {
      T coefficient = 0;
      for (Index i = 0; i < window_; ++i) {
        coefficient += projections_(k, i) * fp_barrier(y[i] - centre);
      }
      for (Index i = rows.begin; i < rows.end; ++i) out[i] += coefficient * derivatives_(i, k);
    }
    for (Index i = rows.begin; i < rows.end && smooths_; ++i) out[i] += centre;
  }

 private:
  static void evaluate(T u, const Scratch<N>& betas, RowMatrix<N>& p) {
    for (Index s = 0; s < p.rows(); ++s) {
      p(s, 0) = T(s == 0 ? 1 : 0);
      for (Index k = 0; k + 1 < p.cols(); ++k) {
        p(s, k + 1) = N(u) * p(s, k);
        if (k > 0) p(s, k + 1) -= betas[k] * p(s, k - 1);
        if (s > 0) p(s, k + 1) += N(static_cast<T>(s)) * p(s - 1, k);
      }
    }
  }

  /// Σ cⱼ·(yⱼ − y at the centre), so that an offset in y costs a derivative no digits.
  struct Convolution {
    static constexpr int packs = 4;  // whose sums hide the latency of each other

    template <class P>
    LSQ_INLINE static void run(const SavitzkyGolay& filter, const T* y, Index count, T* out) {
      block<P, packs>(filter, y, count, out);
    }

    /// The last step may overlap the one before it.
    template <class P, int Packs>
    LSQ_INLINE static void block(const SavitzkyGolay& filter, const T* y, Index count, T* out) {
      constexpr Index rows = Index{Packs} * P::size;
      const T* weights = filter.weights_.data();
      for (Index next = 0; next < count; next += rows) {
        const Index first = std::min(next, count - rows);
        P centres[std::size_t{Packs}], sums[std::size_t{Packs}];
        LSQ_UNROLL
        for (Index b = 0; b < Packs; ++b) {
          centres[b] = P::load(y + first + filter.half_ + b * P::size);
          sums[b] = T(0);
        }
        for (Index j = 0; j < filter.window_; ++j) {
          LSQ_UNROLL
          for (Index b = 0; b < Packs; ++b) {
            const P change = fp_barrier(P::load(y + first + j + b * P::size) - centres[b]);
            sums[b] = mul_add(P(weights[j]), change, sums[b]);
          }
        }
        LSQ_UNROLL
        for (Index b = 0; b < Packs; ++b) {
          (filter.smooths_ ? sums[b] + centres[b] : sums[b]).store(out + first + b * P::size);
        }
      }
    }
  };

  Index window_;
  Index half_;
  bool smooths_;
  RowMatrix<T> projections_;  ///< pₖ/‖pₖ‖² at each row
  RowMatrix<T> derivatives_;  ///< of each pₖ at each row
  Scratch<T> weights_;        ///< of the rows, for the result at the centre
};

/// Filters the rows of one column at which the windows with these first rows are centred, and the
/// ends of the column if they are the first or the last window.
template <class T, class Scalar>
void filter_piece(const SavitzkyGolay<T>& filter, Index window, const InputView<T>& y, Index column,
                  Range starts, Scalar* out) {
  const Index half = window / 2, rows = starts.size() + 2 * half,
              padded = round_up(rows, max_lanes);
  Scratch<T> values(padded), results(rows);
  std::fill(values.begin() + rows, values.end(), T(0));
  y.read(starts.begin, rows, values.data(), padded);
  if (!all_finite(values.data(), padded, true)) {
    for (Index i = 0; i < rows; ++i) {
      if (is_nan(values[i])) {
        fail("y is NaN in row ", starts.begin + i, " of column ", column,
             ". For rows with gaps, use lwr with {.skip_missing = true}.");
      }
      check_size("y", starts.begin + i, values[i]);
    }
  }
  Range made{half, rows - half};
  filter.filter_inside(values.data(), rows, &results[half]);
  if (starts.begin == 0) {
    filter.filter_end(values.data(), {0, half}, results.data());
    made.begin = 0;
  }
  if (starts.begin + rows == y.rows) {
    filter.filter_end(&values[rows - window], {half + 1, window}, &results[rows - window]);
    made.end = rows;
  }
  std::transform(results.begin() + made.begin, results.begin() + made.end,
                 out + starts.begin + made.begin, [](T x) { return static_cast<Scalar>(x); });
}

/// One column of an input whose elements have this size.
template <class T>
InputView<T> one_column(InputView<T> input, Index column, Index element_size) {
  input.data = static_cast<const std::byte*>(input.data) + column * input.col_step * element_size;
  input.cols = 1;
  return input;
}

template <class T, class Scalar>
void filter_columns(const InputView<T>& y, Index element_size, const SavitzkyGolayOptions& options,
                    Scalar* out) {
  constexpr Index cached_rows = 1536;       // in and out, they fit the workspace
  constexpr Index threaded_rows = 1 << 15;  // that repay waking threads
  check_filter(options, y.rows);
  const SavitzkyGolay<T> filter(options);
  const Index starts = y.rows - options.window + 1, piece = std::max(cached_rows, options.window);
  const Index pieces = (starts + piece - 1) / piece;
  parallel_for(pieces * y.cols, y.rows * y.cols >= threaded_rows, [&](Index task) {
    const Index column = task / pieces, first = task % pieces * piece;
    with_workspace<usual_workspace<T>>(Heap::allowed, [&] {
      filter_piece(filter, options.window, one_column(y, column, element_size), column,
                   {first, std::min(first + piece, starts)}, out + column * y.rows);
    });
  });
}
LSQ_ENTRY_POINT(filter_columns<double, double>);

}  // namespace detail

/// Filters a vector, or each column of a matrix. The rows within half a window of an end take the
/// polynomial of the first or the last window.
template <Data Y>
[[nodiscard]] detail::ResultRows<detail::ScalarOf<Y>, detail::static_cols<Y>> savitzky_golay(
    const Y& y, const SavitzkyGolayOptions& options) {
  using Scalar = detail::ScalarOf<Y>;
  const auto& numbers = detail::stored(y);
  const auto input = detail::view<detail::Working<Scalar>>("y", numbers);
  auto out =
      detail::shaped<detail::ResultRows<Scalar, detail::static_cols<Y>>>(input.rows, input.cols);
  detail::filter_columns(input, Index{sizeof(detail::ElementOf<Y>)}, options, out.data());
  return out;
}

}  // namespace lsq
