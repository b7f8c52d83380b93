// The data of a local fit: checked, owned, and described.
#pragma once

#include "lsq/local/index/sorted_points.hpp"
#include "lsq/local/methods/peters_wilkinson.hpp"
#include "lsq/local/problem/kept_rows.hpp"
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
  Index unit_sum = 0;
  /// x with its design rows beside it.
  std::function<Columns<T>(const CentredTerms<T>&, const Columns<T>&)> with_design;
  bool is_design = false;  ///< whether the basis is identity()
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
class TrainingData : public KeptRows<T> {
  using Kept = KeptRows<T>;
  using Kept::measure, Kept::spread_rows;

 public:
  using Kept::records, Kept::y, Kept::extents, Kept::given_x, Kept::given_rows, Kept::rows;

  /// The solver works on y − centre, and judges its errors against the spread.
  struct Response {
    T centre;
    T spread;
  };

  LocalPolynomial<T> model;
  List<Response> responses;
  List<T> divisors;  ///< for each distance column, what makes it comparable to the rest
  List<DistanceAxis<T>> axes;
  T unit = 1;  ///< distances are multiplied by this power of two, so that the data span about 1

  LSQ_COLD TrainingData(const Inputs<T>& in, const KernelFunction<T>& shape,
                        const BandwidthSpec& spec, const LocalOptions& options)
      : Kept(in.x, in.y, in.w, options.skip_missing), is_design_(in.is_design) {
    describe_basis(in);
    describe_distance(shape, spec, options.distance_columns);
    check_scales();
    describe_windows(shape, spec);
    describe_responses();
    drop_dependent_columns();
  }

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

  /// The radius of a bandwidth of widths, in the solver's distances. Several are in the axes.
  [[nodiscard]] T fixed_radius(const KernelFunction<T>& shape, const BandwidthSpec& spec) const {
    const T k = T(spec.widths[0]), scaled = spec.widths.size() > 1 ? unit : k * unit;
    const bool squared = spec.widths.size() == 1 && shape.family == Family::exponential;
    return std::clamp(squared ? 2 * k * scaled : scaled, std::numeric_limits<T>::min(),
                      shape.endless);
  }

  /// What the bandwidth tells of the windows along an axis.
  [[nodiscard]] WindowSize<T> window_size(Index axis) const {
    return {std::min(window_.radius / axes[axis].scale, std::numeric_limits<T>::max()),
            window_.rows};
  }

  /// Whether a query is finite, and near enough for its distances to be squared.
  [[nodiscard]] bool can_answer(const Columns<T>& queries, Index q) const {
    constexpr T farthest = T(1e90);  // in spans of the data
    const auto within_reach = [&](DistanceAxis<T> axis) {
      const T half = queries(q, axis.column) / 2 - extents[axis.column].low / 2;
      return std::abs(half) * axis.scale < farthest;
    };
    return queries.is_finite(q) && std::all_of(axes.begin(), axes.end(), within_reach);
  }

  /// Sorted on first use: the Gauss transform needs no order.
  [[nodiscard]] const SortedPoints<T>& points() const {
    return points_.get([&] {
      return model.predictors == 1 ? SortedPoints<T>(records, axes, true, tie(), window_size(0))
                                   : SortedPoints<T>(with_ties_restored(), axes, false, 0);
    });
  }

 private:
  [[nodiscard]] Columns<T> with_ties_restored() const {
    Columns<T> copy;
    T* out = copy.allocate(rows(), records.cols);
    for (Index j = 0; j < records.cols; ++j) {
      std::copy_n(records.col(j), rows(), out + j * copy.stride);
    }
    for (Index a = 0; a < axes.size(); ++a) {
      T* x = out + axes[a].column * copy.stride;
      restore_ties(x, rows(), window_size(a));
      if (is_design_) std::copy_n(x, rows(), x + model.predictors * copy.stride);
    }
    return copy;
  }

  /// Distances are in spans of the data. Those between most rows must survive being squared.
  LSQ_COLD void check_scales() const {
    constexpr T finest = T(1e-80);
    const List<Index> sample = spread_rows(15);
    Index unresolved = 0;
    for (Index i = 1; i < sample.size(); ++i) {
      T distance = 0;
      bool differs = false;
      for (const auto& [column, scale] : axes) {
        const T step = std::abs(records(sample[i], column) - records(sample[i - 1], column));
        distance = std::max(distance, step * scale);
        differs = differs || (step > 0 && extents[column].length() * scale > finest);
      }
      unresolved += differs && distance < finest ? 1 : 0;
    }
    if (2 * unresolved >= sample.size()) {
      fail("some rows of x lie over ", 1 / finest, " times as far away as the others lie apart");
    }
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
      // The rounding of a lone predictor moves a row along the curve, and so hides no dependence.
      if (d > 1)
        model.features.back().removed = range * model.centring.sensitivity(column - d, extents);
    }
    model.monomials = Monomials(model.degree, columns.size());
    for (Index j = model.constant >= 0 ? 0 : 1; j < model.monomials.size(); ++j) {
      model.active.push_back(j);
    }
  }

  /// Puts the design rows into the records. Returns their columns, less a constant one.
  LSQ_COLD List<Index> design_features(const Inputs<T>& in) {
    const Index d = model.predictors;
    List<T> centres;
    for (Index v = 0; v < d; ++v) {
      List<T> sample;
      for (const Index i : spread_rows(63)) sample.push_back(records(i, v));
      centres.push_back(median(sample.data(), sample.size() - 1 + sample.size() % 2));
    }
    model.centring = CentredTerms<T>(in.terms, in.unit_sum, std::move(centres));
    records = in.with_design(model.centring, records);
    if (!given_rows.empty()) given_x = in.with_design(model.centring, given_x);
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
                                  const std::vector<Index>& chosen) {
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
        const T length = extents[column].length();
        divisor = std::min({shape.radius(T(spec.widths.data()[divisors.size()])),
                            shape.endless * (length > 0 ? length : 1),
                            1 / std::numeric_limits<T>::min()});
      }
      if (spec.normalized && columns.size() > 1) {
        divisor = trimmed_deviation(records.col(column), rows());
      }
      divisors.push_back(divisor);
      // The column of ones in a design matrix is no direction in space.
      if (is_design_ && column == model.constant && columns.size() > 1) continue;
      axes.push_back({column, 1 / divisor});
      span = std::max(span, extents[column].length() / divisor);
    }
    if (span > 0) unit = std::ldexp(T(1), -std::ilogb(span));
    for (DistanceAxis<T>& axis : axes) {
      axis.scale *= unit;
      if (!is_finite(span) || !is_finite(axis.scale) || unit == 0) {
        fail("the bandwidth of column ", axis.column,
             " of x is too far out of scale with the data");
      }
      for (Feature<T>& feature : model.features) {
        if (feature.column == axis.column + (is_design_ ? d : 0)) feature.axis_scale = axis.scale;
      }
    }
  }

  LSQ_COLD void describe_windows(const KernelFunction<T>& shape, const BandwidthSpec& spec) {
    if (spec.searched) return;
    const bool fixed = spec.kind == BandwidthSpec::Kind::widths;
    window_.rows = fixed ? rows() : spec.neighbours_among(rows());
    if (fixed) window_.radius = fixed_radius(shape, spec);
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
      for (Index i = 0; i < rows() && spread == 0; ++i) spread = std::abs(y(i, r) - centre);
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

  bool is_design_;
  WindowSize<T> window_;  ///< in the solver's distances
  Lazy<SortedPoints<T>> points_;
};

}  // namespace detail::local
}  // namespace lsq
