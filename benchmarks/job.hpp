// What every part of the benchmark knows about this process.
#pragma once

#include <halocline/core/stream.hpp>

#include <mpi.h>

#include <exception>

namespace halocline::bench {

/// One rank a process.
struct Job {
  MPI_Comm mpi = MPI_COMM_NULL;
  int rank = 0;
  int size = 1;
  Device device;
  Stream stream;
};

/// Whether a destructor can count on the other ranks to join it.
inline bool may_communicate() { return !job_has_failed() && std::uncaught_exceptions() == 0; }

}  // namespace halocline::bench
