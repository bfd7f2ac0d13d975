// The state behind a Communicator, which its copies and its plans share.
#pragma once

#include <halocline/detail/comm/settings.hpp>
#include <halocline/detail/core/deferred_frees.hpp>
#include <halocline/detail/transport/mpi/probe.hpp>
#include <halocline/detail/transport/nccl/communicators.hpp>

namespace halocline::detail {

class Context {
 public:
  // `error` is what went wrong in resolving the settings, which only now can be told to all ranks.
  Context(MPI_Comm user, Settings resolved, const std::string& error)
      : settings(std::move(resolved)), control(user, settings.timeout), topology(start(error)) {
    std::int64_t gpus = 0;
    for (const Device device : settings.devices) gpus += device.is_gpu() ? 1 : 0;
    gpu_ranks_ = static_cast<int>(control.sum(gpus));
    if (gpu_ranks_ == control.ranks()) {
      first_nccl_rank_ = control.first_rank();
    } else if (gpu_ranks_ > 0) {
      const int mine = static_cast<int>(gpus);
      control.complete([&](MPI_Request* request) {
        return MPI_Iexscan(&mine, &first_nccl_rank_, 1, MPI_INT, MPI_SUM, control.mpi(), request);
      });
      if (control.process() == 0) first_nccl_rank_ = 0;
    }
    time_sliced = control.first(topology.sharing().time_sliced);
    one_node = control.max(std::array<std::int64_t, 1>{topology.node()})[0] == 0;
    if (!settings.adopted.empty()) adopt();
    control.watch().describe("a set-up step or barrier");
  }

  [[nodiscard]] int local_size() const { return static_cast<int>(settings.devices.size()); }
  [[nodiscard]] Device device(int local) const { return settings.devices[static_cast<std::size_t>(local)]; }
  [[nodiscard]] int rank(int local) const { return control.first_rank() + local; }
  [[nodiscard]] int gpu_ranks() const { return gpu_ranks_; }

  // Ranks on the CPU are not in the NCCL communicator.
  [[nodiscard]] int nccl_rank(int local) const {
    int number = first_nccl_rank_;
    for (int i = 0; i < local; ++i) number += device(i).is_gpu() ? 1 : 0;
    return number;
  }

  // Collective the first time.
  const MpiProbe& mpi_probe() {
    if (probe_) return *probe_;
    if (settings.gpu_aware_mpi) {
      return probe_.emplace(MpiProbe{.gpu_aware = *settings.gpu_aware_mpi ? Answer::yes : Answer::no,
                                     .evidence = "set by the user (HALOCLINE_GPU_AWARE_MPI)"});
    }
    Device probed;
    for (const Device candidate : settings.devices) probed = probed.is_gpu() ? probed : candidate;
    MpiProbe found;
    control.blocking([&] { found = probe_mpi(control.mpi(), probed, topology.node()); });
    return probe_.emplace(std::move(found));
  }

  // Why `transport` cannot carry GPU memory here; empty if it can. Collective the first time.
  const std::string& obstacle(Transport transport) {
    auto& known = obstacles_.at(static_cast<std::size_t>(transport));
    if (!known) known = find_obstacle(transport);
    return *known;
  }

  // Only once obstacle(Transport::nccl) has come back empty.
  [[nodiscard]] const std::shared_ptr<NcclCommunicators>& nccl() const { return nccl_; }

  // Every rank makes its plans in one order, so the numbers agree. Number 1 is the set-up's own watch.
  std::uint64_t next_watch() { return ++watches_; }

  const Settings settings;
  Control control;
  const Topology topology;
  std::string time_sliced;  // as in Sharing, but for the whole job
  bool one_node = true;

 private:
  Topology start(const std::string& error) {
    control.number_ranks(std::max(local_size(), 1));
    control.agree(error.empty() ? error : cat("rank ", control.first_rank(), ": ", error));
    control.require_same("the settings", settings.shared_part());
    {
      const std::lock_guard lock(control.watch().mutex);
      control.watch().group->who = cat("rank ", control.first_rank(), " on ", host_name());
    }
    return {control, settings.devices, settings.node, settings.sharing};
  }

  void adopt() {
    control.collectively([&] {
      for (int local = 0; local < local_size(); ++local) {
        [[maybe_unused]] NcclHandle handle = settings.adopted[static_cast<std::size_t>(local)];
        if (!device(local).is_gpu()) continue;
        int size = 0;
        int number = 0;
        int ordinal = 0;
        HALOCLINE_NCCL(ncclCommCount(handle, &size));
        HALOCLINE_NCCL(ncclCommUserRank(handle, &number));
        HALOCLINE_NCCL(ncclCommCuDevice(handle, &ordinal));
        if (size == gpu_ranks_ && number == nccl_rank(local) && ordinal == device(local).ordinal()) continue;
        misuse("rank ", rank(local), " adopts an NCCL communicator in which it is rank ", number, " of ",
               size, " on GPU ", ordinal, ", but it must be rank ", nccl_rank(local), " of ", gpu_ranks_,
               " on ", to_string(device(local)));
      }
    });
    nccl_ = std::make_shared<NcclCommunicators>(settings.adopted);
  }

  std::string find_obstacle(Transport transport) {
    if (settings.is_disabled(transport)) return "HALOCLINE_DISABLE names it";
    if (transport == Transport::nccl) return start_nccl();
    if (transport == Transport::peer && gpu_ranks_ == 0) return "no rank has a GPU";
    if (transport == Transport::peer && !time_sliced.empty()) {
      return time_sliced + ", so a waiting kernel would cost a time slice (start nvidia-cuda-mps-control -d)";
    }
    if (transport == Transport::mpi && gpu_ranks_ > 0 && mpi_probe().gpu_aware != Answer::yes) {
      return cat(mpi_probe().gpu_aware == Answer::no ? "this MPI is not GPU-aware: "
                                                     : "this MPI is not known to be GPU-aware: ",
                 mpi_probe().evidence);
    }
    return {};
  }

  std::string start_nccl() {
    if (gpu_ranks_ == 0) return "no rank has a GPU";
    if (nccl_) return {};
    try {
      control.agree(nccl_version() == 0 ? "this program was built without NCCL" : "");
      control.require_same("the version of NCCL", cat(nccl_version()));
      const bool refused = !topology.nccl_duplicates().empty() && !nccl_allows_shared_gpus();
      control.agree(refused
                        ? topology.nccl_duplicates() +
                              ", which NCCL refuses (from 2.30.3 on, NCCL_MULTI_RANK_GPU_ENABLE=1 allows it)"
                        : "");
      nccl_ = std::make_shared<NcclCommunicators>(control, settings.devices, first_nccl_rank_, gpu_ranks_);
    } catch (const SetupError& error) {
      return error.what();
    }
    return {};
  }

  int gpu_ranks_ = 0;
  int first_nccl_rank_ = 0;
  std::uint64_t watches_ = 1;
  std::optional<MpiProbe> probe_;
  std::array<std::optional<std::string>, transport_names.size()> obstacles_;
  std::shared_ptr<NcclCommunicators> nccl_;
};

}  // namespace halocline::detail
