// The same kernels, for the stand-in.
#include "cuda_language.hpp"

#define EMULATED
#include "kernels.cu"  // NOLINT(bugprone-suspicious-include): it is compiled a second time
