// The macros that describe a build.
#include <halocline/core/config.hpp>

#include "support/check.hpp"

namespace release {
namespace {

#if HALOCLINE_VERSION < 10000 || HALOCLINE_VERSION_MAJOR < 1
#error "The version must be a number that the preprocessor can compare"
#endif
#if !defined(HALOCLINE_HAS_CUDA) || !defined(HALOCLINE_HAS_NCCL)
#error "These are 0 or 1, and never undefined"
#endif

HALOCLINE_HOST_DEVICE int twice(int value) { return 2 * value; }

void run() {
  const int version = HALOCLINE_VERSION;
  CHECK(version / 10000 == HALOCLINE_VERSION_MAJOR);
  CHECK(version / 100 % 100 == HALOCLINE_VERSION_MINOR);
  CHECK(version % 100 == HALOCLINE_VERSION_PATCH);
  const int cuda = HALOCLINE_HAS_CUDA;
  const int nccl = HALOCLINE_HAS_NCCL;
  CHECK(nccl >= 0 && nccl <= cuda && cuda <= 1);
  CHECK(twice(21) == 42);
}

const Program program("core/config.hpp", run);

}  // namespace
}  // namespace release
