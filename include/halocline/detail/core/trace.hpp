// NVTX ranges, which cost nothing unless a profiler is attached.
#pragma once

#include <halocline/core/config.hpp>

#if HALOCLINE_HAS_CUDA && __has_include(<nvtx3/nvToolsExt.h>)
#include <nvtx3/nvToolsExt.h>
#define HALOCLINE_NVTX(call) call
#else
#define HALOCLINE_NVTX(call) static_cast<void>(0)
#endif

namespace halocline::detail {

class TraceRange {
 public:
  explicit TraceRange([[maybe_unused]] const char* name) { HALOCLINE_NVTX(nvtxRangePushA(name)); }
  ~TraceRange() { HALOCLINE_NVTX(nvtxRangePop()); }
  TraceRange(const TraceRange&) = delete;
  TraceRange& operator=(const TraceRange&) = delete;
};

}  // namespace halocline::detail

#undef HALOCLINE_NVTX
