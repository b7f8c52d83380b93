// A least-squares problem with all done that does not depend on y.
#pragma once

#include "lsq/global/prepared/stored_columns.hpp"
#include "lsq/ols.hpp"

namespace lsq::detail {

/// The steps of `solve_extended`, split where y comes in. Its parts refer to each other, so it
/// stays in its place. It refers to the basis and the options too.
template <class T>
class PreparedProblem {
  using N = DoubleDouble<T>;

 public:
  /// `data` has no y.
  PreparedProblem(const BasisRef<T>& basis, const Dataset<T>& data, const Settings<T>& settings)
      : settings_(settings),
        structure_(basis.structure(data.x.cols), 1),
        model_{{basis, structure_}, settings_},
        rows_(data.rows() * data.inputs()) {
    settings_.check(structure_.coefficients);
    data.read(0, data.rows(), rows_.data(), data.rows());
    data_ = data.on(rows_.data(), data.rows(), data.rows());
    factor_once();
  }
  PreparedProblem(const PreparedProblem&) = delete;
  PreparedProblem& operator=(const PreparedProblem&) = delete;
  ~PreparedProblem() = default;

  /// `basis` is a copy that no other thread calls.
  void fit(const BasisRef<T>& basis, const InputView<T>& y, Bytes& out) const {
    Dataset<T> data = data_;
    data.y = y;
    require_matching(data.x, y, data.weighted() ? &data.w : nullptr);
    const auto map = columns_ && y.cols == 1 ? columns_->response_map(y, centred_) : std::nullopt;
    if (!map) return least_squares<T>(basis, data, settings_, out);

    NormalEquations<N> sums = sums_;
    sums.standardization.maps.back() = *map;
    columns_->sum_response(y, sums);
    Estimate<N> estimate = solve(model_, factor_, sums);
    FitState<T> state = shared_state_;
    if (method_) {
      method_->finish(sums, estimate, state);
    } else {
      set_responses(model_, sums, factor_, estimate, state);
    }
    Packing::pack(state, out);
  }

 private:
  /// Beyond so many B-splines, a banded fit takes less than a pass over the stored columns.
  static constexpr Index most_splines = 64;

  /// Checks the rows. It leaves no columns where the ordinary way is needed, or is quicker.
  void factor_once() {
    // The centre of a constant y shows whether the intercept can carry one.
    const Scratch<T> ones(data_.rows(), 1);
    Dataset<T> data = data_;
    data.y = make_view<T>("y", ones.data(), data.rows(), 1, 1, 0);
    sums_ = accumulate_extended<T>(model_, data, 0, data.rows());
    const Method<T>* method = settings_.method;
    if (method != nullptr && method->prepare == nullptr) return;
    if (structure_.band > 0 && structure_.coefficients > most_splines && method == nullptr) return;

    sums_ = with_intercept(model_, std::move(sums_));
    centred_ = sums_.standardization.maps.back().centre != 0;
    factor_ = factorize(model_, sums_);
    shared_state_ = fit_state(model_, sums_, factor_, solve(model_, factor_, sums_));
    shared_state_.skipped = skipped_rows(data, sums_.observations);
    if (shared_state_.has_aliased() && !settings_.penalised() && has_uneven_weights(data)) return;
    if (method != nullptr) method_ = method->prepare(model_, factor_, sums_);
    columns_.emplace(model_, data, sums_.standardization);
  }

  Settings<T> settings_;
  DesignStructure structure_;
  Model<T> model_;
  Scratch<T> rows_;  ///< x and w
  Dataset<T> data_;
  NormalEquations<N> sums_;
  bool centred_ = false;
  Factorization<N> factor_;
  FitState<T> shared_state_;
  std::unique_ptr<const PreparedMethod<T>> method_;
  std::optional<StoredColumns<T>> columns_;
};

template <class T>
std::shared_ptr<const PreparedProblem<T>> prepare_problem(const BasisRef<T>& basis,
                                                          const Dataset<T>& data,
                                                          const Settings<T>& settings) {
  if (data.x.cols == 0) fail("x has no columns");
  if (data.rows() == 0) fail("x has no rows");
  const Workspace lasting;  // sends all scratch to the heap
  return std::make_shared<const PreparedProblem<T>>(basis, data, settings);
}
LSQ_ENTRY_POINT(prepare_problem<double>);

template <class T>
void fit_prepared(const PreparedProblem<T>& problem, const BasisRef<T>& basis,
                  const InputView<T>& y, Bytes& out) {
  with_workspace<usual_workspace<T>>(Heap::allowed, [&] { problem.fit(basis, y, out); });
}
LSQ_ENTRY_POINT(fit_prepared<double>);

}  // namespace lsq::detail
