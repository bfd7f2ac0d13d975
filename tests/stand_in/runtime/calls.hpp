// The frame round every call: it takes the lock, injects failures, and turns refusals into a status.
#pragma once

#include "process.hpp"

#include <cuda_runtime_api.h>

#include <functional>

namespace stand_in {

// What an injected failure reads like, from cudaGetErrorString and from ncclGetErrorString.
inline constexpr const char* injected_text = "failure injected by the stand-in";

// Counts a call, and says whether STAND_IN_FAIL picks it.
bool injects_failure(const char* call);

// An error that the real runtime would return too.
struct Refusal {
  cudaError_t status;
};

inline void require(bool condition, cudaError_t otherwise = cudaErrorInvalidValue) {
  if (!condition) throw Refusal{otherwise};
}

// For a call of the driver, which leaves cudaGetLastError alone.
cudaError_t status_of(const char* call, const std::function<void()>& body);
// For a call of the runtime.
cudaError_t plain_call(const char* call, const std::function<void()>& body);
// For one that first makes the context of the current GPU, as nearly all do.
cudaError_t context_call(const char* call, const std::function<void()>& body);
// For a query. Only its last answer counts as a call, so that the count does not depend on timing.
cudaError_t query_call(const char* call, const std::function<bool()>& finished);

}  // namespace stand_in
