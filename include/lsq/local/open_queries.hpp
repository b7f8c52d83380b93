// The queries that no method has answered yet, as they pass down the list in cascade.hpp.
#pragma once

#include "lsq/local/index/twins.hpp"
#include "lsq/local/methods/sliding_window.hpp"
#include "lsq/local/methods/tails.hpp"
#include "lsq/local/smoother.hpp"

namespace lsq::detail::local {

enum class Method {
  unsorted_sums,
  interpolation,
  gauss_transform,
  sliding_window,
  proxy_sums,
  direct,
  plain_window,
  shared_basis,
  extended_window,
  stiff
};

/// Counts the queries that each method answers, for as long as `census` points at it. It lets a
/// test tell that a fast method is at work.
struct Census {
  std::atomic<Index> answered[static_cast<int>(Method::stiff) + 1] = {};

  [[nodiscard]] Index operator[](Method method) const { return answered[static_cast<int>(method)]; }
};

inline std::atomic<Census*> census{nullptr};

inline void note_answers(Method method, Index count) {
  if (Census* counts = census.load(std::memory_order_relaxed)) {
    counts->answered[static_cast<int>(method)] += count;
  }
}

/// A run of sorted queries, which one thread takes down the list.
template <class T>
class SortedTask {
 public:
  SortedTask(const SortedProblem<T>& problem, const Queries<T>& queries, Range range,
             Outputs<T> out)
      : problem_(problem), queries_(queries), out_(out), open_{indices(range), {}} {}

  /// A first try gets the queries that were skipped so far, and a second those that failed.
  template <class Solver>
  LSQ_NOINLINE void offer(Method method, Effort effort) {
    List<Index>& waiting = effort == Effort::first ? open_.skipped : open_.failed;
    if (waiting.empty() || !Solver::applies(problem_, effort, waiting.size())) return;
    const Index before = count();
    List<Index> taken = std::exchange(waiting, {});
    if (effort == Effort::retry) std::sort(taken.begin(), taken.end());
    Solver(problem_, queries_, out_, effort).answer(taken, open_);
    note_answers(method, before - count());
  }

 private:
  [[nodiscard]] Index count() const { return open_.skipped.size() + open_.failed.size(); }

  const SortedProblem<T>& problem_;
  const Queries<T>& queries_;
  Outputs<T> out_;
  Rejected open_;
};

template <class T>
class OpenQueries {
 public:
  using Methods = void (*)(SortedTask<T>&);

  /// Without `records`, the queries are the rows of the data.
  OpenQueries(const Smoother<T>& smoother, Request request, const Columns<T>* records,
              Outputs<T> out)
      : smoother_(smoother),
        problem_(smoother.problem(request)),
        records_(records != nullptr ? *records : smoother.training().records),
        are_rows_(records == nullptr),
        all_out_(out),
        out_{out} {}

  [[nodiscard]] const LocalProblem<T>& problem() const { return problem_; }
  [[nodiscard]] const Columns<T>& records() const { return records_; }

  /// For a method that takes queries in any order. Returns whether it took them up.
  template <class Solver>
  bool offer(Method method, const Solver& solver) {
    if (records_.rows == 0 || !solver.applies(problem_, records_)) return false;
    const std::optional<List<Index>> rejected = solver.answer(problem_, records_, out_);
    if (!rejected) return false;
    note_answers(method, records_.rows - rejected->size());
    // What the transform leaves lies in sparse tails. For a few queries, the sort of all rows is
    // kept and pays off over later calls.
    constexpr Index many = 16;
    in_tails_ = method == Method::gauss_transform && records_.rows >= many;
    keep_only(*rejected);
    return true;
  }

  /// Sorts the rest, and has each task of them answered by the methods.
  LSQ_NOINLINE void sort_and_answer(Methods methods) {
    if (records_.rows == 0) return;
    if (are_rows_) {
      return answer_points(smoother_.sorted_problem(problem_.request),
                           smoother_.points_as_queries(), problem_.training.points(), methods);
    }
    drop_unanswerable();
    if (records_.rows > 0 && !(in_tails_ && answer_in_tails(methods))) {
      answer_records(smoother_.sorted_problem(problem_.request), methods);
    }
    keep_only({});
  }

 private:
  /// Hands over the answers so far, and goes on with a copy of some of the queries.
  LSQ_NOINLINE void keep_only(List<Index> rest) {
    if (!places_.empty()) scatter_rows<T>(out_, places_, all_out_);
    are_rows_ = false;
    records_ = rest.empty() ? Columns<T>() : gather_rows(records_, rest);
    if (!rest.empty()) out_ = allocate<T>(rest.size(), out_.cols);
    for (Index& q : rest) q = places_.empty() ? q : places_[q];
    places_ = std::move(rest);
  }

