// How far a kernel reaches: a width, a number of neighbours, or a search for either.
#pragma once

#include <cmath>
#include <initializer_list>
#include <vector>

#include "lsq/detail/input.hpp"

namespace lsq {

/// What a bandwidth search minimises. The formulas stand at LocalFit's functions of these names.
enum class Criterion { loo_cv, gcv, aicc };

struct Search {
  Criterion criterion = Criterion::loo_cv;
  bool neighbours = false;  ///< search over a number of neighbours, not over a width
};

class Bandwidth;

namespace detail::local {

/// All that a Bandwidth says.
struct BandwidthSpec {
  enum class Kind { widths, neighbours, fraction };
  Kind kind = Kind::widths;
  std::vector<double> widths{};
  double amount = 0;    ///< the number or the fraction of neighbours
  double slack = 1e-5;  ///< keeps 0.29 × 100 from rounding down to 28; the value of R's loess
  bool normalized = false;
  bool searched = false;
  Criterion criterion = Criterion::loo_cv;
  bool guarded = false;
};

inline void require_positive(const char* name, double value) {
  if (is_nan(value) || value <= 0) fail(name, " must be positive, but is ", value);
}

}  // namespace detail::local

/// A number, one number for each predictor, `neighbours`, `fraction`, `cross_validated` or
/// `automatic`.
class Bandwidth {
 public:
  Bandwidth(double width) : Bandwidth(std::vector<double>{width}) {}
  Bandwidth(std::initializer_list<double> widths) : Bandwidth(std::vector<double>(widths)) {}
  Bandwidth(std::vector<double> widths) : spec_{.widths = std::move(widths)} {
    if (spec_.widths.empty()) detail::fail("the bandwidth is an empty list");
    for (const double width : spec_.widths) detail::local::require_positive("the bandwidth", width);
  }
  template <Data Widths>
  Bandwidth(const Widths& widths)
      : Bandwidth(listed(detail::view<double>("the bandwidth", detail::stored(widths)))) {}
  explicit Bandwidth(detail::local::BandwidthSpec spec) : spec_(std::move(spec)) {}

  /// The same neighbours, sought after each predictor is divided by its trimmed standard deviation.
  [[nodiscard]] Bandwidth normalized() const {
    if (!spec_.widths.empty()) {
      detail::fail("normalized() is for neighbours; give a width for each predictor");
    }
    Bandwidth copy = *this;
    copy.spec_.normalized = true;
    return copy;
  }

  /// The width along a predictor that the kernel sees, or NaN if the width is not fixed.
  [[nodiscard]] double width(Index predictor = 0) const {
    const Index count = std::ssize(spec_.widths);
    if (count == 0) return detail::not_a_number<double>;
    if (count == 1) return spec_.widths.front();
    if (predictor < 0 || predictor >= count) {
      detail::fail("there is no predictor ", predictor, " in a bandwidth for ", count);
    }
    return spec_.widths.data()[predictor];
  }

  /// The number of neighbours, or 0 if that does not set the bandwidth.
  [[nodiscard]] Index neighbours() const {
    return spec_.kind == detail::local::BandwidthSpec::Kind::neighbours
               ? static_cast<Index>(spec_.amount)
               : 0;
  }

  /// The one number that the bandwidth consists of: its width, neighbours or fraction.
  operator double() const {
    if (spec_.searched || spec_.widths.size() > 1) {
      detail::fail(
          "this bandwidth is not one number; ask a fit's bandwidth() for width(predictor)");
    }
    return spec_.widths.empty() ? spec_.amount : width();
  }

  [[nodiscard]] const detail::local::BandwidthSpec& spec() const { return spec_; }

 private:
  static std::vector<double> listed(const detail::InputView<double>& widths) {
    const Matrix<double> values = widths.matrix();
    return {values.data(), values.data() + values.size()};
  }

  detail::local::BandwidthSpec spec_;
};

/// At each query, k is the distance to the count-th nearest row.
[[nodiscard]] inline Bandwidth neighbours(Index count) {
  const auto amount = static_cast<double>(count);
  detail::local::require_positive("the number of neighbours", amount);
  return Bandwidth(detail::local::BandwidthSpec{
      .kind = detail::local::BandwidthSpec::Kind::neighbours, .amount = amount});
}

/// floor(share·n) neighbours, and at least 2. Above 1, k is √share times the farthest distance.
[[nodiscard]] inline Bandwidth fraction(double share) {
  detail::local::require_positive("the span or fraction", share);
  return Bandwidth(detail::local::BandwidthSpec{
      .kind = detail::local::BandwidthSpec::Kind::fraction, .amount = share});
}

/// The bandwidth with the least score. Several predictors are normalized first.
[[nodiscard]] inline Bandwidth cross_validated(Search search = {}) {
  using BandwidthSpec = detail::local::BandwidthSpec;
  return Bandwidth(BandwidthSpec{
      .kind = search.neighbours ? BandwidthSpec::Kind::neighbours : BandwidthSpec::Kind::widths,
      .normalized = true,
      .searched = true,
      .criterion = search.criterion});
}

[[nodiscard]] inline Bandwidth cross_validated(Criterion criterion) {
  return cross_validated({.criterion = criterion});
}

/// The default: `cross_validated()`, unless AICc shows that a few isolated rows, which only a wide
/// kernel predicts, have cost the curve elsewhere. Then it is the bandwidth of AICc.
[[nodiscard]] inline Bandwidth automatic() {
  detail::local::BandwidthSpec spec = cross_validated().spec();
  spec.guarded = true;
  return Bandwidth(spec);
}

}  // namespace lsq
