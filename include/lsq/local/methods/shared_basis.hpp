// Direct sums in a basis made for the place, for queries whose monomials are dependent or nearly
// so: on a rating scale, along a track, or beside one far or heavy row.
//
// One elimination in extended precision serves a group of queries. It decides which columns depend
// on others, and leaves the rest well conditioned, so that plain sums of them keep their digits.
#pragma once

#include "lsq/local/methods/direct.hpp"
#include "lsq/local/methods/window_basis.hpp"

namespace lsq::detail::local {

template <class T>
class SharedBasis {
 public:
  /// On a line, the extended window is quicker for many queries, and for any on a compact curve.
  static bool applies(const SortedProblem<T>& problem, Effort /*effort*/, Index count) {
    constexpr Index most_on_line = 512;
    const bool extended_is_quicker =
        count > most_on_line || (problem.model().is_curve() && !problem.kernel.decays());
    return count >= Index{fewest_queries} && !(can_slide(problem) && extended_is_quicker);
  }

  LSQ_COLD SharedBasis(const SortedProblem<T>& problem, const Queries<T>& queries, Outputs<T> out,
                       Effort /*effort*/)
      : problem_(problem),
        points_(problem.points),
        queries_(queries),
        out_(out),
        basis_(problem, queries),
        changed_{Monomials(1, problem.model().monomials.size() - 1)},
        block_(problem),
        systems_(problem, queries, basis_.centre(), out, &changed_),
        summands_(allocate<T>(block_.capacity, systems_.sums(1).cols)) {}

  /// Halves the group until its queries are close, and again for those that fail: their windows
  /// may lack some rank that the group's has.
  void answer(Group group, Rejected& rejected) {
    if (group.size() < fewest_queries) return rejected.failed.append(group);
    const Place<T> place = place_of(points_, queries_, group);
    List<Index> open;
    if (!is_close(problem_, place)) {
      open.append(group);
    } else if (cover(group, place)) {
      for (std::size_t first = 0; first < group.size(); first += batch_size) {
        solve(group.subspan(first, std::min<std::size_t>(batch_size, group.size() - first)), open);
      }
    } else {
      return rejected.failed.append(group);
    }
    const Group rest = open;
    if (2 * rest.size() <= group.size()) return answer(rest, rejected);
    const std::size_t half = std::bit_floor(rest.size() - 1);
    answer(rest.first(half), rejected);
    answer(rest.subspan(half), rejected);
  }

 private:
  /// Fewer do not repay the elimination.
  static constexpr std::size_t fewest_queries = 4;

  /// Builds the basis on the points that matter to the group. False if none will serve.
  bool cover(Group group, const Place<T>& place) {
    const KernelFunction<T>& kernel = problem_.kernel;
    const Index p = problem_.model().active.size();
    if (!kernel.decays()) {
      gather(group, place, kernel.support);
      const Index rank = eliminate(problem_.point_weights, place);
      if (rank < p && problem_.weights.reweighted()) {  // see StiffWindow::cover_reweighted_window
        if (eliminate(problem_.weights.plain().point_weights(), place) > rank) return false;
        eliminate(problem_.point_weights, place);
      }
      return rank > 0 && round_basis();
    }
    // The lightest pivot must stand clear of the tail, and no Kᵖ may underflow.
    const T deepest = 600 / T(problem_.powers());
    const T usual = std::min(deepest, problem_.truncation_exponent(Effort::retry));
    gather(group, place, kernel.cutoff(0, usual));
    T needed = eliminate(problem_.point_weights, place) < p ? deepest : 0;
    for (Index j = 0; j < p && needed < deepest; ++j) {
      needed =
          std::max(needed, problem_.truncation_exponent() - log_weights_[basis_.pivots()[j].row]);
    }
    if (needed <= usual) return round_basis();
    gather(group, place, kernel.cutoff(0, std::min(needed, deepest)));
    return eliminate(problem_.point_weights, place) == p && round_basis();
  }

