// The GPUs that a process can see, and why there are none.
#pragma once

#include <halocline/detail/core/text.hpp>
#include <halocline/detail/core/vector.hpp>
#include <halocline/detail/placement/environment.hpp>

#include <string>
#include <string_view>

namespace halocline::detail {

// Only the UUID means the same in every process. A number that is not known is -1.
struct VisibleGpu {
  int ordinal = 0;
  std::string uuid{};
  std::string bus_id{};  // as 0000:3b:00.0
  int host_index = -1;   // its place in bus order among all the host's GPUs, as in nvidia-smi
  int minor = -1;        // the N of /dev/nvidiaN
};

// The entries of CUDA_VISIBLE_DEVICES that CUDA reads: it stops at the first that can name no GPU.
inline Vector<std::string> visible_entries(std::string_view list) {
  Vector<std::string> entries;
  while (!list.empty()) {
    const std::size_t comma = list.find(',');
    const std::string_view entry = trimmed(list.substr(0, comma));
    if (parse_natural(entry) < 0 && !entry.starts_with("GPU-") && !entry.starts_with("MIG-")) break;
    entries.emplace_back(entry);
    list = comma == std::string_view::npos ? std::string_view() : list.substr(comma + 1);
  }
  return entries;
}

inline bool in_slurm_job(const Environment& environment) {
  return environment.has("SLURM_JOB_ID") || environment.has("SLURM_JOBID");
}

inline bool in_grid_engine_job(const Environment& environment) {
  return environment.has("JOB_ID") && (environment.has("SGE_O_HOST") || environment.has("SGE_JOB_SPOOL_DIR"));
}

// The likeliest cause of seeing no GPU, with its cure. `cuda_says` is the outcome of counting them.
inline std::string why_no_gpu(const Environment& environment, const std::string& cuda_says) {
  if (const auto list = environment.get("CUDA_VISIBLE_DEVICES")) {
    return cat(cuda_says, "; CUDA_VISIBLE_DEVICES=\"", *list, "\" ",
               visible_entries(*list).empty() ? "hides every GPU" : "names no GPU that works on this host");
  }
  if (in_slurm_job(environment)) {
    return cat(cuda_says,
               "; ask Slurm for GPUs with --gpus-per-node, and start the program with srun or mpirun");
  }
  if (in_grid_engine_job(environment)) return cat(cuda_says, "; ask Grid Engine for GPUs, as with -l gpu=1");
  return cat(cuda_says, "; on a login node, submit a job that asks for GPUs");
}

}  // namespace halocline::detail
