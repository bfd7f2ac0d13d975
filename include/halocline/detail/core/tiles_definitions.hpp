// The functions that tiles.hpp declares.
#pragma once

#include <halocline/detail/core/tiles.hpp>

namespace halocline::detail {

template <int capacity>
void launch_tiles(std::size_t count, BoxAt box_at, int rows,
                  FunctionRef<void(const Tiles<capacity>&)> launch) {
  Tiles<capacity> tiles;
  Vector<Box<3>> halves;  // of a box that is too large for one launch
  for (std::size_t next = 0; next < count || !halves.empty();) {
    Box<3> box = halves.empty() ? box_at(next++) : halves.back();
    if (!halves.empty()) halves.pop_back();
    while (!tiles.add(box, rows)) {
      if (tiles.size() > 0) {
        launch(std::exchange(tiles, {}));
        continue;
      }
      int longest = 0;
      for (int axis = 1; axis < 3; ++axis) longest = box.extent(axis) > box.extent(longest) ? axis : longest;
      const std::int64_t middle = box.begin[longest] + box.extent(longest) / 2;
      halves.emplace_back(box).begin[longest] = middle;
      box.end[longest] = middle;
    }
  }
  if (tiles.size() > 0) launch(tiles);
}

HALOCLINE_DEFINE void tile_in_batches(std::size_t count, BoxAt box_at, int rows,
                                      FunctionRef<void(const Tiles<1>&)> launch) {
  launch_tiles(count, box_at, rows, launch);
}

HALOCLINE_DEFINE void tile_in_batches(std::size_t count, BoxAt box_at, int rows,
                                      FunctionRef<void(const Tiles<boxes_of_list_in_launch>&)> launch) {
  launch_tiles(count, box_at, rows, launch);
}

}  // namespace halocline::detail
