// for_each, and the tiles that it shares with update.
#include <halocline/detail/core/tiles.hpp>

#include "step_case.hpp"

namespace testing {
namespace {

// Thin, empty and overlapping ones too.
template <int N>
hc::Box<N> random_box(std::mt19937& random, const hc::Box<N>& within) {
  hc::Box<N> box;
  for (int axis = 0; axis < N; ++axis) {
    const auto room = static_cast<int>(within.extent(axis));
    const int extent = pick(random, 0, 2) == 0 ? pick(random, 0, 3) : pick(random, room / 2, room);
    box.begin[axis] = within.begin[axis] + pick(random, 0, room - extent);
    box.end[axis] = box.begin[axis] + extent;
  }
  return box;
}

template <int N>
void check_visits(unsigned seed, int side) {
  INFO("seed " << seed);
  std::mt19937 random(seed);
  hc::Box<N> all;
  hc::Index<N> strides;
  std::int64_t size = 1;
  for (int axis = 0; axis < N; ++axis) {
    all.begin[axis] = seed % 4 == 0 ? std::int64_t{5} << 32U : -7;
    all.end[axis] = all.begin[axis] + side + axis;
    strides[axis] = std::exchange(size, size * all.extent(axis));
  }
  const bool as_list = seed % 2 == 1;
  std::vector<hc::Box<N>> boxes(as_list ? seed % 11 : 1);
  std::vector<std::int32_t> expected(static_cast<std::size_t>(size));
  for (hc::Box<N>& box : boxes) {
    box = random_box(random, all);
    for (std::int64_t i = 0; i < size; ++i) {
      hc::Index<N> cell = all.begin;
      for (int axis = 0; axis < N; ++axis) cell[axis] += i / strides[axis] % all.extent(axis);
      expected[static_cast<std::size_t>(i)] += box.contains(cell) ? 1 : 0;
    }
  }
  const hc::OwnedStream stream(world().device());
  hc::Buffer<std::int32_t> visits(world().device(), expected.size());
  // Boxes that overlap would race, so each but those of one list gets a launch of its own.
  std::vector<hc::Box<N>> apart;
  const auto flush = [&] {
    count_visits<N>(world().device(), stream, std::exchange(apart, {}), as_list,
                    static_cast<hc::Order>(pick(random, 0, 1)), {visits.data(), all, strides});
  };
  for (const hc::Box<N>& box : boxes) {
    if (std::any_of(apart.begin(), apart.end(), [&](auto& other) { return !intersect(box, other).empty(); }))
      flush();
    apart.push_back(box);
  }
  flush();
  REQUIRE((visits.to_host(stream) == expected));
}

}  // namespace

TEST_CASE("for_each visits each cell of its boxes once, in either order", "[for-each]") {
  for (unsigned seed = 0; seed < 24; ++seed) {
    check_visits<1>(seed, 700);
    check_visits<2>(seed, seed < 6 ? 520 : 70);
    check_visits<3>(seed, seed < 6 ? 70 : 20);
    check_visits<5>(seed, 4);
  }
}

TEST_CASE("for_each takes more boxes than share a launch", "[for-each]") {
  std::vector<hc::Box<2>> rows;
  std::vector<std::int32_t> expected(400);
  for (int row = 0; row < 20; ++row) {
    rows.push_back({{row, 0}, {row + 1, row}});
    std::fill_n(expected.begin() + 20 * row, row, 1);
  }
  const hc::OwnedStream stream(world().device());
  hc::Buffer<std::int32_t> visits(world().device(), expected.size());
  count_visits<2>(world().device(), stream, rows, true, hc::Order::row_major,
                  {visits.data(), {{}, {20, 20}}, {20, 1}});
  CHECK(visits.to_host(stream) == expected);
}

TEST_CASE("A box that is too large for one launch is cut into launches that meet", "[for-each]") {
  const hc::Box<2> box{{-3, 0}, {GENERATE(1, 4093), (std::int64_t{1} << 33U) + 64}};
  std::vector<std::pair<std::int64_t, std::int64_t>> spans;
  const auto box_at = [&](std::size_t) { return hc::detail::by_speed(box, 2, hc::Order::row_major); };
  hc::detail::tile_in_batches(1, box_at, 4, [&](const hc::detail::Tiles<1>& tiles) {
    const hc::detail::Column first = tiles.column(0, 0);
    REQUIRE(first.y == -3);
    std::int64_t end = 0;
    for (std::uint32_t thread = 0; thread < hc::detail::tile_threads; ++thread) {
      const hc::detail::Column last = tiles.column(tiles.size() - 1, thread);
      if (last.rows > 0 && last.y + last.rows == box.end[0]) end = std::max(end, last.x + 1);
    }
    spans.emplace_back(first.x, end);
  });
  std::int64_t reached = 0;
  for (const auto& [begin, end] : spans) REQUIRE(std::exchange(reached, end) == begin);
  CHECK(reached == box.end[1]);
  CHECK(spans.size() > 4);
}

}  // namespace testing
