// The kernels of multigrid, for the stand-in.
#include "cuda_language.hpp"
// Only after that.
#include "jacobi/multigrid/conjugate_gradients.cu"  // NOLINT(bugprone-suspicious-include): it is compiled a second time
