// Least squares under linear constraints. The sum of squares is its least value plus ‖β − β̂‖² in
// the metric of XᵀWX + P, so the solution is the feasible β nearest to the free one.
#pragma once

#include "lsq/detail/linalg/active_set.hpp"
#include "lsq/global/solve/constraint_rows.hpp"
#include "lsq/global/solve/extended.hpp"

namespace lsq::detail {

template <class T>
class ConstrainedProblem {
  using N = DoubleDouble<T>;
  using Outcome = typename ActiveSet<N>::Outcome;

 public:
  ConstrainedProblem(const Model<T>& model, const Factorization<N>& factor,
                     const NormalEquations<N>& sums)
      : model_(model),
        factor_(factor),
        sums_(sums),
        rows_(model, sums, factor.back),
        solver_(root_of_inverse(factor.ldlt, first(), 1 / faint_pivot()), cleaned(rows_.normals()),
                rows_.equalities()),
        noise_(rounding_of_roots()) {}

  /// The same problem for sums that differ only in their responses.
  ConstrainedProblem(const ConstrainedProblem& other, const NormalEquations<N>& sums)
      : model_(other.model_),
        factor_(other.factor_),
        sums_(sums),
        rows_(other.rows_, sums),
        solver_(other.solver_),
        noise_(other.noise_) {}

  /// Moves the free estimate to the constrained one.
  void adjust(Estimate<N>& estimate) {
    const Index k = sums_.responses();
    RowMatrix<N> beta = transposed(estimate.beta);
    RowMatrix<char> tight(k, rows_.size());
    for (Index r = 0; r < k; ++r) {
      solve_response(r, beta.row(r), tight.row(r));
      shared_ = shared_ && std::equal(tight.row(0), tight.row(1), tight.row(r));
    }
    estimate.step = estimate.beta = transposed(beta);
    estimate.back = factor_.back;

    RowMatrix<N> gradient = sums_.cross;
    sums_.gram.subtract_product(gradient.data(), estimate.beta.data(), k);
    estimate.rss = sums_.squares;
    subtract_inner_products(estimate.beta, sums_.cross, estimate.rss);
    subtract_inner_products(estimate.beta, gradient, estimate.rss);

    estimate.theta = with_centres(model_.structure, sums_, estimate.beta);
    factor_.back.map.on_coefficients(estimate.theta.data(), k);
    for (Index r = 0; r < k; ++r) remove_rounding(r, beta.row(r), tight.row(r), estimate.theta);
  }

  /// Has the active constraints count as equalities, in the fit at an adjusted estimate.
  void restrict(const Estimate<N>& estimate, FitState<T>& fit) const {
    const Index p = model_.structure.coefficients, m = sums_.columns();
    if (shared_ && solver_.active().empty() && factor_.rank == p) return;
    for (Index at = 0; at < fit.coefficients.size(); ++at) {
      const Index j = at % p + first(), r = at / p;
      fit.coefficients[at] = scaled(rounded(estimate.theta(j, r)), exponent(j, r));
    }
    fit.squares = sums_of_squares(sums_, estimate.rss, fit.flags.has_intercept, false);
    fit.flags.constrained = true;
    if (!shared_) {
      fit.parameters = not_a_number<T>;
      return;
    }
    fit.flags.excludes_null = fit.flags.has_intercept && !sums_.intercept.exists();
    for (const Index i : solver_.active()) fit.flags.excludes_null |= !rows_.origin(i).homogeneous;

    RowMatrix<N> free = solver_.free_directions();
    const Scratch<Index> aliased = split_off_undetermined(free);
    fit.rank = p - aliased.size();
    fit.restriction.assign_zeros((2 * m + aliased.size()) * m);
    store_roots(free, aliased.size(), fit);
    store_relations(free, aliased, fit);
    fit.parameters = fit.penalised() ? influence_trace(fit) : T(free.rows() - aliased.size());
  }

 private:
  /// Constraints may determine a dependent column, so it takes part, held by a ridge of this share
  /// of the weight: too faint to show in the result, and well within extended precision.
  static constexpr T faint = epsilon<T> / 256;

  [[nodiscard]] Index first() const { return model_.structure.implicit_intercept; }
  [[nodiscard]] T faint_pivot() const { return faint * rounded(sums_.gram(0, 0)); }
  /// θ is 2 to this power times `Estimate::theta`.
  [[nodiscard]] int exponent(Index j, Index r) const {
    return factor_.back.exponents[j] - exponent_of(response_map(r).scale);
  }
  [[nodiscard]] const AffineMap<T>& response_map(Index r) const {
    return sums_.standardization.maps[model_.structure.response_variable(r)];
  }

