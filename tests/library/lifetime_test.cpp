// Objects that go away too early, are moved from, or are used by some ranks only.
#include "halo_case.hpp"

#include <functional>

namespace testing {
namespace {

// Rank 1 comes late, so its data arrives after the others have left the scope.
void throw_in_flight(hc::Halo& halo, hc::Field<double, 2>& field) {
  if (world().rank() == 1) usleep(100'000);
  halo.start(hc::Stream(), field);
  throw std::runtime_error("the step was too long");
}

}  // namespace

TEST_CASE("After an exception between start and finish, nothing is written to memory that was freed",
          "[lifetime]") {
  needs_ranks(2);
  const hc::Transport transport = GENERATE(hc::Transport::mpi, hc::Transport::staged);
  const int columns = GENERATE(16, 60'000);
  const hc::Communicator host = world().on_host();
  const hc::Grid<2> grid(
      host,
      {.cells = {2 * host.size(), columns}, .halo = {1, 0}, .periodic = {true, false}, .ranks = {0, 1}});
  std::vector<double> memory(static_cast<std::size_t>(grid.ghosted_box().size()), 1 + host.rank());
  hc::Field<double, 2> field(grid, memory);
  try {
    hc::Halo halo(grid, field, {.transport = transport});
    throw_in_flight(halo, field);
  } catch (const std::runtime_error& error) {
    REQUIRE(error.what() == std::string("the step was too long"));
  }
  // As if the memory had been freed, and given to something else.
  std::fill(memory.begin(), memory.end(), -7);
  usleep(150'000);
  host.barrier();
  CHECK(std::count(memory.begin(), memory.end(), -7) == std::ssize(memory));
  check_halo(hc::Grid<2>(host, {.cells = {16, 16}, .periodic = {true, true}}), {.transport = transport},
             Storage::library);
}

TEST_CASE("Ranks that go on get their cells from one that throws between start and finish", "[lifetime]") {
  needs_ranks(2);
  const hc::Transport transport = each_transport();
  const hc::Grid<2> grid(world(),
                         {.cells = {2 * world().size(), 30'000}, .periodic = {true, false}, .ranks = {0, 1}});
  const OwnStreams streams(world());
  CheckedField<double, 2> u(grid, Storage::library, 0);
  u.fill(streams, 3);
  try {
    hc::Halo halo(grid, u.field, {.transport = transport});
    halo.start(streams, u.field);
    if (world().rank() == 0) throw std::runtime_error("here alone");
    halo.finish(streams);
    u.expect_exchanged(streams, 3);
  } catch (const std::runtime_error& error) {
    CHECK(error.what() == std::string("here alone"));
  }
}

TEST_CASE("A field that is destroyed between start and finish still reaches the other ranks", "[lifetime]") {
  const hc::Transport transport = each_transport();
  const hc::Grid<2> grid(world(),
                         {.cells = {4 * world().size(), 100'000}, .periodic = {true, true}, .ranks = {0, 1}});
  const OwnStreams streams(world());
  CheckedField<double, 2> planned(grid, Storage::library, 0);
  hc::Halo halo(grid, planned.field, {.transport = transport});
  auto other = std::make_unique<CheckedField<double, 2>>(grid, Storage::library, 1);
  other->fill(streams, 1);
  halo.start(streams, other->field);
  if (world().rank() == 0) other.reset();
  halo.finish(streams);
  world().synchronize(streams);
  if (other) other->expect_exchanged(streams, 1);
  CHECK(halo.counters().exchanges == 1);
}

TEST_CASE("A transfer refuses a Buffer that is gone or has moved", "[lifetime]") {
  const hc::Transport transport = each_transport();
  const bool grows = GENERATE(false, true);
  const hc::Stream stream;
  const int next = (world().rank() + 1) % world().size();
  const int previous = (world().rank() + world().size() - 1) % world().size();
  hc::Buffer<int> out(world().device());
  out.assign(stream, pattern<int>(100'000, world().rank(), 0));
  hc::Buffer<int> in(world().device(), out.size());
  const auto messages = [&] {
    return std::vector{hc::send(out, {.to = next}), hc::receive(in, {.from = previous})};
  };
  hc::Transfer transfer(world(), messages(), {.transport = transport});
  if (grows) in.resize(stream, 2 * out.size());
  if (!grows) in = hc::Buffer<int>(world().device(), out.size());
  REQUIRE_THROWS_WITH(transfer.exchange(stream),
                      ContainsSubstring("message 1") && ContainsSubstring("replan()"));
  in.resize(stream, out.size());
  transfer.replan(messages());
  transfer.exchange(stream);
  CHECK((in.to_host(stream) == pattern<int>(out.size(), previous, 0)));
}

// NOLINTBEGIN(bugprone-use-after-move): that is what is tested
TEST_CASE("What has been moved from says so", "[lifetime]") {
  const auto moved = ContainsSubstring("has been moved from");
  const auto move_away = [](auto& object) { [[maybe_unused]] const auto taken = std::move(object); };
  hc::Communicator comm = world();
  hc::Grid<1> grid(comm, {.cells = 64});
  hc::Field<int, 1> field(grid);
  hc::Halo halo(grid, field);
  hc::IndexMap map = hc::IndexMap::from_sends(comm, std::size_t{1}, std::vector<hc::IndexList>());
  hc::Graph graph = hc::Graph::capture(hc::Device::cpu(), {}, [] {});
  move_away(comm);
  move_away(grid);
  move_away(map);
  move_away(graph);
  move_away(halo);
  CHECK_THROWS_WITH(halo.exchange(hc::Stream(), field), moved);
  move_away(field);
  CHECK_THROWS_WITH(comm.size(), moved);
  CHECK_THROWS_WITH(comm.barrier(), moved);
  CHECK_THROWS_WITH(hc::Transfer(comm, {}), moved);
  CHECK_THROWS_WITH(grid.owned(), moved);
  CHECK_THROWS_WITH(grid.options(), moved);
  CHECK_THROWS_WITH((hc::Field<int, 1>(grid)), moved);
  CHECK_THROWS_WITH(field.view(), moved);
  CHECK_THROWS_WITH(map.size(), moved);
  CHECK_THROWS_WITH(graph.launch({}), moved);
}
// NOLINTEND(bugprone-use-after-move)

TEST_CASE("Ranks that are in different collective calls are told both", "[lifetime]") {
  needs_ranks(2);
  const hc::Communicator& comm = world();
  const hc::Grid<1> grid(comm, {.cells = 64});
  const hc::Field<int, 1> field(grid);
  hc::Transfer transfer(comm, {});
  const std::pair<const char*, std::function<void()>> calls[] = {
      {"making a Field", [&] { hc::Field<int, 1>{grid}; }},
      {"making a plan (halo)", [&] { hc::Halo(grid, field); }},
      {"making a Grid", [&] { hc::Grid<1>(comm, {.cells = 64}); }},
      {"making an all-reduce", [&] { hc::AllReduce<int>(comm, 1); }},
      {"making a gather", [&] { hc::Gather<int>(comm, std::size_t{1}, 0); }},
      {"barrier", [&] { comm.barrier(); }},
      {"split", [&] { static_cast<void>(comm.split(0)); }},
      {"on_host", [&] { static_cast<void>(comm.on_host()); }},
      {"gather_rank_info", [&] { static_cast<void>(comm.gather_rank_info()); }},
      {"agree", [&] { comm.agree(""); }},
      {"from_sends", [&] { hc::IndexMap::from_sends(comm, std::size_t{1}, std::vector<hc::IndexList>()); }},
      {"Migration", [&] { hc::Migration<int>(comm, hc::Span<const int>()); }},
      {"planning plan number", [&] { transfer.replan({}); }},
      {"save_plans", [&] { hc::save_plans("/nonexistent/never written", transfer); }},
  };
  for (const auto& ours : calls) {
    for (const auto& theirs : calls) {
      if (&ours == &theirs) continue;
      REQUIRE_THAT(setup_error(comm.rank() == 0 ? ours.second : theirs.second),
                   ContainsSubstring(ours.first) && ContainsSubstring(theirs.first));
    }
  }
  check_halo(grid, {}, Storage::library);
}

TEST_CASE("A plan keeps its messages apart from one that is made 32,765 plans later", "[long]") {
  needs_ranks(2);
  const hc::Communicator host = world().on_host();
  const hc::Grid<1> grid(host, {.cells = 4 * host.size(), .periodic = {true}});
  const OwnStreams streams(host);
  CheckedField<double, 1> u(grid, Storage::library, 0);
  CheckedField<double, 1> v(grid, Storage::library, 1);
  hc::Halo first(grid, u.field);
  for (int plan = 1; plan < 32'765; ++plan) hc::Transfer(host, {});
  hc::Halo second(grid, v.field);
  u.fill(streams, 0);
  v.fill(streams, 0);
  if (host.rank() % 2 == 1) second.start(streams, v.field);
  first.start(streams, u.field);
  if (host.rank() % 2 == 0) second.start(streams, v.field);
  first.finish(streams);
  second.finish(streams);
  u.expect_exchanged(streams, 0);
  v.expect_exchanged(streams, 0);
}

}  // namespace testing
