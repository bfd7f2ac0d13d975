// Push streaming: the ghosts that a step has written go to the cells that they mirror.
#include "random_ghosts.hpp"

namespace testing {

TEST_CASE("Each cell gets the value that was pushed towards it, whichever block wrote that", "[ghosts]") {
  const hc::Transport transport = each_transport();
  for_each_seed([&]<int N>(const hc::Communicator& comm, std::mt19937& random) {
    hc::GridOptions<N> options = random_options<N>(random);
    options.corners = true;
    const hc::Grid<N> grid = random_grid(comm, options, random);
    const Blocks blocks(grid);
    const int components = pick(random, 1, 4);
    const hc::FieldOptions layout{.components =
                                      (one_in(random, 2) ? hc::planar : hc::interleaved)(components)};
    const bool as_vectors = one_in(random, 3);
    const TestField field(grid, layout, as_vectors, static_cast<Storage>(pick(random, 0, 2)));
    hc::GhostOptions ghosts{
        .velocities = std::vector(static_cast<std::size_t>(components), std::vector<int>()), .push = true};
    for (std::vector<int>& velocity : ghosts.velocities) {
      for (int axis = 0; axis < N; ++axis)
        velocity.push_back(pick(random, -static_cast<int>(options.halo.lower[axis]),
                                static_cast<int>(options.halo.upper[axis])));
    }
    // The cell whose value belongs at `global`, if it has an owner.
    const auto origin_of = [&](Point global, int which) -> std::optional<Point> {
      for (int axis = 0; axis < N; ++axis) {
        const std::int64_t cells = options.cells[axis];
        global[axis] -= ghosts.velocities[static_cast<std::size_t>(which / field.in_element)]
                                         [static_cast<std::size_t>(axis)];
        if (options.periodic[static_cast<std::size_t>(axis)])
          global[axis] = (global[axis] % cells + cells) % cells;
      }
      const bool is_owned =
          std::ranges::any_of(blocks.all, [&](const Points& each) { return each.contains(global); });
      return is_owned ? std::optional(global) : std::nullopt;
    };
    const auto pushed = [&](int block, const Point& at, int which) {
      Point from = at + blocks.own(block).begin;
      for (int axis = 0; axis < N; ++axis)
        from[axis] -= ghosts.velocities[static_cast<std::size_t>(which / field.in_element)]
                                       [static_cast<std::size_t>(axis)];
      return blocks.own(block).contains(from) ? number_at(from, which, 0) : -number_at(at, which, block);
    };
    const OwnStreams streams(comm);
    field.fill(streams, pushed);
    const std::vector fields{field.with(ghosts)};
    hc::Halo(grid, fields, {.transport = transport}).exchange(streams, fields);
    field.expect(streams, [&](int block, const Point& at, int which) {
      const Point global = at + blocks.own(block).begin;
      const std::optional<Point> origin = origin_of(global, which);
      return origin && blocks.own(block).contains(global) ? number_at(*origin, which, 0)
                                                          : pushed(block, at, which);
    });
  });
}

TEST_CASE("A push that could give a cell two values is refused", "[refusals]") {
  const hc::Grid<1> grid(world(), {.cells = 4 * world().size(), .halo = hc::Widths<1>(1, 0), .walls = true});
  hc::Field<double, 1> f(grid);
  hc::Field<double, 1> staggered(grid, {.stagger = {true}});
  const auto error = [&](hc::Field<double, 1>& field, hc::GhostOptions ghosts, bool reverse = false) {
    ghosts.push = true;
    return setup_error([&] { hc::Halo(grid, {{field, ghosts}}, {.reverse = reverse}); });
  };
  CHECK(error(f, {.velocities = {{-1}}}) == "no error");
  CHECK_THAT(error(f, {}), ContainsSubstring("push needs the velocity"));
  CHECK_THAT(error(f, {.velocities = {{1}}}), ContainsSubstring("writes beyond its layers"));
  CHECK_THAT(error(f, {.walls = hc::Wall::mirror(), .velocities = {{-1}}}), ContainsSubstring("no Wall"));
  CHECK_THAT(error(f, {.velocities = {{-1}}}, true), ContainsSubstring("cannot be accumulated"));
  CHECK_THAT(error(staggered, {.velocities = {{-1}}}), ContainsSubstring("cannot be pushed"));
}

TEST_CASE("A selection cannot drop layers that a push has written", "[refusals]") {
  const hc::Grid<1> grid(world(), {.cells = 4 * world().size(), .halo = 2});
  hc::Field<double, 1> f(grid);
  const std::vector<hc::AnyField> fields{{f, {.velocities = {{2}}, .push = true}}};
  hc::Halo halo(grid, fields);
  CHECK_THAT(setup_error([&] { halo.exchange(hc::Stream(), fields, {.layers = 1}); }),
             ContainsSubstring("2 layers deep"));
}

}  // namespace testing
