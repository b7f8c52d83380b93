// A fit to rows that arrive over time, or on several threads or machines.
#pragma once

#include "lsq/global/fit.hpp"
#include "lsq/global/small/pending.hpp"
#include "lsq/global/spare_memory.hpp"
#include "lsq/global/tracking.hpp"

namespace lsq {

/// A number of predictors that is known at compile time: `Accumulator acc(linear(),
/// predictors<20>)`.
template <int D>
inline constexpr std::integral_constant<int, D> predictors{};

namespace detail {

struct AccumulatorAccess {
  static bool fades(const auto& accumulator) { return accumulator.fades(); }
  static auto twice_faded(const auto& accumulator) { return accumulator.twice_faded(); }
  static const auto& basis(const auto& accumulator) { return *accumulator.basis_; }
  static const Options& options(const auto& accumulator) { return accumulator.options_; }

  /// The places of all rows, for `load_accumulator` to fill.
  template <class Places>
  static Places rows(auto& accumulator) {
    return {accumulator.sums_, accumulator.twice_faded_, accumulator.pending_,
            accumulator.pending_values_.data()};
  }

  /// Replaces all rows by those of packed sums.
  static void replace(auto& accumulator, const Bytes& sums, const Bytes& twice_faded) {
    accumulator.sums_.clear();
    accumulator.sums_.append({sums.bytes(), sums.byte_count()});
    accumulator.twice_faded_.clear();
    accumulator.twice_faded_.append({twice_faded.bytes(), twice_faded.byte_count()});
    accumulator.pending_ = {};
  }
};

}  // namespace detail

/// It takes each row once and holds O(p² + pk) numbers, in extended precision. A call that fails
/// leaves it as it was. For several responses, write `Accumulator<B, double, Eigen::Dynamic>`.
template <class B, std::floating_point Scalar = double, int Responses = 1,
          int Predictors = Eigen::Dynamic>
class Accumulator {
  using T = detail::Working<Scalar>;
  using Pending = detail::PendingRows<T>;
  static constexpr Index half = Pending::capacity / 2;
  static constexpr detail::Footprint footprint =
      detail::footprint_of<B>(std::max(Predictors, 1), Responses);

 public:
  using Result = Fit<B, Scalar, Responses, detail::fixed_predictors<B>(Predictors)>;

  /// For d predictors. The options are those of `ols`, and hold for all rows and for `solve`.
  Accumulator(B basis, Index d, Options options = {}) requires(Responses > 0)
      : Accumulator(std::move(basis), d, Responses, std::move(options)) {}

  /// For d predictors and k responses.
  Accumulator(std::type_identity_t<B> basis, Index d, Index k, Options options = {})
      : basis_(std::move(basis)),
        predictors_(detail::shortened(d)),
        responses_(detail::shortened(k)),
        options_(std::move(options)) {
    detail::require_basis<B, T>();
    require_size("predictors", d, Predictors);
    require_size("responses", k, Responses);
    if constexpr (Basis<B, T>) {
      in_workspace([&] {
        detail::start_stream(detail::BasisRef<T>(*basis_), settings(), d, k, structure_, sums_);
      });
    }
    calls_basis_ = detail::Packing::unpack<detail::DesignStructure>(structure_).evaluates();
    pending_values_.resize(Pending::capacity * (d + k + 1));
    sums_.reserve(actual_footprint().template sums_bytes<T>());
    twice_faded_.reserve(actual_footprint().template sums_bytes<T>());
    spare_ = detail::SpareMemory(bytes_to_lend());
  }

  /// Adds rows: `add(x, y)` or `add(x, y, w)`.
  template <Data X, Data Y, Data... W>
  requires(sizeof...(W) <= 1) void add(const X& x, const Y& y, const W&... w) {
    static_assert(
        detail::have_scalar<Scalar, X, Y, W...>,
        "lsq: the data must have the scalar of the Accumulator, which is double unless it is "
        "declared as Accumulator<B, float>. Convert them with .cast<double>().");
    detail::with_dataset<T>(
        options_.skip_missing,
        [this](const detail::Dataset<T>& data) {
          require_shape(data);
          detail::with_workspace<detail::usual_workspace<T>>(detail::Heap::allowed,
                                                             [&] { advance(1, data); });
        },
        x, y, w...);
  }
  template <class... Arguments>
  requires(!(Data<Arguments> && ...)) auto add(const Arguments&... /*arguments*/) {
    return detail::explain<detail::Call::other, Arguments...>();
  }

