// The library's kernels, for a program that has no .cu file of its own that includes the library.
#ifdef __CUDACC__
#include <halocline/transport/peer/kernel.cuh>
#endif
