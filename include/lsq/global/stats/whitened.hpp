// Rows in the coordinates in which XᵀWX is the identity. There a row's squared norm is its
// leverage, or the variance of a prediction.
#pragma once

#include "lsq/global/design/banded.hpp"
#include "lsq/global/design/dense.hpp"
#include "lsq/global/stats/covariance.hpp"
#include "lsq/global/stats/estimable.hpp"

namespace lsq::detail {

/// out += a·b, entry by entry, on whole packs.
struct ProductLoop {
  template <class P, class T>
  LSQ_INLINE static void run(T* out, const T* a, const T* b, Index count) {
    for (Index i = 0; i < count; i += P::size) {
      mul_add(P::load(a + i), P::load(b + i), P::load(out + i)).store(out + i);
    }
  }
};

/// Goes through the data a block at a time. Rows with a y are weighted as in the fit.
template <class T>
class WhitenedRows {
 public:
  WhitenedRows(const BasisRef<T>& basis, const FitState<T>& fit, const Dataset<T>& data)
      : fit_(fit),
        design_{basis, fit.structure},
        data_(data),
        ldlt_(fit.factor.unpacked()),
        block_(design_, data, data.y.cols > 0 ? Checks::all : Checks::none,
               design_.block_rows(data.rows(), Stored::columns)),
        room_(gram_shape(fit.structure).padded() * block_.stride(), 0) {
    require_predictors(data.x, fit.structure.predictors);
    if (fit.flags.constrained) root_ = restricted_root(fit, false);
  }

  bool next() {
    if (!block_.next(position_, data_.rows())) return false;
    const DesignStructure& structure = fit_.structure;
    const Index m = structure.columns(), k = data_.y.cols;
    const MatrixView<T> z = columns();
    if (structure.band > 0) {
      room_.assign_zeros(room_.size());
      spread_band(structure, fit_.standardization, block_, z);
    } else {
      make_columns<T>(
          {structure, fit_.standardization, block_.values(), z, k > 0 ? block_.roots() : nullptr});
    }
    for (Index r = 0; r < k; ++r) {
      gemv_sub_packs<T>(z.col(m + r), z.rows, {z.data, z.stride, &fit_.beta(0, r), k, m});
    }
    if (k == 0 && fit_.has_aliased()) breaches_ = breaches(fit_, ldlt_, z);
    for (Index j = 0; j < m; ++j) {  // the padding, and all of a column that was left out
      std::fill(z.col(j) + (ldlt_.kept(j) ? z.rows : 0), z.col(j + 1), T(0));
    }
    root_.empty() ? ldlt_.whiten(z.data, z.stride) : apply_root(z);
    return true;
  }

  [[nodiscard]] const BlockReader<T>& block() const { return block_; }

  /// The whitened columns, and after them the weighted residuals of the standardized responses.
  [[nodiscard]] MatrixView<T> columns() {
    return {room_.data(), block_.padded(), fit_.structure.columns() + data_.y.cols,
            block_.stride()};
  }

  /// tᵀt for each row t, or |tᵀHt| unless H is empty. It is NaN for a new row whose prediction
  /// the data do not determine.
  Scratch<T> squared_norms(const RowMatrix<T>& h = {}) {
    const MatrixView<T> t = columns();
    const Index m = fit_.structure.columns();
    Scratch<T> norms(t.rows, 0), image;
    for (Index j = fit_.structure.implicit_intercept; j < m; ++j) {
      if (!h.empty()) {
        image.assign_zeros(t.rows);
        gemv_sub_packs<T>(image.data(), t.rows, {t.data, t.stride, h.row(j), 1, m});
      }
      const T *column = t.col(j), *other = h.empty() ? column : image.data();
      vectorised<ProductLoop, T>(norms.data(), column, other, t.rows);
    }
    for (T& norm : norms) norm = std::abs(norm);
    mark_undetermined(fit_, breaches_, norms);
    block_.mark_missing(norms.data(), fit_.has_aliased());
    return norms;
  }

 private:
  /// z ← z·R.
  LSQ_COLD void apply_root(MatrixView<T> z) const {
    const Index m = root_.cols();
    Scratch<T> image(m * z.stride, 0);
    for (Index j = 0; j < m; ++j) {
      gemv_sub_packs<T>(&image[j * z.stride], z.rows, {z.data, z.stride, &root_(0, j), m, m});
    }
    std::transform(image.begin(), image.end(), z.data, std::negate());
  }

  const FitState<T>& fit_;
  Design<T> design_;
  const Dataset<T>& data_;
  Ldlt<T> ldlt_;
  RowMatrix<T> root_;  ///< under constraints
  BlockReader<T> block_;
  Scratch<T> room_;
  Scratch<T> breaches_;
  Index position_ = 0;
};

/// The standard error at each row of x, n×k: of the fitted function if `w` has no columns, else of
/// a new observation with the weight `w`, which has one row for all or one for each.
template <class T>
Scratch<T> prediction_errors(const FitRef<T>& fit, const InputView<T>& x, const InputView<T>& w) {
  const FitState<T> state = state_of(fit);
  Scratch<T> weights(w.rows);
  if (w.copy != nullptr) {
    if (w.rows != 1 || w.cols != 1) require_matching(x, x, &w);
    w.read(0, w.rows, weights.data(), w.rows);
  }
  for (Index i = 0; i < weights.size(); ++i) {
    if (!is_finite(weights[i]) || weights[i] <= 0) {
      fail(w.name, " is not positive and finite in row ", i);
    }
  }
  const T unit = state.standardization.root_unit;
  const bool given = !state.given_covariance.empty();  // it holds the noise already
  const RowMatrix<T> h = given                     ? given_matrix(state, true)
                         : state.influence.empty() ? RowMatrix<T>()
                                                   : unpacked_influence(state);
  const T own_noise =
      given && !weights.empty() ? std::pow(Inference<T>(state, 0).noise(), T(2)) : 1;
  const Dataset<T> data{x};
  Scratch<T> errors(x.rows * state.structure.responses);
  for (WhitenedRows<T> rows(fit.basis, state, data); rows.next();) {
    const Scratch<T> variances = rows.squared_norms(h);
    for (Index i = 0; i < rows.block().rows(); ++i) {
      const Index row = rows.block().source_row(i);
      const T own = weights.empty() ? 0 : own_noise / (weights[w.rows > 1 ? row : 0] * unit * unit);
      errors[row] = std::sqrt(variances[i] + own);
    }
  }
  for (Index r = state.structure.responses - 1; r >= 0; --r) {
    const T noise = (given ? 1 : Inference<T>(state, r).noise()) / state.response_map(r).scale;
    for (Index i = 0; i < x.rows; ++i) errors[r * x.rows + i] = errors[i] * noise;
  }
  return errors;
}
LSQ_ENTRY_POINT(prediction_errors<double>);

}  // namespace lsq::detail
