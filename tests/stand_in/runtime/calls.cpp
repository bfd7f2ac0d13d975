#include "calls.hpp"

#include "devices.hpp"
#include "work.hpp"

#include <cstdio>
#include <utility>

namespace stand_in {
namespace {

thread_local cudaError_t last_error = cudaSuccess;

// STAND_IN_FAIL, which is N, NAME or NAME:N, and may end in a plus.
struct Injection {
  Injection() {
    std::string wanted = variable("STAND_IN_FAIL");
    const std::string rank = variable("STAND_IN_FAIL_RANK");
    if (wanted.empty() || process_rank() != (rank.empty() ? 0 : std::stoi(rank))) return;
    lasting = wanted.ends_with('+');
    if (lasting) wanted.pop_back();
    const bool named = std::isdigit(wanted[0]) == 0;
    if (named) name = wanted.substr(0, wanted.find(':'));
    number = name == wanted ? 1 : std::strtol(wanted.c_str() + (named ? name.size() + 1 : 0), nullptr, 10);
    if (number < 1) fault("STAND_IN_FAIL is '", wanted, "', but must be N, NAME or NAME:N, with N from 1");
  }

  std::string name;  // empty for any call
  long number = 0;   // 0 for none
  bool lasting = false;
  long seen = 0;
  bool traces = variable("STAND_IN_TRACE") == "1";
};

Injection& injection() {
  static auto& wanted = immortal<Injection>();
  return wanted;
}

cudaError_t remembered(cudaError_t status) {
  if (status != cudaSuccess) last_error = status;
  return status;
}

const char* name_of(cudaError_t status) {
#define STAND_IN_NAME(error) \
  if (status == (error)) return #error
  STAND_IN_NAME(cudaSuccess);
  STAND_IN_NAME(cudaErrorAlreadyMapped);
  STAND_IN_NAME(cudaErrorCapturedEvent);
  STAND_IN_NAME(cudaErrorDevicesUnavailable);
  STAND_IN_NAME(cudaErrorDeviceUninitialized);
  STAND_IN_NAME(cudaErrorIllegalState);
  STAND_IN_NAME(cudaErrorInvalidConfiguration);
  STAND_IN_NAME(cudaErrorInvalidDevice);
  STAND_IN_NAME(cudaErrorInvalidValue);
  STAND_IN_NAME(cudaErrorMemoryAllocation);
  STAND_IN_NAME(cudaErrorNoDevice);
  STAND_IN_NAME(cudaErrorNotReady);
  STAND_IN_NAME(cudaErrorPeerAccessAlreadyEnabled);
  STAND_IN_NAME(cudaErrorPeerAccessUnsupported);
  STAND_IN_NAME(cudaErrorStreamCaptureInvalidated);
  STAND_IN_NAME(cudaErrorStreamCaptureIsolation);
  STAND_IN_NAME(cudaErrorStreamCaptureUnjoined);
  STAND_IN_NAME(cudaErrorStreamCaptureUnsupported);
#undef STAND_IN_NAME
  return "cudaErrorUnknown";
}

}  // namespace

bool injects_failure(const char* call) {
  Injection& wanted = injection();
  if (wanted.traces) std::fprintf(stderr, "stand-in: process %d calls %s\n", process_rank(), call);
  if (wanted.number == 0 || (!wanted.name.empty() && wanted.name != call)) return false;
  if (++wanted.seen != wanted.number) return wanted.lasting && wanted.seen > wanted.number;
  std::fprintf(stderr, "stand-in: process %d fails %s (call %ld)\n", process_rank(), call, wanted.seen);
  return true;
}

cudaError_t status_of(const char* call, const std::function<void()>& body) try {
  const std::lock_guard lock(state_mutex);
  require(!injects_failure(call), cudaErrorUnknown);
  body();
  return cudaSuccess;
} catch (const Refusal& refusal) {
  return refusal.status;
}

cudaError_t plain_call(const char* call, const std::function<void()>& body) {
  return remembered(status_of(call, body));
}

cudaError_t context_call(const char* call, const std::function<void()>& body) {
  return plain_call(call, [&] {
    need_context();
    body();
  });
}

cudaError_t query_call(const char* call, const std::function<bool()>& finished) try {
  const std::lock_guard lock(state_mutex);
  need_context();
  advance();
  if (finished()) return remembered(injects_failure(call) ? cudaErrorUnknown : cudaSuccess);
  // The caller is likely to spin, and the cores are few.
  nap(1);
  return cudaErrorNotReady;
} catch (const Refusal& refusal) {
  return remembered(refusal.status);
}

extern "C" {

cudaError_t cudaGetLastError() { return std::exchange(last_error, cudaSuccess); }
cudaError_t cudaPeekAtLastError() { return last_error; }
const char* cudaGetErrorName(cudaError_t status) { return name_of(status); }
const char* cudaGetErrorString(cudaError_t status) {
  return status == cudaErrorUnknown ? injected_text : name_of(status);
}

void stand_in_stop_failing() {
  const std::lock_guard lock(state_mutex);
  injection().number = 0;
  injection().traces = false;
}

}  // extern "C"
}  // namespace stand_in
