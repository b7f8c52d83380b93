// Rows of the caller's data, a block at a time: checked, rid of the rows that do not count, and
// turned into the values of the variables of a DesignStructure.
#pragma once

#include "lsq/detail/dataset.hpp"
#include "lsq/global/design/design.hpp"
#include "lsq/global/design/row_checks.hpp"

namespace lsq::detail {

/// What a BlockReader does about values that are not finite.
enum class Checks {
  none,     ///< passes them on
  quick,    ///< as `all`, but passes on those that are sure to spoil the sums
  lenient,  ///< as `quick`, but leaves rows out where that fails: for a sample
  all,      ///< fails, or leaves the row out if it is missing and may be skipped
};

/// A block is padded to a multiple of max_lanes with its last row, at a weight of zero.
template <class T>
class BlockReader {
 public:
  LSQ_NOINLINE BlockReader(const Design<T>& design, const Dataset<T>& data, Checks checks,
                           Index most_rows)
      : design_(design),
        data_(data),
        checks_(checks),
        stride_(most_rows + max_lanes),
        room_(block_scratch<T>((data.inputs() + 1 + design.structure.basis_outputs()) * stride_)),
        inputs_(data.inputs()),
        values_(design.structure.variables.size()) {
    screens_ =
        checks == Checks::all ||
        (checks != Checks::none && (data.skip_missing || !design.structure.shows_all_predictors()));
    if (design.structure.band > 0) band_start_.resize(most_rows);
  }

  /// Reads the next block of the rows before `end`. Returns false when none is left.
  bool next(Index& position, Index end) {
    while (position < end) {
      const Index count = std::min(stride_ - max_lanes, end - position);
      read(position, count);
      position += count;
      if (rows_ > 0) return true;
    }
    return false;
  }

  [[nodiscard]] Index rows() const { return rows_; }
  [[nodiscard]] Index padded() const { return round_up(rows_, max_lanes); }
  [[nodiscard]] Index stride() const { return stride_; }
  /// The place of row i in the data.
  [[nodiscard]] Index source_row(Index i) const { return first_ + (compacted_ ? kept_[i] : i); }

  [[nodiscard]] const T* const* values() const { return values_.data(); }
  [[nodiscard]] const T* roots() const { return column(data_.inputs()); }
  [[nodiscard]] const T* weights() const {
    return data_.weighted() ? inputs_[data_.inputs() - 1] : nullptr;
  }
  [[nodiscard]] const WeightSummary<T>& weight_summary() const { return weight_summary_; }

  /// Of a banded basis: the first column of each row's band, and the band's values.
  [[nodiscard]] const Index* band_start() const { return band_start_.data(); }
  [[nodiscard]] const T* band(Index j) const { return column(data_.inputs() + 1 + j); }

  /// The caller's columns at rows that will soon be read, for prefetching.
  void look_ahead(Scratch<const T*>& columns) const {
    constexpr Index lead = 256;  // rows, which take about as long as a read from memory
    const Index height = stride_ - max_lanes;
    const Index row = std::min(first_ + std::max(lead, height), data_.rows() - height);
    columns.reserve(data_.inputs());
    columns.clear();
    for (const InputView<T>* input : {&data_.x, &data_.y, &data_.w}) {
      if (row <= first_ || input->cols == 0 || input->column(0) == nullptr) continue;
      for (Index j = 0; j < input->cols; ++j) columns.push_back(input->column(j) + row);
    }
  }

  /// Sets the results of the rows with a NaN in x to NaN, where arithmetic may not have, as
  /// when columns were `left_out`.
  void mark_missing(T* results, bool left_out) const {
    if (!left_out && structure().shows_all_predictors()) return;
    for (Index v = 0; v < data_.x.cols; ++v) {
      if (all_finite(inputs_[v], padded())) continue;
      for (Index i = 0; i < rows_; ++i) {
        if (is_nan(inputs_[v][i])) results[i] = not_a_number<T>;
      }
    }
  }

 private:
  [[nodiscard]] const DesignStructure& structure() const { return design_.structure; }
  [[nodiscard]] T* column(Index c) { return room_.data() + c * stride_; }
  [[nodiscard]] const T* column(Index c) const { return room_.data() + c * stride_; }

  LSQ_NOINLINE void read(Index first, Index count) {
    first_ = first, rows_ = count, compacted_ = false;
    locate_inputs();
    bool finite = true;
    for (Index c = screens_ ? 0 : data_.inputs() - data_.w.cols; c < data_.inputs(); ++c) {
      finite = finite && all_finite(inputs_[c], padded(), c < data_.x.cols + data_.y.cols);
    }
    weigh();
    if (!finite || weight_summary_.lightest <= 0) compact();
    if (rows_ == 0) return;
    if (design_.equal_weights) level_weights();
    if (structure().evaluates()) evaluate();
    for (Index v = 0; v < data_.x.cols; ++v) values_[v] = inputs_[v];
    for (Index r = 0; r < data_.y.cols; ++r) {
      values_[structure().response_variable(r)] = inputs_[data_.x.cols + r];
    }
  }

  /// Points at the caller's memory where it can be used as it is, and at a copy otherwise.
  void locate_inputs() {
    Index c = 0;
    for (const InputView<T>* input : {&data_.x, &data_.y, &data_.w}) {
      if (input->cols == 0) continue;
      const bool direct = input->column(0) != nullptr && rows_ == padded();
      if (!direct) input->read(first_, rows_, column(c), stride_);
      for (Index j = 0; j < input->cols; ++j, ++c) {
        inputs_[c] = direct ? input->column(j) + first_ : pad(column(c));
      }
    }
  }

