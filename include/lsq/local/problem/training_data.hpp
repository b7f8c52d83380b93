// The data of a local fit: checked, owned, and described.
#pragma once

#include "lsq/detail/lazy.hpp"
#include "lsq/local/index/sorted_points.hpp"
#include "lsq/local/methods/peters_wilkinson.hpp"
#include "lsq/local/options.hpp"
#include "lsq/local/problem/design_rows.hpp"
#include "lsq/local/problem/metric.hpp"

namespace lsq::detail::local {

/// All that the user hands over, without its types. `w` has no columns if there are no weights.
template <class T>
struct LocalInput {
  BasisRef<T> basis;
  Columns<T> x, y, w;
  T rounding;  ///< of the type that the data came in
  KernelFunction<T> kernel;
  BandwidthSpec bandwidth;
  const LocalOptions& options;
};

/// The solver works on y − centre, and judges its errors against the spread.
template <class T>
struct ResponseScale {
  T centre;
  T spread;
};

/// Rows of a sample whose median is near enough to that of all.
inline constexpr Index median_sample = 63;

template <class T>
LSQ_COLD List<ResponseScale<T>> response_scales(const KeptRows<T>& rows, bool centred) {
  constexpr T outlying = 1000;  // medians: a robust fit must stay exact beside a sentinel value
  const List<Index> chosen = rows.spread_rows(median_sample);
  List<T> values(chosen.size());
  List<ResponseScale<T>> scales;
  for (Index r = 0; r < rows.y.cols; ++r) {
    for (Index i = 0; i < chosen.size(); ++i) values[i] = rows.y(chosen[i], r);
    const T centre = centred ? median(values.data(), values.size()) : T(0);
    T spread = 0;
    for (T& value : values) spread += (value = std::abs(value - centre)) / T(values.size());
    const T typical = median(values.data(), values.size());
    if (typical > 0) spread = std::min(spread, outlying * typical);
    for (Index i = 0; i < rows.rows() && spread == 0; ++i) spread = std::abs(rows.y(i, r) - centre);
    scales.push_back({centre, spread > 0 ? spread : 1});
  }
  return scales;
}

/// For each predictor, one of its values that lies near the middle.
template <class T>
List<T> middle_values(const KeptRows<T>& rows) {
  List<T> middles;
  for (Index v = 0; v < rows.records.cols; ++v) {
    List<T> sample;
    for (const Index i : rows.spread_rows(median_sample)) sample.push_back(rows.records(i, v));
    middles.push_back(median(sample.data(), sample.size() - 1 + sample.size() % 2));
  }
  return middles;
}

/// The monomials that do not depend on earlier ones over all the data. Knowing them spares every
/// query the search for a rank that the data do not have.
template <class T>
LSQ_COLD List<Index> independent_monomials(const KeptRows<T>& rows,
                                           const LocalPolynomial<T>& model) {
  if (model.is_curve()) return model.active;
  ExpansionCentre<T> centre(model);
  PetersWilkinson<T> elimination(model);
  for (const Index size : {4 * model.columns + 4, rows.rows() + 1}) {
    const List<Index> chosen = rows.spread_rows(size);
    centre.place(rows.records, chosen[0], KernelFunction<T>::endless);
    elimination.reduce(centre, rows.records, chosen, List<T>(chosen.size(), 0));
    if (elimination.pivots().size() == model.active.size()) return model.active;
  }
  List<Index> kept;
  for (const auto& pivot : elimination.pivots()) kept.push_back(model.active[pivot.column]);
  if (kept.empty()) fail("every column of the basis is zero");
  return kept;
}

/// Gives the model these columns of a record as its features, and their monomials.
template <class T>
LSQ_COLD LocalPolynomial<T> with_features(LocalPolynomial<T> model, const List<Index>& columns,
                                          const KeptRows<T>& rows, const Metric<T>& metric) {
  const Index d = model.predictors;
  for (const Index column : columns) {
    const auto [low, high] = rows.extents[column];
    const T range = model.constant >= 0 ? high - low : std::max(-low, high);
    Feature<T> feature{column, range > 0 ? range : 1};
    for (const DistanceAxis<T>& axis : metric.axes) {
      if (column == axis.column + (model.is_identity ? d : 0)) feature.axis_scale = axis.scale;
    }
    // The rounding of a lone predictor moves a row along the curve, and so hides no dependence.
    if (d > 1) feature.removed = range * model.centring.sensitivity(column - d, rows.extents);
    model.features.push_back(feature);
  }
  model.monomials = Monomials(model.degree, columns.size());
  model.active = indices({model.constant >= 0 ? 0 : 1, model.monomials.size()});
  model.active = independent_monomials(rows, model);
  return model;
}

template <class T>
class TrainingData : public KeptRows<T>, public Metric<T> {
 public:
  using KeptRows<T>::records, KeptRows<T>::extents, KeptRows<T>::rows, Metric<T>::axes;

  const LocalPolynomial<T> model;
  const List<ResponseScale<T>> responses;

  LSQ_COLD TrainingData(KeptRows<T>&& kept, Metric<T>&& metric, LocalPolynomial<T>&& its_model,
                        WindowSize<T> window)
      : KeptRows<T>(std::move(kept)),
        Metric<T>(std::move(metric)),
        model(std::move(its_model)),
        responses(response_scales<T>(*this, model.constant >= 0)),
        window_(window) {}

