// A local fit without its types: its data, the bandwidth that it settled on, and its reweighting.
#pragma once

#include "lsq/detail/compiled.hpp"
#include "lsq/local/automatic/choice.hpp"
#include "lsq/local/robust.hpp"
#include "lsq/local/search.hpp"

namespace lsq::detail::local {

/// The plain smoother, and after reweighting one for each response.
template <class T>
struct Smoothers {
  SharedSmoother<T> plain;
  std::vector<SharedSmoother<T>> robust;

  /// Those that give the fit's values: one for all responses, or one for each.
  [[nodiscard]] Index count() const {
    return std::max<Index>(static_cast<Index>(robust.size()), 1);
  }
  const Smoother<T>& operator[](Index r) const {
    return robust.empty() ? *plain : *robust.data()[r];
  }
};

template <class T>
LSQ_COLD Smoothers<T> build_smoothers(const std::shared_ptr<const Weights<T>>& weights,
                                      const KernelFunction<T>& kernel, Radius<T> radius,
                                      int iterations) {
  const TrainingData<T>& training = weights->training;
  Smoothers<T> smoothers{std::make_shared<Smoother<T>>(weights, kernel, radius), {}};
  for (Index r = 0; r < training.y.cols && iterations > 0; ++r) {
    SharedSmoother<T> alone = smoothers.plain;
    if (training.y.cols > 1) alone = with_weights(*alone, training, Range{r, r + 1});
    smoothers.robust.push_back(reweighted(alone, iterations));
  }
  return smoothers;
}

template <class T>
LSQ_COLD Smoothers<T> smoothers_for(const TrainingData<T>& training,
                                    const KernelFunction<T>& kernel, const BandwidthSpec& spec,
                                    int iterations) {
  if (iterations < 0) fail("robust_iterations is ", iterations, ", which is negative");
  const auto weights = std::make_shared<const Weights<T>>(training, Range{0, training.y.cols});
  const auto radius_under = [&](const std::shared_ptr<const Weights<T>>& chosen) {
    return spec.search ? searched_radius(chosen, kernel, spec)
                       : given_radius(training, kernel, spec);
  };
  Smoothers<T> smoothers = build_smoothers(weights, kernel, radius_under(weights), iterations);
  if (!spec.search || smoothers.count() > 1 || !smoothers[0].weights().reweighted()) {
    return smoothers;
  }
  // Outliers drive the first search to a wide bandwidth, so search again with them weighted down.
  return build_smoothers(weights, kernel,
                         radius_under({smoothers.robust[0], &smoothers[0].weights()}), iterations);
}

/// The estimate of σ for each response, in the solver's weights, and its degrees of freedom.
template <class T>
struct Noise {
  List<T> scales;
  T freedom = 0;
};

template <class T>
class HonestBand;

template <class T>
struct LocalFitState {
  std::shared_ptr<const void> basis_owner;
  BasisRef<T> basis;
  KernelFunction<T> kernel;
  BandwidthSpec spec;
  LocalOptions options;
  TrainingData<T> training;
  Smoothers<T> smoothers;

  /// What stats/ has worked out so far.
  Lazy<std::shared_ptr<const Scores<T>>> scores;
  Lazy<Noise<T>> noise;
  Lazy<T> band_freedom;
  Lazy<std::shared_ptr<const HonestBand<T>>> honest_band;

  LSQ_COLD LocalFitState(std::shared_ptr<const void> owner, const LocalInput<T>& input)
      : basis_owner(std::move(owner)),
        basis(input.basis),
        kernel(input.kernel),
        spec(input.bandwidth),
        options(input.options),
        training(training_data(input)),
        smoothers(smoothers_for(training, kernel, spec, input.options.robust_iterations)) {}
};

/// A bandwidth carries its choice for double only.
template <class T>
BandwidthSpec chosen_bandwidth(const LocalInput<T>& input) {
  if (!input.bandwidth.choose) return input.bandwidth;
  if constexpr (std::same_as<T, double>) {
    return input.bandwidth.choose(input);
  } else {
    return automatic_choice(input);
  }
}

/// `owner` keeps the basis alive.
template <class T>
std::shared_ptr<const LocalFitState<T>> local_fit(std::shared_ptr<const void> owner,
                                                  const LocalInput<T>& input) {
  return std::make_shared<const LocalFitState<T>>(std::move(owner),
                                                  with_bandwidth(input, chosen_bandwidth(input)));
}
LSQ_ENTRY_POINT(local_fit<double>);

/// The bandwidth in use, in the user's units.
template <class T>
BandwidthSpec bandwidth_of(const LocalFitState<T>& fit) {
  const Radius<T> radius = fit.smoothers.plain->radius();
  BandwidthSpec spec = fit.spec;
  spec.search = nullptr;
  if (!std::exchange(spec.default_basis, false)) spec.degree = 1;
  if (radius.neighbours > 0 && radius.scale == 1) {
    spec.kind = BandwidthSpec::Kind::neighbours;
    spec.amount = static_cast<double>(radius.neighbours);
  } else if (fit.spec.search) {
    for (const T divisor : fit.training.divisors) {
      spec.widths.push_back(
          static_cast<double>(fit.kernel.width(radius.scale / fit.training.unit * divisor)));
    }
    if (!std::exchange(spec.normalized, false)) spec.widths.resize(1);
  }
  return spec;
}
LSQ_ENTRY_POINT(bandwidth_of<double>);

}  // namespace lsq::detail::local