  T* pad(T* values) const {
    const T last = values[rows_ - 1];
    for (Index i = 0; i < max_lanes; ++i) values[rows_ + i] = last;
    return values;
  }

  LSQ_NOINLINE void weigh() {
    T* roots = column(data_.inputs());
    if (data_.weighted()) {
      weight_summary_ = sqrt_weights(weights(), padded(), roots);
      if (rows_ < padded() && weight_summary_.lightest > 0) {
        weight_summary_.log_sum -= static_cast<T>(padded() - rows_) * std::log(weights()[rows_]);
      }
    } else {
      for (Index i = ones_; i < rows_; ++i) roots[i] = 1;
      ones_ = rows_;
    }
    for (Index i = 0; i < max_lanes; ++i) roots[rows_ + i] = 0;
  }

  LSQ_COLD void level_weights() {
    const Index c = data_.inputs() - 1;
    std::fill_n(column(c), stride_, T(1));
    inputs_[c] = column(c);
    weigh();
  }

  /// Checks each row, and keeps those that are complete and have a weight.
  LSQ_NOINLINE void compact() {
    const bool strict = checks_ != Checks::lenient;
    if (kept_.empty()) kept_ = block_scratch<Index>(stride_);
    for (Index i = 0; i < rows_; ++i) kept_[i] = 1;
    for (Index c = 0; c < data_.inputs(); ++c) {
      const T* values = inputs_[c];
      const char* name = data_.input(c).first->name;
      if (!all_finite(values, padded())) {
        for (Index i = 0; i < rows_; ++i) {
          if (is_finite(values[i])) continue;
          if (strict) check_value(name, first_ + i, values[i], data_.skip_missing);
          kept_[i] = 0;
        }
      }
    }
    Index count = 0;
    const T* w = weights();
    for (Index i = 0; i < rows_; ++i) {
      const bool complete = kept_[i] != 0;
      if (strict && w != nullptr && w[i] < 0) check_weight(data_.w.name, first_ + i, w[i], false);
      kept_[count] = i;
      count += static_cast<Index>(complete & (w == nullptr || w[i] > 0));
    }
    rows_ = count, compacted_ = true;
    if (rows_ == 0) return;
    for (Index c = 0; c < data_.inputs(); ++c) {
      T* to = column(c);
      const T* from = inputs_[c];
      for (Index i = 0; i < count; ++i) to[i] = from[kept_[i]];
      inputs_[c] = pad(to);
      if (c < data_.x.cols + data_.y.cols) checked(to, data_.input(c).first->name);
    }
    weigh();
  }

  void evaluate() {
    const Index d = data_.x.cols, x_stride = d > 1 ? inputs_[1] - inputs_[0] : stride_;
    T* out = column(data_.inputs() + 1);
    const MatrixView<const T> x{inputs_[0], rows_, d, x_stride};
    const MatrixView<T> columns{out, rows_, structure().basis_outputs(), stride_};
    if (structure().band > 0) {
      design_.basis.evaluate_band(x, band_start_.data(), columns);
    } else {
      design_.basis.evaluate(x, columns);
    }
    for (Index v = d; v < structure().response_variable(0); ++v) {
      const Index j = structure().variables[v].source;
      values_[v] = checked(pad(out + j * stride_), "a basis function");
    }
    for (Index j = 0; j < structure().band; ++j) {
      checked(pad(out + j * stride_), "a basis function");
    }
    for (Index i = 0; i < rows_ && structure().band > 0; ++i) {
      if (band_start_[i] >= 0 && band_start_[i] <= structure().coefficients - structure().band) {
        continue;
      }
      fail("the band of the basis leaves its columns in row ", source_row(i));
    }
  }

  LSQ_NOINLINE const T* checked(const T* values, const char* name) const {
    if (checks_ != Checks::all || all_finite(values, padded(), true)) return values;
    for (Index i = 0; i < rows_; ++i) check_size(name, source_row(i), values[i]);
    return values;
  }

  const Design<T>& design_;
  const Dataset<T>& data_;
  Checks checks_;
  bool screens_;  ///< whether x and y are looked at
  Index stride_;
  Scratch<T> room_;  ///< columns: x, y and w; the roots of w; the basis
  Scratch<const T*> inputs_;
  Scratch<const T*> values_;
  Scratch<Index> kept_;
  Scratch<Index> band_start_;
  WeightSummary<T> weight_summary_;
  Index first_ = 0;
  Index rows_ = 0;
  Index ones_ = 0;  ///< so many roots are 1 already
  bool compacted_ = false;
};

/// The rows that `skip_missing` left out, if so many counted.
template <class T>
LSQ_NOINLINE T skipped_rows(const Dataset<T>& data, T counted) {
  const T uncounted = std::round(static_cast<T>(data.rows()) - counted);
  if (!data.skip_missing || uncounted == 0) return 0;
  if (!data.weighted()) return uncounted;
  Scratch<T> block(data.inputs() * max_lanes);
  T skipped = 0;
  for (Index first = 0; first < data.rows(); first += max_lanes) {
    const Index count = std::min(max_lanes, data.rows() - first);
    data.read(first, count, block.data(), max_lanes);
    for (Index i = 0; i < count; ++i) {
      Index at = i;
      while (at < block.size() && !is_nan(block[at])) at += max_lanes;
      skipped += at < block.size() ? 1 : 0;
    }
  }
  return skipped;
}

}  // namespace lsq::detail
