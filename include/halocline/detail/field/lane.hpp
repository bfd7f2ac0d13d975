// Values that make the same moves and travel together: some components of one field, and where they go.
#pragma once

#include <halocline/detail/decomposition/wide_axes.hpp>

#include <bit>

namespace halocline::detail {

struct Lane {
  // Of a move's `from`, and of its `to`.
  struct End {
    std::size_t field = 0;
    std::array<int, max_axes> walk{};  // the axes, fastest first
  };

  End from{};
  End to{};
  int first_component = 0;
  int components = 1;
  bool cell_by_cell = true;   // or component by component
  bool is_backwards = false;  // the values go from a move's `to` to its `from`
  // For each number of these components, or once for all: a bit for each side whose mirror changes its sign.
  Vector<unsigned> odd_sides{0};
  std::int64_t constants = 0;  // where the field's cell for side 0 lies among the plan's constants

  [[nodiscard]] bool is_negated(unsigned mirrors, std::int64_t number) const {
    return mirrors != 0 &&
           std::popcount(mirrors & odd_sides[odd_sides.size() == 1 ? 0 : static_cast<std::size_t>(number)]) %
                   2 ==
               1;
  }
};

}  // namespace halocline::detail
