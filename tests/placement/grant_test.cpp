#include <halocline/detail/placement/grant.hpp>

#include <catch2/catch_test_macros.hpp>

namespace halocline::detail {
namespace {

// What CUDA shows of a host with four GPUs, whose device files are numbered against the bus order.
std::vector<VisibleGpu> showing(const std::vector<int>& host_indices, bool driver_files = true) {
  std::vector<VisibleGpu> gpus;
  for (const int index : host_indices) {
    gpus.push_back({static_cast<int>(gpus.size()), cat("GPU-0000000", index, "-aaaa"),
                    cat("0000:1", index, ":00.0"), driver_files ? index : -1, driver_files ? 3 - index : -1});
  }
  return gpus;
}

std::vector<int> ordinals(const UsableGpus& usable) {
  std::vector<int> out;
  for (const VisibleGpu& gpu : usable.gpus) out.push_back(gpu.ordinal);
  return out;
}

}  // namespace

TEST_CASE("only the GPUs that the scheduler granted are usable") {
  struct Row {
    const char* what;
    std::vector<std::string> variables;
    std::vector<VisibleGpu> visible;
    std::vector<int> usable;
    bool warns = false;
  };
  const auto all = showing({0, 1, 2, 3});
  const Row rows[] = {
      {"no scheduler", {}, all, {0, 1, 2, 3}},
      {"a mask of the user's", {"CUDA_VISIBLE_DEVICES=3,1"}, showing({3, 1}), {0, 1}},
      {"Slurm, per node", {"SLURM_STEP_GPUS=2,3", "CUDA_VISIBLE_DEVICES=2,3"}, showing({2, 3}), {0, 1}},
      {"Slurm, renumbered by a cgroup",
       {"SLURM_STEP_GPUS=2,3", "CUDA_VISIBLE_DEVICES=0,1"},
       showing({2, 3}),
       {0, 1}},
      {"Slurm, per task", {"SLURM_STEP_GPUS=0,1,2,3", "CUDA_VISIBLE_DEVICES=0"}, showing({2}), {0}},
      {"Slurm, no mask", {"SLURM_JOB_GPUS=1,3"}, all, {1, 3}},
      {"Slurm, a step within a job", {"SLURM_JOB_GPUS=0,1,2", "SLURM_STEP_GPUS=2"}, all, {2}},
      {"Slurm, mask widened", {"SLURM_JOB_GPUS=1", "CUDA_VISIBLE_DEVICES=0,1,2,3"}, all, {1}},
      {"Slurm, nothing granted", {"SLURM_JOB_ID=9"}, all, {0, 1, 2, 3}, true},
      {"Grid Engine, numbers", {"SGE_HGR_gpu=1 2"}, all, {1, 2}},
      {"Grid Engine, names", {"SGE_HGR_NVIDIA_GPUS=GPU3 GPU0"}, all, {0, 3}},
      {"Grid Engine, an id twice", {"SGE_HGR_gpu=gpu2 gpu2"}, showing({1, 2}), {1}},
      {"Grid Engine, a UUID's start", {"SGE_HGR_cuda=GPU-00000002"}, all, {2}},
      {"Grid Engine, other resources", {"SGE_HGR_h_vmem=3", "SGE_HGR_gpu_mem=2", "SGE_HGR_gpu=1"}, all, {1}},
      {"Grid Engine, a longer name", {"SGE_HGR_gpu_card=2 3"}, all, {2, 3}},
      {"Grid Engine, a model in the name", {"SGE_HGR_gpu_mem=1", "SGE_HGR_gpu_a100=gpu3"}, all, {3}},
      {"Grid Engine, the plain name first", {"SGE_HGR_gpu_card=0", "SGE_HGR_gpu=1"}, all, {1}},
      {"Grid Engine, properties only",
       {"JOB_ID=1", "SGE_O_HOST=a", "SGE_HGR_gpu_type=a100", "SGE_HGR_gpu_ram=2"},
       all,
       {0, 1, 2, 3},
       true},
      {"Grid Engine, isolated", {"SGE_HGR_gpu=3"}, showing({3}, false), {0}},
      {"Grid Engine, CUDA orders by speed", {"SGE_HGR_gpu=0"}, showing({2, 0, 1, 3}), {1}},
      {"the same without the driver's files", {"SGE_HGR_gpu=0"}, showing({2, 0, 1, 3}, false), {1}},
      {"Grid Engine, device files", {"SGE_GPU=0,1"}, all, {2, 3}},
      {"Grid Engine, an amount",
       {"JOB_ID=1", "SGE_O_HOST=a", "SGE_HGR_gpu=1.000000"},
       all,
       {0, 1, 2, 3},
       true},
      {"Grid Engine, no grant on this host", {"JOB_ID=1", "SGE_O_HOST=a"}, all, {0, 1, 2, 3}, true},
      {"Grid Engine, the master's mask",
       {"SGE_HGR_gpu=2", "CUDA_VISIBLE_DEVICES=0"},
       showing({0}),
       {0},
       true},
      {"a grant of GPUs that are not there", {"SGE_HGR_gpu=7"}, all, {}},
  };
  for (const Row& row : rows) {
    INFO(row.what);
    const UsableGpus usable = usable_gpus(Environment(row.variables), row.visible);
    CHECK(ordinals(usable) == row.usable);
    CHECK(usable.warning.empty() != row.warns);
    CHECK_FALSE(usable.source.empty());
  }
}

TEST_CASE("CUDA_VISIBLE_DEVICES is read as CUDA reads it") {
  const std::pair<const char*, std::vector<std::string>> rows[] = {
      {"", {}},
      {"-1", {}},
      {"NoDevFiles", {}},
      {"2,0", {"2", "0"}},
      {"0, 1", {"0", "1"}},
      {"0,2,-1,1", {"0", "2"}},
      {"0,,1", {"0"}},
      {"GPU-8932f937,1", {"GPU-8932f937", "1"}},
      {"MIG-GPU-8932f937-d72c/1/0", {"MIG-GPU-8932f937-d72c/1/0"}},
      {"MIG-c6d4f1ef-42e4", {"MIG-c6d4f1ef-42e4"}},
  };
  for (const auto& [list, entries] : rows) {
    INFO(list);
    CHECK(visible_entries(list) == entries);
  }
}

TEST_CASE("seeing no GPU is explained by where the process runs") {
  const std::pair<std::vector<std::string>, const char*> rows[] = {
      {{}, "login node"},
      {{"SLURM_JOB_ID=1"}, "--gpus-per-node"},
      {{"JOB_ID=1", "SGE_O_HOST=a"}, "-l gpu"},
      {{"SLURM_JOB_ID=1", "CUDA_VISIBLE_DEVICES="}, "hides every GPU"},
      {{"CUDA_VISIBLE_DEVICES=9"}, "names no GPU"},
  };
  for (const auto& [variables, advice] : rows) {
    INFO(advice);
    CHECK(why_no_gpu(Environment(variables), "none").find(advice) != std::string::npos);
  }
}

}  // namespace halocline::detail
