// A PNG of a two-dimensional array, with axes and a colour bar.
#pragma once

#include <cstdint>
#include <span>
#include <string>

namespace common {

enum class Scale : std::uint8_t { linear, log };

struct Axis {
  std::string label{};
  double first = 0;  ///< the coordinate of the first column or row
  double last = 1;
  Scale scale = Scale::linear;
};

struct HeatMap {
  std::span<const double> values{};  ///< row by row; row 0 is drawn at the bottom
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  std::string title{};
  Axis x{};
  Axis y{};
  Scale scale = Scale::linear;  ///< of the colours; a value that has no place on it is drawn grey
};

/// The side of the plotted area in pixels. More rows or columns than this are sampled.
inline constexpr int heat_map_pixels = 640;

/// Throws now what write_heat_map() would throw after a long run. An empty path passes.
void check_plottable(const std::string& path);

void write_heat_map(const std::string& path, const HeatMap& map);

}  // namespace common
