// Advection on a periodic square, with a finer level that follows a blob:
//
//   mpiexec -n 4 halocline-example-two-levels
//
// The fine level is a list of tiles. A third grid has the coarse cells under those tiles, so that one
// Redistribution does all the communication between the levels. Both levels take the same time step.
#include <halocline/halocline.hpp>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <numeric>

namespace hc = halocline;
using Field = hc::Field<double, 2>;
using View = hc::View<double, 2>;
using Boxes = std::vector<hc::Box<2>>;
using I = std::int64_t;

constexpr I n = 48, tile = 4;                      // in coarse cells; a fine cell is half as wide
constexpr double speed_y = 0.125, speed_x = 0.25;  // coarse cells in a step
constexpr hc::Stream stream;

// Each rank gets a share of the tiles. `ratio` is 1 for their coarse cells, and 2 for their fine ones.
hc::Grid<2> grid_of(const hc::Communicator& comm, const std::vector<hc::Index<2>>& tiles, I ratio) {
  Boxes own;
  for (std::size_t i = tiles.size() * comm.rank() / comm.size();
       i < tiles.size() * (comm.rank() + 1) / comm.size(); ++i)
    own.push_back(
        hc::Box<2>{{}, {ratio * tile, ratio * tile}}.shifted({ratio * tiles[i][0], ratio * tiles[i][1]}));
  return hc::Grid<2>::from_boxes(
      comm, {.cells = {ratio * n, ratio * n}, .periodic = {true, true}, .gaps = true}, own);
}

struct FineLevel {
  hc::Grid<2> grid, under_grid;
  Field u{grid}, next{grid}, under{under_grid};
};

HALOCLINE_HOST_DEVICE double upwind(View u, I y, I x, double ratio) {
  return u(y, x) + ratio * (speed_y * (u(y - 1, x) - u(y, x)) + speed_x * (u(y, x - 1) - u(y, x)));
}

// Gives fine cells, with or without their ghosts, the values of the coarse ones under them.
void interpolate(hc::Device device, FineLevel& fine, bool ghosts_alone) {
  for (int block = 0; block < fine.grid.blocks(); ++block) {
    const View u = fine.u.view(block), under = fine.under.view(block);
    const hc::Box<2> owned = fine.grid.local_box(block);
    hc::for_each(device, stream, u.box(), [=] HALOCLINE_HOST_DEVICE(I y, I x) {
      if (!ghosts_alone || !owned.contains({y, x})) u(y, x) = under(y >> 1, x >> 1);
    });
  }
}

// Advances the tiles. `under` gets their averages, and its ghosts get what the coarse cells beside a tile
// lack: the fine flux out of it, less the coarse one. The flux into a tile is the same on both levels.
void advance(hc::Device device, FineLevel& fine) {
  for (int block = 0; block < fine.grid.blocks(); ++block) {
    const View u = fine.u.view(block), next = fine.next.view(block), under = fine.under.view(block);
    hc::for_each(device, stream, under.box(), [=] HALOCLINE_HOST_DEVICE(I y, I x) {
      constexpr I last = 2 * tile - 1;
      const bool in_rows = y >= 0 && y < tile, in_columns = x >= 0 && x < tile;
      double sum = 0;
      for (I k = 0; k < 4 && in_rows && in_columns; ++k)
        sum += next(2 * y + k / 2, 2 * x + k % 2) = upwind(u, 2 * y + k / 2, 2 * x + k % 2, 2);
      for (I k = 0; k < 2 && y == tile && in_columns; ++k)
        sum += speed_y * (u(last, 2 * x + k) - u(last - 1, 2 * x + k));
      for (I k = 0; k < 2 && x == tile && in_rows; ++k)
        sum += speed_x * (u(2 * y + k, last) - u(2 * y + k, last - 1));
      under(y, x) = sum / 4;
    });
  }
  std::swap(fine.u, fine.next);
}

