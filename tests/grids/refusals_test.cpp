// What cannot be meant is refused, with the ranks and the values.
#include "random_layout.hpp"

namespace testing {
namespace {

hc::Grid<2> strips(hc::GridOptions<2> options = {.corners = true, .walls = true}) {
  options.cells = {4 * world().size(), 3};
  options.ranks = {0, 1};
  return {world(), options};
}

template <class T = double>
std::string ghost_error(const hc::GhostOptions& ghosts, const hc::Grid<2>& grid = strips(),
                        const hc::FieldOptions& options = {}) {
  hc::Field<T, 2> field(grid, options);
  return setup_error([&] { hc::Halo(grid, hc::AnyField(field, ghosts)); });
}

std::string boxes_error(const std::vector<hc::Box<1>>& of_rank_0) {
  return setup_error([&] {
    hc::Grid<1>::from_boxes(world(), {.cells = 10},
                            world().rank() == 0 ? of_rank_0 : std::vector<hc::Box<1>>());
  });
}

}  // namespace

TEST_CASE("Ghosts that cannot be filled are refused", "[refusals]") {
  using hc::Wall;
  CHECK_THAT(ghost_error({.layers = 2}),
             ContainsSubstring("field 0: it asks for 2 layers below on axis 0, but the grid has 1"));
  CHECK_THAT(ghost_error({.layers = {1, 1, 1}}),
             ContainsSubstring("a list of 3 layers or walls does not fit a grid of 2 axes"));
  CHECK_THAT(ghost_error({.velocities = {{1}}}), ContainsSubstring("the velocity (1) does not fit"));
  CHECK_THAT(ghost_error({.walls = Wall::mirror()}, strips({})),
             ContainsSubstring("needs a grid with .walls = true"));
  CHECK_THAT(ghost_error({.walls = {Wall(), Wall::mirror(2)}}),
             ContainsSubstring("wall below on axis 1 has the sign 2"));
  CHECK_THAT(ghost_error({.walls = Wall::mirror({1, -1})}),
             ContainsSubstring("2 signs, but a cell has 1 numbers"));
  CHECK_THAT(ghost_error<int>({.walls = Wall::mirror(-1)}),
             ContainsSubstring("cannot change the sign of int32"));
  CHECK_THAT(ghost_error({.walls = Wall::constant(0)}),
             ContainsSubstring("1 x int32 as its constant, but a cell has 1 x double"));
  CHECK_THAT(ghost_error({.walls = {{Wall(), Wall::mirror()}, {Wall(), Wall::own()}}},
                         strips({.halo = 4, .walls = true})),
             ContainsSubstring("4 layers to fill, but only 3 cells to mirror"));
  CHECK_THAT(ghost_error({.velocities = {{0, 1}}}, strips(), {.components = hc::planar(2)}),
             ContainsSubstring("2 components, but 1 velocities"));
  CHECK_THAT(ghost_error({.velocities = {{0, -2}}}),
             ContainsSubstring("(0, -2) reads beyond its layers on axis 1"));
  CHECK_THAT(ghost_error({.velocities = {{1, 1}}}, strips({})), ContainsSubstring(".corners = true"));
  CHECK_THAT(setup_error([] { hc::Halo(strips(), std::vector<hc::AnyField>()); }),
             ContainsSubstring("at least one field"));
}

TEST_CASE("Options that would have no effect are refused", "[refusals]") {
  using hc::Wall;
  const hc::Grid<2> channel = strips({.periodic = {false, true}, .walls = true});
  const auto periodic = ContainsSubstring("a wall below on axis 1, but that axis is periodic");
  CHECK_THAT(ghost_error({.walls = {Wall(), Wall::mirror()}}, channel), periodic);
  CHECK_THAT(ghost_error({.walls = {Wall::mirror(), Wall::mirror(-1)}}, channel), periodic);
  CHECK(ghost_error({.walls = Wall::mirror()}, channel) == "no error");
  CHECK_THAT(ghost_error({.walls = Wall::mirror()}, strips({.periodic = {true, true}, .walls = true})),
             ContainsSubstring("that axis is periodic"));

  const int ranks = world().size();
  hc::GridOptions<2> options = channel.options();
  CHECK(hc::Grid<2>(world(), options, channel.owned()).owned() == channel.owned());
  options.ranks = {0, 2};
  CHECK_THAT(setup_error([&] { hc::Grid<2>(world(), options, channel.owned()); }),
             ContainsSubstring("2 blocks on axis 1, but your own boxes make 1"));

  const int no_period = 0;
  MPI_Comm line = MPI_COMM_NULL;
  MPI_Cart_create(MPI_COMM_WORLD, 1, &ranks, &no_period, 0, &line);
  const hc::Communicator comm(line, {.devices = {hc::Device::cpu()}});
  MPI_Comm_free(&line);
  const auto cartesian_error = [&](const hc::GridOptions<1>& given) {
    return setup_error([&] { hc::Grid<1>::from_cartesian(comm, 4, given); });
  };
  CHECK_THAT(cartesian_error({.periodic = {true}}), ContainsSubstring("give that period to MPI_Cart_create"));
  CHECK_THAT(cartesian_error({.cells = 3}), ContainsSubstring("the option cells has 3 on axis 0"));
  CHECK_THAT(cartesian_error({.ranks = {ranks + 1}}), ContainsSubstring("the option ranks is"));
  CHECK(cartesian_error({.cells = 4 * ranks, .ranks = {ranks}}) == "no error");

  hc::Field<double, 2> u(channel);
  hc::Field<double, 2> v(channel);
  const hc::AnyField walled(v, {.walls = Wall::mirror()});
  CHECK_THAT(setup_error([&] { hc::Redistribution(channel, {walled}, channel, {u}); }),
             ContainsSubstring("source 0 of a Redistribution has GhostOptions"));
  CHECK_THAT(setup_error([&] { hc::Redistribution(channel, {u}, channel, {walled}); }),
             ContainsSubstring("target 0 of a Redistribution has walls"));
  CHECK_THROWS_WITH(hc::Redistribution(channel, {u}, channel, {v}).exchange(hc::Stream(), {u}, {walled}),
                    ContainsSubstring("target 0 has other GhostOptions"));
  STATIC_CHECK_FALSE(std::constructible_from<hc::Halo, hc::Grid<2>, hc::Field<double, 2>&, hc::PlanOptions,
                                             hc::PlanOptions>);

  hc::Buffer<double> values(world().device(), 1);
  const std::vector<std::int64_t> ids{7};
  CHECK_THAT(setup_error([&] { hc::SharedNodes(world(), ids, {values}, {.tune = true}); }),
             ContainsSubstring("cannot be tuned"));
}

TEST_CASE("Ranks must agree on fields, walls, grids and selections", "[refusals]") {
  needs_ranks(2);
  const bool odd_one = world().rank() == 1;
  CHECK_THAT(ghost_error({.walls = hc::Wall::mirror(odd_one ? -1 : 1)}),
             ContainsSubstring("field 0") && ContainsSubstring("mirror -1 below on axis 0"));
  CHECK_THAT(ghost_error({}, strips(), {.stagger = {odd_one}}),
             ContainsSubstring("rank 1 has 1 x double, staggered on (1, 0)"));
  const hc::Grid<2> grids[] = {strips({}), strips()};
  const hc::Field<double, 2> field(grids[0]);
  CHECK_THAT(setup_error([&] { hc::Halo(grids[odd_one ? 1 : 0], field); }),
             ContainsSubstring("rank 1 has 1 fields on the grid"));
  hc::Field<double, 2> u(grids[0]);
  hc::Halo halo(grids[0], u, u);
  CHECK_THAT(setup_error([&] { halo.exchange(hc::Stream(), {u, u}, {.fields = {true, odd_one}}); }),
             ContainsSubstring("rank 1 has fields 0 1"));
}

TEST_CASE("A Halo refuses lists and selections that it was not made for", "[refusals]") {
  const hc::Grid<2> grid = strips();
  hc::Field<double, 2> u(grid);
  hc::Field<double, 2> staggered(grid, {.stagger = {true}});
  hc::Halo halo(grid, u);
  const hc::Stream stream;
  CHECK_THROWS_WITH(halo.exchange(stream, staggered),
                    ContainsSubstring("but was given 1 x double, staggered on (1, 0)"));
  CHECK_THROWS_WITH(halo.exchange(stream, {hc::AnyField(u, {.layers = 0})}),
                    ContainsSubstring("other GhostOptions for field 0"));
  CHECK_THROWS_WITH(halo.exchange(stream, {hc::AnyField(std::as_const(u))}),
                    ContainsSubstring("const Field"));
  CHECK_THROWS_WITH(halo.start(stream, {u}, {.by_axis = true}), ContainsSubstring("only in exchange()"));
  CHECK_THAT(setup_error([&] { halo.exchange(stream, {u}, {.fields = {true, true}}); }),
             ContainsSubstring("2 entries for 1 fields"));
  CHECK_THAT(setup_error([&] { halo.exchange(stream, {u}, {.layers = 2}); }),
             ContainsSubstring("2 layers, but the grid has 1"));
  halo.start(stream, {u}, {.layers = 0});
  CHECK_THROWS_WITH(halo.exchange(stream, u), ContainsSubstring("call finish() first"));
  halo.finish(stream);
  std::vector<hc::AnyField> list;
  {
    hc::Field<double, 2> brief(grid);
    list.emplace_back(brief);
  }
  CHECK_THROWS_WITH(halo.exchange(stream, list), ContainsSubstring("outlived its Field"));
  hc::Halo of_points(grid, staggered);
  const std::vector two(2, [](std::int64_t, std::int64_t) { return 1.0; });
  CHECK_THROWS_WITH(of_points.update(stream, staggered, two), ContainsSubstring("a function"));
  world().synchronize(stream);
}

TEST_CASE("Boxes and arrays that do not fit are refused", "[refusals]") {
  CHECK_THAT(boxes_error({{0, 6}, {5, 10}}),
             ContainsSubstring("box 0 of rank 0, (0) to (6), and box 1 of rank 0, (5) to (10), overlap"));
  CHECK_THAT(boxes_error({{0, 6}, {7, 10}}),
             ContainsSubstring("9 of the grid's 10 cells") && ContainsSubstring(".gaps = true"));
  CHECK_THAT(boxes_error({{0, 10}, {7, 6}}),
             ContainsSubstring("box 1 of rank 0 is (7) to (6), which ends before it begins"));
  CHECK_THAT(boxes_error({{0, 11}}), ContainsSubstring("not inside"));
  CHECK_THAT(
      setup_error([] { hc::Grid<2>(world(), {.cells = {8, 1}, .halo = 1000, .periodic = {true, true}}); }),
      ContainsSubstring("at most 65536"));
  const hc::Grid<2> grid = strips();
  std::vector<float> memory(6 * 5 * 3);
  CHECK_THROWS_WITH((hc::Field<float, 2>(grid, memory, {.components = hc::planar(2)})),
                    ContainsSubstring("90 elements cannot be a field of (6, 5) cells"));
  CHECK_THROWS_WITH((hc::Field<float, 2>(grid, memory.data(), {5, 1}, {.components = hc::interleaved(3)})),
                    ContainsSubstring("would overlap"));
  CHECK_THROWS_WITH((hc::Field<float, 2>(grid, memory, {.components = hc::planar(3)}).view()),
                    ContainsSubstring("use components()"));
  CHECK_THAT(setup_error([&] { hc::Field<float, 2>(grid, {.stagger = {false, false, true}}); }),
             ContainsSubstring("staggered on axis 2"));
  hc::Buffer<float> points(world().device(), 6 * 6);
  CHECK_THROWS_WITH((hc::Field<float, 2>(grid, points)),
                    ContainsSubstring("give its pitch, stagger or components"));
  CHECK_THROWS_WITH(hc::planar(0), ContainsSubstring("not 0"));
}

TEST_CASE("A plan over scattered memory refuses other memory", "[refusals]") {
  const int first = 4 * world().rank();
  const auto grid =
      hc::Grid<1>::from_boxes(world(), {.cells = 4 * world().size()},
                              std::vector<hc::Box<1>>{{first, first + 2}, {first + 2, first + 4}});
  hc::Buffer<int> memory(world().device(), 16);
  using Memory = std::vector<hc::FieldMemory<int, 1>>;
  hc::Field<int, 1> u(grid, Memory{memory.data(), memory.data() + 4});
  hc::Field<int, 1> next(grid, Memory{memory.data() + 8, memory.data() + 12});
  CHECK_THROWS_WITH(u.view(), ContainsSubstring("owns 2 blocks, so say which one"));
  CHECK_THROWS_WITH(grid.owned_by(0), ContainsSubstring("ask boxes_of"));
  CHECK_THROWS_WITH((hc::Field<int, 1>(grid, memory)),
                    ContainsSubstring("needs an array for each, but got 1"));
  hc::Halo halo(grid, u);
  CHECK_THROWS_WITH(halo.exchange(hc::Stream(), next), ContainsSubstring("keeps its memory"));
  CHECK_THAT(setup_error([&] { hc::Halo(grid, u, u, hc::PlanOptions{.reverse = true}); }),
             ContainsSubstring("twice"));
}

TEST_CASE("Boxes as messages must lie in their views, and meet", "[refusals]") {
  hc::Buffer<double> memory(world().device(), 36);
  const hc::View<double, 2> view(memory.data(), {{0, 0}, {6, 6}}, {6, 1});
  const hc::Address self{.from = world().rank(), .to = world().rank()};
  const auto error = [&](const hc::Box<2>& from, const hc::Box<2>& to,
                         const hc::Orientation<2>& at_receiver = {}) {
    return setup_error([&] {
      hc::Transfer(world(), {hc::send(view, from, self), hc::receive(view, to, self, at_receiver)});
    });
  };
  CHECK_THAT(error({{0, 0}, {2, 3}}, {{3, 0}, {6, 2}}),
             ContainsSubstring("a box of 2 x 3 to rank 0, which expects one of 3 x 2"));
  CHECK_THAT(error({{0, 0}, {2, 3}}, {{5, 0}, {7, 3}}),
             ContainsSubstring("message 1 of rank 0: on axis 0 its box goes from 5 to 7"));
  CHECK_THAT(error({{0, 0}, {2, 3}}, {{1, 2}, {3, 5}}), ContainsSubstring("messages 0 and 1 overlap"));
  CHECK_THAT(error({{0, 0}, {2, 3}}, {{0, 3}, {2, 6}}, {.axes = {0, 0}}),
             ContainsSubstring("the axes (0, 0)"));
  CHECK_THAT(error({{0, 0}, {2, 3}}, {{0, 3}, {2, 6}}, {.sign = -1}), ContainsSubstring("-1 for a send"));
}

TEST_CASE("A Redistribution needs the same cells and kinds, in other memory", "[refusals]") {
  const hc::Grid<2> grid = strips();
  hc::Field<double, 2> u(grid);
  hc::Field<double, 2> v(grid);
  hc::Field<float, 2> floats(grid);
  CHECK_THAT(setup_error([&] { hc::Redistribution(grid, {u}, grid, {v}, {1, 0}); }),
             ContainsSubstring("needs a grid of (3, "));
  CHECK_THAT(setup_error([&] { hc::Redistribution(grid, {u}, grid, {floats}); }),
             ContainsSubstring("1 x double, but its target has 1 x float"));
  CHECK_THAT(setup_error([&] { hc::Redistribution(grid, {u, v}, grid, {v}); }),
             ContainsSubstring("but got 1 for 2"));
  hc::Redistribution plan(grid, {u}, grid, {v});
  CHECK_THROWS_WITH(plan.exchange(hc::Stream(), u, u), ContainsSubstring("cannot work in place"));

  needs_ranks(2);
  const auto box_of = [](int rank) { return hc::Box<1>{4 * rank, 4 * rank + 4}; };
  const hc::GridOptions<1> line{.cells = 4 * world().size()};
  const hc::Grid<1> here(world(), line, box_of(world().rank()));
  const hc::Grid<1> there(world(), line, box_of((world().rank() + 1) % world().size()));
  hc::Field<int, 1> a(here);
  hc::Field<int, 1> b(there);
  CHECK_THROWS_WITH(hc::Redistribution(here, {a}, there, {b}).exchange(hc::Stream(), b, a),
                    ContainsSubstring("belongs to another grid"));
}

TEST_CASE("Arrays of a mesh must have its size, and ids their limits", "[refusals]") {
  hc::Buffer<double> three_times(world().device(), 12);
  const auto map = hc::IndexMap::from_sends(world(), 4, std::vector<hc::IndexList>());
  CHECK_THAT(setup_error([&] { hc::AnyIndexHalo(map, {three_times}); }),
             ContainsSubstring("array 0 of rank 0 has 12 elements, but"));
  hc::AnyIndexHalo halo(map, {hc::AnySpan(three_times, {hc::interleaved(3)})});
  CHECK_THROWS_WITH(halo.exchange(hc::Stream(), {hc::AnySpan(three_times, {hc::planar(3)})}),
                    ContainsSubstring("3 planar"));
  const std::vector<hc::IndexList> sends{{world().rank(), {0}}};
  const std::vector<hc::IndexList> receives{{world().rank(), {5}}};
  CHECK(hc::IndexMap::from_lists(world(), sends, receives, 12).size() == 12);
  CHECK_THAT(setup_error([&] { hc::IndexMap::from_lists(world(), sends, receives, 5); }),
             ContainsSubstring("rank 0 lists the index 5, but has 5 elements"));
  const auto error = [&](const std::vector<std::int64_t>& ids) {
    hc::Buffer<double> values(world().device(), ids.size());
    return setup_error([&] { hc::SharedNodes(world(), ids, {values}); });
  };
  CHECK_THAT(error({4, -2}), ContainsSubstring("rank 0 has the id -2"));
  CHECK_THAT(error(std::vector<std::int64_t>(1025, 7)), ContainsSubstring("the id 7 stands in"));
}

}  // namespace testing
