// The example of a port, which has no CPU version, for the stand-in.
#include "cuda_language.hpp"
// Only after that.
#include "porting/porting.cu"  // NOLINT(bugprone-suspicious-include): it is compiled a second time
