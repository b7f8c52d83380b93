// A fit to rows that arrive over time, or on several threads or machines.
#pragma once

#include "lsq/global/fit.hpp"
#include "lsq/global/solve/trial_fit.hpp"

namespace lsq {

/// A number of predictors that is known at compile time: `Accumulator acc(linear(),
/// predictors<20>)`.
template <int D>
inline constexpr std::integral_constant<int, D> predictors{};

/// It takes each row once and holds O(p² + pk) numbers, in extended precision. A call that fails
/// leaves it as it was. For several responses, write `Accumulator<B, double, Eigen::Dynamic>`.
template <class B, std::floating_point Scalar = double, int Responses = 1,
          int Predictors = Eigen::Dynamic>
class Accumulator {
  using T = detail::Working<Scalar>;
  static constexpr int known_count = detail::static_size<B>(Predictors);
  static constexpr int count =
      known_count < 0 && detail::static_size<B>(1) > 0 ? detail::few : known_count;
  static constexpr int size = detail::inline_size(count, Responses);

 public:
  using Result = Fit<B, Scalar, Responses, count>;
  using RunningSums = detail::RunningSums<T, size>;

  /// For d predictors. The options are those of `ols`, and hold for all rows and for `solve`.
  Accumulator(B basis, Index d, Options options = {}) requires(Responses > 0)
      : Accumulator(std::move(basis), d, Responses, std::move(options)) {}

  /// For d predictors and k responses.
  Accumulator(B basis, Index d, Index k, Options options = {})
      : basis_(std::move(basis)), options_(std::move(options)) {
    detail::require_basis<B, T>();
    require_size("predictors", d, Predictors);
    require_size("responses", k, Responses);
    structure_.describe(basis_, d, k, detail::band_of<T>(basis_));
    detail::check_options(options_, structure_.coefficients);
    waiting_.rows.resize(Waiting::capacity * (d + k + 1));
  }

  /// Adds rows: `add(x, y)` or `add(x, y, w)`.
  template <Data X, Data Y, Data... W>
  requires(sizeof...(W) <= 1) void add(const X& x, const Y& y, const W&... w) {
    require_scalar<X, Y, W...>();
    detail::with_dataset<T>(
        options_.skip_missing, [this](const detail::Dataset<T>& source) { add_rows(source); }, x, y,
        w...);
  }

  /// Adds one row. `y` is a number, or for several responses a vector.
  template <Point X, Point Y>
  void add_one(const X& point, const Y& y, T weight = 1) {
    add_row({detail::as_row(detail::view<T>("point", detail::stored(point))),
             detail::as_row(detail::view<T>("y", detail::stored(y))),
             detail::view<T>("weight", weight)});
  }

  /// Multiplies the weights of all rows so far, and their count, by a factor in (0, 1].
  void forget(T factor) {
    if (detail::is_nan(factor) || factor <= 0 || factor > 1) {
      detail::fail("the factor of forget is ", factor, ", but must be above 0 and at most 1");
    }
    constexpr T faint = T(1e-6);  // waiting weights fade no further, so they cannot underflow
    if (waiting_.decay * factor < faint) {
      catch_up();
      return stream_.forget(factor);
    }
    waiting_.decay *= factor;
    waiting_.observations *= factor;
    waiting_.log_weights *= factor;
    detail::scal(waiting_weights(), factor, waiting_.count);
  }

  /// Adds the rows of an accumulator with the same basis.
  void merge(const Accumulator& other) {
    if (other.structure_.predictors != structure_.predictors ||
        other.structure_.responses != structure_.responses ||
        other.structure_.coefficients != structure_.coefficients) {
      detail::fail("accumulators must have the same basis, predictors and responses to be merged");
    }
    RunningSums theirs = other.stream();
    if (!theirs.fits(design())) detail::fail("accumulators must have the same basis to be merged");
    catch_up();
    stream_.merge(structure_, theirs);
  }

  /// The fit to all rows so far.
  [[nodiscard]] Result solve() const {
    return {basis_, [this](const B& /*basis*/, typename Result::FitState& state) {
              state.structure = structure_;
              RunningSums all = stream();
              detail::solve_extended(all.sums, options_, T{detail::rank_tolerance<Scalar>}, state);
            }};
  }

  /// The rows so far, less what was forgotten of them.
  [[nodiscard]] T observations() const {
    return stream_.sums.observations * waiting_.decay + waiting_.observations;
  }

