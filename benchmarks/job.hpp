// What every part of the benchmark knows about this process.
#pragma once

#include <halocline/core/stream.hpp>

#include <mpi.h>

namespace halocline::bench {

/// One rank a process.
struct Job {
  MPI_Comm mpi = MPI_COMM_NULL;
  int rank = 0;
  int size = 1;
  Device device;
  Stream stream;
};

}  // namespace halocline::bench
