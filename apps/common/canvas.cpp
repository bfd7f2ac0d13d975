#include "common/canvas.hpp"

#include <halocline/core/error.hpp>
#if HALOCLINE_HAS_PNG
#include <png.h>
#endif

#include <algorithm>
#include <cctype>

#include "common/file.hpp"
#include "common/text.hpp"

namespace common {
namespace {

// Five dots by seven: a byte for each row, the top row first.
constexpr std::string_view letters = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ.,-+/()=:_^|%";
constexpr std::uint64_t glyphs[] = {
    0x0E11131519110E, 0x040C040404040E, 0x0E11010204081F, 0x1E01010E01011E, 0x02060A121F0202,
    0x1F101E0101110E, 0x0608101E11110E, 0x1F010204080808, 0x0E11110E11110E, 0x0E11110F01020C,
    0x0E11111F111111, 0x1E11111E11111E, 0x0E11101010110E, 0x1E11111111111E, 0x1F10101E10101F,
    0x1F10101E101010, 0x0E11101711110F, 0x1111111F111111, 0x0E04040404040E, 0x0702020202120C,
    0x11121418141211, 0x1010101010101F, 0x111B1515111111, 0x11191513111111, 0x0E11111111110E,
    0x1E11111E101010, 0x0E11111115120D, 0x1E11111E141211, 0x0F10100E01011E, 0x1F040404040404,
    0x1111111111110E, 0x11111111110A04, 0x11111115151B11, 0x11110A040A1111, 0x11110A04040404,
    0x1F01020408101F, 0x00000000000C0C, 0x000000000C0408, 0x0000001F000000, 0x0004041F040400,
    0x01010204081010, 0x02040808080402, 0x08040202020408, 0x00001F001F0000, 0x000C0C000C0C00,
    0x0000000000001F, 0x040A1100000000, 0x04040404040404, 0x18190204081303};
static_assert(letters.size() == std::size(glyphs));

}  // namespace

Canvas::Canvas(int width, int height)
    : width_(width), height_(height), pixels_(static_cast<std::size_t>(width) * height, {255, 255, 255}) {}

void Canvas::fill(int x, int y, int width, int height, Colour colour) {
  for (int row = std::max(y, 0); row < std::min(y + height, height_); ++row) {
    for (int column = std::max(x, 0); column < std::min(x + width, width_); ++column) {
      pixels_[static_cast<std::size_t>(row) * width_ + column] = colour;
    }
  }
}

void Canvas::text(int x, int y, std::string_view text, bool upwards) {
  int start = -static_cast<int>(text.size()) * letter_width / 2;
  for (const char letter : text) {
    const std::size_t found =
        letters.find(static_cast<char>(std::toupper(static_cast<unsigned char>(letter))));
    const std::uint64_t glyph = found == std::string_view::npos ? 0 : glyphs[found];
    for (int row = 0; row < 7; ++row) {
      for (int column = 0; column < 5; ++column) {
        if (((glyph >> (8 * (6 - row) + 4 - column)) & 1U) == 0) continue;
        const int along = start + 2 * column;
        const int down = 2 * row - letter_height / 2;
        fill(x + (upwards ? down : along), y + (upwards ? -along : down), 2, 2, {0, 0, 0});
      }
    }
    start += letter_width;
  }
}

#if HALOCLINE_HAS_PNG

void require_png() {}

void Canvas::save(const std::string& path) const {
  png_image image = {};
  image.version = PNG_IMAGE_VERSION;
  image.width = width_;
  image.height = height_;
  image.format = PNG_FORMAT_RGB;
  png_alloc_size_t bytes = PNG_IMAGE_PNG_SIZE_MAX(image);
  std::string encoded(bytes, '\0');
  if (png_image_write_to_memory(&image, encoded.data(), &bytes, 0, pixels_.data(), 0, nullptr) == 0) {
    throw halocline::Error(cat("cannot write ", path, ": ", image.message));
  }
  write_file(path, std::string_view(encoded).substr(0, bytes));
}

#else

void require_png() {
  throw halocline::Error("this build cannot write PNG files: install libpng's headers and build again");
}

void Canvas::save(const std::string& /*path*/) const { require_png(); }

#endif

}  // namespace common
