// Cuts boxes into parts.
#pragma once

#include <halocline/core/box.hpp>

#include <algorithm>
#include <array>
#include <vector>

namespace hc = halocline;

namespace jacobi {

/// Groups of rows, so that the host never holds a copy of a whole block.
inline std::vector<hc::Box<2>> slabs_of(const hc::Box<2>& box) {
  if (box.empty()) return {};
  constexpr std::int64_t slab_cells = 1 << 19;
  const std::int64_t rows = std::max<std::int64_t>(slab_cells / box.extent(1), 1);
  std::vector<hc::Box<2>> slabs;
  for (std::int64_t y = box.begin[0]; y < box.end[0]; y += rows) {
    slabs.push_back({{y, box.begin[1]}, {std::min(y + rows, box.end[0]), box.end[1]}});
  }
  return slabs;
}

/// The cells of `outer` that are not in `inner`, which lies within it.
inline std::array<hc::Box<2>, 4> frame(const hc::Box<2>& outer, const hc::Box<2>& inner) {
  if (inner.empty()) return {outer};
  return {hc::Box<2>{outer.begin, {inner.begin[0], outer.end[1]}},
          hc::Box<2>{{inner.end[0], outer.begin[1]}, outer.end},
          hc::Box<2>{{inner.begin[0], outer.begin[1]}, {inner.end[0], inner.begin[1]}},
          hc::Box<2>{{inner.begin[0], inner.end[1]}, {inner.end[0], outer.end[1]}}};
}

}  // namespace jacobi
