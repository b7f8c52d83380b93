// The data with their weights and their bandwidth: a linear smoother, fitted = L·y.
#pragma once

#include "lsq/detail/parallel.hpp"
#include "lsq/local/index/kth_neighbour.hpp"
#include "lsq/local/methods/gauss_transform.hpp"

namespace lsq::detail::local {

/// A bandwidth in the solver's terms: a radius of `scale`, or of that times a neighbour's distance.
template <class T>
struct Radius {
  T scale = 1;
  Index neighbours = 0;
  const WidthProfile* profile = nullptr;  ///< in the place of neighbours; the fit keeps it alive

  [[nodiscard]] bool is_fixed() const { return neighbours == 0 && profile == nullptr; }
};

template <class T>
Radius<T> given_radius(const TrainingData<T>& training, const KernelFunction<T>& kernel,
                       const BandwidthSpec& spec) {
  if (spec.kind == BandwidthSpec::Kind::widths) {
    return {training.fixed_radius(kernel, spec), 0, spec.profile.get()};
  }
  const bool widened = spec.kind == BandwidthSpec::Kind::fraction && spec.amount > 1;
  return {widened ? std::sqrt(std::min(T(spec.amount), kernel.endless)) : 1,
          spec.neighbours_among(training.rows())};
}

/// Whether `count` queries are work enough to start threads for.
template <class T>
bool worth_threads(const LocalProblem<T>& problem, Index count) {
  constexpr std::int64_t typical_window = 2000, least_pairs = 4'000'000;
  return problem.kernel.thread_safe &&
         count * std::min<std::int64_t>(problem.training.rows(), typical_window) >= least_pairs;
}

/// It keeps what is worth keeping between queries. cascade.hpp answers those.
template <class T>
class Smoother {
 public:
  Smoother(std::shared_ptr<const Weights<T>> weights, const KernelFunction<T>& kernel,
           Radius<T> radius)
      : weights_(std::move(weights)), kernel_(kernel), radius_(radius) {}

  /// The same windows under other weights.
  Smoother(const Smoother& other, std::shared_ptr<const Weights<T>> weights)
      : Smoother(std::move(weights), other.kernel_, other.radius_) {
    point_radii_ = other.point_radii_;
  }

  [[nodiscard]] const Weights<T>& weights() const { return *weights_; }
  [[nodiscard]] const TrainingData<T>& training() const { return weights_->training; }
  [[nodiscard]] const Radius<T>& radius() const { return radius_; }
  [[nodiscard]] const GaussTransforms<T>& transforms() const { return transforms_; }

  [[nodiscard]] LocalProblem<T> problem(Request request) const {
    return {training(),
            *weights_,
            kernel_,
            request,
            radius_.is_fixed() ? bounded(radius_.scale) : 0,
            radius_.profile};
  }
  [[nodiscard]] SortedProblem<T> sorted_problem(Request request) const {
    return {problem(request), training().points(), weights_->point_weights()};
  }

  /// Sorted records as queries. `radii` receives their radii unless those are fixed, and must
  /// outlive them.
  [[nodiscard]] Queries<T> queries(const Columns<T>& records, List<T>& radii) const {
    if (radius_.is_fixed()) return {records, bounded(radius_.scale)};
    radii = radii_of(records);
    return {records, 0, radii.data()};
  }

  /// The same for the points of the data, whose radii are kept.
  [[nodiscard]] Queries<T> points_as_queries() const {
    const Columns<T>& records = training().points().records();
    if (radius_.is_fixed()) return {records, bounded(radius_.scale)};
    return {records, 0, point_radii_->get([&] { return radii_of(records); }).data()};
  }

 private:
  /// Radii beyond these act as these do, and would overflow.
  static T bounded(T radius) {
    constexpr T largest = T(1e100);
    return radius == 0 ? 0 : std::clamp(radius, 1 / largest, largest);
  }

  [[nodiscard]] LSQ_NOINLINE List<T> radii_of(const Columns<T>& records) const {
    constexpr Index task_size = 1024;
    const Index count = records.rows;
    List<T> radii(count);
    if (radius_.profile != nullptr) {
      for (Index q = 0; q < count; ++q) {
        const T factor = (*radius_.profile)(records(q, 0));
        radii[q] = bounded(radius_.scale * kernel_.radius(factor) / kernel_.radius(1));
      }
      return radii;
    }
    const SortedPoints<T>& points = training().points();
    parallel_for(
        (count + task_size - 1) / task_size, worth_threads(problem({}), count), [&](Index task) {
          const Range part{task * task_size, std::min(count, (task + 1) * task_size)};
          neighbour_distances(points, training().rows(), records, part, radius_.neighbours,
                              &radii[part.begin]);
          for (Index q = part.begin; q < part.end; ++q) {
            const T k = radii[q] * radius_.scale;
            radii[q] = bounded(
                kernel_.family == Family::exponential ? kernel_.radius(k) / training().unit : k);
          }
        });
    return radii;
  }

  std::shared_ptr<const Weights<T>> weights_;
  const KernelFunction<T>& kernel_;
  Radius<T> radius_;
  std::shared_ptr<Lazy<List<T>>> point_radii_ = std::make_shared<Lazy<List<T>>>();
  GaussTransforms<T> transforms_;
};

template <class T>
using SharedSmoother = std::shared_ptr<const Smoother<T>>;

/// The same windows under the Weights that the arguments make.
template <class T, class... Arguments>
LSQ_NOINLINE SharedSmoother<T> with_weights(const Smoother<T>& smoother,
                                            const Arguments&... arguments) {
  return std::make_shared<Smoother<T>>(smoother, std::make_shared<const Weights<T>>(arguments...));
}

}  // namespace lsq::detail::local
