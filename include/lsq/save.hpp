// Global fits and accumulators as text that every later release opens. docs/saving.md has the
// format.
#pragma once

#include "lsq/detail/push_macros.inc"

#include "lsq/export/saved_fit.hpp"
#include "lsq/export/saved_stream.hpp"
#include "lsq/global/accumulator.hpp"

namespace lsq {

/// Writes the fit exactly, and flushes the stream. The basis is code, so `load` takes it again.
template <GlobalFit F>
void save(std::ostream& stream, const F& fit) {
  using namespace detail;
  using T = Working<typename F::Scalar>;
  const FitRef<T> erased = FitAccess::erased(fit);
  write_fit(stream, ObjectKind::of<typename F::Scalar>("fit"), erased,
            BasisMarks<T>(fit.basis(), erased.function().structure.predictors));
}

template <class B, class Scalar, int Responses, int Predictors>
void save(std::ostream& stream, const Accumulator<B, Scalar, Responses, Predictors>& accumulator) {
  using namespace detail;
  using T = Working<Scalar>;
  const StreamRef<T> erased = FitAccess::erased(accumulator);
  write_stream(
      stream, ObjectKind::of<Scalar>("accumulator"), erased,
      AccumulatorAccess::fades(accumulator) ? &AccumulatorAccess::twice_faded(accumulator).sums
                                            : nullptr,
      SavedOptions<T>(AccumulatorAccess::options(accumulator)),
      BasisMarks<T>(AccumulatorAccess::basis(accumulator), erased.unpacked_structure().predictors));
}

/// The next fit in the stream, which must have been saved with this basis. The template arguments
/// are those of Fit: `load<float>`, or for several responses `load<double, Eigen::Dynamic>`.
template <std::floating_point Scalar = double, int Responses = 1, int Predictors = Eigen::Dynamic,
          Basis<detail::Working<Scalar>> B>
[[nodiscard]] Fit<B, Scalar, Responses, detail::fixed_predictors<B>(Predictors)> load(
    std::istream& stream, const B& basis) {
  using namespace detail;
  using T = Working<Scalar>;
  RecordReader<T> in(stream, ObjectKind::of<Scalar>("fit"));
  const SavedShape shape = read_shape(in, Predictors, Responses);
  auto fit =
      FitAccess::with_basis<Fit<B, Scalar, Responses, fixed_predictors<B>(Predictors)>>(basis);
  read_fit(in, shape, BasisMarks<T>(basis, shape.predictors), FitAccess::bytes(fit));
  FitAccess::finish(fit);
  return fit;
}

/// The next accumulator in the stream, with its options. Its `constraints` and `choose_penalty` are
/// code, like the basis: give them again. Any that differ from the saved ones are an Error.
template <std::floating_point Scalar = double, int Responses = 1, int Predictors = Eigen::Dynamic,
          Basis<detail::Working<Scalar>> B>
[[nodiscard]] Accumulator<B, Scalar, Responses, Predictors> load_accumulator(
    std::istream& stream, const B& basis, const Options& options = {}) {
  using namespace detail;
  using T = Working<Scalar>;
  RecordReader<T> in(stream, ObjectKind::of<Scalar>("accumulator"));
  const auto [d, k] = read_shape(in, Predictors, Responses);
  const BasisMarks<T> marks(basis, d);
  const DesignStructure structure(marks.whole().basis.structure(d), k);
  design_records(in, structure, marks);
  SavedOptions<T> saved(options);
  saved.records(in, structure.coefficients);
  Accumulator<B, Scalar, Responses, Predictors> accumulator(
      basis, d, k, saved.completing(options, structure.coefficients));
  read_stream(in, structure, marks, AccumulatorAccess::rows<StreamRows<T>>(accumulator));
  return accumulator;
}

}  // namespace lsq

#include "lsq/detail/pop_macros.inc"