// Returns the coarse level at the start and at the end.
std::array<std::vector<double>, 2> run(const hc::Communicator& comm) {
  const hc::Device device = comm.device();
  const hc::Grid<2> grid(comm, {.cells = {n, n}, .periodic = {true, true}});
  Field u(grid), next(grid);
  const View cells = u.view();
  const hc::Index<2> at = grid.owned().begin - hc::Index<2>(36, 30);
  hc::for_each(device, stream, grid.local_box(), [=] HALOCLINE_HOST_DEVICE(I y, I x) {
    const I square = (at[0] + y) * (at[0] + y) + (at[1] + x) * (at[1] + x);
    cells(y, x) = 1 / (1 + 0.1 * static_cast<double>(square));
  });
  hc::Halo halo(grid, u);
  // These boxes overlap: every rank gets the whole coarse level, to choose the tiles.
  const hc::Grid<2> everywhere(comm, {.cells = {n, n}, .halo = 0, .gaps = true}, hc::Box<2>{{}, {n, n}});
  hc::Buffer<double> copy(device, n * n);
  Field whole(everywhere, copy);
  hc::Redistribution gather(grid, {u}, everywhere, {whole});
  const auto gathered = [&] { return gather.exchange(stream, u, whole), copy.to_host(stream); };

  const std::vector<double> first = gathered();
  FineLevel fine{grid_of(comm, {}, 2), grid_of(comm, {}, 1)};
  hc::Halo fine_halo(fine.grid, fine.u);
  for (int regrid = 0; regrid < 10; ++regrid) {
    const std::vector<double> all = gathered();
    std::vector<hc::Index<2>> tiles;
    for (I i = 0; i < n * n; ++i) {
      if (i / n % tile == 0 && i % tile == 0 && all[i + n + 1] > 0.1) tiles.emplace_back(i / n, i % n);
    }
    FineLevel old = std::exchange(fine, {grid_of(comm, tiles, 2), grid_of(comm, tiles, 1)});
    fine_halo.replan(fine.grid, fine.u);
    hc::Redistribution levels(grid, {u}, fine.under_grid, {{fine.under, {.layers = 1}}});
    levels.exchange(stream, u, fine.under);
    interpolate(device, fine, false);
    hc::Redistribution(old.grid, {old.u}, fine.grid, {fine.u}).exchange(stream, old.u, fine.u);

    for (int step = 0; step < 8; ++step) {
      // Ghosts from the coarser level, and then from the tiles that have them.
      levels.exchange(stream, u, fine.under);
      interpolate(device, fine, true);
      fine_halo.exchange(stream, fine.u);
      advance(device, fine);
      halo.exchange(stream, u);
      const View from = u.view(), to = next.view();
      hc::for_each(device, stream, grid.local_box(),
                   [=] HALOCLINE_HOST_DEVICE(I y, I x) { to(y, x) = upwind(from, y, x, 1); });
      std::swap(u, next);
      // The flux correction is added. Then averaging down replaces the cells under the tiles.
      levels.exchange(stream, u, fine.under, {.op = hc::Op::sum, .backwards = true});
      levels.exchange(stream, u, fine.under, {.backwards = true});
    }
  }
  return {first, gathered()};
}

int main(int argc, char** argv) try {
  const hc::Runtime runtime(argc, argv);
  const hc::Communicator comm(MPI_COMM_WORLD);
  const auto [first, last] = run(comm);
  const bool is_same = last == run(hc::Communicator(MPI_COMM_SELF))[1];
  const double change = std::reduce(last.begin(), last.end()) / std::reduce(first.begin(), first.end()) - 1;
  const I peak = std::max_element(last.begin(), last.end()) - last.begin();
  const bool right = is_same && std::abs(change) < 1e-13 && peak == (36 + 10) % n * n + (30 + 20) % n;
  if (comm.rank() == 0) {
    std::printf("the peak is at (%d, %d), the total has changed by %.1e, and one rank gets %s field: %s\n",
                static_cast<int>(peak / n), static_cast<int>(peak % n), change,
                is_same ? "the same" : "another", right ? "right" : "WRONG");
  }
  return right ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
