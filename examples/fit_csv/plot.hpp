// Draws a fit as SVG: the points, the curve and its band, over a panel of residuals.
#pragma once

#include <span>
#include <string>

#include "dates.hpp"

using Numbers = std::span<const double>;

struct Plot {
  std::string title, x_label, y_label;
  Numbers x, y, residuals;
  Numbers curve_x, curve;  ///< in ascending order of x
  Numbers lower, upper;    ///< the band along the curve; it is left out unless all are finite
  std::optional<Timeline> timeline;  ///< if x stands for dates or times
};

std::string to_svg(const Plot& plot);