  /// Finds the greatest K that the group gives each point within u = cutoff.
  void gather(Group group, const Place<T>& place, T cutoff) {
    const KernelFunction<T>& kernel = problem_.kernel;
    reach_ = cutoff * place.radius.high + place.spread;
    least_kernel_ = kernel.decays() ? std::exp(-kernel.neg_log_kernel(cutoff)) : 0;
    points_.enclose(queries_, group, box_);
    greatest_.assign(points_.near(box_, cutoff * place.radius.high, near_) + max_lanes, 0);
    T* greatest = greatest_.data();
    block_.for_each(near_, basis_.centre(), Summands::constant, [&] {
      for (std::size_t first = 0; first < group.size(); first += max_lanes) {
        const Group few =
            group.subspan(first, std::min<std::size_t>(max_lanes, group.size() - first));
        vectorised<GreatestLoop, T>(block_.kernel_weights(queries_, few, 0), greatest);
      }
      greatest += block_.length();
    });
  }

  /// Of those points, takes the ones with weight. Returns their rank.
  Index eliminate(const PointWeights<T>& weights, const Place<T>& place) {
    chosen_.clear();
    runs_.clear();
    log_weights_.clear();
    const T* greatest = greatest_.data();
    for (const Range& run : near_) {
      for (Index point = run.begin; point < run.end; ++point, ++greatest) {
        if (*greatest <= least_kernel_ || weights.weights(point, 0) == 0) continue;
        if (runs_.empty() || runs_.back().end != point) runs_.push_back({point, point});
        ++runs_.back().end;
        chosen_.push_back(point);
        log_weights_.push_back(std::log(*greatest) + std::log(weights.weights(point, 0)));
      }
    }
    if (chosen_.empty()) return 0;
    basis_.build(chosen_, log_weights_, place.radius.high + place.spread);
    return basis_.pivots().size();
  }

  /// Keeps the columns with a pivot in working precision, each in the place of its monomial.
  /// Returns whether they are finite.
  bool round_basis() {
    const Index size = changed_.monomials.size();
    values_ = allocate<T>(chosen_.size(), size);
    fill(values_, 0);
    changed_.active.clear();
    changed_.columns.resize(size);
    bool finite = true;
    for (const auto& pivot : basis_.pivots()) {
      const Index j = problem_.model().active[pivot.column];
      changed_.active.push_back(j);
      const T bound = basis_.bound(pivot.column, 2 * reach_);  // at the points left out too
      auto& [sizes, absolute, relative] = changed_.columns[j] = {{bound, bound}, 0, 0};
      for (Index i = 0; i < chosen_.size(); ++i) {
        const T value = values_(i, j) = basis_.value(i, pivot.column).hi;
        finite &= is_finite(value);
        if (value == 0) continue;
        const T noise = 2 * basis_.noise(i, pivot.column);  // its own, and that of the pivots
        sizes = sizes.including(std::abs(value));
        absolute = std::max(absolute, noise);
        relative = std::max(relative, std::min(noise / std::abs(value), T(1)));
      }
      // Entries that are mere rounding must not show: a query's own elimination may take them as 0.
      constexpr T unseen = 30000;  // its square is the 1e9 of a standard error's promise
      if (relative == 1) absolute *= unseen;
    }
    return finite;
  }

