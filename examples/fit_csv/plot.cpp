#include "plot.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <locale>
#include <sstream>
#include <vector>

namespace {

using std::size_t;

// The layout, in pixels.
constexpr double width = 760, height = 540, right = width - 30;
constexpr double top = 40, bottom = 360, residual_top = 378, residual_bottom = 488;
constexpr double letter_width = 7.5;

constexpr size_t most_dots = 3000;  // more points than this are drawn as shaded cells
constexpr size_t cell_size = 3, shades = 6;

/// Text for XML. Control characters and bytes that are not UTF-8 become U+FFFD.
std::string escaped(const std::string& text) {
  const auto& utf8 =
      std::use_facet<std::codecvt<char32_t, char8_t, std::mbstate_t>>(std::locale::classic());
  const std::u8string bytes(text.begin(), text.end());
  std::string out;
  for (size_t i = 0, size = 0; i < text.size(); i += std::max<size_t>(size, 1)) {
    std::mbstate_t state{};
    size = static_cast<size_t>(utf8.length(state, &bytes[i], bytes.data() + bytes.size(), 1));
    if (text[i] == '<' || text[i] == '>' || text[i] == '&' || text[i] == '\n' || text[i] == '\t') {
      out.append("&#").append(std::to_string(int{text[i]})).append(";");
    } else {
      out += size == 0 || bytes[i] < ' ' ? "\ufffd" : text.substr(i, size);
    }
  }
  return out;
}

using Ticks = std::vector<std::pair<double, std::string>>;

/// The smallest of 1, 2 or 5 times a power of ten that is at least `least`.
double round_step(double least) {
  const double unit = std::pow(10, std::floor(std::log10(least)));
  return unit * (least <= unit ? 1 : least <= 2 * unit ? 2 : least <= 5 * unit ? 5 : 10);
}

/// The firsts of months or years from day `lo` to day `hi`, at least `least` days apart.
Ticks month_ticks(std::chrono::sys_days origin, double lo, double hi, double least) {
  using namespace std::chrono;
  constexpr double month = 30.44;  // days
  const int step = least > 6 * month   ? 12 * int(round_step(std::max(1.0, least / (12 * month))))
                   : least > 3 * month ? 6
                                       : int(std::ceil(least / month));
  Ticks all;
  const int start = int(year_month_day(origin + days(std::lround(lo))).year());
  for (int m = 12 * std::max(0, start - 1) / step * step;; m += step) {
    const sys_days first = year(m / 12) / (m % 12 + 1) / 1;
    const auto at = double((first - origin).count());
    if (at > hi) return all;
    if (at >= lo) all.emplace_back(at, iso_date(first).substr(0, step < 12 ? 7 : 4));
  }
}

/// Round dates or times from `lo` to `hi`, at least `least` apart. A midnight shows its date.
Ticks time_ticks(const Timeline& timeline, double lo, double hi, double least) {
  constexpr double minute = 60, hour = 3600, day = seconds_a_day;
  constexpr std::array steps{1.0,     2.0,        5.0,        10.0,        15.0,        30.0,
                             minute,  2 * minute, 5 * minute, 10 * minute, 15 * minute, 30 * minute,
                             hour,    2 * hour,   3 * hour,   6 * hour,    12 * hour,   day,
                             2 * day, 4 * day,    7 * day,    14 * day};
  const double unit = timeline.unit_in_seconds();
  const auto* found = std::lower_bound(steps.begin(), steps.end(), least * unit);
  if (found == steps.end()) return month_ticks(timeline.origin.value(), lo, hi, least);
  const double step = least * unit < 1 ? round_step(least * unit) : *found;
  const int decimals = std::clamp(-int(std::floor(std::log10(step * 1.01))), 0, 9);
  Ticks all;
  for (auto k = std::llround(std::ceil(lo * unit / step)); double(k) * step <= hi * unit; ++k) {
    const double at = double(k) * step, days = std::floor(at / day), rest = at - days * day;
    std::array<char, 40> clock{};
    std::snprintf(clock.data(), clock.size(), "%02d:%02d:%0*.*f", int(rest / hour),
                  int(rest / minute) % 60, decimals > 0 ? decimals + 3 : 2, decimals,
                  std::fmod(rest, minute));
    std::string label(clock.data(), step < minute ? std::strlen(clock.data()) : 5);
    if (timeline.origin && rest == 0) {
      label = iso_date(*timeline.origin + std::chrono::days(std::lround(days)));
    }
    all.emplace_back(at / unit, label);
  }
  return all;
}

/// Maps the range of some numbers, with a margin, to the pixels from `start` to `end`.
struct Axis {
  double start, end;
  double lo = HUGE_VAL, hi = -HUGE_VAL;
  std::optional<Timeline> timeline;

