#include "devices.hpp"

#include "calls.hpp"

#include <fcntl.h>

#include <algorithm>
#include <cstdio>
#include <cstring>

namespace stand_in {
namespace {

GpuSet contexts;
GpuSet used;
GpuSet peer_access[most_gpus];
thread_local int last_set_gpu = -1;

GpuSet listed_gpus(const char* name) {
  GpuSet gpus;
  for (const std::string& entry : entries(name)) gpus.set(std::stoul(entry));
  return gpus;
}

// All bytes but the first are the same for every GPU.
std::string uuid_text(int gpu) { return text("GPU-a", std::hex, gpu, "5d5d5d-5d5d-5d5d-5d5d-5d5d5d5d5d5d"); }

// As in CUDA, the mask counts among the allowed GPUs, and ends at the first entry that names none.
std::vector<int> find_visible() {
  std::vector<int> allowed;
  for (int gpu = 0; gpu < most_gpus; ++gpu) {
    if (allowed_gpus()[gpu]) allowed.push_back(gpu);
  }
  if (std::getenv("CUDA_VISIBLE_DEVICES") == nullptr) return allowed;
  std::vector<int> named;
  for (const std::string& entry : entries("CUDA_VISIBLE_DEVICES")) {
    std::size_t i = 0;
    for (; i < allowed.size(); ++i) {
      if (entry == text(i) || (entry.size() > 5 && uuid_text(allowed[i]).starts_with(entry))) break;
    }
    if (i == allowed.size()) break;
    named.push_back(allowed[i]);
  }
  return named;
}

const std::vector<int>& visible() {
  static const auto& gpus = immortal<std::vector<int>>() = find_visible();
  return gpus;
}

// The owner of a GPU locks one byte of a file, which the system unlocks when the process ends.
bool take_exclusively(int gpu, const std::string& path) {
  static const int file = open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
  if (file < 0) fault("STAND_IN_EXCLUSIVE names ", path, ", which cannot be opened");
  const struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = gpu, .l_len = 1, .l_pid = 0};
  return fcntl(file, F_SETLK, &lock) == 0;
}

int attribute_of(cudaDeviceAttr attribute) {
  switch (attribute) {
    case cudaDevAttrMultiProcessorCount:
      return variable("STAND_IN_MULTIPROCESSORS").empty() ? 132
                                                          : std::stoi(variable("STAND_IN_MULTIPROCESSORS"));
    case cudaDevAttrComputeCapabilityMajor:
      return 9;
    case cudaDevAttrComputeCapabilityMinor:
      return 0;
    case cudaDevAttrComputeMode:
      return variable("STAND_IN_EXCLUSIVE").empty() ? cudaComputeModeDefault
                                                    : cudaComputeModeExclusiveProcess;
    case cudaDevAttrPageableMemoryAccessUsesHostPageTables:
      return variable("STAND_IN_GRACE") == "1" ? 1 : 0;
    case cudaDevAttrMpsEnabled:
      return variable("STAND_IN_MPS") == "1" ? 1 : 0;
    default:
      fault("the stand-in lacks the device attribute ", attribute);
  }
}

}  // namespace

GpuSet allowed_gpus() {
  const int count = variable("STAND_IN_GPUS").empty() ? 4 : std::stoi(variable("STAND_IN_GPUS"));
  if (count < 0 || count > most_gpus) fault("STAND_IN_GPUS must be from 0 to ", most_gpus);
  const GpuSet all((1U << count) - 1);
  return variable("STAND_IN_CGROUP").empty() ? all : all & listed_gpus("STAND_IN_CGROUP");
}

int gpu_of(int ordinal) {
  require(!visible().empty(), cudaErrorNoDevice);
  require(ordinal >= 0 && ordinal < std::ssize(visible()), cudaErrorInvalidDevice);
  return visible()[ordinal];
}

int ordinal_of(int gpu) {
  const auto found = std::find(visible().begin(), visible().end(), gpu);
  return found == visible().end() ? -1 : static_cast<int>(found - visible().begin());
}

bool can_reach(int from, int to) {
  const std::vector<std::string> rows = entries("STAND_IN_REACH");
  if (from == to || rows.empty()) return true;
  if (from >= std::ssize(rows) || to >= std::ssize(rows[from])) fault("STAND_IN_REACH is too small");
  return rows[from][to] == '1';
}

