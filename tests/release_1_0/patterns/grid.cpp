// Dividing a grid, and the boxes that a stencil needs.
#include <halocline/patterns/grid.hpp>

#include "support/check.hpp"
#include "support/job.hpp"

namespace hc = halocline;

namespace release {
namespace {

// Strips of 8 rows, with walls above and below, and periodic columns.
void use_strips(const hc::Communicator& comm) {
  const int ranks = comm.size();
  const hc::Grid<2> grid(
      comm,
      {.cells = {8 * ranks, 10}, .halo = 2, .periodic = {false, true}, .corners = true, .ranks = {ranks, 0}});
  const hc::GridOptions<2>& options = grid.options();
  CHECK(options.ranks[0] == ranks && options.ranks[1] == 1 && grid.comm().size() == ranks);
  CHECK(grid.depth() == 2 && grid.depth(2) == 1);
  for (int local = 0; local < comm.local_size(); ++local) {
    const int rank = comm.rank(local);
    const int above = rank > 0 ? 1 : 0;
    const int below = rank < ranks - 1 ? 1 : 0;
    CHECK(grid.owned(local) == hc::Box<2>{{8 * rank, 0}, {8 * rank + 8, 10}});
    CHECK(grid.local_box(local) == hc::Box<2>{{0, 0}, {8, 10}});
    CHECK(grid.ghosted_box(local) == hc::Box<2>{{-2, -2}, {10, 12}});
    CHECK(grid.interior(local) == hc::Box<2>{{2 * above, 2}, {8 - 2 * below, 8}});
    CHECK(grid.valid(0, 1, local) == hc::Box<2>{{-above, -1}, {8 + below, 11}});
    const std::vector<hc::Box<2>> boundary = grid.boundary(local);
    for (int cell = 0; cell < 80; ++cell) {
      int holders = grid.interior(local).contains({cell / 10, cell % 10}) ? 1 : 0;
      for (const hc::Box<2>& box : boundary) holders += box.contains({cell / 10, cell % 10}) ? 1 : 0;
      CHECK(holders == 1);
    }
  }
}

// Rank r owns r + 2 cells of a line.
hc::Box<1> piece(int rank) { return {rank * (rank + 3) / 2, (rank + 1) * (rank + 4) / 2}; }

void use_own_boxes(const hc::Communicator& comm) {
  std::vector<hc::Box<1>> mine;
  for (int local = 0; local < comm.local_size(); ++local) mine.push_back(piece(comm.rank(local)));
  const hc::Grid<1> grid(comm, {.cells = piece(comm.size() - 1).end}, mine);
  const std::vector<hc::Grid<1>> copies(2, grid);
  for (int rank = 0; rank < comm.size(); ++rank) CHECK(copies[1].owned_by(rank) == piece(rank));
}

void use_one_rank_each(const hc::Communicator& comm) {
  const hc::Grid<3> block(comm, {.cells = {12, 4 * comm.size(), 6}});
  std::int64_t cells = 0;
  for (int rank = 0; rank < comm.size(); ++rank) cells += block.owned_by(rank).size();
  CHECK(cells == 12 * 4 * 6 * comm.size() && block.owned() == block.owned_by(comm.rank()));
  CHECK(block.valid(0) == block.local_box() && block.ghosted_box().extent(2) == block.owned().extent(2) + 2);
  CHECK(block.boundary().empty() == (block.interior() == block.local_box()));

  const hc::Grid deduced(comm, hc::GridOptions<1>{.cells = 3 * comm.size()});
  const hc::Grid<1> own(comm, {.cells = piece(comm.size() - 1).end}, piece(comm.rank()));
  CHECK(deduced.owned().begin[0] == 3 * comm.rank() && own.owned() == piece(comm.rank()));

  const int sides[2] = {1, comm.size()};
  const int periods[2] = {1, 0};
  MPI_Comm cartesian = MPI_COMM_NULL;
  MPI_Cart_create(MPI_COMM_WORLD, 2, sides, periods, 0, &cartesian);
  const hc::Communicator kept(cartesian);
  MPI_Comm_free(&cartesian);
  const auto grid = hc::Grid<2>::from_cartesian(kept, {5, comm.rank() + 2}, {.halo = 2});
  CHECK(grid.owned() == hc::Box<2>{{0, piece(comm.rank()).begin[0]}, {5, piece(comm.rank()).end[0]}});
  CHECK(grid.options().periodic[0] && !grid.options().periodic[1] && grid.options().halo.upper[1] == 2);
  CHECK(hc::Grid<2>::from_cartesian(kept, {3, 4}).options().cells == hc::Index<2>(3, 4 * comm.size()));
}

void run() {
  for (const Job& job : jobs()) {
    use_strips(job.comm);
    use_own_boxes(job.comm);
  }
  use_one_rank_each(jobs().front().comm);
}

const Program program("patterns/grid.hpp", run);

}  // namespace
}  // namespace release
