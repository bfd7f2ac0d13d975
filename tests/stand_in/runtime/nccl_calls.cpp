#include "nccl_calls.hpp"

#include "devices.hpp"

#include <set>

namespace stand_in {
namespace {

auto& calls_in_progress = immortal<std::multiset<std::string>>();
// Its texts stay, since a caller may hold the last one while another thread fails.
auto& reasons = immortal<std::deque<std::string>>();

}  // namespace

ncclResult_t nccl_status_of(const std::function<void()>& body) try {
  body();
  return ncclSuccess;
} catch (const NcclRefusal& refusal) {
  reasons.push_back(refusal.reason);
  return refusal.status;
} catch (const Refusal& refusal) {
  reasons.push_back(text("Cuda failure '", cudaGetErrorString(refusal.status), "'"));
  return ncclUnhandledCudaError;
}

ncclResult_t nccl_call(const char* call, const std::function<void()>& body) {
  const std::lock_guard lock(state_mutex);
  const auto entry = calls_in_progress.insert(call);
  const ncclResult_t status = nccl_status_of([&] {
    if (injects_failure(call)) throw NcclRefusal{ncclInternalError, injected_text};
    body();
  });
  calls_in_progress.erase(entry);
  return status;
}

void check_that_nccl_is_left() {
  if (!calls_in_progress.empty())
    fault("a thread is still inside NCCL at exit, in ", *calls_in_progress.begin());
}

Communicator& communicator_of(ncclComm_t handle) {
  if (handle == nullptr) throw NcclRefusal{ncclInvalidArgument, "the communicator is null"};
  auto& comm = *reinterpret_cast<Communicator*>(handle);
  if (comm.state != Communicator::State::alive) fault("an NCCL communicator is used after its end");
  return comm;
}

Visit::Visit(Communicator& comm, const char* call) : comm_(comm) {
  if (comm.occupied_by != nullptr) {
    fault("two threads are inside one NCCL communicator, in ", comm.occupied_by, " and ", call);
  }
  comm.occupied_by = call;
}

void go_there_and_back(int gpu) {
  const int saved = current_gpu();
  set_current_gpu(gpu);
  set_current_gpu(saved);
}

extern "C" {

ncclResult_t ncclGetVersion(int* version) {
  *version = NCCL_VERSION(2, 30, 7);  // the release whose behaviour this follows
  return ncclSuccess;
}

const char* ncclGetErrorString(ncclResult_t status) {
  constexpr const char* texts[] = {"no error",
                                   "unhandled cuda error",
                                   "unhandled system error",
                                   injected_text,
                                   "invalid argument",
                                   "invalid usage",
                                   "remote process exited or there was a network error",
                                   "NCCL operation in progress"};
  return static_cast<std::size_t>(status) < std::size(texts) ? texts[status] : "unknown result code";
}

const char* ncclGetLastError(ncclComm_t /*comm*/) {
  const std::lock_guard lock(state_mutex);
  return reasons.empty() ? "" : reasons.back().c_str();
}

}  // extern "C"
}  // namespace stand_in
