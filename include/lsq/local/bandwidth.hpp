// How far a kernel reaches: a width, a number of neighbours, or a search for either.
#pragma once

#include <cmath>
#include <initializer_list>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "lsq/detail/holder.hpp"
#include "lsq/detail/input.hpp"
#include "lsq/local/problem/width_profile.hpp"

namespace lsq {

/// What a bandwidth search minimises. The formulas stand at LocalFit's functions of these names.
enum class Criterion { loo_cv, gcv, aicc };

struct Search {
  Criterion criterion = Criterion::loo_cv;
  bool neighbours = false;  ///< search over a number of neighbours, not over a width
  /// Whether several predictors are first divided by their trimmed standard deviations. Unless this
  /// is set they are, but for those that `distance_columns` names.
  std::optional<bool> normalized{};
};

class Bandwidth;

namespace detail::local {

/// Unlike other sizes a bandwidth may be infinite, which gives the global fit.
inline void require_reach(const char* name, double value) {
  if (is_nan(value) || value <= 0) fail(name, " must be positive, but is ", value);
}

template <class T>
class Weights;
template <class T>
struct KernelFunction;
template <class T>
struct Radius;
template <class T>
struct LocalInput;

/// All that a Bandwidth says.
struct BandwidthSpec {
  enum class Kind { widths, neighbours, fraction };
  Kind kind = Kind::widths;
  std::vector<double> widths{};
  double amount = 0;    ///< the number or the fraction of neighbours
  double slack = 1e-5;  ///< keeps 0.29 × 100 from rounding down to 28; the value of R's loess
  bool normalized = false;
  /// The search, if there is one. It comes with the bandwidth, so that other programs do not
  /// compile it.
  Radius<double> (*search)(const std::shared_ptr<const Weights<double>>&,
                           const KernelFunction<double>&, const BandwidthSpec&) = nullptr;
  Criterion criterion = Criterion::loo_cv;

  bool normalized_by_default = false;
  /// `automatic()`, which comes in the same way. It gives a bandwidth with the fields below.
  BandwidthSpec (*choose)(const LocalInput<double>&) = nullptr;
  std::shared_ptr<const WidthProfile> profile{};  ///< multiplies the width along a lone predictor
  Index degree = 1;                               ///< of the default basis
  bool honest_bands = false;
  bool default_basis = false;  ///< whether the call names no basis

  /// Whether the size is still to be found.
  [[nodiscard]] bool is_open() const { return search != nullptr || choose != nullptr; }

  /// Checks what arithmetic may have left, and decides whether to normalize. Columns that the user
  /// has named for the distance are coordinates.
  [[nodiscard]] BandwidthSpec settled(bool has_distance_columns) const {
    for (const double width : widths) require_reach("the bandwidth", width);
    if (!search && kind != Kind::widths) require_reach("the bandwidth", amount);
    BandwidthSpec spec = *this;
    if (std::exchange(spec.normalized_by_default, false) && !has_distance_columns) {
      spec.normalized = true;
    }
    return spec;
  }

  /// The nearest whole number of neighbours.
  [[nodiscard]] double count() const { return std::max(1.0, std::round(amount)); }

  /// How many of n rows a window of neighbours, or of a fraction, reaches.
  [[nodiscard]] Index neighbours_among(Index n) const {
    const auto all = static_cast<double>(n);
    if (kind == Kind::fraction) {
      return static_cast<Index>(std::min(all, std::max(2.0, std::floor(amount * all + slack))));
    }
    if (count() > all) {
      fail("the bandwidth is ", count(), " neighbours but there are ", n,
           " rows of positive weight");
    }
    return static_cast<Index>(count());
  }
};

}  // namespace detail::local

/// A number, one number for each predictor, `neighbours`, `fraction`, `cross_validated` or
/// `automatic`.
class Bandwidth {
  using Spec = detail::local::BandwidthSpec;

 public:
  Bandwidth(double width) : Bandwidth(std::vector<double>{width}) {}
  Bandwidth(std::initializer_list<double> widths) : Bandwidth(std::vector<double>(widths)) {}
  Bandwidth(std::vector<double> widths) : Bandwidth(Spec{.widths = std::move(widths)}) {
    if (spec().widths.empty()) detail::fail("the bandwidth is an empty list");
    for (const double width : spec().widths) detail::local::require_reach("the bandwidth", width);
  }
  template <Data Widths>
  Bandwidth(const Widths& widths)
      : Bandwidth(listed(detail::view<double>("the bandwidth", detail::stored(widths)))) {}
  explicit Bandwidth(Spec given) : spec_(std::make_shared<const Spec>(std::move(given))) {}

