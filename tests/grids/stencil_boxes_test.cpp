// The interior, the boundary and the valid cells, of grids and of fields.
#include "random_ghosts.hpp"

#include <functional>

namespace testing {
namespace {

void check_boxes_fit(const TestField::Boxes& boxes, const Points& cells, const hc::FieldOptions& options) {
  REQUIRE(boxes.owned.size() == points_of(cells, options).size());
  if (!cells.empty()) REQUIRE(boxes.owned == points_of(cells, options));
  REQUIRE(boxes.local.shifted(boxes.owned.begin) == boxes.owned);
  std::vector<Points> all = boxes.boundary;
  all.push_back(boxes.interior);
  std::int64_t points = 0;
  for (const Points& box : all) points += box.size();
  REQUIRE(points == boxes.local.size());
  each_point(boxes.local, [&](const Point& at) {
    if (std::ranges::count_if(all, [&](const Points& box) { return box.contains(at); }) != 1)
      FAIL(to_string(at) << " is not in exactly one box");
  });
}

// A race cannot be relied on to show, so the interior has its marked values before the exchange begins.
void check_left_alone(hc::Halo& halo, const TestField& field,
                      const std::function<bool(int, const Point&)>& is_inner) {
  constexpr double marked = 1e6;
  const OwnStreams streams(halo.comm());
  for (const bool reverse : {false, true}) {
    field.fill(streams, [&](int block, const Point& at, int) { return is_inner(block, at) ? marked : 1; });
    reverse ? halo.start_accumulate(streams, hc::Op::sum, {field.field()})
            : halo.start(streams, {field.field()});
    halo.finish(streams);
    field.read(streams, [&](int block, const Point& at, int, double got) {
      if (is_inner(block, at) ? got != marked : std::abs(got) >= marked / 2)
        FAIL("block " << block << " has " << got << " at " << to_string(at));
    });
  }
}

hc::Grid<1> deep_line(bool periodic = false) {
  return {world(), {.cells = 8 * world().size(), .halo = 3, .periodic = {periodic}, .walls = !periodic}};
}

}  // namespace

TEST_CASE("No exchange reads or writes the interior of a field, or of its grid", "[boxes]") {
  for_each_seed([&]<int N>(const hc::Communicator& comm, std::mt19937& random) {
    if constexpr (N <= 3) {
      hc::GridOptions<N> options = random_options<N>(random);
      for (int axis = 0; axis < N; ++axis) options.cells[axis] += N == 3 ? 6 : 12;
      options.walls = !one_in(random, 4);
      const hc::Grid<N> grid = random_grid(comm, options, random);
      const TestField field(grid, random_field_options(random, N), false, Storage::library);
      GhostChoices choices = random_choices(random, hc::detail::widen(options), field);
      if (!options.walls) choices.edges = {};
      hc::Halo halo(grid, {field.with(ghost_options_of(choices, N, field))}, {.reverse = true});
      std::vector<Points> of_grid;
      for (int block = 0; block < grid.blocks(); ++block) {
        check_boxes_fit(field.boxes(block), hc::detail::widen(grid.owned(block)), field.options);
        of_grid.push_back(hc::detail::widen(grid.interior(block)));
      }
      check_left_alone(halo, field, [&](int block, const Point& at) {
        return field.boxes(block).interior.contains(at) ||
               of_grid[static_cast<std::size_t>(block)].contains(at);
      });
    }
  });
}

TEST_CASE("A grid's interior never changes, and a later Halo that reaches into it cannot be started",
          "[boxes]") {
  const hc::Grid<1> grid = deep_line(true);
  hc::Field<double, 1> cells(grid);
  hc::Field<double, 1> points(grid, {.stagger = {true}});
  CHECK(grid.interior() == hc::Box<1>{3, 5});
  CHECK(points.interior() == hc::Box<1>{4, 5});
  CHECK(points.ghosted_box() == hc::Box<1>{-3, 12});
  hc::Halo late(grid, points);
  hc::Halo plain(grid, cells);
  CHECK(grid.interior() == hc::Box<1>{3, 5});
  const hc::Stream stream;
  CHECK_THROWS_WITH(late.start(stream, points), ContainsSubstring("Make the Halo first"));
  CHECK_THROWS_WITH(late.start(stream, {points}, {}), ContainsSubstring("Make the Halo first"));
  late.exchange(stream, points);
  plain.start(stream, cells);
  plain.finish(stream);
  world().synchronize(stream);
}

TEST_CASE("A deep halo is refused where its loop would read stale ghosts", "[boxes]") {
  using hc::Wall;
  const hc::Grid<1> grid = deep_line();
  hc::Field<double, 1> u(grid);
  hc::Field<double, 1> points(grid, {.stagger = {true}});
  CHECK_THROWS_WITH(grid.valid(1), ContainsSubstring("make the Halo first"));
  const hc::Stream stream;
  const std::vector<hc::AnyField> cannot_be_computed[] = {{{u, {.walls = Wall::constant(1.0)}}},
                                                          {{u, {.walls = Wall::own()}}},
                                                          {{u, {.walls = {Wall::mirror(), Wall()}}}},
                                                          {{points, {.walls = Wall::mirror(-1)}}},
                                                          {{u, {.walls = Wall::mirror()}}, points}};
  for (const std::vector<hc::AnyField>& fields : cannot_be_computed) {
    hc::Halo halo(grid, fields, {.reverse = true});
    CHECK_THROWS_WITH(grid.valid(1), ContainsSubstring("{.walls_only = true}"));
    halo.exchange(stream, fields, {.by_axis = true, .walls_only = true});
    CHECK(grid.valid(1).begin[0] == (world().rank() == 0 ? 0 : -1));
    CHECK_THROWS_WITH(halo.accumulate(stream, hc::Op::sum, fields, {.walls_only = true}),
                      ContainsSubstring("cannot accumulate with walls_only"));
    world().synchronize(stream);
  }
  for (const hc::GhostOptions& fewer :
       {hc::GhostOptions{.layers = 2}, hc::GhostOptions{.velocities = {{1}}}}) {
    const hc::Halo halo(grid, hc::AnyField(u, fewer));
    CHECK_THROWS_WITH(u.valid(0), ContainsSubstring("reads 3 layers of ghosts on axis 0"));
  }
  const int first = 8 * world().rank();
  const hc::Grid<1> islands(world(), {.cells = 8 * world().size(), .halo = 3, .gaps = true},
                            hc::Box<1>{first, first + 6});
  CHECK(islands.depth() == 1);
  CHECK(islands.valid(0) == islands.local_box());
  CHECK_THROWS_WITH(islands.valid(1), ContainsSubstring("on a grid with gaps"));
}

}  // namespace testing
