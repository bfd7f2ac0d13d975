// The problem of the C, Fortran and Python examples, in C++.
#include <halocline/halocline.hpp>

#include <bit>
#include <cstdio>

namespace hc = halocline;

int main() try {
  constexpr int columns = 47;
  const hc::Runtime runtime({.device = hc::DeviceKind::cpu});
  const hc::Communicator comm(MPI_COMM_WORLD);
  const hc::Grid<2> grid(comm, {.cells = {61, columns}, .periodic = {true, true}});
  hc::Field<double, 2> u(grid);
  hc::Field<double, 2> next(grid);
  hc::Halo halo(grid, u);
  const hc::Index<2> first = grid.owned().begin + hc::Index<2>{1, 1};
  const hc::Stream stream;
  const auto each_cell = [&](auto work) { hc::for_each(comm.device(), stream, grid.local_box(), work); };

  each_cell([&](std::int64_t i, std::int64_t j) {
    u.view()(i, j) = static_cast<double>((7 * (first[0] + i) + 13 * (first[1] + j)) % 31) / 31;
  });
  for (int step = 0; step < 100; ++step) {
    halo.exchange(stream, u);
    each_cell([old = u.view(), to = next.view()](std::int64_t i, std::int64_t j) {
      to(i, j) =
          0.5 * old(i, j) + 0.125 * ((old(i - 1, j) + old(i + 1, j)) + (old(i, j - 1) + old(i, j + 1)));
    });
    std::swap(u, next);
  }
  std::int64_t sum = 0;
  each_cell([&](std::int64_t i, std::int64_t j) {
    sum +=
        std::bit_cast<std::int64_t>(u.view()(i, j)) % 1000000007 * ((first[0] + i) * columns + first[1] + j);
  });
  MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
  if (comm.rank() == 0) std::printf("checksum %lld\n", static_cast<long long>(sum));
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
