// A halo exchange in a few lines. It then checks every ghost cell against the cell that it mirrors.
#include <halocline/halocline.hpp>

#include <cstdio>
#include <vector>

namespace hc = halocline;

constexpr std::int64_t side = 1024;

HALOCLINE_HOST_DEVICE double value_at(std::int64_t y, std::int64_t x) {
  return static_cast<double>(1 + y * side + x);
}

int main(int argc, char** argv) try {
  const hc::Runtime runtime(argc, argv);
  const hc::Communicator comm(MPI_COMM_WORLD);
  const hc::Grid<2> grid(comm, {.cells = {side, side}, .halo = 1, .periodic = {false, true}});
  hc::Field<double, 2> u(grid);
  hc::Halo halo(grid, u);

  const hc::Stream stream;  // the default stream; any cudaStream_t will do
  const hc::View<double, 2> cells = u.view();
  const hc::Index<2> first = grid.owned().begin;
  hc::for_each(comm.device(), stream, grid.local_box(),
               [=] HALOCLINE_HOST_DEVICE(std::int64_t y, std::int64_t x) {
                 cells(y, x) = value_at(first[0] + y, first[1] + x);
               });

  halo.exchange(stream, u);

  std::vector<double> host(u.span().size());
  hc::copy(comm.device(), stream, u.span(), host);
  comm.synchronize(stream);
  const hc::View<double, 2> result(host.data(), cells.box(), cells.strides());
  const hc::Box<2> own = grid.local_box();
  long wrong = 0;
  for (std::int64_t y = -1; y <= own.end[0]; ++y) {
    for (std::int64_t x = -1; x <= own.end[1]; ++x) {
      const bool corner = !own.contains({y, 0}) && !own.contains({0, x});
      const bool outside = first[0] + y < 0 || first[0] + y == side;
      const double expected = corner || outside ? 0 : value_at(first[0] + y, (first[1] + x + side) % side);
      wrong += result(y, x) == expected ? 0 : 1;
    }
  }
  std::printf("rank %d of %d on %s, transport %s: %ld wrong cells\n", comm.rank(), comm.size(),
              to_string(comm.device()).c_str(), halo.info().route().c_str(), wrong);
  return wrong == 0 ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
