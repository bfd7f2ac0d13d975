// One stable sort for all of set-up, so that it is compiled once and not for each type.
#pragma once

#include <halocline/detail/core/vector.hpp>

#include <algorithm>
#include <array>
#include <cstdint>

namespace halocline::detail {

class SortedOrder {
 public:
  // The keys of the next item.
  void add(std::int64_t key, std::int64_t second_key = 0) {
    items_.push_back({key, second_key, static_cast<std::int64_t>(items_.size())});
  }

  // The items' positions, by rising keys; those with equal keys stay in the order in which they were added.
  [[nodiscard, gnu::noinline]] Vector<std::size_t> positions() {
    std::sort(items_.begin(), items_.end());
    Vector<std::size_t> sorted;
    for (const auto& item : items_) sorted.push_back(static_cast<std::size_t>(item[2]));
    return sorted;
  }

 private:
  Vector<std::array<std::int64_t, 3>> items_;
};

}  // namespace halocline::detail
