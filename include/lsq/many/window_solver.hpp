// The steps of `ols` on one window at a time, for the windows that the lanes leave open.
#pragma once

#include "lsq/global/solve/determined.hpp"
#include "lsq/global/solve/error_estimate.hpp"
#include "lsq/global/solve/extended.hpp"
#include "lsq/global/stats/covariance.hpp"
#include "lsq/many/windows.hpp"

namespace lsq::detail {

template <class T>
class WindowSolver {
  using Extended = NormalEquations<DoubleDouble<T>>;

 public:
  WindowSolver(const Model<T>& model, const Windows& windows, const FitTable<T>& table)
      : model_(model), structure_(model.structure), windows_(windows), table_(table) {}

  [[nodiscard]] bool needs_rows() const {
    return model_.settings.method != nullptr && model_.settings.method->from_sums == nullptr;
  }

  /// Returns false where plain precision falls short. It gives no statistics.
  bool try_plain(Index window, NormalEquations<T> centred) const {
    const auto sums = with_intercept(model_, std::move(centred));
    const auto factor = factorize(model_, sums);
    const auto estimate = solve(model_, factor, sums);
    return assess(model_, sums, factor, estimate) == NextStep::accept &&
           write_only_coefficients(window, sums, factor, estimate);
  }

  void from_sums(Index window, Extended centred) const {
    if (model_.settings.solver != nullptr) {
      return write_by_method(window, solve_extended(model_, centred), [&] { return centred; });
    }
    auto sums = with_intercept(model_, std::move(centred));
    const auto factor = factorize(model_, sums);
    const auto estimate = solve(model_, factor, sums);
    if (table_.has_statistics() || !write_only_coefficients(window, sums, factor, estimate)) {
      write(window, fit_state(model_, sums, factor, estimate));
    }
    if (factor.rank < structure_.coefficients) erase_undetermined(window, sums, factor);
  }

  /// From the window's own rows, which a loss needs.
  void from_rows(Index window, const Dataset<T>& data) const {
    const Range rows = windows_[window];
    const auto centred = [&] { return accumulate_extended<T>(model_, data, rows.begin, rows.end); };
    if (!needs_rows()) return from_sums(window, centred());

    Scratch<T> copy(rows.size() * data.inputs());
    data.read(rows.begin, rows.size(), copy.data(), rows.size());
    const Dataset<T> own = data.on(copy.data(), rows.size(), rows.size());
    std::optional<FitState<T>> fit = model_.settings.solver(model_, own);
    if (!fit) fit = solve_extended(model_, own);
    write_by_method(window, *fit, centred);
  }

 private:
  [[nodiscard]] Index columns() const { return structure_.coefficients * structure_.responses; }
  T& cell(T* numbers, Index window, Index column) const {
    return numbers[column * windows_.count + window];
  }

  /// Returns false if it takes the whole fit to tell whether float can hold them.
  template <class N>
  bool write_only_coefficients(Index window, const NormalEquations<N>& sums,
                               const Factorization<N>& factor, const Estimate<N>& estimate) const {
    using Limits = std::numeric_limits<float>;
    write_coefficients(structure_, sums, factor, estimate, table_.coefficients + window,
                       windows_.count);
    for (Index c = 0; c < columns() && table_.for_float; ++c) {
      const T size = std::abs(cell(table_.coefficients, window, c));
      if (size > T{Limits::max()} || (size > 0 && size < T{Limits::min()})) return false;
    }
    return true;
  }

  void write(Index window, const FitState<T>& fit) const {
    const auto write_terms = [&](T* out, const Scratch<T>& numbers) {
      if (table_.for_float) require_in_range<float>(fit, numbers);
      for (Index c = 0; c < columns(); ++c) cell(out, window, c) = numbers[c];
    };
    write_terms(table_.coefficients, fit.coefficients);
    if (!table_.has_statistics()) return;
    write_terms(table_.standard_errors, standard_errors_of(fit));
    for (Index r = 0; r < structure_.responses; ++r) {
      const Inference<T> inference(fit, r);
      cell(table_.sigma, window, r) = inference.sigma();
      cell(table_.r_squared, window, r) = inference.r_squared();
    }
  }

  /// A method may determine what the rows leave open. If not all of it, all of it is erased.
  template <class Sums>
  void write_by_method(Index window, const FitState<T>& fit, const Sums& centred) const {
    write(window, fit);
    if (!fit.has_aliased()) return;
    const Extended sums = with_intercept(model_, centred());
    erase_undetermined(window, sums, factorize(model_, sums));
    for (Index j = 0; j < structure_.coefficients; ++j) {
      if (!fit.kept(j)) erase(window, j);
    }
  }

  void erase_undetermined(Index window, const Extended& sums,
                          const Factorization<DoubleDouble<T>>& factor) const {
    const Scratch<char> undetermined = undetermined_columns(model_, sums, factor);
    for (Index j = 0; j < structure_.coefficients; ++j) {
      if (undetermined[j + structure_.implicit_intercept] != 0) erase(window, j);
    }
  }

  /// Sets coefficient j of each response to NaN.
  void erase(Index window, Index j) const {
    for (Index c = j; c < columns(); c += structure_.coefficients) {
      cell(table_.coefficients, window, c) = not_a_number<T>;
      if (table_.has_statistics()) cell(table_.standard_errors, window, c) = not_a_number<T>;
    }
  }

  const Model<T>& model_;
  const DesignStructure& structure_;
  const Windows& windows_;
  const FitTable<T>& table_;
};

}  // namespace lsq::detail
