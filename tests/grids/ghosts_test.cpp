// Halos of every layout, field and wall, against a global array.
#include <list>

#include "random_ghosts.hpp"

namespace testing {
namespace {

class HaloField {
 public:
  template <int N>
  HaloField(const hc::Grid<N>& grid, std::mt19937& random)
      : blocks_(grid),
        field_([&] {
          const hc::FieldOptions options = random_field_options(random, N);
          const bool as_vectors = one_in(random, 3);
          return TestField(grid, options, as_vectors, static_cast<Storage>(pick(random, 0, 2)));
        }()),
        choices_(random_choices(random, hc::detail::widen(grid.options()), field_)),
        global_(hc::detail::widen(grid.options()), blocks_, field_.options, choices_),
        salt_(pick(random, 0, 1'000'000)) {}

  [[nodiscard]] hc::AnyField entry(int axes) const {
    return field_.with(ghost_options_of(choices_, axes, field_));
  }

  [[nodiscard]] bool has_velocities() const { return !choices_.velocities.empty(); }

  // As field `number` of `halo`.
  void change_constants(hc::Halo& halo, const OwnStreams& streams, std::size_t number, int axes) {
    for (std::vector<double>& of_side : choices_.constants) {
      for (double& constant : of_side) constant += 1000;
    }
    halo.set_walls(streams, number, ghost_options_of(choices_, axes, field_).walls);
  }

  void fill_anew(const OwnStreams& streams) {
    ++salt_;
    field_.fill(streams, [&](int block, const Point& at, int which) { return before(block, at, which); });
  }

  void expect_exchanged(const OwnStreams& streams, std::int64_t layers) const {
    field_.expect(streams, [&](int block, const Point& at, int which) {
      const GlobalArray::Entry* source = source_of(block, at, which, layers);
      if (source == nullptr) return before(block, at, which);
      return global_.sign_of(*source, which) *
             (source->constant < 0 ? number_at(source->origin, which, salt_)
                                   : choices_.constants[static_cast<std::size_t>(source->constant)]
                                                       [static_cast<std::size_t>(which)]);
    });
  }

  // Each holder of a point has the sum of what all its holders and its ghosts had.
  void expect_accumulated(const OwnStreams& streams, std::int64_t layers) const {
    std::vector<double> sums(global_.size() * static_cast<std::size_t>(field_.numbers()));
    const auto sum_at = [&](const Point& at, int which) -> double& {
      return sums[static_cast<std::size_t>(which) * global_.size() + global_.position(global_.canonical(at))];
    };
    const auto is_summed = [&](int block, const Point& global, int which) {
      return global_.held_by(blocks_.own(block)).contains(global) &&
             global_.is_within_layers(global, which / field_.in_element, layers);
    };
    field_.read(streams, [&](int block, const Point& at, int which, double) {
      const Point global = at + blocks_.own(block).begin;
      if (is_summed(block, global, which)) sum_at(global, which) += before(block, at, which);
      const GlobalArray::Entry* source = source_of(block, at, which, layers);
      if (source != nullptr && source->constant < 0)
        sum_at(source->origin, which) += global_.sign_of(*source, which) * before(block, at, which);
    });
    MPI_Allreduce(MPI_IN_PLACE, sums.data(), static_cast<int>(sums.size()), MPI_DOUBLE, MPI_SUM,
                  MPI_COMM_WORLD);
    field_.expect(streams, [&](int block, const Point& at, int which) {
      const Point global = at + blocks_.own(block).begin;
      return is_summed(block, global, which) ? sum_at(global, which) : before(block, at, which);
    });
  }

 private:
  [[nodiscard]] const GlobalArray::Entry* source_of(int block, const Point& at, int which,
                                                    std::int64_t layers) const {
    return global_.source_of(blocks_.own(block), at + blocks_.own(block).begin, which / field_.in_element,
                             layers);
  }

