// The room that a plan has in a rank's windows. Nothing here touches a GPU.
#pragma once

#include <halocline/detail/core/allocation.hpp>
#include <halocline/detail/core/sorting.hpp>

namespace halocline::detail {

struct WindowRange {
  int window = 0;  // its number, which is the same on all ranks; 0 if there are no bytes
  std::int64_t offset = 0;
  std::int64_t bytes = 0;
};

// The first gap of `bytes` that the `taken` ranges leave in the `whole` windows.
inline std::optional<WindowRange> find_gap(const Vector<WindowRange>& whole, const Vector<WindowRange>& taken,
                                           std::int64_t bytes) {
  if (bytes == 0) return WindowRange{};
  SortedOrder by_offset;
  for (const WindowRange& range : taken) by_offset.add(range.offset);
  const Vector<std::size_t> order = by_offset.positions();
  for (const WindowRange& window : whole) {
    std::int64_t begin = 0;
    for (const std::size_t i : order) {
      if (taken[i].window != window.window) continue;
      if (begin + bytes <= taken[i].offset) break;
      begin = taken[i].offset + taken[i].bytes;
    }
    if (begin + bytes <= window.bytes) return WindowRange{window.window, begin, bytes};
  }
  return std::nullopt;
}

}  // namespace halocline::detail
