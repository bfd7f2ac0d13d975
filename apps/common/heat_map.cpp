#include "common/heat_map.hpp"

#include <halocline/core/error.hpp>

#include <algorithm>
#include <cmath>

#include "common/canvas.hpp"
#include "common/file.hpp"
#include "common/text.hpp"

namespace common {
namespace {

constexpr int side = heat_map_pixels;
constexpr int left = 160;
constexpr int top = 50;
constexpr int bar_left = left + side + 30;
constexpr int bar_width = 24;
constexpr int tick_length = 6;
constexpr int intervals = 4;
constexpr Colour black = {0, 0, 0};
constexpr Colour grey = {190, 190, 190};

// Dark blue through green to yellow: the lightness rises all the way, so it also reads in grey.
Colour colour_at(double fraction) {
  constexpr Colour stops[] = {{60, 10, 90}, {58, 82, 140}, {32, 144, 140}, {96, 200, 96}, {252, 232, 40}};
  const double position = std::clamp(fraction, 0.0, 1.0) * 4;
  const int below = std::min(static_cast<int>(position), 3);
  Colour colour{};
  for (std::size_t i = 0; i < colour.size(); ++i) {
    colour[i] = static_cast<std::uint8_t>(
        std::lround(std::lerp(stops[below][i], stops[below + 1][i], position - below)));
  }
  return colour;
}

double scaled(double value, Scale scale) { return scale == Scale::log ? std::log(value) : value; }

std::string tick_label(const Axis& axis, int tick) {
  const double at = std::lerp(scaled(axis.first, axis.scale), scaled(axis.last, axis.scale),
                              static_cast<double>(tick) / intervals);
  return cat(axis.scale == Scale::log ? std::exp(at) : at);
}

Axis colour_axis(const HeatMap& map) {
  Axis axis{.first = HUGE_VAL, .last = -HUGE_VAL, .scale = map.scale};
  for (const double value : map.values) {
    if (!std::isfinite(scaled(value, map.scale))) continue;
    axis.first = std::min(axis.first, value);
    axis.last = std::max(axis.last, value);
  }
  if (axis.first > axis.last) axis.first = axis.last = 1;
  return axis;
}

void draw_values(Canvas& canvas, const HeatMap& map, const Axis& colours) {
  const double low = scaled(colours.first, map.scale);
  const double range = scaled(colours.last, map.scale) - low;
  canvas.fill(left - 1, top - 1, side + 2, side + 2, black);
  canvas.fill(bar_left - 1, top - 1, bar_width + 2, side + 2, black);
  for (int y = 0; y < side; ++y) {
    const std::int64_t row = y * map.rows / side;
    for (int x = 0; x < side; ++x) {
      const double value = scaled(map.values[row * map.columns + x * map.columns / side], map.scale);
      const double fraction = range > 0 ? (value - low) / range : 0.5;
      const bool has_place = std::isfinite(value) && std::isfinite(fraction);
      canvas.fill(left + x, top + side - 1 - y, 1, 1, has_place ? colour_at(fraction) : grey);
    }
    canvas.fill(bar_left, top + side - 1 - y, bar_width, 1, colour_at(y / (side - 1.0)));
  }
}

void draw_labels(Canvas& canvas, const HeatMap& map, const Axis& colours) {
  const auto half_width = [](const std::string& text) {
    return static_cast<int>(text.size()) * Canvas::letter_width / 2;
  };
  for (int tick = 0; tick <= intervals; ++tick) {
    const int x = left + tick * (side - 1) / intervals;
    const int y = top + (intervals - tick) * (side - 1) / intervals;
    const std::string y_label = tick_label(map.y, tick);
    const std::string bar_label = tick_label(colours, tick);
    canvas.fill(x, top + side, 1, tick_length, black);
    canvas.text(x, top + side + 20, tick_label(map.x, tick));
    canvas.fill(left - tick_length, y, tick_length, 1, black);
    canvas.text(left - 10 - half_width(y_label), y, y_label);
    canvas.fill(bar_left + bar_width, y, tick_length, 1, black);
    canvas.text(bar_left + bar_width + 12 + half_width(bar_label), y, bar_label);
  }
  canvas.text(left + side / 2, top / 2, map.title);
  canvas.text(left + side / 2, top + side + 48, map.x.label);
  canvas.text(18, top + side / 2, map.y.label, true);
}

}  // namespace

void check_plottable(const std::string& path) {
  if (!path.empty()) require_png();
  check_writable(path);
}

void write_heat_map(const std::string& path, const HeatMap& map) {
  if (map.rows < 1 || map.columns < 1 || std::ssize(map.values) != map.rows * map.columns) {
    misuse("a heat map of ", map.rows, " x ", map.columns, " cannot show ", map.values.size(), " values");
  }
  Canvas canvas(bar_left + bar_width + 150, top + side + 70);
  const Axis colours = colour_axis(map);
  draw_values(canvas, map, colours);
  draw_labels(canvas, map, colours);
  canvas.save(path);
}

}  // namespace common
