// Cuts the regions of a pass into tiles, one for each warp or block.
#pragma once

#include "jacobi/kernels/pass.hpp"

namespace jacobi {

/// Rounds towards minus infinity. `multiple` is a power of two.
HALOCLINE_HOST_DEVICE constexpr int align_down(int value, int multiple) { return value & -multiple; }

struct Tile {
  Rect cells;  ///< what is written; no rows past the last tile
  int origin;  ///< the aligned column at or before cells.x0
};

class Tiling {
 public:
  /// Tiles start at multiples of `alignment` columns, which must divide `width`.
  Tiling(std::span<const hc::Box<2>> regions, int width, int height, int alignment)
      : width_(width), height_(height) {
    int used = 0;
    for (const hc::Box<2>& region : regions) {
      if (region.empty()) continue;
      Part& part = parts_[used++];
      part.cells = Rect::of(region);
      part.origin = align_down(part.cells.x0, alignment);
      part.across = (part.cells.x1 - part.origin + width - 1) / width;
      part.first = size_;
      size_ += part.across * ((part.cells.y1 - part.cells.y0 + height - 1) / height);
    }
    for (; used < max_regions; ++used) parts_[used].first = INT32_MAX;
  }

  [[nodiscard]] int size() const { return size_; }

  /// Tiles with neighbouring numbers lie side by side, so that a block reads long pieces of rows.
  [[nodiscard]] __device__ Tile operator[](int number) const {
    Part part = parts_[0];
#pragma unroll
    for (int i = 1; i < max_regions; ++i) {
      if (number >= parts_[i].first) part = parts_[i];
    }
    const auto place = static_cast<unsigned>(number - part.first);
    const int y = part.cells.y0 + static_cast<int>(place / part.across) * height_;
    const int x = part.origin + static_cast<int>(place % part.across) * width_;
    return {{y, min(y + height_, part.cells.y1), max(x, part.cells.x0), min(x + width_, part.cells.x1)}, x};
  }

 private:
  struct Part {
    Rect cells;
    int origin = 0;
    int across = 1;
    int first = 0;
  };
  Part parts_[max_regions];
  int width_;
  int height_;
  int size_ = 0;
};

}  // namespace jacobi
