// The data of a local fit: checked, owned, and described.
#pragma once

#include "lsq/local/index/sorted_points.hpp"
#include "lsq/local/methods/peters_wilkinson.hpp"
#include "lsq/local/problem/kernel_function.hpp"

namespace lsq {

struct LocalOptions {
  /// Times to refit with rows weighted down by the bisquare of their residuals.
  int robust_iterations = 0;
  /// Leave out rows with a NaN, which otherwise are an error.
  bool skip_missing = false;
  /// The predictors that the kernel sees; all of them if empty.
  std::vector<Index> distance_columns{};
};

namespace detail::local {

/// What the door hands to the solver. `w` has no columns if there are no weights.
template <class T>
struct Inputs {
  Columns<T> x, y, w;
  List<Term> terms;
  std::function<Columns<T>(const Columns<T>&)> with_design;  ///< x with its design rows beside it
  bool is_design = false;                                    ///< whether the basis is identity()
  T rounding = epsilon<T>;
};

/// The standard deviation without the outer tenth at each end, as in R's loess. Where that is
/// zero, the range stands in for it.
template <class T>
T trimmed_deviation(const T* x, Index n) {
  const Array<Keyed<T>> items = sorted(x, n);
  const Index cut = (n + 9) / 10, kept = n - 2 * cut;
  const T range = items[n - 1].key - items[0].key;
  if (kept < 2 || items[cut].key == items[n - 1 - cut].key) return range > 0 ? range : 1;
  const T low = items[cut].key, length = items[n - 1 - cut].key - low;
  T mean = 0, squares = 0;
  for (Index i = cut; i < n - cut; ++i) mean += (items[i].key - low) / length / T(kept);
  for (Index i = cut; i < n - cut; ++i) {
    squares += std::pow((items[i].key - low) / length - mean, T(2));
  }
  return length * std::sqrt(squares / T(kept - 1));
}

template <class T>
class TrainingData {
 public:
  /// The solver works on y − centre, and judges its errors against the spread.
  struct Response {
    T centre;
    T spread;
  };

  Columns<T> records, y, w;
  Columns<T> given_x;      ///< with rows skipped: the records of all rows, and
  List<Index> given_rows;  ///< where each kept row stood
  Index observations = 0;  ///< rows of positive weight
  T weight_scale = 1;      ///< brings the weights near 1, so that their units cannot overflow
  LocalPolynomial<T> model;
  List<Response> responses;
  List<Interval<T>> extents;  ///< of the columns of a record
  List<T> divisors;           ///< for each distance column, what makes it comparable to the rest
  List<DistanceAxis<T>> axes;
  T unit = 1;  ///< distances are multiplied by this power of two, so that the data span about 1

  LSQ_COLD TrainingData(const Inputs<T>& in, const KernelFunction<T>& shape,
                        const BandwidthSpec& spec, const LocalOptions& options)
      : records(in.x), y(in.y), w(in.w) {
    check_rows(options.skip_missing);
    describe_basis(in);
    describe_distance(shape, spec, options.distance_columns, in.is_design);
    describe_responses();
    drop_dependent_columns();
  }

  [[nodiscard]] Index rows() const { return records.rows; }
  [[nodiscard]] T weight(Index row) const { return w.cols == 0 ? 1 : w(row, 0) * weight_scale; }

  /// Whether the model is a polynomial in just the predictors that the kernel sees.
  [[nodiscard]] bool is_surface() const {
    if (!model.polynomial || model.features.size() != axes.size()) return false;
    for (Index a = 0; a < axes.size(); ++a) {
      if (model.features[a].column != axes[a].column) return false;
    }
    return true;
  }

  /// Rows closer than this may be merged: it cannot show in a result.
  [[nodiscard]] T tie() const { return T(1e-12) * extents[0].length(); }

  /// Sorted on first use: the Gauss transform needs no order.
  [[nodiscard]] const SortedPoints<T>& points() const {
    return points_.get(
        [&] { return SortedPoints<T>(records, axes, model.predictors == 1, tie()); });
  }

