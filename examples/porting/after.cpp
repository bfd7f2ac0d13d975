// The heat solver on Halocline. It keeps its own MPI_Init, communicator, GPU, arrays and stream.
#include <halocline/halocline.hpp>

#include "heat.hpp"

namespace hc = halocline;

int main(int argc, char** argv) try {
  Block block = begin_run(argc, argv);
  const hc::Communicator comm(block.cart);
  const auto grid = hc::Grid<2>::from_cartesian(comm, {block.ny, block.nx}, {.halo = 1});
  hc::Field<double, 2> u(grid, hc::pitched(block.u, block.pitch));
  hc::Field<double, 2> next(grid, hc::pitched(block.next, block.pitch));
  hc::Halo halo(grid, u);
  for (int step = 0; step < steps; ++step) {
    halo.exchange(block.stream, u);
    advance(block, u.data(), next.data());
    std::swap(u, next);
  }
  return end_run(block, u.data());
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
