#include "heat.hpp"

#include <cmath>
#include <cstdio>
#include <numbers>
#include <vector>

namespace {

constexpr int side = 360;
constexpr double rate = 0.2;
constexpr double wave_number = 2 * std::numbers::pi * 5 / side;

double wave(int y, int x) { return std::sin(wave_number * y + 1) * std::cos(wave_number * x + 2); }

__global__ void heat_kernel(const double* u, double* next, int ny, int nx, std::size_t stride) {
  const std::size_t x = 1 + std::size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  const std::size_t y = 1 + std::size_t{blockIdx.y};
  if (x > static_cast<std::size_t>(nx) || y > static_cast<std::size_t>(ny)) return;
  const std::size_t i = y * stride + x;
  next[i] = u[i] + rate * (u[i - 1] + u[i + 1] + u[i - stride] + u[i + stride] - 4 * u[i]);
}

std::size_t stride_of(const Block& block) { return block.pitch / sizeof(double); }
std::size_t cells_of(const Block& block) { return stride_of(block) * (block.ny + 2); }

}  // namespace

void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  std::fprintf(stderr, "CUDA: %s\n", cudaGetErrorString(status));
  MPI_Abort(MPI_COMM_WORLD, 1);
}

Block begin_run(int& argc, char**& argv) {
  Block block;
  int ranks = 0;
  int rank = 0;
  int gpus = 0;
  int dims[2]{};
  int at[2]{};
  const int periods[2]{1, 1};
  MPI_Init(&argc, &argv);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  MPI_Dims_create(ranks, 2, dims);
  MPI_Cart_create(MPI_COMM_WORLD, 2, dims, periods, 0, &block.cart);
  MPI_Comm_rank(block.cart, &rank);
  MPI_Cart_coords(block.cart, rank, 2, at);
  check(cudaGetDeviceCount(&gpus));
  check(cudaSetDevice(rank % gpus));

  block.first_y = side * at[0] / dims[0];
  block.first_x = side * at[1] / dims[1];
  block.ny = side * (at[0] + 1) / dims[0] - block.first_y;
  block.nx = side * (at[1] + 1) / dims[1] - block.first_x;
  check(cudaStreamCreate(&block.stream));
  for (double** array : {&block.u, &block.next}) {
    check(cudaMallocPitch(array, &block.pitch, (block.nx + 2) * sizeof(double), block.ny + 2));
  }
  std::vector<double> host(cells_of(block));
  for (int y = 0; y < block.ny; ++y) {
    for (int x = 0; x < block.nx; ++x)
      host[(y + 1) * stride_of(block) + x + 1] = wave(block.first_y + y, block.first_x + x);
  }
  check(cudaMemcpy(block.u, host.data(), host.size() * sizeof(double), cudaMemcpyHostToDevice));
  return block;
}

void advance(const Block& block, const double* u, double* next) {
  constexpr int threads = 128;
  heat_kernel<<<dim3((block.nx + threads - 1) / threads, block.ny), threads, 0, block.stream>>>(
      u, next, block.ny, block.nx, stride_of(block));
}

int end_run(Block& block, const double* u) {
  std::vector<double> host(cells_of(block));
  check(cudaMemcpy(host.data(), u, host.size() * sizeof(double), cudaMemcpyDeviceToHost));
  const double decay = std::pow(1 - 4 * rate * (1 - std::cos(wave_number)), steps);
  long wrong = 0;
  for (int y = 0; y < block.ny; ++y) {
    for (int x = 0; x < block.nx; ++x) {
      const double error =
          host[(y + 1) * stride_of(block) + x + 1] - decay * wave(block.first_y + y, block.first_x + x);
      wrong += std::abs(error) < 1e-12 ? 0 : 1;
    }
  }
  MPI_Allreduce(MPI_IN_PLACE, &wrong, 1, MPI_LONG, MPI_SUM, block.cart);
  if (block.first_y == 0 && block.first_x == 0) std::printf("%d steps, %ld wrong cells\n", steps, wrong);
  check(cudaFree(block.u));
  check(cudaFree(block.next));
  check(cudaStreamDestroy(block.stream));
  MPI_Comm_free(&block.cart);
  MPI_Finalize();
  return wrong == 0 ? 0 : 1;
}
