// Preloaded into a rank, this spoils the last byte of every message of FAULTY_BYTES bytes that it sends.
// With FAULTY_NOISE it prints on standard output, as NCCL and UCX do.
#include <mpi.h>

#include <cstdio>
#include <cstdlib>
#include <vector>

extern "C" int MPI_Isend(const void* data, int count, MPI_Datatype type, int peer, int tag,  // NOLINT
                         MPI_Comm comm, MPI_Request* request) {
  if (const char* noise = std::getenv("FAULTY_NOISE")) std::puts(noise);
  static const char* const faulty = std::getenv("FAULTY_BYTES");
  if (faulty != nullptr && count == std::strtol(faulty, nullptr, 10)) {
    static std::vector<char> spoilt;
    spoilt.assign(static_cast<const char*>(data), static_cast<const char*>(data) + count);
    spoilt.back() ^= 1;
    data = spoilt.data();
  }
  return PMPI_Isend(data, count, type, peer, tag, comm, request);
}
