// An RGB picture with just enough drawing for a labelled plot.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace common {

using Colour = std::array<std::uint8_t, 3>;

class Canvas {
 public:
  static constexpr int letter_width = 12;
  static constexpr int letter_height = 14;

  /// White, with y = 0 at the top.
  Canvas(int width, int height);

  /// Whatever falls outside the picture is left out.
  void fill(int x, int y, int width, int height, Colour colour);
  /// Black capitals, digits and common signs, centred on (x, y).
  void text(int x, int y, std::string_view text, bool upwards = false);
  /// Writes a PNG, whole or not at all.
  void save(const std::string& path) const;

 private:
  int width_;
  int height_;
  std::vector<Colour> pixels_;
};

/// Throws if this build cannot write a PNG.
void require_png();

}  // namespace common
