// Takes a process from the GPUs that it sees to the devices of its ranks.
#pragma once

#include <halocline/comm/runtime_options.hpp>
#include <halocline/core/device.hpp>
#include <halocline/detail/core/variables.hpp>
#include <halocline/detail/group/process_group.hpp>
#include <halocline/detail/placement/assign.hpp>
#include <halocline/detail/placement/grant.hpp>
#include <halocline/detail/placement/launcher.hpp>
#include <halocline/detail/runtime/affinity.hpp>
#include <halocline/detail/runtime/gpus.hpp>

#include <string>
#include <utility>

namespace halocline::detail {

inline RuntimeOptions with_variables(RuntimeOptions options) {
  constexpr int most_ranks = 1024;
  if (options.gpus_per_process < 1 || options.gpus_per_process > most_ranks) {
    misuse("gpus_per_process is ", options.gpus_per_process, ", but must be from 1 to ", most_ranks);
  }
  if (options.device == DeviceKind::automatic) {
    options.device = env_name<DeviceKind>("HALOCLINE_DEVICE", device_kind_names).value_or(options.device);
  }
  options.bind_before_mpi = options.bind_before_mpi || env_flag("HALOCLINE_BIND_BEFORE_MPI").value_or(false);
  options.pin_to_numa = options.pin_to_numa || env_flag("HALOCLINE_PIN_TO_NUMA").value_or(false);
  options.check_launcher = options.check_launcher && env_flag("HALOCLINE_CHECK_LAUNCHER").value_or(true);
  if (!options.thread_multiple) options.thread_multiple = env_flag("HALOCLINE_THREAD_MULTIPLE");
  return options;
}

// All that the binder does to the host, so that tests can stand in for a node with many GPUs.
struct GpuAccess {
  GpuSearch (*find)(const Environment&) = find_gpus;
  std::string (*open)(int ordinal) = open_gpu;
};

struct Binding {
  Vector<Device> devices;
  std::string reason;
  Vector<std::string> warnings;
};

// Collective. No ranks are numbered yet, so the error names the process and its host.
inline void agree_naming_host(const ProcessGroup& group, const std::string& error) {
  const int failures = group.reduce(error.empty() ? 0 : 1, MPI_SUM);
  if (failures == 0) return;
  group.agree(error.empty() ? error
                            : cat(error, " (process ", group.process(), " on ", host_name(),
                                  failures > 1 ? cat(", and ", failures - 1, " more)") : ")"));
}

// Takes a process from the GPUs that it sees to its devices. Errors are kept until finish(), where all
// processes can throw together.
class Binder {
 public:
  Binder(const RuntimeOptions& options, Environment environment, GpuAccess access = {})
      : options_(options), environment_(std::move(environment)), access_(access) {}

  void bind_before_mpi() {
    const Launch launch = find_launch(environment_);
    if (launch.local_rank < 0 || (options_.coordinator && launch.rank < 0)) return;
    search(launch.rank == 0);
    if (usable_.gpus.empty()) return;
    const bool beside_coordinator = options_.coordinator && launch.rank == launch.local_rank;
    open(deal_gpus(launch.local_rank - (beside_coordinator ? 1 : 0), options_.gpus_per_process,
                   static_cast<int>(usable_.gpus.size())));
  }

  // Collective over `world`, the processes of the Runtime; `node` is its part on this host. With `is_part`
  // the job has further processes, which may want GPUs of this host too.
  Binding finish(const ProcessGroup& world, const ProcessGroup& node, bool is_part = false) {
    const bool early = !picks_.empty();
    if (!early) search(world.process() == 0);
    if (!early && is_part) prefer_by_local_rank();
    const auto me = static_cast<std::size_t>(node.process());
    const GpuAssignment best = assign(node);
    if (!early && !usable_.gpus.empty()) open(best.picks(me));
    agree_naming_host(world, error_);

    const int sharers = count_sharers(node);
    const bool any_gpu = world.reduce(picks_.empty() ? 0 : 1, MPI_MAX) != 0;
    if (picks_.empty()) {
      if (any_gpu && wants_gpu_)
        warn(cat("this process runs on the CPU while others have GPUs: ", usable_.source));
      binding_.devices.resize(coordinates_ ? 1 : static_cast<std::size_t>(options_.gpus_per_process));
      binding_.reason = cat("CPU, because ", usable_.source);
      return binding_;
    }
    if (early && sharers > best.ranks_on(me, best.picks(me).front())) {
      warn("bound before MPI_Init to a GPU that others took too; binding afterwards would spread the ranks");
    } else if (!early && options_.bind_before_mpi && world.processes() > 1) {
      warn("not bound before MPI_Init: MPI was running already, or the launcher gives no local rank");
    }
    warn(usable_.warning);
    describe(sharers, early);
    return binding_;
  }

