// The automatic bandwidth: which rows count, and which search serves them.
#pragma once

#include "lsq/detail/compiled.hpp"
#include "lsq/local/automatic/curve.hpp"
#include "lsq/local/automatic/surface.hpp"
#include "lsq/local/robust.hpp"

namespace lsq::detail::local {

template <class T>
LSQ_COLD BandwidthSpec plain_choice(const LocalInput<T>& input) {
  const TrainingData<T> training =  // any window will do that has no width
      training_data(with_bandwidth(input, {.kind = BandwidthSpec::Kind::neighbours, .amount = 1}));
  if (const Index copies = copies_of_data(training); copies > 1) {
    return plain_choice(with_rows(input, training, thinned_rows(training, copies)));
  }
  const LocalPolynomial<T>& model = training.model;
  const bool is_curve = model.predictors == 1 && model.polynomial &&
                        model.degree <= Sketch::highest_degree &&
                        input.kernel.family == Family::gaussian;
  const Range degrees{model.degree, model.degree + (input.bandwidth.default_basis ? 2 : 1)};
  BandwidthSpec spec =
      is_curve ? curve_bandwidth(training, degrees) : surface_bandwidth(input, training);
  spec.default_basis = input.bandwidth.default_basis;
  spec.honest_bands = true;
  return spec;
}

/// Outliers drive a search to a wide bandwidth. So it is repeated without the rows that a robust
/// fit rejects, until those stay the same.
template <class T>
BandwidthSpec automatic_choice(const LocalInput<T>& input) {
  constexpr int most_rounds = 5;
  BandwidthSpec spec = plain_choice(input);
  List<Index> before;
  for (int round = 0; round < most_rounds && input.options.robust_iterations > 0; ++round) {
    const TrainingData<T> training = training_data(with_bandwidth(input, spec));
    if (round == 0) before = indices({0, training.rows()});
    List<Index> kept = indices({0, training.rows()});
    for (Index r = 0; r < training.y.cols; ++r) {
      const SharedSmoother<T> robust =
          reweighted<T>(std::make_shared<Smoother<T>>(
                            std::make_shared<const Weights<T>>(training, Range{r, r + 1}),
                            input.kernel, given_radius(training, input.kernel, spec)),
                        input.options.robust_iterations);
      const auto rejected = [&](Index row) { return robust->weights().robustness(row) == 0; };
      kept.resize(std::remove_if(kept.begin(), kept.end(), rejected) - kept.begin());
    }
    if (2 * kept.size() <= training.rows() ||
        std::equal(kept.begin(), kept.end(), before.begin(), before.end())) {
      break;
    }
    spec = plain_choice(with_rows(input, training, kept));
    before = kept;
  }
  return spec;
}
LSQ_ENTRY_POINT(automatic_choice<double>);

}  // namespace lsq::detail::local