bool has_peer_access(int from, int to) { return peer_access[from][to]; }

int current_gpu() {
  if (bound_gpu >= 0) return bound_gpu;
  return last_set_gpu >= 0 ? last_set_gpu : gpu_of(0);
}

void set_current_gpu(int gpu) {
  open_context(gpu);
  bound_gpu = last_set_gpu = gpu;
}

void open_context(int gpu) {
  if (contexts[gpu]) return;
  const std::string declared = variable("STAND_IN_CONTEXTS");
  if (!declared.empty() && !listed_gpus("STAND_IN_CONTEXTS")[gpu]) {
    fault("stray context on GPU ", gpu, ": this process was to use only ", declared);
  }
  const std::string owners = variable("STAND_IN_EXCLUSIVE");
  require(owners.empty() || take_exclusively(gpu, owners), cudaErrorDevicesUnavailable);
  contexts.set(gpu);
  if (!declared.empty()) note_use(gpu);
}

bool has_context(int gpu) { return contexts[gpu]; }

void need_context() {
  open_context(current_gpu());
  bound_gpu = current_gpu();
}

void note_use(int gpu) { used.set(gpu); }

void check_for_stray_contexts() {
  for (int gpu = 0; gpu < most_gpus; ++gpu) {
    if (contexts[gpu] && !used[gpu]) fault("stray context on GPU ", gpu, ": it never had memory or a stream");
  }
}

extern "C" {

cudaError_t cudaDriverGetVersion(int* version) {
  return plain_call(__func__, [&] { *version = CUDART_VERSION; });
}

cudaError_t cudaGetDeviceCount(int* count) {
  return plain_call(__func__, [&] {
    *count = static_cast<int>(visible().size());
    require(*count > 0, cudaErrorNoDevice);
  });
}

cudaError_t cudaGetDevice(int* ordinal) {
  return plain_call(__func__, [&] { *ordinal = ordinal_of(current_gpu()); });
}

cudaError_t cudaSetDevice(int ordinal) {
  return plain_call(__func__, [&] { set_current_gpu(gpu_of(ordinal)); });
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int ordinal) {
  return plain_call(__func__, [&] {
    const int gpu = gpu_of(ordinal);
    *properties = {};
    std::snprintf(properties->name, sizeof properties->name, "Stand-in on host memory");
    std::memset(properties->uuid.bytes, 0x5d, sizeof properties->uuid.bytes);
    properties->uuid.bytes[0] = static_cast<char>(0xa0 + gpu);
    // No real device has this domain, so the host's files about its own GPUs do not apply.
    properties->pciDomainID = 0x5d5d;
    properties->pciBusID = gpu;
    properties->major = attribute_of(cudaDevAttrComputeCapabilityMajor);
    properties->multiProcessorCount = attribute_of(cudaDevAttrMultiProcessorCount);
  });
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int ordinal) {
  return plain_call(__func__, [&] {
    gpu_of(ordinal);
    *value = attribute_of(attribute);
  });
}

cudaError_t cudaDeviceCanAccessPeer(int* can, int ordinal, int peer) {
  return plain_call(__func__, [&] { *can = can_reach(gpu_of(ordinal), gpu_of(peer)) && ordinal != peer; });
}

cudaError_t cudaDeviceGetP2PAttribute(int* value, cudaDeviceP2PAttr attribute, int ordinal, int peer) {
  return plain_call(__func__, [&] {
    require(ordinal != peer, cudaErrorInvalidDevice);
    *value = can_reach(gpu_of(ordinal), gpu_of(peer)) &&
             (attribute != cudaDevP2PAttrNativeAtomicSupported || variable("STAND_IN_PCIE") != "1");
  });
}

cudaError_t cudaDeviceEnablePeerAccess(int ordinal, unsigned /*flags*/) {
  return context_call(__func__, [&] {
    const int peer = gpu_of(ordinal);
    require(peer != current_gpu(), cudaErrorInvalidDevice);
    require(can_reach(current_gpu(), peer), cudaErrorPeerAccessUnsupported);
    require(!has_peer_access(current_gpu(), peer), cudaErrorPeerAccessAlreadyEnabled);
    open_context(peer);
    peer_access[current_gpu()].set(peer);
  });
}

}  // extern "C"
}  // namespace stand_in
