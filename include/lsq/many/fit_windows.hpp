// A fit to each of many windows: the engine of `rolling`, `rolling_fits` and `by_group`.
//
// The windows are cut into runs that share a row. Each lane slides along one run, and the general
// solver takes the windows that the lanes cannot certify.
#pragma once

#include "lsq/detail/parallel.hpp"
#include "lsq/many/lane_solver.hpp"
#include "lsq/many/run_sums.hpp"
#include "lsq/many/window_solver.hpp"

namespace lsq::detail {

/// Consecutive windows, which one thread fits.
template <class T>
class WindowBatch {
 public:
  WindowBatch(const Model<T>& model, const Dataset<T>& data, const Windows& windows,
              const FitTable<T>& table, Range batch)
      : model_(model),
        data_(data),
        windows_(windows),
        table_(table),
        batch_(batch),
        rows_(model, data, windows.rows(batch), suits_lanes()),
        open_(batch.size()) {}

  void fit() {
    clear_table();
    find_runs();
    if (suits_lanes()) vectorised<Lanes, T>(*this);
    if (std::find(open_.begin(), open_.end(), 1) != open_.end()) fit_open_windows();
  }

 private:
  /// Runs that go side by side take as long as the longest, so a few long groups go one by one.
  [[nodiscard]] bool suits_lanes() const {
    constexpr Index most_columns = 256;  // whose sums and factors take 8 MB
    constexpr Index few = 4, long_rows = 1024;
    return model_.settings.solver == nullptr && lanes_take_penalty() &&
           model_.structure.band == 0 && batch_.end > windows_.first_fit &&
           model_.structure.columns() <= most_columns &&
           (batch_.size() > few || windows_.rows(batch_).size() < long_rows);
  }

  /// A ridge on slopes is the same after centring. Its statistics take the general solver.
  [[nodiscard]] bool lanes_take_penalty() const {
    const DesignStructure& structure = model_.structure;
    return !model_.settings.penalised() ||
           (!model_.settings.has_matrix() && !table_.has_statistics() && structure.degree == 1 &&
            structure.implicit_intercept == 0);
  }

  char& open(Index window) { return open_[window - batch_.begin]; }

  void clear_table() const {
    const auto clear = [&](T* numbers, Index columns) {
      for (Index c = 0; c < columns && numbers != nullptr; ++c) {
        std::fill_n(numbers + c * windows_.count + batch_.begin, batch_.size(), not_a_number<T>);
      }
    };
    const Index p = model_.structure.coefficients, k = model_.structure.responses;
    clear(table_.coefficients, p * k);
    clear(table_.standard_errors, p * k);
    clear(table_.sigma, k);
    clear(table_.r_squared, k);
  }

  void find_runs() {
    const Windows windows = windows_;
    for (Index i = batch_.begin; i < batch_.end; ++i) {
      const Index count = rows_.count(windows[i]);
      if (table_.has_statistics()) table_.observations[i] = count;
      open(i) = count >= windows.least_rows && i >= windows.first_fit ? 1 : 0;
    }
    const Index longest = (batch_.size() + max_lanes - 1) / max_lanes;  // leaves no lane idle
    for (Index i = batch_.begin, end = 0; i < batch_.end; i = end) {
      end = i + 1;
      if (open(i) == 0) continue;
      const Index shared = rows_.last_counted(windows[i]);
      end = windows.first_after(shared, i, std::min(batch_.end, i + longest));
      runs_.push_back({{i, end}, shared});
    }
    const auto longer = [&](const WindowRun& a, const WindowRun& b) {
      return windows.rows(a.windows).size() > windows.rows(b.windows).size();
    };
    if (!std::is_sorted(runs_.begin(), runs_.end(), longer)) {
      std::stable_sort(runs_.begin(), runs_.end(), longer);
    }
  }

  struct Lanes {
    template <class P>
    LSQ_INLINE static void run(WindowBatch& batch) {
      LaneSums<P> sums(batch.model_.structure, batch.rows_, batch.data_.weighted());
      LaneSolver<P> solver(batch.model_, batch.rows_, sums, batch.table_);
      for (Index first = 0; first < batch.runs_.size(); first += P::size) {
        batch.slide(first, sums, solver);
      }
    }
  };