  /// For `all_reduce`: the sums of all rows, their model, and a way to replace them.
  [[nodiscard]] RunningSums stream() const {
    RunningSums all = stream_;
    add_waiting(all);
    return all;
  }
  [[nodiscard]] detail::Design<T, size> design() const { return {basis_, structure_}; }
  void replace(RunningSums stream) {
    stream_ = std::move(stream);
    waiting_.clear();
  }

 private:
  /// Single rows wait to be summed as a block. `stream_` has yet to be multiplied by `decay`.
  struct Waiting {
    static constexpr Index capacity = 64;
    detail::Buffer<T, capacity*(size + 1)> rows;  ///< x, y and w, column-major
    Index count = 0;
    T observations = 0;
    T log_weights = 0;
    T decay = 1;
    bool weighted = false;

    void clear() { count = 0, observations = 0, log_weights = 0, decay = 1, weighted = false; }
  };

  static void require_size(const char* what, Index given, int fixed) {
    if (given < 1) detail::fail("the number of ", what, " is ", given, ", but must be at least 1");
    if (fixed != Eigen::Dynamic && given != fixed) {
      detail::fail("the number of ", what, " is ", given, ", but the type of the Accumulator says ",
                   fixed);
    }
  }

  template <class... Inputs>
  static constexpr void require_scalar() {
    static_assert(
        ((std::integral<detail::ElementOf<Inputs>> ||
          std::same_as<detail::ElementOf<Inputs>, Scalar>)&&...),
        "lsq: the data must have the scalar of the Accumulator, which is double unless it is "
        "declared as Accumulator<B, float>. Convert them with .cast<double>().");
  }

  T* waiting_weights() { return waiting_.rows.end() - Waiting::capacity; }

  void require_shape(const detail::Dataset<T>& source) const {
    detail::require_predictors(source.x, structure_.predictors);
    detail::require_responses(source.y, structure_.responses);
  }

  void add_rows(const detail::Dataset<T>& source) {
    require_shape(source);
    RunningSums added;
    added.sums.standardization = stream_.sums.standardization;
    detail::stream_rows(design(), source, 0, source.rows(), added);
    catch_up();
    stream_.merge(structure_, added);
  }

  void add_row(const detail::Dataset<T>& source) {
    require_shape(source);
    if (waiting_.count == Waiting::capacity) catch_up();
    T* row = &waiting_.rows[waiting_.count];
    source.read(0, 1, row, Waiting::capacity);
    const T weight = waiting_weights()[waiting_.count];
    T sum = 0;
    for (Index c = 0; c < source.inputs(); ++c) sum += std::abs(row[c * Waiting::capacity]);
    if (!detail::is_finite(sum) || sum > detail::largest_value<T> || weight <= 0 ||
        structure_.evaluates()) {
      detail::Dataset<T> copy = source.on(row, 1, Waiting::capacity);
      copy.skip_missing = options_.skip_missing;
      const detail::Design<T, size> erased = design();
      Index position = 0;
      if (!detail::BlockReader<T, size>(erased, copy, detail::Checks::all, detail::max_lanes)
               .next(position, 1)) {
        return;
      }
    }
    ++waiting_.count;
    ++waiting_.observations;
    if (weight != 1) waiting_.log_weights += std::log(weight), waiting_.weighted = true;
  }

  /// It changes the stream only once nothing can fail.
  void add_waiting(RunningSums& stream) const {
    RunningSums added;
    if (waiting_.count > 0) {
      detail::Dataset<T> shape;
      shape.x.cols = structure_.predictors, shape.y.cols = structure_.responses;
      shape.w.cols = waiting_.weighted || waiting_.decay < 1 ? 1 : 0;
      added.sums.standardization = stream.sums.standardization;
      detail::stream_rows(design(),
                          shape.on(waiting_.rows.data(), waiting_.count, Waiting::capacity), 0,
                          waiting_.count, added);
      added.sums.observations = waiting_.observations;
      added.sums.log_weights = waiting_.log_weights;
    }
    stream.forget(waiting_.decay);
    stream.merge(structure_, added);
  }

  void catch_up() {
    add_waiting(stream_);
    waiting_.clear();
  }

  B basis_;
  Options options_;
  detail::DesignStructure<size> structure_;
  RunningSums stream_;
  Waiting waiting_;
};

template <class B, int D>
Accumulator(B, std::integral_constant<int, D>, Options = {}) -> Accumulator<B, double, 1, D>;

template <class B, std::integral D, std::integral K>
Accumulator(B, D, K, Options = {}) -> Accumulator<B, double, Eigen::Dynamic>;

}  // namespace lsq
