// Rows in the coordinates in which XᵀWX is the identity. There a row's squared norm is its
// leverage, or the variance of a prediction.
#pragma once

#include "lsq/global/design/dense.hpp"
#include "lsq/global/stats/inference.hpp"

namespace lsq::detail {

/// Goes through a source a block at a time. Rows with a y are weighted as in the fit.
template <class T, int Size>
class WhitenedRows {
 public:
  using Column = Eigen::Map<Eigen::Array<T, Eigen::Dynamic, 1>>;

  WhitenedRows(const Design<T, Size>& design, const FitState<T, Size>& state,
               const Dataset<T>& source)
      : state_(state),
        structure_(design.structure),
        data_(source),
        block_(design, source, source.y.cols > 0 ? Checks::all : Checks::none,
               block_rows(structure_, source.rows(), true)) {
    require_predictors(source.x, structure_.predictors);
    room_.assign_zeros(round_up(structure_.columns() + structure_.responses, GramShape::group) *
                       stride());
    norms_.resize(2 * stride());
  }

  bool next() {
    if (!block_.next(position_, data_.rows())) return false;
    const Index m = structure_.columns(), k = data_.y.cols, rows = block_.padded();
    if (structure_.band > 0) {
      spread_band();
    } else {
      make_columns<T, Size>({structure_, state_.standardization, block_.values(), rows, m + k,
                             column(0), stride(), k > 0 ? block_.roots() : nullptr});
    }
    for (Index r = 0; r < k; ++r) {
      gemv_sub_packs<T>(column(m + r), rows, {column(0), stride(), &state_.working[r], k, m});
    }
    for (Index j = 0; j < m; ++j) {  // the padding, and all of a column that was left out
      std::fill(column(j) + (state_.factor.kept(j) ? rows : 0), column(j + 1), T(0));
    }
    state_.factor.forward(column(0), stride());
    for (Index j = 0; j < m; ++j) {
      Column(column(j), rows) *= std::sqrt(state_.factor.inverse_pivot[j]);
    }
    return true;
  }

  [[nodiscard]] const BlockReader<T, Size>& block() const { return block_; }
  [[nodiscard]] Index stride() const { return block_.stride(); }
  /// The whitened columns, and after them the weighted residuals in the units of the frame.
  [[nodiscard]] T* column(Index j) { return room_.data() + j * stride(); }

  /// tᵀt for each row t, or if `shrink` tᵀHt.
  const T* squared_norms(bool shrink) {
    const Index m = structure_.columns(), rows = block_.padded();
    Column norms(norms_.data(), rows), product(norms_.data() + stride(), rows);
    norms.setZero();
    for (Index j = structure_.implicit_intercept; j < m; ++j) {
      const Column t(column(j), rows);
      if (shrink && state_.shrinkage.size() > 0) {
        product.setZero();
        gemv_sub_packs<T>(product.data(), rows,
                          {column(0), stride(), &state_.shrinkage[j * m], 1, m});
        norms -= product * t;
      } else {
        norms += t * t;
      }
    }
    block_.mark_missing(norms.data(), state_.has_aliased());
    return norms.data();
  }

 private:
  void spread_band() {
    const Index m = structure_.columns();
    std::fill(room_.begin(), room_.end(), T(0));
    for (Index i = 0; i < block_.rows(); ++i) {
      const T root = data_.y.cols > 0 ? block_.roots()[i] * state_.standardization.root_unit : 1;
      column(0)[i] = root;
      for (Index a = 0; a < structure_.band; ++a) {
        column(block_.band_start()[i] + 1 + a)[i] = root * block_.band(a)[i];
      }
      for (Index r = 0; r < data_.y.cols; ++r) {
        const AffineMap<T>& map = state_.response_map(r);
        column(m + r)[i] =
            (block_.values()[structure_.response_variable(r)][i] - map.centre) * map.scale * root;
      }
    }
  }

  const FitState<T, Size>& state_;
  const DesignStructure<Size>& structure_;
  const Dataset<T>& data_;
  BlockReader<T, Size> block_;
  BlockBuffer<T> room_;
  BlockBuffer<T> norms_;
  Index position_ = 0;
};

/// The standard error at each row of x, n×k: of the fitted function, or of a new observation
/// with the weight `w`, which has one row for all or one for each.
template <class T, int Size>
Matrix<T> prediction_errors(const Design<T, Size>& design, const FitState<T, Size>& state,
                            const InputView<T>& x, const InputView<T>* w) {
  const Matrix<T> weights = w != nullptr ? w->matrix() : Matrix<T>();
  if (w != nullptr && (w->rows != 1 || w->cols != 1)) require_matching(x, x, w);
  for (Index i = 0; i < weights.size(); ++i) {
    if (!is_finite(weights(i)) || weights(i) <= 0) {
      fail(w->name, " is not positive and finite in row ", i);
    }
  }
  const T unit = state.standardization.root_unit;
  const Dataset<T> source{x};
  Matrix<T> errors(x.rows, state.structure.responses);
  for (WhitenedRows<T, Size> rows(design, state, source); rows.next();) {
    const T* variances = rows.squared_norms(true);
    for (Index i = 0; i < rows.block().rows(); ++i) {
      const Index row = rows.block().source_row(i);
      const T own = w != nullptr ? 1 / (weights(w->rows > 1 ? row : 0) * unit * unit) : 0;
      errors(row, 0) = std::sqrt(std::abs(variances[i]) + own);
    }
  }
  for (Index r = errors.cols() - 1; r >= 0; --r) {
    errors.col(r) =
        errors.col(0) * (Inference<T, Size>(state, r).noise() / state.response_map(r).scale);
  }
  return errors;
}

}  // namespace lsq::detail
