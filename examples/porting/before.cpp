// The heat solver with its halo exchange written by hand, through host memory so that any MPI will do.
#include "heat.hpp"

#include <utility>
#include <vector>

namespace {

void exchange(const Block& block, double* u) {
  const std::size_t stride = block.pitch / sizeof(double);
  for (int axis = 0; axis < 2; ++axis) {
    const int count = axis == 0 ? block.nx : block.ny;
    const int last = axis == 0 ? block.ny : block.nx;
    const std::size_t along = axis == 0 ? sizeof(double) : block.pitch;
    const auto line = [&](int i) { return axis == 0 ? u + i * stride + 1 : u + stride + i; };
    std::vector<double> out(count);
    std::vector<double> in(count);
    for (const int way : {1, -1}) {
      int from = 0;
      int to = 0;
      MPI_Cart_shift(block.cart, axis, way, &from, &to);
      check(cudaMemcpy2DAsync(out.data(), sizeof(double), line(way == 1 ? last : 1), along, sizeof(double),
                              count, cudaMemcpyDeviceToHost, block.stream));
      check(cudaStreamSynchronize(block.stream));
      MPI_Sendrecv(out.data(), count, MPI_DOUBLE, to, 0, in.data(), count, MPI_DOUBLE, from, 0, block.cart,
                   MPI_STATUS_IGNORE);
      check(cudaMemcpy2DAsync(line(way == 1 ? 0 : last + 1), along, in.data(), sizeof(double), sizeof(double),
                              count, cudaMemcpyHostToDevice, block.stream));
    }
  }
}

}  // namespace

int main(int argc, char** argv) {
  Block block = begin_run(argc, argv);
  double* u = block.u;
  double* next = block.next;
  for (int step = 0; step < steps; ++step) {
    exchange(block, u);
    advance(block, u, next);
    std::swap(u, next);
  }
  return end_run(block, u);
}