  /// A normal that obeys the relation of a dependent column but for rounding is made to obey it.
  [[nodiscard]] RowMatrix<N> cleaned(RowMatrix<N> normals) const {
    const Index m = sums_.columns();
    Scratch<T> sizes(m);
    for (Index j = first(); j < m; ++j) {
      if (factor_.ldlt.kept(j)) continue;
      const Scratch<N> null = factor_.ldlt.residual_weights(j);
      const T one_row = factor_.slack(model_, sums_, j) / std::sqrt(rounded(sums_.gram(0, 0)));
      for (Index i = 0; i < normals.rows(); ++i) {
        for (Index c = 0; c < m; ++c) sizes[c] = std::abs(rounded(normals(i, c)));
        const N breach = dot(normals.row(i), null.data(), m);
        const T rounding = model_.settings.tolerances.rank * absolute_sum(null, sizes.data()) +
                           one_row * *std::max_element(sizes.begin(), sizes.end());
        if (std::abs(rounded(breach)) <= rounding) normals(i, j) -= breach;
      }
    }
    return normals;
  }

  /// `tight` receives 1 for each active constraint.
  void solve_response(Index r, N* beta, char* tight) {
    Scratch<N> limits(rows_.size()), start(sums_.columns());
    Scratch<T> blur(rows_.size());
    for (Index i = 0; i < rows_.size(); ++i) {
      limits[i] = rows_.limit(i, r).working, blur[i] = rows_.limit(i, r).blur;
    }
    std::copy_n(beta, start.size(), start.data());
    const Outcome outcome = solver_.solve(beta, limits.data(), blur.data());
    if (outcome == Outcome::cycling) fail("the constraints are too nearly dependent to be solved");
    if (solver_.met_dependence()) require_resolved(1, 1);
    if (outcome == Outcome::contradiction) {
      fail(rows_.named(solver_.active()),
           solver_.active().size() > 1 ? " contradict each other" : " cannot hold in this basis");
    }
    for (const Index i : solver_.active()) tight[i] = 1;
    if (factor_.rank < model_.structure.coefficients) undo_drift(start.data(), beta);
  }

  /// Fails if the rounding of a β of this size shows in a θ of that size, as it may where
  /// constraints keep the coefficients of high powers from growing with the offset.
  void require_resolved(T beta, T theta) const {
    const T error = epsilon<T> * epsilon<T> * rows_.magnification() * beta;
    if (error <= std::sqrt(epsilon<T>) / 16 * theta) return;
    fail(
        "these constraints on the coefficients of high powers are past the limit of the "
        "precision so far from zero. Subtract an origin from x.");
  }

  /// The faint ridge lets rounding move an undetermined coefficient a little.
  void undo_drift(const N* start, N* beta) const {
    RowMatrix<N> free = solver_.free_directions();
    const T little = std::sqrt(epsilon<T>) * largest(beta);
    for (Index at = 0; const Index j : split_off_undetermined(free)) {
      const N drift = beta[j] - start[j];
      if (std::abs(rounded(drift)) <= little) {
        axpy(beta, free.row(at), -drift / free(at, j), free.cols());
      }
      ++at;
    }
  }

  [[nodiscard]] T largest(const N* beta) const {
    T size = 0;
    for (Index j = 0; j < sums_.columns(); ++j) size = std::max(size, std::abs(rounded(beta[j])));
    return size;
  }

  /// A coefficient that is all but 0, or at or past its bound, becomes just that.
  void remove_rounding(Index r, const N* beta, const char* tight, RowMatrix<N>& theta) const {
    constexpr T extended = 256 * epsilon<T>;  // times ε: the rounding of the back transform
    const AffineMap<T>& map = response_map(r);
    const T size = largest(beta) + std::abs(map.centre) * map.scale, zero = epsilon<T> * size;
    T largest_theta = size;
    for (Index j = first(); j < sums_.columns(); ++j) {
      const T least = factor_.ldlt.kept(j) ? extended * zero : zero;
      if (std::abs(rounded(theta(j, r))) <= least) theta(j, r) = N(0);
      largest_theta = std::max(largest_theta, std::abs(rounded(theta(j, r))));
    }
    for (Index i = 0; i < rows_.size(); ++i) {
      const auto& from = rows_.origin(i);
      if (from.column < 0) continue;
      const T bound = scaled(rows_.limit(i, r).given / from.factor, -exponent(from.column, r));
      N& value = theta(from.column, r);
      if (tight[i] != 0) require_resolved(size, largest_theta);
      if (tight[i] != 0 || from.factor * (rounded(value) - bound) < 0) value = N(bound);
    }
  }

  /// Turns the directions that neither the data nor the active constraints determine into the
  /// first rows. Returns the column that is aliased for each, the last column first.
  Scratch<Index> split_off_undetermined(RowMatrix<N>& free) const {
    Scratch<Index> aliased;
    Scratch<N> entries(free.rows()), room(free.cols());
    for (Index j = free.cols() - 1; j >= first(); --j) {
      if (factor_.ldlt.kept(j)) continue;
      T variance = 0;  // times the faint pivot it is near 1, or near `faint` if determined
      for (Index i = aliased.size(); i < free.rows(); ++i) {
        entries[i] = free(i, j);
        variance += rounded(entries[i]) * rounded(entries[i]);
      }
      if (variance * faint_pivot() < std::sqrt(faint)) continue;
      concentrate(free, aliased.size(), entries.data(), room.data());
      aliased.push_back(j);
    }
    return aliased;
  }