  /// The same neighbours, sought after each predictor is divided by its trimmed standard deviation.
  [[nodiscard]] Bandwidth normalized() const {
    if (!spec().widths.empty()) {
      detail::fail("normalized() is for neighbours; give a width for each predictor");
    }
    Spec copy = spec();
    copy.normalized = true;
    return Bandwidth(std::move(copy));
  }

  /// The width along a predictor that the kernel sees, or NaN for neighbours and searches. Of an
  /// automatic width that varies, it is the median over the data.
  [[nodiscard]] double width(Index predictor = 0) const {
    const Index count = std::ssize(spec().widths);
    if (count == 0) return detail::not_a_number<double>;
    if (count == 1) return spec().widths.front();
    if (predictor < 0 || predictor >= count) {
      detail::fail("there is no predictor ", predictor, " in a bandwidth for ", count);
    }
    return spec().widths.data()[predictor];
  }

  /// The number of neighbours, or 0 if that does not set the bandwidth.
  [[nodiscard]] Index neighbours() const {
    return spec().kind == Spec::Kind::neighbours ? static_cast<Index>(spec().count()) : 0;
  }

  /// The one number that the bandwidth consists of: its width, neighbours or fraction.
  operator double() const {
    if (spec().is_open() || spec().widths.size() > 1) {
      detail::fail(
          "this bandwidth is not one number; ask a fit's bandwidth() for width(predictor)");
    }
    return spec().widths.empty() ? spec().amount : width();
  }

  /// Arithmetic keeps the kind: 2 * neighbours(30) is 60 neighbours, and no width.
  [[nodiscard]] friend Bandwidth operator*(const Bandwidth& k, Number auto factor) {
    return k.changed([&](double x) { return x * static_cast<double>(factor); });
  }
  [[nodiscard]] friend Bandwidth operator/(const Bandwidth& k, Number auto divisor) {
    return k.changed([&](double x) { return x / static_cast<double>(divisor); });
  }
  [[nodiscard]] friend Bandwidth operator+(const Bandwidth& k, Number auto more) {
    return k.changed([&](double x) { return x + static_cast<double>(more); });
  }
  [[nodiscard]] friend Bandwidth operator-(const Bandwidth& k, Number auto less) {
    return k + -static_cast<double>(less);
  }
  [[nodiscard]] friend Bandwidth operator*(Number auto factor, const Bandwidth& k) {
    return k * factor;
  }
  [[nodiscard]] friend Bandwidth operator+(Number auto more, const Bandwidth& k) {
    return k + more;
  }

  /// For lsq's own use.
  [[nodiscard]] const Spec& spec() const {
    if (!spec_) detail::fail_as_empty();
    return *spec_;
  }

 private:
  /// The result may be any number. A fit checks that it is positive.
  template <class Change>
  [[nodiscard]] Bandwidth changed(const Change& change) const {
    Spec copy = spec();
    if (copy.is_open()) detail::fail("a search has no size yet; compute with a fit's bandwidth()");
    for (double& width : copy.widths) width = change(width);
    if (copy.widths.empty()) copy.amount = change(copy.amount);
    return Bandwidth(std::move(copy));
  }

  static std::vector<double> listed(const detail::InputView<double>& widths) {
    std::vector<double> values(static_cast<std::size_t>(widths.rows * widths.cols));
    widths.read(0, widths.rows, values.data(), widths.rows);
    return values;
  }

  std::shared_ptr<const Spec> spec_;
};

/// At each query, k is the distance to the count-th nearest row.
[[nodiscard]] inline Bandwidth neighbours(Index count) {
  const auto amount = static_cast<double>(count);
  detail::local::require_reach("the number of neighbours", amount);
  return Bandwidth(detail::local::BandwidthSpec{
      .kind = detail::local::BandwidthSpec::Kind::neighbours, .amount = amount});
}

/// floor(share·n) neighbours, and at least 2. Above 1, k is √share times the farthest distance.
[[nodiscard]] inline Bandwidth fraction(double share) {
  detail::local::require_reach("the span or fraction", share);
  return Bandwidth(detail::local::BandwidthSpec{
      .kind = detail::local::BandwidthSpec::Kind::fraction, .amount = share});
}

}  // namespace lsq
