#include "random_grids.hpp"

namespace testing {

TEST_CASE("Random grids get the cells of the global index", "[halo]") {
  const hc::Transport transport = each_transport();
  check_random_grids(world(), {.transport = transport}, 100 * static_cast<unsigned>(world().size()), 15);
}

TEST_CASE("A process may own several ranks of a grid", "[several]") {
  const hc::Transport transport = each_transport(several_per_process());
  check_random_grids(several_per_process(), {.transport = transport}, 7000, 5);
}

TEST_CASE("One and two ranks on a periodic axis keep their sides apart", "[halo]") {
  const hc::Transport transport = each_transport();
  const int across = world().size() % 2 == 0 ? 2 : 1;
  check_halo(
      hc::Grid<2>(world(), {.cells = {17, 9}, .halo = 2, .periodic = {true, true}, .ranks = {0, across}}),
      {.transport = transport}, Storage::library);
}

TEST_CASE("Large faces, contiguous and strided, arrive whole", "[halo]") {
  const hc::Transport transport = each_transport();
  const Storage storage = GENERATE(Storage::library, Storage::foreign, Storage::registered);
  const int ranks = world().size();
  check_halo(
      hc::Grid<2>(
          world(),
          {.cells = {2 * ranks, 9001}, .halo = {1, 0}, .periodic = {true, false}, .ranks = {ranks, 1}}),
      {.transport = transport}, storage);
  check_halo(hc::Grid<3>(world(), {.cells = {40, 38, 2 * ranks + 1},
                                   .halo = 2,
                                   .periodic = {true, true, true},
                                   .corners = true,
                                   .ranks = {1, 1, ranks}}),
             {.transport = transport}, storage);
}

TEST_CASE("Packed messages of half a megabyte arrive whole", "[large]") {
  const hc::Transport transport = each_transport();
  const int ranks = world().size();
  check_halo(
      hc::Grid<2>(world(),
                  {.cells = {40'000, ranks}, .halo = {0, 1}, .periodic = {false, true}, .ranks = {1, ranks}}),
      {.transport = transport}, Storage::library);
}

// Each plan's buffers are likely to get the addresses that the last one's had.
TEST_CASE("Large plans that follow one another in graphs each deliver", "[large][graph]") {
  const hc::Transport transport = each_transport();
  const hc::Grid<2> grid(world(), {.cells = {40'000, world().size()},
                                   .halo = {0, 1},
                                   .periodic = {false, true},
                                   .ranks = {1, world().size()}});
  const OwnStreams streams(world());
  CheckedField<double, 2> u(grid, Storage::library, 0);
  for (int step = 0; step < 6; ++step) {
    hc::Halo halo(grid, u.field, {.transport = transport});
    needs_graphs(halo.info());
    const hc::Graph graph =
        hc::Graph::capture(world().device(), streams[0], [&] { halo.exchange(streams, u.field); });
    u.fill(streams, step);
    graph.launch(streams[0]);
    u.expect_exchanged(streams, step);
  }
}

TEST_CASE("A plan across nodes mixes the peer transport with another", "[mixed]") {
  needs_ranks(3);
  const hc::Communicator comm(MPI_COMM_WORLD, {.node = cat("node ", world().rank() / 2)});
  if (const std::string reason = comm.why_not(hc::Transport::peer); !reason.empty())
    SKIP("needs peer: " << reason);
  const hc::Grid<2> grid(
      comm, {.cells = {40, 6000}, .periodic = {true, true}, .corners = true, .ranks = {comm.size(), 1}});
  const hc::Field<float, 2> field(grid);
  const hc::PlanInfo info = hc::Halo(grid, field).info();
  CHECK(info.transport == hc::Transport::peer);
  CHECK(info.between_nodes != hc::Transport::peer);
  check_halo(grid, {}, Storage::library);
  check_random_grids(comm, {}, 9000, 10);
}

TEST_CASE("Ranks of one host that are told they are on several nodes still get their cells", "[nodes]") {
  needs_ranks(3);
  check_random_grids(hc::Communicator(MPI_COMM_WORLD, {.node = cat("node ", world().rank() / 2)}), {}, 9500,
                     5);
}

TEST_CASE("A tuned plan says what it timed, and is still right", "[tune]") {
  const hc::Grid<2> grid(world(), {.cells = {64, 64}, .periodic = {true, true}});
  const hc::Field<float, 2> field(grid);
  const hc::Halo halo(grid, field, {.tune = true});
  CHECK_THAT(halo.info().reason,
             ContainsSubstring("the fastest when timed") && ContainsSubstring("staged: "));
  CHECK(setup_error([&] {
          hc::detail::context_of(world())->group.require_same("the winner", halo.info().reason);
        }) == "no error");
  check_halo(grid, {.tune = true}, Storage::library);
}

TEST_CASE("An MPI_Cart communicator keeps its blocks", "[halo]") {
  std::array<int, 2> dims{};
  std::array<int, 2> at{};
  const std::array<int, 2> periods{0, 1};
  MPI_Comm cart = MPI_COMM_NULL;
  MPI_Dims_create(world().size(), 2, dims.data());
  MPI_Cart_create(MPI_COMM_WORLD, 2, dims.data(), periods.data(), 1, &cart);
  const hc::Communicator comm(cart);
  MPI_Cart_coords(cart, comm.rank(), 2, at.data());
  MPI_Comm_free(&cart);
  const auto grid = hc::Grid<2>::from_cartesian(comm, {4 + at[0], 5 + 2 * at[1]}, {.halo = 2});
  CHECK(grid.owned().begin ==
        hc::Index<2>(4 * at[0] + at[0] * (at[0] - 1) / 2, 5 * at[1] + at[1] * (at[1] - 1)));
  CHECK(grid.options().periodic == std::array{false, true});
  check_halo(grid, {}, Storage::foreign);
}

TEST_CASE("Many fields travel in one message for each neighbour", "[halo]") {
  needs_ranks(3);
  const hc::Transport transport = each_transport();
  const hc::Grid<2> grid(world(), {.cells = {10, 40}, .periodic = {false, true}, .ranks = {1, 0}});
  hc::Field<double, 2> u(grid);
  hc::Field<int, 2> v(grid);
  hc::Halo halo(grid, u, v, hc::PlanOptions{.transport = transport});
  halo.exchange(hc::Stream(), u, v);
  world().synchronize(hc::Stream());
  CHECK(halo.counters().exchanges == 1);
  CHECK(halo.counters().messages_sent == 2);
  CHECK(halo.counters().bytes_sent == 2 * 10 * (sizeof(double) + sizeof(int)));
}

}  // namespace testing