  /// Takes the runs from `first` on, one in each lane. A lane with nothing left repeats itself.
  template <class P>
  LSQ_INLINE void slide(Index first, LaneSums<P>& sums, LaneSolver<P>& solver) {
    constexpr auto lanes = std::size_t{P::size};
    const Windows windows = windows_;
    Range runs[lanes], rows[lanes];
    Index first_rows[lanes], shared_rows[lanes], window[lanes], longest = 0;
    T counts[lanes] = {};
    for (int l = 0; l < P::size; ++l) {
      const WindowRun& run = runs_[std::min(first + l, runs_.size() - 1)];
      runs[l] = run.windows;
      first_rows[l] = windows[run.windows.begin].begin;
      shared_rows[l] = run.shared_row;
      longest = std::max(longest, run.windows.size());
    }
    sums.restart(first_rows, shared_rows);
    sums.add_ridge(static_cast<T>(model_.settings.ridge));
    for (Index step = 0; step < longest; ++step) {
      LSQ_UNROLL
      for (int l = 0; l < P::size; ++l) {
        window[l] = std::min(runs[l].begin + step, runs[l].end - 1);
        rows[l] = windows[window[l]];
        if (table_.has_statistics()) counts[l] = static_cast<T>(table_.observations[window[l]]);
      }
      sums.move_to(rows);
      const unsigned certified = solver.solve(P::load(counts));
      for (int l = 0; l < P::size; ++l) {
        if ((certified >> l & 1U) == 0 || open(window[l]) == 0) continue;
        solver.write(l, window[l], windows.count);
        open(window[l]) = 0;
      }
    }
  }

  void fit_open_windows() {
    constexpr Index few = 2;  // windows of a run, whose own rows are summed sooner than the run's
    const WindowSolver<T> solver(model_, windows_, table_);
    std::optional<RunSums<T>> sums;
    const bool has_method = model_.settings.solver != nullptr;
    // What the lanes have left open is past plain precision.
    const bool tries_plain = !has_method && !suits_lanes() && !table_.has_statistics();
    for (const WindowRun& run : runs_) {
      const char* marks = &open(run.windows.begin);
      const bool shares =
          !solver.needs_rows() && std::count(marks, marks + run.windows.size(), 1) > few;
      if (shares && !sums) sums.emplace(model_, data_, windows_.rows(batch_).size());
      if (shares) sums->start(windows_, run);
      for (Index i = run.windows.begin; i < run.windows.end; ++i) {
        if (open(i) == 0) continue;
        if (shares) sums->move_to(windows_[i]);
        if (!shares || windows_[i].size() == 1 || sums->underflows() ||
            (has_method && !sums->is_well_scaled())) {
          solver.from_rows(i, data_);
        } else if (!tries_plain || !solver.try_plain(i, sums->plain())) {
          solver.from_sums(i, sums->extended());
        }
      }
    }
  }

  const Model<T>& model_;
  const Dataset<T>& data_;
  const Windows& windows_;
  const FitTable<T>& table_;
  Range batch_;
  WindowRows<T> rows_;
  Scratch<char> open_;  ///< 1 for each window that awaits its fit
  Scratch<WindowRun> runs_;
};

/// Where each batch starts, and the last ends. One has a run for each lane, or several.
inline List<Index> batch_bounds(const Windows& windows) {
  constexpr Index least_rows = 4096;    // that repay the set-up of a batch
  constexpr Index lone_rows = 1 << 13;  // a group of so many is a batch of its own
  List<Index> bounds(1, 0);
  if (windows.first_fit > 0) bounds.push_back(windows.first_fit);
  for (Index i = windows.first_fit, runs = 1; i < windows.count; ++runs) {
    const Index first = i;
    i = windows.first_after(windows[i].end - 1, i, windows.count);
    const bool lone = i == first + 1 && windows[first].size() >= lone_rows;
    if (lone && first > bounds.back()) bounds.push_back(first);
    if (lone || i == windows.count ||
        (runs % max_lanes == 0 && windows.rows({bounds.back(), i}).size() >= least_rows)) {
      bounds.push_back(i);
      runs = 0;
    }
  }
  return bounds;
}

/// Lanes and runs take a band as any other columns. Groups keep it where there are many of those.
template <class T>
DesignStructure structure_for(const Windows& windows, const BasisRef<T>& basis,
                              const Dataset<T>& data) {
  constexpr Index most_dense = 16;  // columns, whose sums cost about what the general solver does
  BasisStructure structure = basis.structure(data.x.cols);
  if (!windows.disjoint || structure.size() <= most_dense) structure.band = 0;
  return {structure, data.y.cols};
}

/// Fills the table. What a window's rows do not determine is NaN.
template <class T>
void fit_windows(const BasisRef<T>& basis, const Dataset<T>& data, Settings<T> settings,
                 const Windows& windows, const FitTable<T>& table) {
  const DesignStructure structure = structure_for(windows, basis, data);
  settings.check(structure.coefficients);
  settings.tolerances.needs_rss = table.has_statistics() || settings.solver != nullptr;
  const Model<T> model{{basis, structure}, settings};
  const List<Index> bounds = batch_bounds(windows);
  parallel_for(bounds.size() - 1, basis.traits().thread_safe, [&](Index b) {
    with_workspace<usual_workspace<T>>(Heap::allowed, [&] {
      WindowBatch<T>(model, data, windows, table, {bounds[b], bounds[b + 1]}).fit();
    });
  });
}
LSQ_ENTRY_POINT(fit_windows<double>);

}  // namespace lsq::detail
