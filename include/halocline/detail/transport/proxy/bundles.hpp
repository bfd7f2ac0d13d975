// Which of the messages between two nodes are joined into one. Both nodes find the same bundles, each from
// its own links.
#pragma once

#include <halocline/core/config.hpp>
#include <halocline/detail/core/map.hpp>
#include <halocline/detail/core/vector.hpp>

#include <algorithm>
#include <cstdint>

namespace halocline::detail {

// One direction of a link between this node and another.
struct Crossing {
  int node = 0;  // the other one
  int outgoing = 0;
  int from = 0;
  int to = 0;
  std::int64_t bytes = 0;
};

// The lowest of its senders passes it to the lowest of its receivers.
struct Bundle {
  bool outgoing = false;
  int from = INT32_MAX;
  int to = INT32_MAX;
  Vector<Crossing> members{};  // in the order of their bytes in it
};

// Small messages are joined only where that can spare some rank a message.
inline Vector<Bundle> find_bundles(const Vector<Crossing>& crossings) {
  constexpr std::int64_t small = 4 << 10;
  Map<std::pair<int, int>, Map<std::pair<int, int>, Crossing>> by_node;
  for (const Crossing& each : crossings) {
    if (each.bytes > 0) by_node[{each.node, each.outgoing}][{each.from, each.to}] = each;
  }
  Vector<Bundle> bundles;
  for (const auto& [way, all] : by_node) {
    Bundle bundle{.outgoing = way.second != 0};
    Map<int, bool> ends;
    for (const auto& [key, each] : all) {
      ends[each.from] = ends[each.to] = true;
      if (each.bytes > small) continue;
      bundle.members.push_back(each);
      bundle.from = std::min(bundle.from, each.from);
      bundle.to = std::min(bundle.to, each.to);
    }
    if (bundle.members.size() > 1 && ends.size() < 2 * all.size()) bundles.push_back(bundle);
  }
  return bundles;
}

}  // namespace halocline::detail
