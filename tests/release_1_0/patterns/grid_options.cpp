// The ways to describe a grid.
#include <halocline/patterns/grid_options.hpp>

#include "support/check.hpp"

namespace hc = halocline;

namespace release {
namespace {

using Pair = hc::Index<2>;

void expect_given(const hc::GridOptions<2>& options) {
  CHECK(options.cells == Pair(8, 6) && options.halo.lower == Pair(2, 2) && options.halo.upper == Pair(2, 2));
  CHECK(options.periodic == std::array{true, false} && options.corners);
  CHECK(options.ranks == std::array{0, 3} && options.order == hc::Order::column_major);
}

void run() {
  const hc::GridOptions<3> plain;
  CHECK(plain.halo.lower == hc::Index<3>(1, 1, 1) && plain.halo.upper == plain.halo.lower && !plain.corners);
  CHECK(!plain.periodic[2] && plain.ranks[0] == 0 && plain.order == hc::Order::row_major);
  expect_given({{8, 6}, 2, {true, false}, true, {0, 3}, hc::Order::column_major});
  expect_given({.cells = {8, 6},
                .halo = 2,
                .periodic = {true, false},
                .corners = true,
                .ranks = {0, 3},
                .order = hc::Order::column_major});

  const hc::Widths<2> by_axis = {2, 0};
  const hc::Widths<2> by_side = {{1, 0}, {2, 3}};
  CHECK(by_axis.lower == Pair(2, 0) && by_axis.upper == Pair(2, 0));
  CHECK(by_side.lower == Pair(1, 0) && by_side.upper == Pair(2, 3));
  const hc::GridOptions<1> line{.cells = 9, .halo = {1, 2}, .periodic = {true}};
  CHECK(line.cells[0] == 9 && line.halo.lower[0] == 1 && line.halo.upper[0] == 2 && line.periodic[0]);
}

const Program program("patterns/grid_options.hpp", run);

}  // namespace
}  // namespace release
