// The part of a plain MPI + CUDA heat solver that porting leaves as it is.
#pragma once

#include <cuda_runtime_api.h>
#include <mpi.h>

#include <cstddef>

// One rank's share of a periodic grid, with one layer of ghosts.
struct Block {
  MPI_Comm cart = MPI_COMM_NULL;
  int ny = 0;
  int nx = 0;
  int first_y = 0;
  int first_x = 0;
  double* u = nullptr;
  double* next = nullptr;
  std::size_t pitch = 0;  // in bytes
  cudaStream_t stream = nullptr;
};

constexpr int steps = 100;

// Ends the job if a CUDA call has failed.
void check(cudaError_t status);

// Starts MPI, picks a GPU, and fills in a wave.
Block begin_run(int& argc, char**& argv);

// Queues one time step from `u` to `next`.
void advance(const Block& block, const double* u, double* next);

// Compares `u` with the exact decay of the wave, and ends MPI. Returns the program's status.
int end_run(Block& block, const double* u);
