// Halo::update. HALOCLINE_TEST_TILINGS is how many random grids it gets, and HALOCLINE_TEST_EXCHANGES how
// many steps the long run has.
#include "library/random_tiling.hpp"
#include "step_case.hpp"

namespace testing {
namespace {

int number_from(const char* variable, int otherwise) {
  return std::stoi(hc::detail::env(variable).value_or(cat(otherwise)));
}

template <class Case, int N>
void check_random_steps(const hc::Communicator& comm, const hc::PlanOptions& options, unsigned seed) {
  std::mt19937 random(seed);
  // One in three is long enough for several tiles along an axis.
  const int longest = (seed % 3 == 0 ? 4 : 1) * (N == 1 ? 200 : N == 2 ? 30 : 10);
  const Tiling<N> tiling(random, comm.size(), longest);
  const auto first = tiling.boxes.begin() + comm.rank(0);
  check_steps<Case>(hc::Grid<N>(comm, tiling.options, std::vector(first, first + comm.local_size())), options,
                    seed);
}

void check_random_steps(const hc::Communicator& comm, const hc::PlanOptions& options, int count) {
  for (unsigned seed = 0; seed < static_cast<unsigned>(count); ++seed) {
    if (seed % 5 == 0) check_random_steps<Volume, 3>(comm, options, seed);
    if (seed % 5 == 1) check_random_steps<TwoPlanes, 2>(comm, options, seed);
    if (seed % 5 == 2) check_random_steps<TwoVolumes, 3>(comm, options, seed);
    if (seed % 5 == 3) check_random_steps<Line, 1>(comm, options, seed);
    if (seed % 5 == 4) check_random_steps<PlaneOfShorts, 2>(comm, options, seed);
  }
}

// Faces of more than 192 KiB have flags, and may be written directly by a rank that calls exchange.
void check_large_faces(const hc::Communicator& comm, const hc::PlanOptions& options) {
  check_steps<TwoVolumes>(slabs(comm, {3, 71, 73}), options, 0);
  check_steps<Volume>(slabs(comm, {3, 131, 133}, {{3, 1, 0}, {0, 1, 1}}), options, 3);
}

}  // namespace

TEST_CASE("Steps on random tilings match a global array", "[update]") {
  check_random_steps(world(), {.transport = each_transport()}, number_from("HALOCLINE_TEST_TILINGS", 15));
}

TEST_CASE("Steps with large faces match a global array", "[update]") {
  check_large_faces(world(), {.transport = each_transport()});
}

TEST_CASE("Steps with an interior that overlaps the exchange match a global array", "[update]") {
  const hc::Grid<2> grid(world(),
                         {.cells = {600 * world().size(), 290}, .periodic = {true, true}, .ranks = {0, 1}});
  TwoPlanes steps(grid, {.transport = each_transport()});
  steps.queue(Way::update);
  steps.queue(Way::update, hc::Op::min, -1);
  steps.count(2);
  steps.expect_fields();
  steps.expect_totals(hc::Op::min);
  check_steps<Volume>(slabs(world(), {140, 9, 7}), {.transport = steps.halo.transport()}, 0);
}

TEST_CASE("Steps with several ranks in a process match a global array", "[update][several]") {
  check_random_steps(several_per_process(), {.transport = each_transport(several_per_process())}, 5);
}

TEST_CASE("Steps across nodes match a global array", "[update][mixed]") {
  needs_ranks(3);
  needs_gpu();
  const hc::Communicator comm(MPI_COMM_WORLD, {.node = cat("node ", world().rank() / 2)});
  if (const std::string reason = comm.why_not(hc::Transport::peer); !reason.empty()) SKIP(reason);
  const Volume steps(slabs(comm, {4, 4, 4}), {});
  REQUIRE(steps.halo.info().between_nodes != steps.halo.transport());
  check_random_steps(comm, {}, 10);
  check_large_faces(comm, {});
}

TEST_CASE("A rank that only sends does not overwrite what a late one has yet to read", "[update]") {
  needs_ranks(2);
  const hc::Grid<2> grid(world(),
                         {.cells = {3 * world().size(), 9}, .halo = {{1, 0}, {0, 0}}, .ranks = {0, 1}});
  TwoPlanes steps(grid, {.transport = each_transport()});
  if (world().rank() == 1) usleep(300'000);
  for (int step = 0; step < 5; ++step) steps.queue(step == 0 ? Way::for_each : Way::update);
  steps.count(5);
  steps.expect_fields();
}

TEST_CASE("A graph replays updates, also between eager steps", "[update][graph]") {
  const hc::Transport transport = each_transport();
  TwoVolumes steps(slabs(world(), {5, 9, 35}), {.transport = transport});
  needs_graphs(steps.halo.info());
  steps.queue(Way::for_each);
  steps.queue(Way::update);
  const hc::Graph graph = hc::Graph::capture(world().device(), steps.streams[0], [&] {
    steps.queue(Way::update);
    steps.queue(Way::update, hc::Op::sum, -1);
  });
  graph.launch(steps.streams[0]);
  steps.queue(Way::for_each);
  steps.queue(Way::update);
  // The graph keeps all that it needs of the plan.
  {
    const hc::Halo gone = std::move(steps.halo);
  }
  graph.launch(steps.streams[0]);
  steps.count(8);
  steps.expect_fields();
  steps.expect_totals(hc::Op::sum);
}

TEST_CASE("A sum that rounds has the same bits on every transport", "[update]") {
  const hc::Grid<2> grid(world(), {.cells = {150 * world().size(), 70}, .periodic = {true, true}});
  const auto sum_on = [&](hc::Transport transport) {
    TwoPlanes steps(grid, {.transport = transport});
    steps.queue(Way::update, hc::Op::sum, 0.1F);
    return steps.total(0);
  };
  const float staged = sum_on(hc::Transport::staged);
  CHECK(staged > 0);
  CHECK(sum_on(each_transport()) == staged);
}

TEST_CASE("A NaN in one cell is the minimum and the maximum", "[update]") {
  TwoPlanes steps(hc::Grid<2>(world(), {.cells = {8 * world().size(), 8}}), {});
  steps.queue(Way::update, GENERATE(hc::Op::min, hc::Op::max), NAN);
  CHECK(std::isnan(steps.total(0)));
}

TEST_CASE("A wrong call of update throws before it computes anything", "[update]") {
  const hc::Grid<2> grid(world(), {.cells = {8 * world().size(), 8}, .periodic = {true, true}});
  const OwnStreams streams(world());
  hc::Field<float, 2> u(grid);
  hc::Field<float, 2> padded(grid, {.row_alignment = 128});
  CheckedField<float, 2> next(grid, Storage::library, 0);
  hc::Field<double, 2> other(grid);
  hc::Buffer<float> total(world().device(), 1);
  hc::Halo halo(grid, u, other);
  hc::Halo single(grid, u);
  const auto five = [](int, const hc::Index<2>&) { return 5; };
  next.fill(streams, five);
  const auto update = [&](hc::Halo& plan, hc::Field<float, 2>& field, const hc::Reduction<float>& reduction) {
    TwoPlanes::Kernels::update(plan, streams, {}, {u, field, std::tie(other)}, reduction, 1);
  };
  CHECK_THROWS_WITH(update(single, next.field, {hc::Op::sum, total}), ContainsSubstring("made for 1 arrays"));
  CHECK_THROWS_WITH(update(halo, padded, {hc::Op::sum, total}), ContainsSubstring("with the strides"));
  hc::Field<float, 2> alias(grid, hc::Span(reinterpret_cast<float*>(other.data()), u.span().size()));
  CHECK_THROWS_WITH(update(halo, alias, {hc::Op::sum, total}), ContainsSubstring("the same memory"));
  CHECK_THROWS_WITH(update(halo, next.field, {}), ContainsSubstring("needs a result for each"));
  CHECK_THROWS_WITH(update(halo, next.field, {hc::Op::sum, hc::Span<float>()}),
                    ContainsSubstring("was given 0"));
  // NOLINTNEXTLINE(clang-analyzer-optin.core.EnumCastOutOfRange): that is the mistake
  CHECK_THROWS_AS(update(halo, next.field, {static_cast<hc::Op>(7), total}), hc::UsageError);
  std::vector<float> on_host(1);
  if (world().device().is_gpu())
    CHECK_THROWS_WITH(update(halo, next.field, {hc::Op::sum, on_host}), ContainsSubstring("is host memory"));
  halo.start(streams, u, other);
  CHECK_THROWS_WITH(update(halo, next.field, {hc::Op::sum, total}), ContainsSubstring("call finish() first"));
  halo.finish(streams);
  next.expect(streams, five);
}

TEST_CASE("A long run of updates with late ranks has no wrong value", "[update][soak]") {
  constexpr int batch = 10;
  const hc::Transport transport = each_transport();
  // In packets, and with flags.
  const hc::Grid<3> grid = slabs(world(), GENERATE(hc::Index<3>{4, 9, 33}, hc::Index<3>{3, 112, 112}));
  const int steps = number_from("HALOCLINE_TEST_EXCHANGES", 20) / batch * batch;
  const hc::OwnedStream stream(world().device());
  hc::Field<std::uint64_t, 3> u(grid);
  hc::Field<std::uint64_t, 3> next(grid);
  hc::Buffer<int> wrong(world().device(), 1);
  hc::Halo halo(grid, u, {.transport = transport});
  std::vector<std::uint64_t> cells(u.span().size());
  const hc::View<std::uint64_t, 3> on_host(cells.data(), u.view().box(), u.view().strides());
  each_cell<3>(grid.local_box(), [&](auto& cell) { on_host[cell] = stamp(0, cell + grid.owned().begin); });
  hc::copy(world().device(), stream, cells, u.span());
  halo.exchange(stream, u);
  const auto queue_batch = [&] {
    for (int step = 0; step < batch; ++step) {
      advance_stamps(halo, grid, stream, u, next, wrong);
      std::swap(u, next);
    }
  };
  std::optional<hc::Graph> graph;
  if (world().device().is_gpu() && halo.info().capturable)
    graph = hc::Graph::capture(world().device(), stream, queue_batch);
  for (int done = 0; done < steps; done += batch) graph ? graph->launch(stream) : queue_batch();
  hc::copy(world().device(), stream, u.span(), cells);
  CHECK(wrong.to_host(stream).front() == 0);
  std::int64_t right = 0;
  each_cell<3>(grid.local_box(), [&](auto& cell) {
    right += on_host[cell] == stamp(static_cast<std::uint64_t>(steps), cell + grid.owned().begin) ? 1 : 0;
  });
  CHECK(right == grid.local_box().size());
}

// This one ends the job.
TEST_CASE("A rank that skips an update is named", "[.skipped-update]") {
  Volume steps(slabs(world(), {4, 4, 4}), {});
  if (world().rank() != 1) steps.queue(Way::update);
  world().synchronize(steps.streams[0]);
  if (world().rank() == 1) sleep(60);
  FAIL("the job went on");
}

}  // namespace testing
