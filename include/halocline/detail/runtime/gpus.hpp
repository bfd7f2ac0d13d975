// Asks CUDA and the driver's files about this host's GPUs. Opens none of them until told to.
#pragma once

#include <halocline/detail/core/gpu.hpp>
#include <halocline/detail/placement/environment.hpp>
#include <halocline/detail/placement/visible.hpp>

#include <dirent.h>

#include <cstdio>
#include <string>

namespace halocline::detail {

// The start of a file in /proc or /sys; empty if there is none.
inline std::string read_system_file(const std::string& path) {
  std::string text(4096, '\0');
  std::FILE* const file = std::fopen(path.c_str(), "re");
  if (file == nullptr) return {};
  text.resize(std::fread(text.data(), 1, text.size(), file));
  std::fclose(file);
  return text;
}

// An attribute such as numa_node or local_cpulist.
inline std::string pci_attribute(const std::string& bus_id, const char* name) {
  return std::string(trimmed(read_system_file(cat("/sys/bus/pci/devices/", bus_id, "/", name))));
}

// The driver lists all the host's GPUs there, also those that a mask or a cgroup hides from CUDA.
inline void add_host_numbers(VisibleGpu& gpu, const std::string& folder = "/proc/driver/nvidia/gpus") {
  const std::string information = read_system_file(cat(folder, "/", gpu.bus_id, "/information"));
  constexpr std::string_view key = "Device Minor:";
  for (const std::string& line : split_words(information, "\n")) {
    if (line.starts_with(key)) gpu.minor = parse_natural(std::string_view(line).substr(key.size()));
  }
  DIR* const listing = information.empty() ? nullptr : opendir(folder.c_str());
  if (listing == nullptr) return;
  gpu.host_index = 0;
  while (const dirent* entry = readdir(listing)) {
    if (entry->d_name[0] != '.' && entry->d_name < gpu.bus_id) ++gpu.host_index;
  }
  closedir(listing);
}

struct GpuSearch {
  Vector<VisibleGpu> gpus;
  std::string why_none;
};

#if HALOCLINE_HAS_CUDA

inline GpuSearch find_gpus(const Environment& environment) {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  GpuSearch search;
  for (int ordinal = 0; status == cudaSuccess && ordinal < count; ++ordinal) {
    cudaDeviceProp properties{};
    int mode = cudaComputeModeDefault;
    cudaDeviceGetAttribute(&mode, cudaDevAttrComputeMode, ordinal);
    if (cudaGetDeviceProperties(&properties, ordinal) != cudaSuccess || mode == cudaComputeModeProhibited)
      continue;
    gpu::Uuid uuid{};
    __builtin_memcpy(uuid.data(), &properties.uuid, uuid.size());
    char bus_id[32];
    std::snprintf(bus_id, sizeof bus_id, "%04x:%02x:%02x.0", static_cast<unsigned>(properties.pciDomainID),
                  static_cast<unsigned>(properties.pciBusID), static_cast<unsigned>(properties.pciDeviceID));
    add_host_numbers(search.gpus.push_back(VisibleGpu{ordinal, gpu::to_text(uuid), bus_id}));
  }
  if (!search.gpus.empty()) return search;
  cudaGetLastError();
  // With no driver at all, CUDA complains of the driver's version.
  int driver = 0;
  cudaDriverGetVersion(&driver);
  if (driver == 0) {
    search.why_none = why_no_gpu(environment, "there is no NVIDIA driver");
  } else if (status == cudaSuccess) {
    search.why_none = "the compute mode of every visible GPU prohibits its use";
  } else if (status == cudaErrorNoDevice || status == cudaErrorInvalidDevice) {
    search.why_none = why_no_gpu(environment, cudaGetErrorString(status));
  } else {
    search.why_none =
        cat(cudaGetErrorString(status), " (the driver supports CUDA ", driver / 1000, ".", driver % 1000 / 10,
            ", this program uses ", CUDART_VERSION / 1000, ".", CUDART_VERSION % 1000 / 10, ")");
  }
  return search;
}

// Makes the GPU current and creates its context. Returns CUDA's complaint, if any.
inline std::string open_gpu(int ordinal) {
  cudaError_t status = cudaSetDevice(ordinal);
  if (status == cudaSuccess) status = cudaFree(nullptr);
  if (status == cudaSuccess) return {};
  cudaGetLastError();
  return cat(cudaGetErrorString(status),
             status == cudaErrorDevicesUnavailable
                 ? "; a GPU takes one process in exclusive mode, and only some dozens under MPS"
                 : "");
}

#else

inline GpuSearch find_gpus(const Environment& /*environment*/) {
  return {{}, "this program was built without CUDA"};
}

inline std::string open_gpu(int /*ordinal*/) { return "this program was built without CUDA"; }

#endif

}  // namespace halocline::detail