  Axis(double from, double to, std::initializer_list<Numbers> all) : start(from), end(to) {
    for (const Numbers numbers : all) {
      for (const double value : numbers) {
        lo = std::fmin(lo, value);
        hi = std::fmax(hi, value);
      }
    }
    const double size = std::max(std::abs(lo), std::abs(hi));
    const double margin = hi - lo > 1e-13 * size ? 0.04 * (hi - lo) : size > 0 ? 0.1 * size : 1;
    lo -= margin;
    hi += margin;
  }

  /// To a tenth of a pixel.
  double operator()(double value) const {
    return std::round(10 * (start + (value - lo) / (hi - lo) * (end - start))) / 10;
  }

  /// Round values at least `spacing` pixels apart: their pixels and their labels.
  [[nodiscard]] Ticks ticks(double spacing) const {
    const double least = (hi - lo) * (spacing / std::abs(end - start));
    Ticks all = timeline ? time_ticks(*timeline, lo, hi, least) : multiples(round_step(least));
    for (auto& tick : all) tick.first = (*this)(tick.first);
    return all;
  }

  [[nodiscard]] Ticks multiples(double step) const {
    const double size = std::max(std::abs(lo), std::abs(hi));
    const int last_digit = static_cast<int>(std::floor(std::log10(step * 1.01)));
    const bool plain = size < 1e13 && last_digit > -6;
    const int digits = plain ? std::max(0, -last_digit) : int(std::log10(size)) - last_digit + 1;
    Ticks all;
    for (auto k = std::llround(std::ceil(lo / step)); double(k) * step <= hi; ++k) {
      std::array<char, 40> label{};
      std::snprintf(label.data(), label.size(), plain ? "%.*f" : "%.*g", digits, double(k) * step);
      all.emplace_back(double(k) * step, label.data());
    }
    return all;
  }
};

double widest_label(const Axis& axis, double spacing) {
  size_t letters = 0;
  for (const auto& tick : axis.ticks(spacing)) letters = std::max(letters, tick.second.size());
  return letter_width * double(letters);
}

void draw_text(std::ostream& svg, double x, double y, const std::string& style,
               const std::string& text) {
  svg << "<text x='" << x << "' y='" << y << "' " << style << ">" << escaped(text) << "</text>\n";
}

/// Shades each cell by the logarithm of its count, so the file's size does not grow with the data.
void draw_density(std::ostream& svg, const Axis& x, const Axis& y, Numbers xs, Numbers ys) {
  constexpr size_t columns = size_t(width) / cell_size + 1, rows = size_t(height) / cell_size;
  std::vector<double> counts(columns * rows);
  for (size_t i = 0; i < xs.size(); ++i) {
    if (std::isfinite(ys[i])) {
      ++counts[size_t(y(ys[i])) / cell_size * columns + size_t(x(xs[i])) / cell_size];
    }
  }
  const double most = *std::max_element(counts.begin(), counts.end());
  for (size_t shade = 0; shade < shades; ++shade) {  // layers, each over the cells with more points
    const auto shaded = [least = std::pow(most, double(shade) / shades)](double n) {
      return n >= least;
    };
    svg << "<path stroke='#345' stroke-opacity='.2' shape-rendering='crispEdges' stroke-width='"
        << cell_size << "' d='";
    for (auto run = counts.begin();
         (run = std::find_if(run, counts.end(), shaded)) != counts.end();) {
      const auto first = size_t(run - counts.begin());
      run = std::find_if_not(run, counts.end(), shaded);
      svg << 'M' << first % columns * cell_size << ' '
          << first / columns * cell_size + cell_size / 2 << ".5h"
          << (size_t(run - counts.begin()) - first) * cell_size;
    }
    svg << "'/>\n";
  }
}

constexpr double y_spacing = 28;

/// A frame with its grid, its y axis and its points.
void draw_panel(std::ostream& svg, const Axis& x, const Axis& y, double x_spacing,
                const std::string& label, Numbers xs, Numbers ys) {
  svg << "<path stroke='#e6e6e6' d='";
  for (const auto& tick : x.ticks(x_spacing)) {
    svg << 'M' << tick.first << ' ' << y.start << 'V' << y.end;
  }
  for (const auto& tick : y.ticks(y_spacing)) {
    svg << 'M' << x.start << ' ' << tick.first << 'H' << x.end;
  }
  svg << "'/>\n<path fill='none' stroke='#888' d='M" << x.start << ' ' << y.start << 'H' << x.end
      << 'V' << y.end << 'H' << x.start << "z'/>\n";
  for (const auto& [at, text] : y.ticks(y_spacing)) {
    draw_text(svg, x.start - 6, at + 4, "text-anchor='end'", text);
  }
  draw_text(svg, -(y.start + y.end) / 2, 20, "transform='rotate(-90)' font-size='14'", label);
  if (xs.size() > most_dots) return draw_density(svg, x, y, xs, ys);
  svg << "<g fill='#345' fill-opacity='.6'>";
  for (size_t i = 0; i < xs.size(); ++i) {
    if (std::isfinite(ys[i])) {
      svg << "<circle cx='" << x(xs[i]) << "' cy='" << y(ys[i]) << "' r='2.4'/>";
    }
  }
  svg << "</g>\n";
}

}  // namespace