 private:
  /// Appends the extents of columns from `first` on, if all their values are finite.
  static bool measure(const Columns<T>& table, Index first, List<Interval<T>>& out) {
    for (Index j = first; j < table.cols; ++j) {
      out.push_back({});
      if (!find_extent(table.col(j), table.rows, out.back())) return false;
    }
    return true;
  }

  LSQ_COLD void check_rows(bool skip_missing) {
    if (rows() == 0) fail("x has no rows");
    List<Interval<T>> others;
    if (!measure(records, 0, extents) || !measure(y, 0, others) || !measure(w, 0, others) ||
        (w.cols == 1 && others.back().low < 0)) {
      keep_complete_rows(skip_missing);
      extents.clear();
      return check_rows(false);
    }
    observations = rows();
    if (w.cols == 0) return;
    if (others.back().high == 0) fail("w is zero in every row");
    weight_scale = std::ldexp(
        T(1), -std::max(std::ilogb(others.back().high), std::numeric_limits<T>::min_exponent));
    for (Index i = 0; i < rows(); ++i) observations -= weight(i) == 0 ? 1 : 0;
  }

  LSQ_COLD void keep_complete_rows(bool skip_missing) {
    for (Index i = 0; i < rows(); ++i) {
      bool complete = true;
      for (Index j = 0; j < records.cols; ++j) {
        complete &= check_value("x", i, records(i, j), skip_missing);
      }
      for (Index j = 0; j < y.cols; ++j) complete &= check_value("y", i, y(i, j), skip_missing);
      if (w.cols == 1) complete &= check_weight("w", i, w(i, 0), skip_missing);
      if (complete) given_rows.push_back(i);
    }
    if (given_rows.empty()) fail("no rows are left: every row has a NaN");
    given_x = records;
    for (Columns<T>* table : {&records, &y, &w}) *table = table->select(given_rows);
  }

  LSQ_COLD void describe_basis(const Inputs<T>& in) {
    const Index d = model.predictors = records.cols;
    model.columns = in.terms.size();
    model.rounding = in.rounding;
    List<Index> columns;
    model.polynomial = is_full_polynomial(in.terms, columns, model.degree);
    if (model.polynomial) {
      model.constant = 0;
      if (model.degree == 0 && d <= 2) columns = indices({0, d});
    } else {
      model.degree = 1;
      columns = design_features(in);
    }
    for (const Index column : columns) {
      const auto [low, high] = extents[column];
      const T range = model.constant >= 0 ? high - low : std::max(-low, high);
      model.features.push_back({column, range > 0 ? range : 1});
    }
    model.monomials = Monomials(model.degree, columns.size());
    for (Index j = model.constant >= 0 ? 0 : 1; j < model.monomials.size(); ++j) {
      model.active.push_back(j);
    }
  }

  /// Puts the design rows into the records. Returns their columns, less a constant one.
  LSQ_COLD List<Index> design_features(const Inputs<T>& in) {
    const Index d = model.predictors;
    records = in.with_design(records);
    if (!given_rows.empty()) given_x = in.with_design(given_x);
    if (!measure(records, d, extents)) {
      const T* column = records.col(extents.size() - 1);
      const Index row = std::find_if_not(column, column + rows(), is_finite<T>) - column;
      fail("column ", extents.size() - 1 - d, " of the basis is ", column[row], " in row ",
           given_rows.empty() ? row : given_rows[row]);
    }
    List<Index> columns;
    for (Index j = d; j < records.cols; ++j) {
      if (model.constant < 0 && extents[j].length() == 0 && extents[j].low != 0) {
        model.constant = j - d;
        model.constant_value = extents[j].low;
      } else {
        columns.push_back(j);
      }
    }
    return columns;
  }

