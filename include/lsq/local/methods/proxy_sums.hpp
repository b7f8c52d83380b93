// Lone queries on a line in logarithmic time: direct sums, with proxies in the place of each run of
// points over which the kernel is a polynomial, or as good as one.
#pragma once

#include <numeric>

#include "lsq/local/methods/direct.hpp"

namespace lsq::detail::local {

template <class T>
class ProxySums {
 public:
  static bool applies(const SortedProblem<T>& problem, Effort /*effort*/, Index /*count*/) {
    constexpr Index highest_degree = 3;  // its square times the tricube is of degree 15
    return problem.points.count() >= 2 * fewest_points && can_slide(problem) &&
           problem.model().predictors == 1 && problem.training.is_surface() &&
           problem.model().degree <= highest_degree && !problem.request.variance &&
           (std::same_as<T, double> || !problem.kernel.decays()) &&
           problem.points.rows() == problem.training.rows();
  }

  ProxySums(const SortedProblem<T>& problem, const Queries<T>& queries, Outputs<T> out,
            Effort /*effort*/)
      : problem_(problem),
        kernel_(problem.kernel),
        points_(problem.points),
        queries_(queries),
        centre_(problem.model()),
        systems_(problem, queries, centre_, out) {
    constexpr Index usual_runs = 40;
    pieces_.reserve(usual_runs);
    runs_.reserve(usual_runs);
  }

  /// What it does not answer is for the direct sums.
  void answer(Group queries, Rejected& rejected) {
    for (const Index q : queries) answer(q, rejected.skipped);
  }

 private:
  using Tree = ProxyTree<T>;

  /// In a window. Fewer are summed as quickly themselves.
  static constexpr Index fewest_points = 1024;

  /// A run that proxies stand in for.
  struct Run {
    T near, far;  ///< the u of its ends
    Range proxies;
  };

  void answer(Index q, List<Index>& open) {
    query_ = queries_(q, 0), radius_ = queries_.radius(q);
    if (radius_ == 0) return open.push_back(q);
    const Keyed<T> nearest = points_.nearest(queries_, q, box_);
    gap_ = nearest.key / radius_;
    const T cutoff = kernel_.cutoff(gap_, problem_.truncation_exponent());
    const Range window = points_.near({query_, query_}, cutoff * radius_);
    const Tree* tree =
        window.size() >= fewest_points ? problem_.weights.proxy_tree(window.size()) : nullptr;
    if (tree == nullptr) return open.push_back(q);

    const PointWeights<T> weights{tree->weights(), tree->means()};
    const SortedProblem<T> condensed{problem_, tree->points(), weights};
    const Index middle = nearest.index + Index{points_.line()[nearest.index] < query_};
    pieces_.clear();
    runs_.clear();
    cover(*tree, {window.begin, std::max(middle, window.begin)});
    cover(*tree, {std::min(middle, window.end), window.end});

    centre_.place(points_.records(), nearest.index, radius_);
    systems_.start({&q, 1}, 0);
    if (kernel_.decays() && window.size() < points_.count()) {
      systems_.add_tail_error(problem_.point_weights.total, cutoff, (cutoff + gap_) * radius_);
    }
    add_proxy_errors(weights.weights.data);
    PointBlock<T> block(condensed);
    add_points(block, pieces_, systems_);
    systems_.solve(open);
  }

  /// Takes the longest runs that will do for points on one side of the query.
  void cover(const Tree& tree, Range side) {
    for (Index first = side.begin; first < side.end;) {
      Index level = -1;
      for (Index length = Tree::leaf; first % length == 0 && first + length <= side.end;
           length *= 2, ++level) {
        if (kernel_.decays() && is_too_rough(run_of(first, length))) break;
      }
      const Index end = level < 0 ? std::min(side.end, round_up(first + 1, Tree::leaf))
                                  : first + (Tree::leaf << level);
      pieces_.push_back(level < 0 ? Range{first, end} : tree.proxies(level, first));
      tree.fetch(pieces_.back());
      if (level >= 0) runs_.push_back(run_of(first, end - first, pieces_.back()));
      first = end;
    }
  }

  [[nodiscard]] Run run_of(Index first, Index length, Range proxies = {}) const {
    const T a = distance(first), b = distance(first + length - 1);
    return {std::min(a, b), std::max(a, b), proxies};
  }

  [[nodiscard]] T distance(Index point) const {
    return std::abs(points_.line()[point] - query_) * (points_.axes()[0].scale / radius_);
  }

  /// Interpolation on a run errs by about ε·roughness¹⁶ of its greatest K. By Cauchy's estimate
  /// that is ε where the half width is 1.2/(u + 4) for a Gaussian, and 0.6 for e⁻ᵘ.
  [[nodiscard]] T roughness(const Run& run) const {
    constexpr T smooth_width = T(2.4);
    if (!kernel_.decays()) return 0;
    return (run.far - run.near) * (kernel_.family == Family::gaussian ? run.near + 4 : 2) /
           smooth_width;
  }

  /// Light runs may be rougher, by less than K^(−1/16) with K relative to the nearest point's.
  [[nodiscard]] bool is_too_rough(const Run& run) const {
    constexpr T slope = T(0.05);
    const T rise = slope * (kernel_.neg_log_kernel(run.near) - kernel_.neg_log_kernel(gap_));
    return roughness(run) > 1 + std::max(T(0), rise * (1 + rise / 2));
  }

  /// Signed weights carry the rounding of a run's heaviest point to where K and the monomials are
  /// largest.
  void add_proxy_errors(const T* weights) {
    constexpr T roundings = 4;  // of a proxy's weight, in units of unit_roundoff
    const Index size = problem_.model().monomials.size();
    greatest_.assign(round_up(runs_.size() + 1, max_lanes), 0);
    for (Index i = 0; i < runs_.size(); ++i) greatest_[i] = runs_[i].near;
    kernel_.weigh(greatest_.data(), greatest_.size(), false);
    errors_.assign(size, 0);
    const T per_u = radius_ / points_.axes()[0].scale * centre_[0].scale;
    for (Index i = 0; i < runs_.size(); ++i) {
      T cut = roughness(runs_[i]);
      for (Index power = 1; power < Tree::proxies_a_run; power *= 2) cut *= cut;
      const T offset = (runs_[i].far + gap_) * per_u;
      const auto [begin, end] = runs_[i].proxies;
      T error = std::reduce(weights + begin, weights + end) * greatest_[i] * (roundings + cut);
      for (Index j = 0; j < size; ++j, error *= offset * offset) errors_[j] += error;
    }
    for (Index j = 0; j < size; ++j) systems_.add_error(1, j, errors_[j]);
  }

  const SortedProblem<T>& problem_;
  const KernelFunction<T>& kernel_;
  const SortedPoints<T>& points_;
  const Queries<T>& queries_;
  ExpansionCentre<T> centre_;
  LocalSystems<T> systems_;
  T query_ = 0, radius_ = 0;
  T gap_ = 0;  ///< the u of the nearest point
  List<Interval<T>> box_;
  List<Range> pieces_;  ///< of points and of proxies
  List<Run> runs_;
  List<T> greatest_, errors_;
};

}  // namespace lsq::detail::local
