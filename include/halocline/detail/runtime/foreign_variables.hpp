// The variables of other libraries that a Runtime sets. docs/settings.md lists them, and the doctor shows
// them.
#pragma once

#include <halocline/detail/core/process_state.hpp>
#include <halocline/detail/core/variables.hpp>

namespace halocline::detail {

struct ForeignVariables {
  Vector<std::string> set;  // as NAME=value
};

// Only before MPI starts: later, other threads may be reading the environment, or have read the variable.
inline void set_foreign_variables() {
  const auto set_if_unset = [](const char* name, const char* value) {
    if (std::getenv(name) != nullptr || setenv(name, value, 0) != 0) return;  // NOLINT(concurrency-mt-unsafe)
    process_wide<ForeignVariables>().set.push_back(cat(name, "=", value));
  };
  // Without this, a captured exchange must copy the caller's arrays: see transport/nccl/buffer.hpp.
  if (HALOCLINE_HAS_NCCL != 0) set_if_unset("NCCL_GRAPH_REGISTER", "0");
  // NCCL_ALLOC_P2P_NET_LL_BUFFERS must not join it: see "NCCL between nodes" in docs/transports.md.
}

}  // namespace halocline::detail