  /// Whether the model is a polynomial in just the predictors that the kernel sees.
  [[nodiscard]] bool is_surface() const {
    if (!model.polynomial || model.features.size() != axes.size()) return false;
    for (Index a = 0; a < axes.size(); ++a) {
      if (model.features[a].column != axes[a].column) return false;
    }
    return true;
  }

  /// Rows closer than this may be merged: it cannot show in a result.
  [[nodiscard]] T tie() const {
    constexpr T of_range = T(1e-12);
    return of_range * extents[0].length();
  }

  /// What the bandwidth tells of the windows along an axis.
  [[nodiscard]] WindowSize<T> window_size(Index axis) const {
    return {std::min(window_.radius / axes[axis].scale, std::numeric_limits<T>::max()),
            window_.rows};
  }

  /// Whether a query is finite, and near enough for its distances to be squared.
  [[nodiscard]] bool can_answer(const Columns<T>& queries, Index q) const {
    constexpr T farthest = T(1e90);  // in spans of the data
    for (const auto& [column, scale] : axes) {
      if (std::abs(queries(q, column) / 2 - extents[column].low / 2) * scale >= farthest) {
        return false;
      }
    }
    return is_finite_row(queries, q);
  }

  /// True once at most, and only while the rows have not been sorted.
  [[nodiscard]] bool is_first_use() const { return !used_ && !used_.exchange(true); }

  /// Sorted on first use: the Gauss transform needs no order.
  [[nodiscard]] LSQ_NOINLINE const SortedPoints<T>& points() const {
    return points_.get([&] {
      used_ = true;
      if (this->globe) return SortedPoints<T>(records, axes, false, 0, {}, this->arcs());
      return model.predictors == 1 ? SortedPoints<T>(records, axes, true, tie(), window_size(0))
                                   : SortedPoints<T>(with_ties_restored(), axes, false, 0);
    });
  }

  [[nodiscard]] SharedMatrix<T> copy_of_records() const {
    const SharedMatrix<T> copy = allocate<T>(rows(), records.cols);
    for (Index j = 0; j < records.cols; ++j) std::copy_n(records.col(j), rows(), copy.col(j));
    return copy;
  }

 private:
  [[nodiscard]] Columns<T> with_ties_restored() const {
    const SharedMatrix<T> copy = copy_of_records();
    for (Index a = 0; a < axes.size(); ++a) {
      const Index column = axes[a].column;
      restore_ties(copy.col(column), rows(), window_size(a));
      if (model.is_identity) {
        std::copy_n(copy.col(column), rows(), copy.col(model.predictors + column));
      }
    }
    return copy;
  }

  WindowSize<T> window_;  ///< in the solver's distances
  Lazy<SortedPoints<T>> points_;
  mutable std::atomic<bool> used_{false};
};

/// The rows, then their design, then the distances between them, then the local model.
template <class T>
LSQ_COLD TrainingData<T> training_data(const LocalInput<T>& input) {
  const BandwidthSpec& spec = input.bandwidth;
  const Index d = input.x.cols;
  const BasisStructure basis = input.basis.structure(d);
  KeptRows<T> rows = kept_rows(input.x, input.y, input.w, input.options.skip_missing);
  const List<Index> seen = distance_columns(input.options.distance_columns, d);
  Globe<T> globe = globe_of<T>(input.options.metric, seen);
  if (globe) {
    globe.in_basis = std::any_of(basis.terms.begin(), basis.terms.end(), [&](const Term& term) {
      return term.kind == Term::Kind::product && term.predictor == globe.longitude;
    });
    globe.calls->prepare(globe, rows);
  }

  LocalPolynomial<T> model{.predictors = d,
                           .columns = basis.size(),
                           .is_identity = basis.is_identity(),
                           .rounding = input.rounding};
  List<Index> features;
  model.polynomial = is_full_polynomial(basis.terms, features, model.degree);
  if (model.polynomial) {
    model.constant = 0;
    if (model.degree == 0 && d <= 2) features = indices({0, d});
  } else {
    model.degree = 1;
    model.centring = CentredTerms<T>(basis, middle_values(rows));
    rows = with_design(input.basis, model.centring, basis.size(), std::move(rows));
    model.constant = find_constant_column(rows, d);
    if (model.constant >= 0) model.constant_value = rows.extents[d + model.constant].low;
    features.clear();
    for (Index j = 0; j < basis.size(); ++j) {
      if (j != model.constant) features.push_back(d + j);
    }
  }

  Metric<T> metric =
      globe ? metric_on(globe, rows, input.kernel, spec)
            : metric_of(rows, seen, model.is_identity ? model.constant : -1, input.kernel, spec);
  WindowSize<T> window;
  if (!spec.search && spec.kind == BandwidthSpec::Kind::widths) {
    window = {metric.fixed_radius(input.kernel, spec), rows.rows()};
  } else if (!spec.search) {
    window.rows = spec.neighbours_among(rows.rows());
  }
  model = with_features(std::move(model), features, rows, metric);
  return {std::move(rows), std::move(metric), std::move(model), window};
}

}  // namespace lsq::detail::local
