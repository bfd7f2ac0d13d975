// What is particular to HaloKernel. update_test.cpp runs such kernels on all of its grids.
#include "step_case.hpp"

#include <chrono>
#include <thread>

namespace testing {

TEST_CASE("A kernel that reads ghosts sees them all after its wait", "[own-kernel]") {
  needs_gpu();
  const hc::Transport transport = each_transport();
  const hc::Index<3> block = GENERATE(hc::Index<3>{4, 9, 33}, hc::Index<3>{3, 71, 73});
  TwoVolumes steps(slabs(world(), block), {.transport = transport});
  const OwnLaunch launch{.blocks = {GENERATE(1U, 2U), 2, 1}, .threads = {32, 3, 1}, .reads_ghosts = true};
  const std::string error = setup_error([&] { steps.prepare(launch); });
  if (!is_kernel_driven(steps.halo.info()) && world().size() > 1) {
    const bool is_named = transport != hc::Transport::automatic;
    CHECK_THAT(error, ContainsSubstring("a kernel cannot drive " +
                                        (is_named ? to_string(steps.halo.info().between_nodes) : "")));
    return;
  }
  REQUIRE(error == "no error");
  for (int step = 0; step < 3; ++step) steps.queue(Way::own_kernel);
  steps.count(3);
  steps.expect_fields();
  steps.expect_seen_by_kernel();
}

TEST_CASE("A kernel with far more blocks than the GPU holds does not deadlock, also in a graph",
          "[own-kernel][graph]") {
  const hc::Transport transport = each_transport();
  Volume steps(slabs(world(), {8, 30, 30}), {.transport = transport});
  needs_graphs(steps.halo.info());
  const auto rows = static_cast<unsigned>(hc::detail::gpu::multiprocessors(world().device().ordinal()));
  steps.prepare({.blocks = {100, rows, 1}, .threads = {8, 1, 1}});
  steps.queue(Way::own_kernel);
  const hc::Graph graph = hc::Graph::capture(world().device(), steps.streams[0], [&] {
    steps.queue(Way::own_kernel);
    steps.queue(Way::own_kernel);
  });
  graph.launch(steps.streams[0]);
  graph.launch(steps.streams[0]);
  steps.count(5);
  steps.expect_fields();
}

TEST_CASE("A kernel runs on a row of ranks, whose ends may have no neighbour on another node",
          "[own-kernel]") {
  needs_gpu();
  const hc::Grid<2> grid(world(), {.cells = {5 * world().size(), 37}, .ranks = {0, 1}});
  TwoPlanes steps(grid, {.transport = each_transport()});
  steps.prepare({.blocks = {3, 1, 1}, .threads = {32, 1, 1}});
  for (const Way way : {Way::own_kernel, Way::for_each, Way::update, Way::own_kernel}) steps.queue(way);
  steps.count(4);
  steps.expect_fields();
}

TEST_CASE("A launch shape that cannot work on one rank is refused on all", "[own-kernel]") {
  needs_gpu();
  Volume steps(slabs(world(), {4, 4, 4}), {.transport = each_transport()});
  const auto refusal = [&](const OwnLaunch& launch) {
    return setup_error([&] { steps.prepare(world().rank() == world().size() - 1 ? launch : OwnLaunch{}); });
  };
  CHECK_THAT(refusal({.blocks = {0, 1, 1}}), ContainsSubstring("cannot have (0, 1, 1) blocks"));
  CHECK_THAT(refusal({.blocks = {1U << 16U, 1U << 15U, 1}}), ContainsSubstring("cannot have"));
  CHECK_THAT(refusal({.blocks = {UINT32_MAX, UINT32_MAX, UINT32_MAX}}), ContainsSubstring("cannot have"));
  CHECK_THAT(refusal({.threads = {33, 32, 1}}), ContainsSubstring("of (33, 32, 1) threads"));
  CHECK_THAT(refusal({.shared_bytes = 1 << 20}), ContainsSubstring("does not fit"));
  if (is_kernel_driven(steps.halo.info())) {
    CHECK_THAT(refusal({.blocks = {100'000, 1, 1}, .reads_ghosts = true}),
               ContainsSubstring("100000 blocks that reads ghosts could deadlock"));
  }
  CHECK_THAT(setup_error([&] { TwoVolumes::Kernels::own_kernel(steps.halo, steps.grid, {}, {}); }),
             ContainsSubstring("has a DeviceHalo<3, float>"));
  steps.prepare({});
  steps.queue(Way::own_kernel);
  steps.count(1);
  steps.expect_fields();
  {
    const hc::Halo gone = std::move(steps.halo);
  }
  CHECK_THROWS_WITH(steps.queue(Way::own_kernel), ContainsSubstring("has been destroyed"));
}

TEST_CASE("A kernel is refused on the CPU", "[own-kernel]") {
  if (!HALOCLINE_HAS_CUDA) SKIP("built without CUDA");
  Volume steps(slabs(world().on_host(), {4, 4, 4}), {});
  CHECK_THAT(setup_error([&] { steps.prepare({}); }), ContainsSubstring("needs a GPU"));
}

// This one ends the job. HALOCLINE_TEST_MISTAKE is the number of a Mistake, which rank 1 makes.
TEST_CASE("A kernel that breaks the rules is reported", "[.mistake]") {
  const auto mistake = static_cast<Mistake>(std::stoi(hc::detail::env("HALOCLINE_TEST_MISTAKE").value()));
  TwoVolumes steps(slabs(world(), {3, 71, 73}), {});
  steps.prepare(
      {.blocks = {4, 1, 1}, .threads = {32, 1, 1}, .mistake = world().rank() == 1 ? mistake : Mistake::none});
  steps.queue(Way::own_kernel);
  steps.queue(Way::own_kernel);
  try {
    world().synchronize(steps.streams[0]);
  } catch (const hc::TimeoutError&) {
    // As while it saves its state. Its kernels now end without waiting, which must not let the other rank go
    // on.
    std::this_thread::sleep_for(std::chrono::seconds(1));
    throw;
  }
  FAIL("the job went on");
}

}  // namespace testing