  void solve(Group batch, List<Index>& failed) {
    systems_.start(batch, 0);
    Index first = 0;
    block_.for_each(runs_, basis_.centre(), Summands::constant, [&] {
      const MatrixView<T> summands = summands_.middle_rows(0, block_.length());
      vectorised<ProductLoop, T>(*this, first, summands);
      add_block(block_, summands, systems_);
      first += block_.length();
    });
    for (const Index j : changed_.active) {
      if (least_kernel_ == 0) break;
      systems_.add_column_error(j, problem_.point_weights.total, least_kernel_,
                                changed_.columns[j].sizes.high);
    }

    const auto& pivots = basis_.pivots();
    undetermined_.clear();
    for (Index target = 0; target < problem_.targets(); ++target) {
      for (Index i = 0; const Index q : batch) {
        basis_.aim(q, target);
        const Index own = problem_.request.leverage ? own_place(q) : -1;
        for (Index j = 0; j < pivots.size(); ++j) {
          const Index column = changed_.active[j];
          systems_.targets(target)(i, column) =
              own >= 0 ? values_(own, column) : basis_.target(pivots[j].column).hi;
        }
        if (!basis_.is_determined()) undetermined_.push_back({q, target});
        ++i;
      }
    }
    systems_.solve_for_targets(failed);
    for (const auto& [q, target] : undetermined_) mark_undetermined<T>(problem_, out_, q, target);
    if (problem_.request.leverage && problem_.is_smooth() && points_.on_line()) {
      drop_leverages_of_no_row(batch);
    }
  }

  /// Where the query's own record is among the chosen points, or −1. The elimination may have
  /// moved that onto a line, and a leverage must see the same row as the sums do.
  [[nodiscard]] Index own_place(Index q) {
    const Index point = points_.nearest(queries_, q, box_).index;
    for (Index j = 0; j < queries_.cols; ++j) {
      if (points_.records()(point, j) != queries_(q, j)) return -1;
    }
    const Index* found = std::lower_bound(chosen_.begin(), chosen_.end(), point);
    return found != chosen_.end() && *found == point ? found - chosen_.begin() : -1;
  }

  /// A row's leverage is at most 1. Between rows that dominate their windows the formula rises by
  /// many orders of magnitude, so that interpolating it would lose the rows' own.
  void drop_leverages_of_no_row(Group batch) {
    constexpr T impossible = 2;
    for (const Index q : batch) {
      const Index point = points_.nearest(queries_, q, box_).index;
      T& leverage = out_(q, problem_.outputs() - 1);
      if (leverage * problem_.point_weights.weights(point, 0) > impossible) {
        leverage = not_a_number<T>;
      }
    }
  }

  struct GreatestLoop {
    template <class P>
    LSQ_INLINE static void run(MatrixView<T> kernel, T* greatest) {
      for (Index q = 0; q < kernel.cols; ++q) {
        for (Index i = 0; i < kernel.rows; i += P::size) {
          max(P::load(greatest + i), P::load(kernel.col(q) + i)).store(greatest + i);
        }
      }
    }
  };

  /// w times each product of two columns, and w·y times each column, from chosen point `first` on.
  struct ProductLoop {
    template <class P>
    LSQ_INLINE static void run(const SharedBasis& shared, Index first, MatrixView<T> summands) {
      const Monomials& monomials = shared.changed_.monomials;
      for (Index r = -1; r < shared.problem_.responses(); ++r) {  // the weights come first
        const Index start = r < 0 ? 0 : shared.systems_.response_summand(r);
        std::copy_n(shared.block_.summands().col(r < 0 ? 0 : shared.problem_.response_summand(r)),
                    summands.rows, summands.col(start));
        for (Index j = 1; j < (r < 0 ? monomials.products() : monomials.size()); ++j) {
          multiply<P>(summands.col(start + j), summands.col(start + monomials[j].parent),
                      shared.values_.col(1 + monomials[j].feature) + first, summands.rows);
        }
      }
    }
  };

  struct Entry {
    Index query, target;
  };

  const SortedProblem<T>& problem_;
  const SortedPoints<T>& points_;
  const Queries<T>& queries_;
  Outputs<T> out_;
  WindowBasis<T> basis_;
  ChangedBasis<T> changed_;
  PointBlock<T> block_;
  LocalSystems<T> systems_;
  SharedMatrix<T> summands_, values_;
  T reach_ = 0, least_kernel_ = 0;  ///< beyond and below which points are left out
  List<Interval<T>> box_;
  List<Range> near_, runs_;  ///< the points in reach, and the chosen ones
  List<Index> chosen_;
  List<T> greatest_, log_weights_;
  List<Entry> undetermined_;
};

}  // namespace lsq::detail::local
