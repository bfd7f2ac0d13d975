// NCCL's header, checked calls into it, and what the loaded library is like.
#pragma once

#include <halocline/detail/core/variables.hpp>

#if HALOCLINE_HAS_NCCL
#include <nccl.h>
#define HALOCLINE_NCCL(call) ::halocline::detail::check_nccl((call), #call, __FILE__, __LINE__)
#else
#define HALOCLINE_NCCL(call) ::halocline::detail::misuse("this program was built without NCCL")
#endif

namespace halocline::detail {

#if HALOCLINE_HAS_NCCL
[[gnu::noinline]] inline void check_nccl(ncclResult_t status, const char* call, const char* file, int line) {
  if (status == ncclSuccess || status == ncclInProgress) return;
  throw NcclError(cat(std::string_view(call, std::strcspn(call, "(")), " failed: ",
                      ncclGetErrorString(status), ": ", ncclGetLastError(nullptr), " at ", file, ":", line));
}
#endif

// As NCCL_VERSION_CODE has it, for the library that is loaded; 0 without NCCL.
inline int nccl_version() {
  int version = 0;
#if HALOCLINE_HAS_NCCL
  ncclGetVersion(&version);
#endif
  return version;
}

// Empty without NCCL.
inline std::string nccl_version_text() {
  const int code = nccl_version();
  return code == 0 ? "" : cat(code / 10000, ".", code / 100 % 100, ".", code % 100);
}

inline bool nccl_allows_shared_gpus() {
  constexpr int first_version = 23003;
  return nccl_version() >= first_version && env("NCCL_MULTI_RANK_GPU_ENABLE") == "1";
}

// Whether a captured call registers its buffers. NCCL copies nccl.conf into the environment when it starts,
// so this is asked afterwards.
inline bool nccl_registers_in_graphs() { return env("NCCL_GRAPH_REGISTER") != "0"; }

}  // namespace halocline::detail