  /// Adds one row. `y` is a number, or for several responses a vector.
  template <Point X, Point Y>
  void add_one(const X& point, const Y& y, T weight = 1) {
    add_row({detail::point_view<T>("point", detail::stored(point)),
             detail::point_view<T>("y", detail::stored(y)), detail::view<T>("weight", weight),
             options_.skip_missing});
  }
  template <Point Y>
  void add_one(std::initializer_list<T> point, const Y& y, T weight = 1) {
    add_one(std::span(point), y, weight);
  }

  /// Multiplies the weights of all rows so far, and their count, by a factor in (0, 1].
  void forget(T factor) {
    require_factor("forget", factor);
    if (factor == 1) return;
    if (!fades()) start_fading();
    constexpr T faint = T(1e-6);  // pending weights fade no further, so they cannot underflow
    if (pending_.decay * factor < faint) return flush(factor);
    pending_.fade(factor, pending_weights());
    detail::scal(pending_weights() + half, factor * factor, pending_.count);
  }

  /// `add_one` for a control loop. It first forgets only what the row can replace, so coefficients
  /// do not wind up while the input is at rest. The memory is that of `forget` with this factor.
  template <Point X, Point Y>
  void track(const X& point, const Y& y, T factor) {
    track_row({detail::point_view<T>("point", detail::stored(point)),
               detail::point_view<T>("y", detail::stored(y)),
               {},
               options_.skip_missing},
              factor);
  }
  template <Point Y>
  void track(std::initializer_list<T> point, const Y& y, T factor) {
    track(std::span(point), y, factor);
  }

  /// Adds the rows of an accumulator with the same basis.
  void merge(const Accumulator& other) {
    if (fades() || other.fades()) {
      detail::merge_streams(twice_faded(), other.twice_faded(), twice_faded_);
    }
    detail::merge_streams(erased(), other.erased(), sums_);
    pending_ = {};
  }

  /// The fit to all rows so far.
  [[nodiscard]] Result solve() const {
    auto fit = detail::FitAccess::with_basis<Result>(*basis_);
    detail::FitAccess::lend(fit, spare_.lend());
    in_workspace([&] {
      const detail::StreamRef<T> twice = twice_faded();
      detail::fit_stream(erased(), fades() ? &twice : nullptr, detail::FitAccess::bytes(fit));
    });
    detail::FitAccess::finish(fit);
    return fit;
  }

  /// The rows so far, less what was forgotten of them.
  [[nodiscard]] T observations() const {
    const auto summed = detail::Packing::unpack<detail::RunningSums<T>>(erased().sums);
    return summed.observations() * pending_.decay + pending_.observations;
  }

 private:
  friend detail::FitAccess;
  friend detail::AccumulatorAccess;

  static void require_size(const char* what, Index given, int fixed) {
    if (given < 1) detail::fail("the number of ", what, " is ", given, ", but must be at least 1");
    if (given > std::numeric_limits<detail::ShortIndex>::max()) {
      detail::fail("the number of ", what, " is ", given, ", which is too large");
    }
    if (fixed != Eigen::Dynamic && given != fixed) {
      detail::fail("the number of ", what, " is ", given, ", but the type of the Accumulator says ",
                   fixed);
    }
  }

  static void require_factor(const char* call, T factor) {
    if (!detail::is_nan(factor) && factor > 0 && factor <= 1) return;
    detail::fail("the factor of ", call, " is ", factor, ", but must be above 0 and at most 1");
  }

  void require_shape(const detail::Dataset<T>& data) const {
    (void)*basis_;  // fails if it was moved away
    detail::require_predictors(data.x, predictors_);
    detail::require_responses(data.y, responses_);
  }

  [[nodiscard]] detail::Settings<T> settings() const {
    return detail::settings_of<Scalar>(options_);
  }
  [[nodiscard]] detail::StreamRef<T> erased() const {
    return {detail::BasisRef<T>(*basis_), settings(), structure_, sums_, pending_,
            pending_values_.data()};
  }

