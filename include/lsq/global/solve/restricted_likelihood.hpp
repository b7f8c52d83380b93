// The factor λ of a penalty Q that maximises the restricted likelihood, from the sums. With
// D = rss + λ·θᵀQθ, r the rank of Q and M the dimensions that it leaves free, λ minimises
//
//   (n − M)·ln D + ln|XᵀWX + λQ| − r·ln λ,
//
// in which D itself takes the place of the first term if the variance is known.
#pragma once

#include "lsq/global/solve/extended.hpp"

namespace lsq::detail {

template <class T>
class RestrictedLikelihood {
  using N = DoubleDouble<T>;

 public:
  RestrictedLikelihood(const Model<T>& model, const NormalEquations<N>& centred)
      : settings_(model.settings.with_method(nullptr)),
        model_(model.with(settings_)),
        penalty_rank_(penalty_rank(model, find_intercept(model.structure, centred))) {
    settings_.penalty_factor = balance(centred);
    start_ = std::log(settings_.penalty_factor);
    sums_ = with_intercept(model_, centred);
    rank_ = factorize(model_, sums_).rank;
  }

  /// Walks out from the balance both ways until the fit stops changing, as there may be several
  /// minima, and takes the lowest.
  T best_factor() {
    if (penalty_rank_ == 0) return 1;
    const Point middle = at(start_);
    Point best = middle;
    for (const T direction : {T(1), T(-1)}) {
      Point last = middle;
      for (int step = 0; step < most_steps && last.usable; ++step) {
        const Point next = at(last.log_factor + direction * stride);
        if (!next.usable) break;
        const Point &left = direction > 0 ? last : next, &right = direction > 0 ? next : last;
        const Point found = left.slope < 0 && right.slope > 0 ? minimum(left, right) : next;
        if (found.value < best.value) best = found;
        const T room = direction > 0 ? next.parameters - free_dimensions()
                                     : std::min(T(rank_), sums_.observations) - next.parameters;
        if (room < at_limit) break;
        last = next;
      }
    }
    return std::exp(best.log_factor);
  }

 private:
  static constexpr T stride = 2;  ///< in ln λ, of the walk
  static constexpr int most_steps = 24;
  static constexpr T at_limit = T(1e-6);  ///< effective parameters that are left to gain or lose

  struct Point {
    T log_factor;
    bool usable = false;
    T value = 0;
    T slope = 0;  ///< by ln λ, of the value
    T parameters = 0;
  };

  [[nodiscard]] T free_dimensions() const { return T(rank_ - penalty_rank_); }

  /// Of P + ridge·I, as the user gave them.
  static Index penalty_rank(const Model<T>& model, const Intercept<T>& intercept) {
    constexpr T rounding = T(1e-8);  // its square is near the rounding of the entries
    const Settings<T>& settings = model.settings;
    const Index p = model.structure.coefficients, first = model.structure.implicit_intercept;
    if (settings.ridge > 0) {
      const Index j = intercept.first - first;
      const bool spared = intercept.end == intercept.first + 1 &&
                          (!settings.has_matrix() || settings.penalty(j, j) == 0);
      return p - (spared ? 1 : 0);
    }
    SymmetricMatrix<N> q;
    q.reset(p);
    Scratch<T> norms(p);
    for (Index j = 0; j < p; ++j) {
      norms[j] = std::sqrt(static_cast<T>(settings.penalty(j, j)));
      for (Index i = j; i < p; ++i) {
        q(i, j) = T(settings.penalty(i, j) / 2 + settings.penalty(j, i) / 2);
      }
    }
    const Scratch<char> taken =
        pivoted_columns(q, 0, {}, norms.data(), rounding, [](const Scratch<N>&, T) {});
    return std::count(taken.begin(), taken.end(), 1);
  }