  [[nodiscard]] double before(int block, const Point& at, int which) const {
    const Point global = at + blocks_.own(block).begin;
    if (global_.held_by(blocks_.own(block)).contains(global))
      return number_at(global_.canonical(global), which, salt_);
    return 5000 + number_at(at, which, salt_ + 1000 * (1 + block + static_cast<int>(blocks_.first)));
  }

  Blocks blocks_;
  TestField field_;
  GhostChoices choices_;
  GlobalArray global_;
  int salt_;
};

// Forward and in reverse, whole and in a random selection.
void check_every_way(hc::Halo& halo, std::list<HaloField>& fields, const std::vector<hc::AnyField>& list,
                     int widest, int axes, std::mt19937& random) {
  const OwnStreams streams(halo.comm());
  const std::uint64_t earlier = halo.counters().exchanges;
  hc::Selection some;
  if (one_in(random, 2)) some.layers = pick(random, 0, widest);
  bool can_go_by_axis = true;
  for (const HaloField& field : fields) {
    some.fields.push_back(!one_in(random, 4));
    can_go_by_axis = can_go_by_axis && !(some.fields.back() && field.has_velocities());
  }
  hc::Selection by_axis = some;
  by_axis.by_axis = can_go_by_axis;
  const hc::Selection turns[] = {{}, by_axis, by_axis, some, {}, some};
  for (int turn = 0; turn < 6; ++turn) {
    INFO("turn " << turn);
    const hc::Selection& selection = turns[turn];
    std::size_t changed = 0;
    for (HaloField& field : fields) {
      field.fill_anew(streams);
      if (turn == 2) field.change_constants(halo, streams, changed++, axes);
    }
    if (turn < 3) halo.exchange(streams, list, selection);
    if (turn == 3) halo.start(streams, list, selection);
    if (turn == 4) halo.accumulate(streams, hc::Op::sum, list, selection);
    if (turn == 5) halo.start_accumulate(streams, hc::Op::sum, list, selection);
    if (turn == 3 || turn == 5) halo.finish(streams);
    std::size_t number = 0;
    for (const HaloField& field : fields) {
      INFO("field " << number);
      const bool is_selected = selection.fields.empty() || selection.fields[number];
      const int layers = is_selected ? selection.layers.value_or(widest) : 0;
      ++number;
      turn < 4 || !is_selected ? field.expect_exchanged(streams, layers)
                               : field.expect_accumulated(streams, layers);
    }
  }
  CHECK(halo.counters().exchanges == earlier + 6);
}

// With `earlier`, that is planned again if it exists.
template <int N>
void check_random_fields(const hc::Grid<N>& grid, hc::Transport transport, int count, std::mt19937& random,
                         std::optional<hc::Halo>* earlier = nullptr) {
  INFO(to_string(transport) << " on " << hc::detail::describe(hc::detail::widen(grid.options())));
  std::list<HaloField> fields;
  std::vector<hc::AnyField> list;
  for (int i = 0; i < count; ++i) list.push_back(fields.emplace_back(grid, random).entry(N));
  std::optional<hc::Halo> own;
  std::optional<hc::Halo>& halo = earlier != nullptr ? *earlier : own;
  if (halo) halo->replan(grid, list);
  if (!halo) halo.emplace(grid, list, hc::PlanOptions{.transport = transport, .reverse = true});
  std::int64_t widest = 0;
  for (int axis = 0; axis < N; ++axis)
    widest = std::max({widest, grid.options().halo.lower[axis], grid.options().halo.upper[axis]});
  check_every_way(*halo, fields, list, static_cast<int>(widest), N, random);
}

std::uint64_t sum_over_processes(std::uint64_t count) {
  MPI_Allreduce(MPI_IN_PLACE, &count, 1, MPI_UINT64_T, MPI_SUM, MPI_COMM_WORLD);
  return count;
}

}  // namespace

TEST_CASE("Random layouts, fields, walls and selections match a global array", "[ghosts]") {
  const hc::Transport transport = each_transport();
  std::optional<hc::Halo> regridded;
  for_each_seed([&]<int N>(const hc::Communicator& comm, std::mt19937& random) {
    const hc::Grid<N> grid = random_grid(comm, random_options<N>(random), random);
    check_random_fields(grid, transport, pick(random, 1, N > 3 ? 2 : 4), random,
                        &comm == &world() && N != 2 ? &regridded : nullptr);
  });
}

TEST_CASE("Faces too large for packets, and more fields than a launch has addresses, match it too",
          "[ghosts]") {
  const hc::Transport transport = each_transport();
  std::mt19937 random(5);
  const int ranks = world().size();
  check_random_fields(hc::Grid<3>(world(), {.cells = {2 * ranks, 90, 101},
                                            .halo = {2, 1, 1},
                                            .corners = true,
                                            .ranks = {0, 1, 1},
                                            .walls = true}),
                      transport, 3, random);
  check_random_fields(
      hc::Grid<2>(world(), {.cells = {3 * ranks, 7}, .halo = 2, .corners = true, .walls = true}), transport,
      40, random);
}

TEST_CASE("Many boxes, whose copies within a rank run beside the transfer, match it too", "[ghosts]") {
  constexpr int side = 8;
  const int row = 3 * world().size();
  std::vector<hc::Box<3>> boxes;
  each_cell<3>({{}, {3, 8, 20}}, [&](const hc::Index<3>& at) {
    const hc::Index<3> begin(side * (3 * world().rank() + at[0]), side * at[1], side * at[2]);
    boxes.push_back({begin, begin + hc::Index<3>(side, side, side)});
  });
  const auto grid = hc::Grid<3>::from_boxes(world(),
                                            {.cells = {side * row, side * 8, side * 20},
                                             .halo = 2,
                                             .periodic = {true, true, true},
                                             .corners = true},
                                            boxes);
  const TestField field(grid, {.components = hc::planar(world().device().is_gpu() ? 2 : 1)}, false,
                        Storage::library);
  const auto value_at = [&](int block, Point at, int which) {
    for (int axis = 0; axis < 3; ++axis)
      at[axis] =
          (at[axis] + boxes[static_cast<std::size_t>(block)].begin[axis] + grid.options().cells[axis]) %
          grid.options().cells[axis];
    return number_at(at, which, 0);
  };
  const OwnStreams streams(world());
  field.fill(streams, [&](int block, const Point& at, int which) {
    return field.boxes(block).local.contains(at) ? value_at(block, at, which) : 0.5;
  });
  hc::Halo(grid, {field.field()}, {.transport = each_transport()}).exchange(streams, {field.field()});
  field.expect(streams, value_at);
}

TEST_CASE("A Halo that is planned again keeps its walls, and refuses what was made for the old grid",
          "[ghosts]") {
  const auto line = [](int cells) {
    return hc::Grid<1>(world(), {.cells = cells * world().size(), .walls = true});
  };
  const hc::OwnedStream stream(world().device());
  const hc::Grid<1> before = line(3);
  const hc::Grid<1> after = line(5);
  hc::Field<double, 1> old(before);
  hc::Field<double, 1> u(after);
  hc::Halo halo(before, {{old, {.walls = hc::Wall::constant(1.0)}}}, {.transport = each_transport()});
  const auto expect_wall = [&](double value) {
    std::vector<double> all(7);
    world().synchronize(stream);
    hc::copy(world().device(), stream, u.span(), all);
    world().synchronize(stream);
    CHECK(all[0] == (world().rank() == 0 ? value : 0));
  };
  halo.set_walls(stream, 0, hc::Wall::constant(2.0));
  halo.exchange(stream, {{old, {.walls = hc::Wall::constant(2.0)}}});
  CHECK_THROWS_WITH(halo.exchange(stream, {{old, {.walls = hc::Wall::constant(2.5)}}}),
                    ContainsSubstring("other GhostOptions"));
  CHECK_THROWS_WITH(halo.set_walls(stream, 0, hc::Wall::mirror()),
                    ContainsSubstring("only constants can change"));
  CHECK_THROWS_WITH(halo.set_walls(stream, 0, hc::Wall::constant(2.0F)), ContainsSubstring("float"));
  CHECK_THROWS_WITH(halo.set_walls(stream, 1, hc::Wall()),
                    ContainsSubstring("the last of its fields has the number 0"));
  CHECK_THAT(setup_error([&] { halo.replan(after, old); }), ContainsSubstring("belongs to another grid"));
  halo.exchange(stream, old);
  std::optional<hc::Graph> stale;
  if (world().device().is_gpu() && halo.info().capturable)
    stale = hc::Graph::capture(world().device(), stream, [&] { halo.exchange(stream, old); });

  halo.replan(after, u);
  CHECK_THROWS_AS(halo.exchange(stream, old), hc::UsageError);
  if (stale) CHECK_THROWS_WITH(stale->launch(stream), ContainsSubstring("planned again"));
  halo.exchange(stream, u);
  expect_wall(2);
  if (!halo.info().capturable) return;
  const hc::Graph graph = hc::Graph::capture(world().device(), stream, [&] { halo.exchange(stream, u); });
  for (const double value : {3.0, 4.0}) {
    halo.set_walls(stream, 0, hc::Wall::constant(value));
    graph.launch(stream);
    expect_wall(value);
  }
}

TEST_CASE("D3Q19 sends only the values that its neighbours pull", "[ghosts]") {
  needs_ranks(2);
  constexpr int n = 6;
  const hc::Grid<3> grid(world(), {.cells = {n * world().size(), n, n},
                                   .periodic = {true, true, true},
                                   .corners = true,
                                   .ranks = {0, 1, 1}});
  hc::GhostOptions ghosts;
  for (int i = 0; i < 27; ++i) {
    const std::vector c{i / 9 - 1, i / 3 % 3 - 1, i % 3 - 1};
    if (c[0] * c[1] * c[2] == 0) ghosts.velocities.push_back(c);
  }
  hc::Field<double, 3> f(grid, {.components = hc::planar(19)});
  hc::Halo halo(grid, hc::AnyField(f, ghosts), hc::PlanOptions{.transport = each_transport()});
  const OwnStreams streams(world());
  halo.exchange(streams, f);
  world().synchronize(streams);
  // Five of the velocities cross each face, and each is pulled once for each cell on it.
  CHECK(halo.counters().bytes_sent == 2 * 5 * n * n * sizeof(double));
  CHECK(halo.counters().messages_sent == (world().size() == 2 ? 1U : 2U));
}

TEST_CASE("By axis, messages cross only faces", "[ghosts]") {
  if (world().size() != 4) SKIP("needs 4 ranks");
  const hc::Grid<2> grid(world(), {.cells = {8, 8}, .corners = true, .ranks = {2, 2}, .walls = true});
  hc::Field<double, 2> u(grid);
  const std::vector<hc::AnyField> fields{{u, {.walls = hc::Wall::mirror()}}};
  hc::Halo halo(grid, fields, {.transport = each_transport()});
  const OwnStreams streams(world());
  halo.exchange(streams, fields, {.by_axis = true});
  world().synchronize(streams);
  CHECK(sum_over_processes(halo.counters().messages_sent) == 8);
}

TEST_CASE("A list follows a swap, and a selection can be captured once it has run", "[ghosts]") {
  const hc::Grid<1> grid(world(), {.cells = 4 * world().size(), .halo = 2, .walls = true});
  const hc::OwnedStream stream(world().device());
  hc::Field<Rgb, 1> u(grid);
  hc::Field<Rgb, 1> next(grid);
  const std::vector<hc::AnyField> fields{{u, {.walls = {{hc::Wall::constant(Rgb(0x030201))}, {hc::Wall()}}}}};
  hc::Halo halo(grid, fields, {.transport = each_transport()});
  const auto ghosts_of = [&](const hc::Field<Rgb, 1>& field) {
    std::vector<Rgb> all(8);
    hc::copy(world().device(), stream, field.span(), all);
    world().synchronize(stream);
    return std::array{all[0].bytes[2], all[1].bytes[2]};
  };
  const auto exchange = [&] { halo.exchange(stream, fields, {.layers = 1}); };
  const std::array<std::uint8_t, 2> filled{0, static_cast<std::uint8_t>(world().rank() == 0 ? 3 : 0)};
  exchange();
  std::swap(u, next);
  CHECK(ghosts_of(next) == filled);
  CHECK(ghosts_of(u) == std::array<std::uint8_t, 2>{});
  if (world().device().is_gpu() && halo.info().capturable) {
    CHECK_THROWS_WITH(
        hc::Graph::capture(world().device(), stream, [&] { halo.exchange(stream, fields, {.layers = 2}); }),
        ContainsSubstring("must run a Selection once"));
    const hc::Graph graph = hc::Graph::capture(world().device(), stream, exchange);
    graph.launch(stream);
    world().synchronize(stream);
  } else {
    exchange();
  }
  CHECK(ghosts_of(u) == filled);
}

TEST_CASE("A Cartesian communicator may have fewer axes than the grid", "[layout]") {
  const int ranks = world().size();
  const int periodic = 1;
  MPI_Comm line = MPI_COMM_NULL;
  MPI_Cart_create(MPI_COMM_WORLD, 1, &ranks, &periodic, 0, &line);
  const hc::Communicator comm(line, {.devices = {hc::Device::cpu()}});
  MPI_Comm_free(&line);
  const auto grid = hc::Grid<3>::from_cartesian(comm, {5, 3, 4}, {.periodic = {false, false, true}}, {1});
  CHECK(grid.owned() == hc::Box<3>{{0, 3 * comm.rank(), 0}, {5, 3 * comm.rank() + 3, 4}});
  CHECK(grid.options().periodic == std::array{false, true, true});
  check_halo(grid, {}, Storage::library);
  CHECK(hc::Grid<2>::from_cartesian(comm, {5, 3}).options().cells == hc::Index<2>(5 * ranks, 3));
  CHECK_THAT(setup_error([&] { hc::Grid<2>::from_cartesian(comm, {5, 3}, {}, {2}); }),
             ContainsSubstring("from 0 to 1"));
}

TEST_CASE("The interior keeps clear of walls that a Halo may fill", "[layout]") {
  const hc::Grid<2> grid(world(),
                         {.cells = {9 * world().size(), 9}, .halo = 2, .ranks = {0, 1}, .walls = true});
  CHECK(grid.interior() == hc::Box<2>{{2, 2}, {7, 7}});
}

TEST_CASE("Viewing an array needs no other rank", "[layout]") {
  const hc::Grid<2> grid(world(), {.cells = {3 * world().size(), 4}, .ranks = {0, 1}});
  std::vector<float> memory(5 * 7 * 3);
  if (world().rank() != 0) return;
  const hc::Field<float, 2> u(grid, memory, {.stagger = {false, true}, .components = hc::interleaved(3)});
  CHECK(u.local_box() == hc::Box<2>{{0, 0}, {3, 5}});
  CHECK(&u.components()[2](1, 4) == &memory[(2 * 7 + 5) * 3 + 2]);
  const hc::Field<float, 2> v(grid, memory, {.stagger = {false, true}, .components = hc::planar(3)});
  CHECK(&v.components()[2](1, 4) == &memory[2 * 35 + 2 * 7 + 5]);
}

}  // namespace testing
