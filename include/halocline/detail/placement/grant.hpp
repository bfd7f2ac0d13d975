// The GPUs that the scheduler gave this job on this host. Not every site hides the others.
#pragma once

#include <halocline/detail/core/text.hpp>
#include <halocline/detail/placement/environment.hpp>
#include <halocline/detail/placement/visible.hpp>

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace halocline::detail {

struct Grant {
  std::string setting;      // NAME=value, for messages
  Vector<std::string> ids;  // each once
  bool by_minor = false;    // the ids count /dev/nvidiaN, not nvidia-smi's rows
};

inline bool is_uuid(std::string_view id) {
  constexpr std::size_t shortest = sizeof("GPU-01234567") - 1;
  return id.size() >= shortest && (id.starts_with("GPU-") || id.starts_with("MIG-"));
}

// The number in 3, gpu3, GPU-3 or /dev/nvidia3; -1 for an amount such as 1.000000 or 16G.
inline int number_in_id(std::string_view id) {
  const std::size_t digits = id.find_first_of("0123456789");
  return digits == std::string_view::npos ? -1 : parse_natural(id.substr(digits));
}

inline std::optional<Grant> read_grant(const Environment& environment, const std::string& name,
                                       bool by_minor) {
  const std::string value = environment.get(name).value_or("");
  Grant grant{cat(name, "=\"", value, "\""), {}, by_minor};
  for (const std::string& id : split_words(value, ", \t\r\n")) {
    if (!is_uuid(id) && number_in_id(id) < 0) return std::nullopt;
    bool repeated = false;
    for (const std::string& earlier : grant.ids) repeated = repeated || earlier == id;
    if (!repeated) grant.ids.push_back(id);
  }
  if (grant.ids.empty()) return std::nullopt;
  return grant;
}

// Each Grid Engine site names its own resources: gpu, NVIDIA_GPUS, cuda, gpu_card, gpu_a100. Others, such as
// gpu_mem, describe a property of the GPUs.
inline bool is_gpu_resource(std::string_view variable, bool at_end) {
  const std::string name = lower_case(variable);
  if (at_end) return name.ends_with("gpu") || name.ends_with("gpus") || name.ends_with("cuda");
  const auto has = [&](const char* word) { return name.find(word) != std::string::npos; };
  for (const char* property :
       {"mem", "ram", "type", "model", "arch", "cap", "_cc", "ver", "count", "num", "slot"}) {
    if (has(property)) return false;
  }
  return has("gpu") || has("cuda");
}

inline std::optional<Grant> find_grant(const Environment& environment) {
  for (const char* name : {"SLURM_STEP_GPUS", "SLURM_JOB_GPUS"}) {
    if (auto grant = read_grant(environment, name, false)) return grant;
  }
  // A name that ends in the word is the surer sign, so it goes first.
  for (const bool at_end : {true, false}) {
    for (const std::string& name : environment.names_starting("SGE_HGR_")) {
      if (!is_gpu_resource(name, at_end)) continue;
      if (auto grant = read_grant(environment, name, false)) return grant;
    }
  }
  return read_grant(environment, "SGE_GPU", true);
}

// Where the driver does not number a GPU, its place among the visible ones is the best guess.
inline int grant_number(const VisibleGpu& gpu, const Vector<VisibleGpu>& visible, bool by_minor) {
  if (by_minor && gpu.minor >= 0) return gpu.minor;
  if (gpu.host_index >= 0) return gpu.host_index;
  int before = 0;
  for (const VisibleGpu& other : visible) before += other.bus_id < gpu.bus_id ? 1 : 0;
  return before;
}

struct UsableGpus {
  Vector<VisibleGpu> gpus;
  std::string source;   // what selected them, or why none is left
  std::string warning;  // empty if all is well
};

inline UsableGpus usable_gpus(const Environment& environment, const Vector<VisibleGpu>& visible) {
  const auto mask = environment.get("CUDA_VISIBLE_DEVICES");
  const auto grant = find_grant(environment);
  if (!grant) {
    if (mask) return {visible, cat("CUDA_VISIBLE_DEVICES=\"", *mask, "\""), {}};
    const bool in_job = in_slurm_job(environment) || in_grid_engine_job(environment);
    return {visible, "all GPUs of the host",
            in_job
                ? "the scheduler names no GPU for this job on this host, so any may be taken, even another "
                  "job's; ask for GPUs in the job script, or for whole nodes"
                : ""};
  }
  Vector<VisibleGpu> granted;
  for (const VisibleGpu& gpu : visible) {
    const int number = grant_number(gpu, visible, grant->by_minor);
    bool named = false;
    for (const std::string& id : grant->ids) {
      named = named || (is_uuid(id) ? gpu.uuid.starts_with(id) : number_in_id(id) == number);
    }
    if (named) granted.push_back(gpu);
  }
  if (visible.size() > grant->ids.size()) {
    if (!granted.empty()) return {granted, grant->setting, {}};
    return {{}, cat("none of the ", visible.size(), " visible GPUs is in the grant ", grant->setting), {}};
  }
  // No more are visible than were granted: the site has hidden the rest, which may renumber them. But a mask
  // that Grid Engine's prolog made on the master host, and mpirun forwarded, looks the same.
  const bool suspect = mask && grant->setting.starts_with("SGE") && granted.size() != visible.size() &&
                       visible.front().host_index >= 0;
  return {visible, grant->setting,
          suspect ? cat("CUDA_VISIBLE_DEVICES=\"", *mask, "\" shows other GPUs than the grant ",
                        grant->setting, "; do not forward it from the master host")
                  : ""};
}

}  // namespace halocline::detail