  /// The factor at which the penalty and the data weigh alike, in the geometric mean of the
  /// columns.
  T balance(NormalEquations<N> sums) const {
    if (sums.observations == 0) return 1;
    sums.intercept = find_intercept(model_.structure, sums);
    undo_centring(model_.structure, !sums.intercept.exists(), sums);
    const BackTransform<N> back(model_.structure, sums);
    const SymmetricMatrix<N> both = WorkingPenalty<N>{model_, sums, back}.plus_gram();
    T logs = 0, count = 0;
    for (Index j = model_.structure.implicit_intercept; j < sums.columns(); ++j) {
      const T data = rounded(sums.gram(j, j)), penalty = rounded(both(j, j) - sums.gram(j, j));
      if (data > 0 && penalty > 0) logs += std::log(data) - std::log(penalty), ++count;
    }
    return count > 0 ? std::exp(logs / count) : 1;
  }

  Point at(T log_factor) {
    settings_.penalty_factor = std::exp(log_factor);
    const Factorization<N> factor = factorize(model_, sums_);
    if (factor.drowned || factor.rank != rank_) return {log_factor};
    const Estimate<N> estimate = solve(model_, factor, sums_);
    RowMatrix<N> pull(sums_.columns(), 1);  // −λQβ, the pull of the penalty
    const RowMatrix<N> beta = with_centres(model_.structure, sums_, estimate.beta);
    WorkingPenalty<N>{model_, sums_, factor.back}.subtract_product(beta, pull);
    const T penalty = std::max(T(0), -rounded(dot(beta.data(), pull.data(), pull.size())));
    const T exact = epsilon<T> * epsilon<T> * rounded(sums_.squares[0]) + underflow_limit<T>;
    const T deviance = std::max(exact, rounded(estimate.rss[0]) + penalty);

    Point point{log_factor, true};
    point.parameters =
        sums_.gram.banded()
            ? banded_influence_trace(sums_.gram, factor.ldlt)
            : trace_of_lower(influence_matrix(sums_.gram, factor.ldlt), sums_.columns());
    if (settings_.known_variance) {
      const int unit = exponent_of(sums_.standardization.maps.back().scale) +
                       exponent_of(sums_.standardization.root_unit);
      point.value = scaled(deviance, -2 * unit), point.slope = scaled(penalty, -2 * unit);
    } else {
      const T contrasts = sums_.observations - free_dimensions();
      point.value = contrasts * std::log(deviance), point.slope = contrasts * penalty / deviance;
    }
    for (Index j = 0; j < sums_.columns(); ++j) {
      if (factor.ldlt.kept(j)) point.value -= std::log(rounded(factor.ldlt.inverse_pivot[j]));
    }
    point.value -= T(penalty_rank_) * log_factor;
    point.slope -= point.parameters - free_dimensions();
    return point;
  }

  /// The zero of the slope, by the Illinois form of false position.
  Point minimum(Point other, Point latest) {
    constexpr int most = 40;
    constexpr T settled = T(1e-10);
    for (int step = 0; step < most && latest.slope != other.slope; ++step) {
      const T move =
          latest.slope * (other.log_factor - latest.log_factor) / (latest.slope - other.slope);
      const Point next = at(latest.log_factor + move);
      if (!next.usable) break;
      if ((next.slope < 0) == (latest.slope < 0)) {
        other.slope /= 2;
      } else {
        other = latest;
      }
      latest = next;
      if (std::abs(move) < settled) break;
    }
    return latest;
  }

  Settings<T> settings_;
  Model<T> model_;
  Index penalty_rank_;
  NormalEquations<N> sums_;
  T start_ = 0;
  Index rank_ = 0;
};

/// `Method::from_sums`. The factor is chosen without the constraints.
template <class T>
FitState<T> solve_by_reml(const Model<T>& model, NormalEquations<DoubleDouble<T>>& centred) {
  if (model.structure.responses > 1) fail("choose_penalty takes one response at a time");
  Settings<T> chosen = model.settings.with_method(model.settings.constrained_method);
  chosen.penalty_factor = RestrictedLikelihood<T>(model, centred).best_factor();
  FitState<T> state = solve_extended(model.with(chosen), std::move(centred));
  state.chosen_factor.assign(1, chosen.penalty_factor);
  return state;
}
LSQ_ENTRY_POINT(solve_by_reml<double>);

template <class T>
inline constexpr Method<T> reml_method{no_plain_pass<T>, solve_by_reml<T>};

}  // namespace lsq::detail