  LSQ_COLD void describe_distance(const KernelFunction<T>& shape, const BandwidthSpec& spec,
                                  const std::vector<Index>& chosen, bool is_design) {
    const Index d = model.predictors;
    List<Index> columns = indices({0, chosen.empty() ? d : 0});
    columns.append(chosen);
    if (spec.widths.size() > 1 && std::ssize(spec.widths) != columns.size()) {
      fail("the bandwidth has ", spec.widths.size(), " widths but the kernel sees ", columns.size(),
           " predictors");
    }
    T span = 0;
    for (const Index column : columns) {
      if (column < 0 || column >= d) {
        fail("distance_columns names column ", column, " but x has ", d,
             " columns, counted from 0");
      }
      if (std::count(columns.begin(), columns.end(), column) > 1) {
        fail("distance_columns names column ", column, " twice");
      }
      T divisor = 1;
      if (spec.widths.size() > 1) {
        divisor = shape.radius(std::min(T(spec.widths.data()[divisors.size()]), shape.endless));
      }
      if (spec.normalized && columns.size() > 1) {
        divisor = trimmed_deviation(records.col(column), rows());
      }
      divisors.push_back(divisor);
      // The column of ones in a design matrix is no direction in space.
      if (is_design && column == model.constant && columns.size() > 1) continue;
      axes.push_back({column, 1 / divisor});
      span = std::max(span, extents[column].length() / divisor);
    }
    if (span > 0) unit = std::ldexp(T(1), -std::ilogb(span));
    for (DistanceAxis<T>& axis : axes) {
      axis.scale *= unit;
      for (Feature<T>& feature : model.features) {
        if (feature.column == axis.column + (is_design ? d : 0)) feature.axis_scale = axis.scale;
      }
    }
  }

  /// About `size` rows of positive weight, spread over the data.
  [[nodiscard]] List<Index> spread_rows(Index size) const {
    List<Index> chosen;
    const Index step = observations / size + 1;
    for (Index i = 0; i < rows(); ++i) {
      if (weight(i) == 0) continue;
      chosen.push_back(i);
      i += step - 1;
    }
    return chosen;
  }

  LSQ_COLD void describe_responses() {
    const List<Index> chosen = spread_rows(63);
    List<T> values(chosen.size());
    for (Index r = 0; r < y.cols; ++r) {
      for (Index i = 0; i < chosen.size(); ++i) values[i] = y(chosen[i], r);
      const T centre = model.constant >= 0 ? median(values.data(), values.size()) : T(0);
      T spread = 0;
      for (T& value : values) spread += (value = std::abs(value - centre)) / T(values.size());
      constexpr T outlying = 1000;  // medians: a robust fit must stay exact beside a sentinel value
      const T typical = median(values.data(), values.size());
      if (typical > 0) spread = std::min(spread, outlying * typical);
      for (Index i = 0; i < rows() && spread == 0; ++i) {
        spread = weight(i) > 0 ? std::abs(y(i, r) - centre) : T(0);
      }
      responses.push_back({centre, spread > 0 ? spread : 1});
    }
  }

  /// Spares every query the search of all the data for a rank that they do not have.
  LSQ_COLD void drop_dependent_columns() {
    if (model.is_curve()) return;
    ExpansionCentre<T> centre(model);
    PetersWilkinson<T> elimination(model);
    for (const Index size : {4 * model.columns + 4, rows() + 1}) {
      const List<Index> chosen = spread_rows(size);
      centre.place(records, chosen[0], KernelFunction<T>::endless);
      elimination.reduce(centre, records, chosen, List<T>(chosen.size()));
      if (elimination.pivots().size() == model.active.size()) return;
    }
    List<Index> kept;
    for (const auto& pivot : elimination.pivots()) kept.push_back(model.active[pivot.column]);
    if (kept.empty()) fail("every column of the basis is zero");
    model.active = kept;
  }

  Lazy<SortedPoints<T>> points_;
};

}  // namespace detail::local
}  // namespace lsq