  /// From the first `forget` on, a second stream takes the same rows and fades by the square of
  /// each factor. Its pending rows lie in the second half of the room.
  [[nodiscard]] bool fades() const { return !twice_faded_.empty(); }
  void start_fading() {
    flush(1);
    twice_faded_.append({sums_.data(), sums_.byte_count()});
  }
  [[nodiscard]] detail::StreamRef<T> twice_faded() const {
    if (!fades()) return erased();
    Pending pending = pending_;
    pending.decay *= pending.decay;
    return {detail::BasisRef<T>(*basis_), settings(), structure_, twice_faded_, pending,
            pending_values_.data() + half};
  }

  /// The size that the type leaves open, where it is small enough to be kept off the heap.
  [[nodiscard]] detail::Footprint actual_footprint() const {
    constexpr Index most = detail::max_fixed_size;
    const auto actual =
        detail::footprint_of<B>(static_cast<int>(std::min<Index>(predictors_, most)),
                                static_cast<int>(std::min<Index>(responses_, most)));
    const bool small =
        actual.coefficients <= std::max<Index>(footprint.coefficients, detail::max_unfixed_size);
    return small ? actual : detail::Footprint{};
  }
  [[nodiscard]] Index bytes_to_lend() const {
    const Index needed = actual_footprint().template fit_bytes<T>();
    return needed > footprint.fit_bytes<T>() ? needed : 0;
  }

  template <class Call>
  void in_workspace(const Call& call) const {
    detail::with_workspace<footprint.workspace_bytes<T>()>(actual_footprint().heap(), call);
  }

  T* pending_weights() { return pending_values_.end() - Pending::capacity; }

  void advance(T factor, const detail::Dataset<T>& data) {
    detail::advance_stream<T>(erased(), factor, data, nullptr, sums_);
    if (fades()) {
      detail::advance_stream<T>(twice_faded(), factor * factor, data, &sums_, twice_faded_);
    }
    pending_ = {};
  }
  void flush(T factor) {
    in_workspace([&] { advance(factor, {}); });
  }

  void add_row(const detail::Dataset<T>& data) {
    require_shape(data);
    if (pending_.count == (fades() ? half : Pending::capacity)) flush(1);
    T* row = &pending_values_[pending_.count];
    data.read(0, 1, row, Pending::capacity);
    const T weight = pending_weights()[pending_.count];
    T sum = 0;
    for (Index c = 0; c < data.inputs(); ++c) sum += std::abs(row[c * Pending::capacity]);
    if (!detail::is_finite(sum) || sum > detail::largest_value<T> || weight <= 0 || calls_basis_) {
      bool counts = false;
      in_workspace(
          [&] { counts = detail::check_row(erased(), data.on(row, 1, Pending::capacity)); });
      if (!counts) {
        pending_.skipped += detail::is_nan(sum) ? 1 : 0;
        return;
      }
    }
    for (Index c = 0; c < data.inputs() && fades(); ++c) {
      row[c * Pending::capacity + half] = row[c * Pending::capacity];
    }
    ++pending_.count;
    ++pending_.observations;
    if (weight != 1) pending_.log_weights += std::log(weight), pending_.weighted = true;
  }

  void track_row(const detail::Dataset<T>& row, T factor) {
    require_factor("track", factor);
    require_shape(row);
    in_workspace([&] {
      if (!detail::check_row(erased(), row)) {
        ++pending_.skipped;
        return;
      }
      detail::track_stream(erased(), factor, row, sums_);
      if (fades()) detail::track_stream(twice_faded(), factor * factor, row, twice_faded_);
      pending_ = {};
    });
  }

  template <Index Size>
  using Packed = detail::Buffer<std::byte, Size, detail::Packing::alignment<T>>;

  detail::Holder<B> basis_;
  bool calls_basis_ = false;
  detail::ShortIndex predictors_;
  detail::ShortIndex responses_;
  Options options_;
  Packed<footprint.structure_bytes()> structure_;
  Packed<footprint.sums_bytes<T>()> sums_;
  Packed<footprint.sums_bytes<T>()> twice_faded_;
  Pending pending_;
  detail::Buffer<T, Pending::capacity*(footprint.predictors + footprint.responses + 1)>
      pending_values_;
  detail::SpareMemory spare_;
};

template <class B, int D>
Accumulator(B, std::integral_constant<int, D>, Options = {}) -> Accumulator<B, double, 1, D>;

template <class B, std::integral D, std::integral K>
Accumulator(B, D, K, Options = {}) -> Accumulator<B, double, Eigen::Dynamic>;

}  // namespace lsq
