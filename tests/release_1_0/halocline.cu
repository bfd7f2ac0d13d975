// A whole application, with kernels and a graph, through the one header that brings in all the others.
#include <halocline/halocline.hpp>

#include "support/check.hpp"
#include "support/job.hpp"

#include <span>

namespace hc = halocline;

namespace release {
namespace {

using Cells = hc::Field<int, 2>;

constexpr int columns = 6;
constexpr int rows_each = 5;
constexpr int modulus = 10'007;

HALOCLINE_HOST_DEVICE int first_value(std::int64_t row, std::int64_t column) {
  return static_cast<int>(1 + 31 * row + 7 * column * column);
}

// It weighs each neighbour differently, so a ghost from the wrong side shows.
HALOCLINE_HOST_DEVICE int stencil(int up, int down, int left, int right) {
  return (up + 2 * down + 3 * left + 5 * right) % modulus;
}

struct Step {
  hc::View<const int, 2> from;
  hc::View<int, 2> to;
  HALOCLINE_HOST_DEVICE void operator()(std::int64_t i, std::int64_t j) const {
    to(i, j) = stencil(from(i - 1, j), from(i + 1, j), from(i, j - 1),
                       from[hc::Index<2>(i, j) + hc::Index<2>(0, 1)]);
  }
};

std::vector<int> solve_serially(int rows, int steps) {
  std::vector<int> cells;
  for (int i = 0; i < rows * columns; ++i) cells.push_back(first_value(i / columns, i % columns));
  for (int step = 0; step < steps; ++step) {
    const std::vector<int> old = cells;
    const auto at = [&](int i, int j) { return old[(i + rows) % rows * columns + (j + columns) % columns]; };
    for (int i = 0; i < rows; ++i) {
      for (int j = 0; j < columns; ++j)
        cells[i * columns + j] = stencil(at(i - 1, j), at(i + 1, j), at(i, j - 1), at(i, j + 1));
    }
  }
  return cells;
}

void solve(const hc::Communicator& comm, const hc::OwnedStream& stream) {
  const hc::Device device = comm.device();
  const int rows = rows_each * comm.size();
  const hc::Grid<2> grid(comm,
                         {.cells = {rows, columns}, .periodic = {true, true}, .ranks = {comm.size(), 1}});
  Cells u(grid);
  Cells next(grid);
  hc::Halo halo(grid, u);
  const hc::View<int, 2> view = u.view();
  const hc::Box<2> owned = grid.owned();
  hc::for_each(device, stream, grid.local_box(), [=] HALOCLINE_HOST_DEVICE(std::int64_t i, std::int64_t j) {
    view(i, j) = first_value(owned.begin[0] + i, j);
  });

  const auto two_steps = [&] {
    halo.exchange(stream, u);
    hc::for_each(device, stream, grid.local_box(), Step{u.view(), next.view()});
    halo.start(stream, next);
    hc::for_each(device, stream, grid.interior(), Step{next.view(), u.view()});
    halo.finish(stream);
    for (const hc::Box<2>& box : grid.boundary())
      hc::for_each(device, stream, box, Step{next.view(), u.view()});
  };
  two_steps();
  if (halo.info().capturable || !device.is_gpu()) {
    const hc::Graph graph = hc::Graph::capture(device, stream, two_steps);
    graph.launch(stream);
    graph.launch(stream);
    comm.synchronize(stream);
  } else {
    two_steps();
    two_steps();
  }

  hc::Buffer<int> mine(device, rows_each * columns);
  const hc::Span<int> packed = mine;
  hc::for_each(device, stream, mine.size(),
               [=] HALOCLINE_HOST_DEVICE(std::int64_t i) { packed[i] = view(i / columns, i % columns); });
  comm.synchronize(stream);
  hc::Gather<int> gather(comm, mine.size(), 0);
  hc::Buffer<int> whole(device, rows * columns);
  hc::Broadcast<int> broadcast(comm, whole.size(), 0);
  gather.run(stream, mine, comm.rank() == 0 ? whole.span() : hc::Span<int>());
  broadcast.run(stream, whole);
  CHECK(whole.to_host(stream) == solve_serially(rows, 6));
}

void pass_buffers(const hc::Communicator& comm, const hc::OwnedStream& stream) {
  const int rank = comm.rank();
  const int next = (rank + 1) % comm.size();
  const int previous = (rank + comm.size() - 1) % comm.size();
  hc::Buffer<int> out(comm.device());
  hc::Buffer<int> first(comm.device(), 2);
  hc::Buffer<int> second(comm.device(), 2);
  hc::Buffer<int> third(comm.device(), 2);
  out.assign(stream, std::vector{1, rank});
  hc::Transfer transfer(
      comm, {hc::send(out, {.to = next}), hc::send(out.span(), {.to = next}),
             hc::send(std::span(out.data(), out.size()), {.to = next}),
             hc::receive(first, {.from = previous}), hc::receive(second.span(), {.from = previous}),
             hc::receive(std::span(third.data(), 2), {.from = previous})});
  hc::AllReduce<int> sum(comm, 2);
  transfer.exchange(stream.get());
  sum.run(stream, first, first.span());
  CHECK(second.to_host(stream) == std::vector{1, previous} &&
        third.to_host(stream) == std::vector{1, previous});
  CHECK(first.to_host(stream) == std::vector{comm.size(), comm.size() * (comm.size() - 1) / 2});
}

// The names that the programs above do not need.
static_assert(std::is_constructible_v<hc::Runtime, hc::RuntimeOptions>);
static_assert(std::is_base_of_v<hc::Plan, hc::IndexHalo<int>> &&
              std::is_base_of_v<hc::Plan, hc::Migration<int>>);
static_assert(std::is_move_constructible_v<hc::PmeChannel<int, std::array<double, 3>, double>>);
static_assert(
    std::is_void_v<decltype(hc::save_plans("", std::declval<hc::Halo&>(), std::declval<hc::Transfer&>()))>);

void run() {
  const hc::Communicator& comm = jobs().front().comm;
  const hc::OwnedStream stream(comm.device());
  solve(comm, stream);
  pass_buffers(comm, stream);
  CHECK(hc::role_communicator(comm, hc::RoleLayout::pp_pme(comm.size(), 0), hc::Role::pp)->rank() ==
        comm.rank());
}

const Program program("halocline.hpp", run);

}  // namespace
}  // namespace release
