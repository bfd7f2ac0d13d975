// Cuts a block into groups of rows, so that the host never holds a copy of all of it.
#pragma once

#include <halocline/core/box.hpp>

#include <algorithm>
#include <vector>

namespace halocline::jacobi {

inline std::vector<Box<2>> slabs_of(const Box<2>& box) {
  if (box.empty()) return {};
  constexpr std::int64_t slab_cells = 1 << 19;
  const std::int64_t rows = std::max<std::int64_t>(slab_cells / box.extent(1), 1);
  std::vector<Box<2>> slabs;
  for (std::int64_t y = box.begin[0]; y < box.end[0]; y += rows) {
    slabs.push_back({{y, box.begin[1]}, {std::min(y + rows, box.end[0]), box.end[1]}});
  }
  return slabs;
}

}  // namespace halocline::jacobi