  /// They get NaN.
  void drop_unanswerable() {
    Index first = 0;
    while (first < records_.rows && problem_.training.can_answer(records_, first)) ++first;
    if (first == records_.rows) return;
    fill<T>(out_, not_a_number<T>);
    List<Index> usable;
    for (Index q = 0; q < records_.rows; ++q) {
      if (problem_.training.can_answer(records_, q)) usable.push_back(q);
    }
    keep_only(usable);
  }

  /// Tries to do without sorting the bulk of the rows.
  LSQ_COLD bool answer_in_tails(Methods methods) const {
    const std::optional<SortedPoints<T>> points = tail_points(problem_, records_);
    if (!points) return false;
    PointWeights<T> weights = problem_.weights.merged(*points);
    weights.total = 2 * T(problem_.training.rows());  // no weight is above 2
    answer_records({problem_, *points, weights}, methods);
    return !points->reached_hole();
  }

  LSQ_NOINLINE void answer_records(const SortedProblem<T>& problem, Methods methods) const {
    List<T> radii;
    if (records_.rows == 1) {
      return answer_sorted(problem, smoother_.queries(records_, radii), out_, methods);
    }
    const SortedPoints<T> order(records_, problem.training.axes, problem.model().predictors == 1,
                                0);
    answer_points(problem, smoother_.queries(order.records(), radii), order, methods);
  }

  /// Gives each query the answer of its point.
  LSQ_NOINLINE void answer_points(const SortedProblem<T>& problem, const Queries<T>& queries,
                                  const SortedPoints<T>& order, Methods methods) const {
    const bool has_twins = problem.model().predictors > 1 && Twins<T>::are_common(queries);
    const Columns<T> by_point = has_twins ? answers_to_twins(problem, queries, methods)
                                          : answers(problem, queries, methods);
    for (Index output = 0; output < out_.cols; ++output) {
      T* to = out_.col(output);
      const T* from = by_point.col(output);
      for (Index i = 0, rows = out_.rows; i < rows; ++i) {
        to[order.order()[i]] = from[order.point(i)];
      }
    }
  }

  static Columns<T> answers(const SortedProblem<T>& problem, const Queries<T>& queries,
                            Methods methods) {
    const SharedMatrix<T> out = allocate<T>(queries.rows, problem.outputs());
    answer_sorted(problem, queries, out, methods);
    return out;
  }

  /// Answers equal queries once. With one predictor they are one point already.
  LSQ_COLD static Columns<T> answers_to_twins(const SortedProblem<T>& problem,
                                              const Queries<T>& queries, Methods methods) {
    const Twins<T> twins(queries, queries.radii);
    List<T> radii;
    for (const Index q : twins.firsts()) radii.push_back(queries.radius(q));
    const Queries<T> distinct{gather_rows<T>(queries, twins.firsts()), queries.fixed_radius,
                              queries.radii != nullptr ? radii.data() : nullptr};
    return gather_rows<T>(answers(problem, distinct, methods), twins.kinds());
  }

  /// A task holds whole groups of the sliding window, whose first sums would else be formed twice.
  LSQ_NOINLINE static void answer_sorted(const SortedProblem<T>& problem, const Queries<T>& queries,
                                         Outputs<T> out, Methods methods) {
    constexpr Index sliding_task = 4096, direct_task = 256;
    constexpr std::size_t stack = 4200 * sizeof(T);  // a block of points and a batch of systems
    const bool slides = can_slide(problem);
    const Index count = queries.rows, task_size = slides ? sliding_task : direct_task;
    List<Index> cuts(1, 0);
    for (Index end = count > task_size ? 0 : count; end < count;) {
      end += slides ? group_size(problem, queries, Effort::first, count - end,
                                 [&](Index i) { return end + i; })
                    : 1;
      if (end < count && end - cuts.back() >= task_size) cuts.push_back(end);
    }
    cuts.push_back(count);
    parallel_for(cuts.size() - 1, worth_threads(problem, count), [&](Index i) {
      SortedTask<T> task(problem, queries, {cuts[i], cuts[i + 1]}, out);
      with_workspace<stack>(Heap::allowed, [&] { methods(task); });
    });
  }

  const Smoother<T>& smoother_;
  LocalProblem<T> problem_;
  Columns<T> records_;
  bool are_rows_;
  bool in_tails_ = false;
  Outputs<T> all_out_;
  SharedMatrix<T> out_;  ///< for the open queries
  List<Index> places_;   ///< of those in `all_out_`, unless `out_` is that
};

}  // namespace lsq::detail::local