  /// For each of the user's coefficients: a smaller entry of its root is rounding.
  [[nodiscard]] Scratch<T> rounding_of_roots() const {
    constexpr T fixed = 4096 * epsilon<T> * epsilon<T>;  // of its error without constraints
    RowMatrix<N> root = transposed(solver_.root());
    factor_.back.map.on_coefficients(root.data(), root.cols());
    Scratch<T> noise(root.rows());
    for (Index j = 0; j < noise.size(); ++j) {
      noise[j] = fixed * std::sqrt(rounded(dot(root.row(j), root.row(j), root.cols())));
    }
    return noise;
  }

  /// The rows of `free` from `start` on, over the working and over the user's coefficients.
  void store_roots(const RowMatrix<N>& free, Index start, FitState<T>& fit) const {
    const Index m = sums_.columns();
    RowMatrix<N> users = transposed(free);
    factor_.back.map.on_coefficients(users.data(), users.cols());
    for (Index j = 0; j < m; ++j) {
      for (Index i = start; i < free.rows(); ++i) {
        const Index at = j * m + m - 1 - (i - start);  // clear of the implicit ones
        fit.restriction[at] = rounded(free(i, j));
        if (std::abs(rounded(users(j, i))) > noise_[j]) {
          fit.restriction[m * m + at] = rounded(users(j, i));
        }
      }
    }
  }

  /// Marks the dependent columns that the constraints determine as kept, and gives each other one
  /// its null vector and slack.
  void store_relations(const RowMatrix<N>& free, const Scratch<Index>& aliased,
                       FitState<T>& fit) const {
    const Index m = sums_.columns(), count = aliased.size();
    Scratch<T> slack(count, 0);
    for (Index j = first(), dependent = 0; j < m; ++j) {
      for (Index a = 0; a < count; ++a) {
        const T weight = rounded(free(a, j) / free(a, aliased[a]));
        fit.restriction[(2 * m + count - 1 - a) * m + j] = weight;
        if (!factor_.ldlt.kept(j)) slack[count - 1 - a] += std::abs(weight) * fit.slack[dependent];
      }
      if (factor_.ldlt.kept(j)) continue;
      ++dependent;
      if (std::count(aliased.begin(), aliased.end(), j) == 0) {
        fit.factor.inverse_pivot[j] = 1 / faint_pivot();
      }
    }
    fit.slack = slack;
  }

  const Model<T>& model_;
  const Factorization<N>& factor_;
  const NormalEquations<N>& sums_;
  ConstraintRows<T> rows_;
  ActiveSet<N> solver_;
  Scratch<T> noise_;
  bool shared_ = true;  ///< whether all responses have the same active constraints
};

/// `Method::from_sums`.
template <class T>
FitState<T> solve_constrained(const Model<T>& model, NormalEquations<DoubleDouble<T>>& centred) {
  const auto sums = with_intercept(model, std::move(centred));
  const auto factor = factorize(model, sums);
  auto estimate = solve(model, factor, sums);
  ConstrainedProblem<T> problem(model, factor, sums);
  problem.adjust(estimate);
  FitState<T> fit = fit_state(model, sums, factor, estimate);
  problem.restrict(estimate, fit);
  return fit;
}
LSQ_ENTRY_POINT(solve_constrained<double>);

template <class T>
class PreparedConstraints final : public PreparedMethod<T> {
  using N = DoubleDouble<T>;

 public:
  PreparedConstraints(const Model<T>& model, const Factorization<N>& factor,
                      const NormalEquations<N>& sums)
      : model_(model), factor_(factor), problem_(model, factor, sums) {}

  void finish(const NormalEquations<N>& sums, Estimate<N>& estimate,
              FitState<T>& fit) const override {
    ConstrainedProblem<T> problem(problem_, sums);
    problem.adjust(estimate);
    set_responses(model_, sums, factor_, estimate, fit);
    problem.restrict(estimate, fit);
  }

 private:
  const Model<T>& model_;
  const Factorization<N>& factor_;
  ConstrainedProblem<T> problem_;
};

/// `Method::prepare`.
template <class T>
std::unique_ptr<const PreparedMethod<T>> prepare_constrained(
    const Model<T>& model, const Factorization<DoubleDouble<T>>& factor,
    const NormalEquations<DoubleDouble<T>>& sums) {
  return std::make_unique<PreparedConstraints<T>>(model, factor, sums);
}
LSQ_ENTRY_POINT(prepare_constrained<double>);

template <class T>
inline constexpr Method<T> constrained_method{no_plain_pass<T>, solve_constrained<T>,
                                              prepare_constrained<T>};

}  // namespace lsq::detail
