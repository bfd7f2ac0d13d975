// A plain MPI + CUDA heat solver, before and after a port to Halocline. It needs a GPU, and is built twice:
// with BEFORE_THE_PORT as halocline-porting-before, and without as halocline-porting-after. Only advance()
// differs. The solver keeps its own MPI_Init, communicator, GPU, pitched arrays, stream and kernel.
#include <cuda_runtime_api.h>
#include <mpi.h>
#ifndef BEFORE_THE_PORT
#include <halocline/halocline.hpp>
namespace hc = halocline;
#endif

#include <cmath>
#include <cstdio>
#include <exception>
#include <numbers>
#include <utility>
#include <vector>

constexpr int side = 120, steps = 100;
constexpr double rate = 0.2, wave_number = 2 * std::numbers::pi * 2 / side;

double wave(int y, int x) { return std::sin(wave_number * y + 1) * std::cos(wave_number * x + 2); }

// One rank's share of a periodic grid, with one layer of ghosts.
struct Block {
  MPI_Comm cart = MPI_COMM_NULL;
  int ny = 0, nx = 0;
  double *u = nullptr, *next = nullptr;
  std::size_t pitch = 0;  // in bytes
  cudaStream_t stream = nullptr;
};

void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  std::fprintf(stderr, "CUDA: %s\n", cudaGetErrorString(status));
  MPI_Abort(MPI_COMM_WORLD, 1);
}

__global__ void heat_kernel(const double* u, double* next, std::size_t stride) {
  const std::size_t i = (1 + blockIdx.x) * stride + 1 + threadIdx.x;
  next[i] = u[i] + rate * (u[i - 1] + u[i + 1] + u[i - stride] + u[i + stride] - 4 * u[i]);
}

void compute(const Block& block, const double* u, double* next) {
  // A block of threads for each row.
  const cudaLaunchConfig_t launch{dim3(block.ny), dim3(block.nx), 0, block.stream, nullptr, 0};
  check(cudaLaunchKernelEx(&launch, heat_kernel, u, next, block.pitch / sizeof(double)));
}

#ifdef BEFORE_THE_PORT
// Each step makes four blocking round trips through the host, so that any MPI will do.
const double* advance(Block block) {
  const std::size_t stride = block.pitch / sizeof(double), word = sizeof(double);
  for (int step = 0; step < steps; ++step) {
    for (int axis = 0; axis < 2; ++axis) {
      const int count = axis == 0 ? block.nx : block.ny, last = axis == 0 ? block.ny : block.nx;
      const std::size_t along = axis == 0 ? word : block.pitch;
      const auto line = [&](int i) { return block.u + (axis == 0 ? i * stride + 1 : stride + i); };
      std::vector<double> host(count);
      for (const int way : {1, -1}) {
        int from = 0, to = 0;
        MPI_Cart_shift(block.cart, axis, way, &from, &to);
        check(cudaMemcpy2DAsync(host.data(), word, line(way == 1 ? last : 1), along, word, count,
                                cudaMemcpyDeviceToHost, block.stream));
        check(cudaStreamSynchronize(block.stream));
        MPI_Sendrecv_replace(host.data(), count, MPI_DOUBLE, to, 0, from, 0, block.cart, MPI_STATUS_IGNORE);
        check(cudaMemcpy2DAsync(line(way == 1 ? 0 : last + 1), along, host.data(), word, word, count,
                                cudaMemcpyHostToDevice, block.stream));
      }
    }
    compute(block, block.u, block.next);
    std::swap(block.u, block.next);
  }
  return block.u;
}
#else
// Without a Runtime, the Communicator takes the current GPU. The Fields only describe the solver's arrays.
const double* advance(Block block) {
  const hc::Communicator comm(block.cart);
  const auto grid = hc::Grid<2>::from_cartesian(comm, {block.ny, block.nx}, {.halo = 1});
  hc::Field<double, 2> u(grid, hc::pitched(block.u, block.pitch));
  hc::Field<double, 2> next(grid, hc::pitched(block.next, block.pitch));
  hc::Halo halo(grid, u);
  for (int step = 0; step < steps; ++step) {
    halo.exchange(block.stream, u);
    compute(block, u.data(), next.data());
    std::swap(u, next);
  }
  comm.synchronize(block.stream);
  return u.data();
}
#endif

int main(int argc, char** argv) try {
  Block block;
  int ranks = 0, rank = 0, gpus = 0, dims[2]{}, at[2]{}, periods[2]{1, 1};
  MPI_Init(&argc, &argv);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  MPI_Dims_create(ranks, 2, dims);
  MPI_Cart_create(MPI_COMM_WORLD, 2, dims, periods, 0, &block.cart);
  MPI_Comm_rank(block.cart, &rank);
  MPI_Cart_coords(block.cart, rank, 2, at);
  check(cudaGetDeviceCount(&gpus));
  check(cudaSetDevice(rank % gpus));
  check(cudaStreamCreate(&block.stream));

  const int first_y = side * at[0] / dims[0], first_x = side * at[1] / dims[1];
  block.ny = side * (at[0] + 1) / dims[0] - first_y;
  block.nx = side * (at[1] + 1) / dims[1] - first_x;
  const std::size_t row_bytes = (block.nx + 2) * sizeof(double);
  for (double** array : {&block.u, &block.next})
    check(cudaMallocPitch(reinterpret_cast<void**>(array), &block.pitch, row_bytes, block.ny + 2));
  const std::size_t bytes = block.pitch * (block.ny + 2);
  std::vector<double> host(bytes / sizeof(double));
  const auto cell = [&](int y, int x) { return &host[(y + 1) * block.pitch / sizeof(double) + x + 1]; };
  for (int y = 0; y < block.ny; ++y) {
    for (int x = 0; x < block.nx; ++x) *cell(y, x) = wave(first_y + y, first_x + x);
  }
  check(cudaMemcpy(block.u, host.data(), bytes, cudaMemcpyHostToDevice));
  const double* result = advance(block);
  check(cudaMemcpy(host.data(), result, bytes, cudaMemcpyDeviceToHost));

  // The wave keeps its shape, and shrinks by a known factor in each step.
  const double decay = std::pow(1 - 4 * rate * (1 - std::cos(wave_number)), steps);
  int wrong = 0;
  for (int y = 0; y < block.ny; ++y) {
    for (int x = 0; x < block.nx; ++x)
      wrong += std::abs(*cell(y, x) - decay * wave(first_y + y, first_x + x)) < 1e-12 ? 0 : 1;
  }
  MPI_Allreduce(MPI_IN_PLACE, &wrong, 1, MPI_INT, MPI_SUM, block.cart);
  if (rank == 0) std::printf("%d steps, %d wrong cells\n", steps, wrong);
  for (double* array : {block.u, block.next}) check(cudaFree(array));
  check(cudaStreamDestroy(block.stream));
  MPI_Comm_free(&block.cart);
  MPI_Finalize();
  return wrong == 0 ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