 private:
  void search(bool first_process) {
    coordinates_ = options_.coordinator && first_process;
    wants_gpu_ = !coordinates_ && options_.device != DeviceKind::cpu;
    if (!wants_gpu_) {
      usable_.source = coordinates_ ? "this process is the coordinator" : "it was asked for";
      return;
    }
    const GpuSearch found = access_.find(environment_);
    usable_ = found.gpus.empty() ? UsableGpus{{}, found.why_none, {}} : usable_gpus(environment_, found.gpus);
    if (usable_.gpus.empty() && options_.device == DeviceKind::gpu) {
      error_ = cat("there is no GPU here: ", usable_.source);
    }
  }

  // The parts of a job cannot talk to each other, but the launcher has numbered all processes of the host.
  // Each therefore prefers the GPU that it would get if all of them took one.
  void prefer_by_local_rank() {
    const int local_rank = find_launch(environment_).local_rank;
    if (local_rank < 0 || usable_.gpus.empty()) return;
    const int first =
        deal_gpus(local_rank, options_.gpus_per_process, static_cast<int>(usable_.gpus.size())).front();
    std::rotate(usable_.gpus.begin(), usable_.gpus.begin() + first, usable_.gpus.end());
  }

  GpuAssignment assign(const ProcessGroup& node) const {
    std::string mine = cat(options_.gpus_per_process);
    for (const VisibleGpu& gpu : usable_.gpus) mine += cat(" ", gpu.uuid);
    Vector<Candidates> candidates;
    Vector<int> wanted;
    for (const std::string& text : node.all_gather(mine)) {
      const Vector<std::string> words = split_words(text, " ");
      wanted.push_back(parse_natural(words.front()));
      candidates.emplace_back(words.begin() + 1, words.end());
    }
    return {candidates, wanted};
  }

  void open(Vector<int> picks) {
    picks_ = std::move(picks);
    // Pinned first, so that the driver's threads and memory land there too.
    if (options_.pin_to_numa) cores_ = pin_to_cores(pci_attribute(gpu(0).bus_id, "local_cpulist"));
    // Backwards, which leaves the first one current.
    for (std::size_t k = picks_.size(); k-- > 0 && error_.empty();) {
      const std::string failure = access_.open(gpu(k).ordinal);
      if (!failure.empty())
        error_ = cat("cannot open GPU ", gpu(k).ordinal, " (", gpu(k).uuid, "): ", failure);
    }
  }

  // The ranks of the node on this process's first GPU.
  int count_sharers(const ProcessGroup& node) const {
    std::string mine;
    for (std::size_t k = 0; k < picks_.size(); ++k) mine += cat(" ", gpu(k).uuid);
    int sharers = 0;
    for (const std::string& uuid : split_words(join(node.all_gather(mine), " "), " ")) {
      sharers += !picks_.empty() && uuid == gpu(0).uuid ? 1 : 0;
    }
    return sharers;
  }

  void describe(int sharers, bool early) {
    std::string& text = binding_.reason;
    for (std::size_t k = 0; k < picks_.size(); ++k) {
      binding_.devices.push_back(Device::gpu(gpu(k).ordinal));
      text += cat(k == 0 ? "GPU " : ", ", gpu(k).ordinal);
    }
    text += cat(" from ", usable_.source, " (", usable_.gpus.size(), " usable)");
    if (sharers > 1) text += cat(", shared by ", sharers, " ranks");
    if (early) text += ", bound before MPI_Init";
    if (!cores_.outcome.empty()) text += cat(", ", cores_.outcome);
    if (cores_.failed) warn(cores_.outcome);
  }

  void warn(const std::string& text) {
    if (!text.empty()) binding_.warnings.push_back(text);
  }

  const VisibleGpu& gpu(std::size_t local) const { return usable_.gpus[picks_[local]]; }

  RuntimeOptions options_;
  Environment environment_;
  GpuAccess access_;
  bool coordinates_ = false;
  bool wants_gpu_ = false;
  UsableGpus usable_;
  Vector<int> picks_;  // positions in usable_.gpus
  CoreBinding cores_;
  std::string error_;
  Binding binding_;
};

}  // namespace halocline::detail
