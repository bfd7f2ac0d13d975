// NVTX ranges, which cost nothing unless a profiler is attached.
#pragma once

namespace halocline::detail {

class TraceRange {
 public:
  explicit TraceRange(const char* name);
  ~TraceRange();
  TraceRange(const TraceRange&) = delete;
  TraceRange& operator=(const TraceRange&) = delete;
};

}  // namespace halocline::detail