std::string to_svg(const Plot& plot) {
  const std::array zero{0.0};
  const Axis y(bottom, top, {plot.y, plot.curve});
  const Axis residual(residual_bottom, residual_top, {plot.residuals, zero});
  const double left = 40 + std::max(widest_label(y, y_spacing), widest_label(residual, y_spacing));
  Axis x(left, right, {plot.x});
  x.timeline = plot.timeline;
  const double x_spacing = (x.timeline ? 15 : 40) + widest_label(x, 50);

  std::ostringstream svg;
  svg << "<svg xmlns='http://www.w3.org/2000/svg' width='" << width << "' height='" << height
      << "' viewBox='0 0 " << width << ' ' << height
      << "' font-family='sans-serif' font-size='12' text-anchor='middle'>\n"
      << "<rect width='100%' height='100%' fill='white'/>\n<clipPath id='panel'><path d='M" << left
      << ' ' << top << 'H' << right << 'V' << bottom << 'H' << left << "z'/></clipPath>\n";
  draw_text(svg, left, top - 14, "text-anchor='start' font-size='14'", plot.title);
  draw_panel(svg, x, y, x_spacing, plot.y_label, plot.x, plot.y);
  draw_panel(svg, x, residual, x_spacing, "residual", plot.x, plot.residuals);
  bool only_clock = true;  // then the date goes in the corner
  for (const auto& [at, text] : x.ticks(x_spacing)) {
    draw_text(svg, at, residual_bottom + 17, "", text);
    only_clock = only_clock && text.find(':') != std::string::npos;
  }
  if (only_clock && x.timeline && x.timeline->origin) {
    const std::chrono::days middle(std::lround(std::floor((x.lo + x.hi) / 2)));
    draw_text(svg, right, height - 12, "text-anchor='end'", iso_date(*x.timeline->origin + middle));
  }
  draw_text(svg, (left + right) / 2, height - 12, "font-size='14'", plot.x_label);

  const auto vertex = [&](size_t i, Numbers values) {
    if (std::isfinite(values[i])) svg << x(plot.curve_x[i]) << ',' << y(values[i]) << ' ';
  };
  if (std::all_of(plot.upper.begin(), plot.upper.end(),
                  [](double v) { return std::isfinite(v); })) {
    svg << "<polygon clip-path='url(#panel)' fill='#d95f02' fill-opacity='.22' points='";
    for (size_t i = 0; i < plot.upper.size(); ++i) vertex(i, plot.upper);
    for (size_t i = plot.lower.size(); i-- > 0;) vertex(i, plot.lower);
    svg << "'/>\n";
  }
  svg << "<polyline fill='none' stroke='#d95f02' stroke-width='2' points='";
  for (size_t i = 0; i < plot.curve.size(); ++i) vertex(i, plot.curve);
  svg << "'/>\n<path stroke='#d95f02' d='M" << left << ' ' << residual(0) << 'H' << right
      << "'/>\n</svg>\n";
  return svg.str();
}
