// Runs one of the stand-in's own tests, by name. It is a .cu file so that nvcc registers its kernels.
#include "self_support.hpp"

#include <cstdio>

namespace halocline::detail {
// The stand-in knows kernels by name, so it takes this one for the library's.
__global__ void store_kernel(volatile std::uint32_t* word, std::uint32_t value) { *word = value; }
}  // namespace halocline::detail

namespace self {

__global__ void foreign_kernel() {}

void store(Word* word, Word value, cudaStream_t stream) {
  halocline::detail::store_kernel<<<1, 1, 0, stream>>>(word, value);
}

void launch_foreign_kernel() { foreign_kernel<<<1, 1>>>(); }

}  // namespace self

int main(int argc, char** argv) try {
  self::Cases cases = self::mistakes();
  cases.merge(self::behaviours());
  EXPECT(argc == 2 && cases.contains(argv[1]));
  MPI_Init(&argc, &argv);
  cases[argv[1]]();
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Finalize();
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
