// The program with a kernel of its own, for the stand-in.
#include "cuda_language.hpp"
// Only after that.
#include "wave/wave.cu"  // NOLINT(bugprone-suspicious-include): it is compiled a second time
