// The metric of a map: longitude and latitude in degrees, and distances along the Earth's surface.
#pragma once

#include <array>
#include <numbers>

#include "lsq/local/options.hpp"
#include "lsq/local/problem/globe.hpp"

namespace lsq {
namespace detail::local {

template <class T>
class GreatCircle {
  static constexpr T right_angle = 90, half_turn = 180, turn = 360;

  /// Exact at right angles, so that 180° is −180° and a pole is one place.
  static std::pair<T, T> sine_and_cosine(T degrees) {
    int quarters = 0;
    const T rest = std::remquo(degrees, right_angle, &quarters) * std::numbers::pi_v<T> / half_turn;
    const T sine = std::sin(rest), cosine = std::cos(rest);
    const T cycle[4] = {sine, cosine, -sine, -cosine};
    return {cycle[quarters & 3], cycle[(quarters + 1) & 3]};
  }

  static SharedMatrix<T> widened(const Columns<T>& x, Index more) {
    const SharedMatrix<T> copy = allocate<T>(x.rows, x.cols + more);
    for (Index j = 0; j < x.cols; ++j) std::copy_n(x.col(j), x.rows, copy.col(j));
    return copy;
  }

  static void check_latitudes(const Globe<T>& globe, const Columns<T>& x,
                              const List<Index>& given_rows) {
    for (Index i = 0; i < x.rows; ++i) {
      const T latitude = x(i, globe.latitude);
      if (!is_finite(latitude) || std::abs(latitude) <= right_angle) continue;
      fail("the latitude in row ", given_rows.empty() ? i : given_rows[i], " is ", latitude,
           ", which is beyond 90 degrees; great_circle() takes the longitude first");
    }
  }

  /// Moves longitudes by whole turns to the side of the meridian, if the basis sees them.
  static Columns<T> unwrapped(const Globe<T>& globe, const Columns<T>& x) {
    if (!globe.in_basis) return x;
    const SharedMatrix<T> copy = widened(x, 0);
    for (Index i = 0; i < x.rows; ++i) {
      T& longitude = copy(i, globe.longitude);
      longitude -= turn * std::nearbyint((longitude - globe.meridian) / turn);
    }
    return copy;
  }

  /// A polynomial in the longitude jumps somewhere. That must be on the far side of the globe.
  static void prepare(Globe<T>& globe, KeptRows<T>& rows) {
    check_latitudes(globe, rows.records, rows.given_rows);
    if (!globe.in_basis) return;
    Interval<T>& extent = rows.extents[globe.longitude];
    globe.meridian = extent.high;
    rows.records = unwrapped(globe, rows.records);
    find_extent(rows.records.col(globe.longitude), rows.rows(), extent);
    if (extent.length() > half_turn) {
      fail(
          "the basis has powers of the longitude, but the rows span over 180 degrees of it; "
          "name a basis without it, such as polynomial(0) or on_columns(...)");
    }
    globe.meridian = extent.low + extent.length() / 2;
    if (!rows.given_rows.empty()) rows.given_x = unwrapped(globe, rows.given_x);
  }

  /// Appends radius·(cos φ cos λ, cos φ sin λ, sin φ), or NaN for what is no place.
  static Columns<T> with_places(const Globe<T>& globe, const Columns<T>& records) {
    const SharedMatrix<T> all = widened(records, Globe<T>::dimensions);
    const MatrixView<T> places = all.middle_cols(records.cols, Globe<T>::dimensions);
    fill(places, not_a_number<T>);
    for (Index i = 0; i < records.rows; ++i) {
      const T longitude = records(i, globe.longitude), latitude = records(i, globe.latitude);
      if (!is_finite(longitude) || !is_finite(latitude) || std::abs(latitude) > right_angle) {
        continue;
      }
      const auto [east, front] = sine_and_cosine(longitude);
      const auto [north, parallel] = sine_and_cosine(latitude);
      places(i, 0) = globe.radius * parallel * front;
      places(i, 1) = globe.radius * parallel * east;
      places(i, 2) = globe.radius * north;
    }
    return all;
  }

  /// (asin(s)/s)² = 1 + s²/3 + 8s⁴/45 + …, which gains 6 bits a term up to this s²: 1600 km.
  static constexpr T short_chord = T(1) / 64;
  static constexpr auto series = [] {
    std::array<T, std::size_t{std::numeric_limits<T>::digits / 6 + 1}> terms{1};
    for (std::size_t n = 1; n < terms.size(); ++n) {
      terms[n] = terms[n - 1] * T(2 * n * n) / T((n + 1) * (2 * n + 1));
    }
    return terms;
  }();

  template <class N>
  LSQ_INLINE static N short_stretch(const N& s2) {
    N total = series.back();
    for (std::size_t n = series.size() - 1; n-- > 0;) total = total * s2 + N(series[n]);
    return total;
  }

  /// (arc/chord)², for a chord of s diameters.
  static T stretch(T s2) {
    constexpr T antipodal = 1 - 8 * epsilon<T>;  // asin would turn a rounding into its root
    if (s2 <= short_chord) return short_stretch(s2);
    const T angle = s2 < antipodal ? std::asin(std::sqrt(s2)) : std::numbers::pi_v<T> / 2;
    return angle * angle / s2;
  }

  struct ShortArcLoop {
    template <class P>
    LSQ_INLINE static void run(T* squares, Index n, T factor) {
      for (Index i = 0; i < n; i += P::size) {
        const P square = P::load(squares + i);
        (square * short_stretch(square * P(factor))).store(squares + i);
      }
    }
  };

  static void squared_arcs(T* squares, Index n, T per_diameter) {
    const T factor = per_diameter * per_diameter;
    Interval<T> extent{};
    if (n % max_lanes == 0 && find_extent(squares, n, extent) &&
        extent.high * factor <= short_chord) {
      return vectorised<ShortArcLoop, T>(squares, n, factor);
    }
    for (Index i = 0; i < n; ++i) squares[i] *= stretch(squares[i] * factor);
  }

 public:
  static constexpr GlobeCalls<T> calls{prepare, unwrapped, with_places, check_latitudes,
                                       squared_arcs};
};

/// The globe that a metric asks for. An option carries its calls for double only.
template <class T>
Globe<T> globe_of(const DistanceMetric& metric, const List<Index>& columns) {
  if (metric.calls == nullptr) return {};
  if (columns.size() != 2) {
    fail("great_circle() needs a longitude and a latitude, but the kernel sees ", columns.size(),
         " columns; name the two in distance_columns");
  }
  Globe<T> globe{nullptr, T(metric.radius), columns[0], columns[1]};
  if constexpr (std::same_as<T, double>) {
    globe.calls = metric.calls;
  } else {
    globe.calls = &GreatCircle<T>::calls;
  }
  return globe;
}

}  // namespace detail::local

/// The Earth's mean radius in km.
inline constexpr double earth_radius = 6371;

/// The two distance columns are longitude and latitude in degrees, and widths are in the units of
/// the radius. (This is a template so that it is compiled on use.)
template <std::same_as<double> T = double>
[[nodiscard]] DistanceMetric great_circle(double radius = earth_radius) {
  if (!detail::is_finite(radius) || radius <= 0) {
    detail::fail("the radius of the globe must be positive and finite, but is ", radius);
  }
  return {&detail::local::GreatCircle<T>::calls, radius};
}

}  // namespace lsq
