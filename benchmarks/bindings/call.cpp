// Prints the host's nanoseconds for one exchange of a tiny field, in the fastest of many batches. The other
// files named call do the same in their languages.
#include <halocline/halocline.hpp>

#include <cstdio>

namespace hc = halocline;

int main() try {
  constexpr int batches = 500;
  constexpr int calls = 200;
  const hc::Runtime runtime;
  const hc::Communicator comm(MPI_COMM_WORLD);
  const hc::Grid<3> grid(comm, {.cells = {4, 4, 4}, .periodic = {true, true, true}});
  hc::Field<double, 3> u(grid);
  hc::Halo halo(grid, u);
  const hc::Stream stream;
  double least = 1;
  for (int batch = 0; batch < batches; ++batch) {
    const double start = MPI_Wtime();
    for (int call = 0; call < calls; ++call) halo.exchange(stream, u);
    least = std::min(least, (MPI_Wtime() - start) / calls);
    comm.synchronize(stream);
  }
  std::printf("C++ %.0f ns\n", least * 1e9);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
