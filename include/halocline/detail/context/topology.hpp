// Which ranks share this host, and its GPUs. Nothing here grows with the number of nodes.
#pragma once

#include <halocline/detail/core/variables.hpp>
#include <halocline/detail/group/process_group.hpp>

namespace halocline::detail {

struct RankOnHost {
  int rank = -1;
  int process = 0;
  int ordinal = -1;  // -1 on the CPU
  bool mps = false;
  gpu::Uuid uuid{};
  std::uint64_t node_label = 0;  // ranks of one host count as one node only if this is equal too

  [[nodiscard]] bool shares_gpu_with(const RankOnHost& other) const {
    return ordinal >= 0 && other.ordinal >= 0 && uuid == other.uuid;
  }
};

// How the GPUs of this host are shared. A sub-communicator inherits it, since the other ranks are still
// there.
struct Sharing {
  int ranks_per_gpu = 1;
  std::string time_sliced;  // names two processes that take turns on a GPU, if there are any
};

class Topology {
 public:
  // Collective.
  Topology(const ProcessGroup& group, const Vector<Device>& devices, const std::string& node_label,
           Sharing inherited)
      : label_(hash_text(node_label)), sharing_(std::move(inherited)) {
    std::array<RankOnHost, max_local_ranks> mine{};
    group.collectively([&] {
      for (std::size_t i = 0; i < devices.size(); ++i)
        mine[i] = describe(devices[i], group.first_rank() + static_cast<int>(i), group.process());
    });
    const ProcessGroup host = group.host();
    for (const auto& of_process : host.all_gather(mine)) {
      for (const RankOnHost& each : of_process) {
        if (each.rank >= 0) ranks_.push_back(each);
      }
    }
    find_sharing();
    group.collectively([&] { find_fast_links(group.process()); });
    group.share_status(host);
  }

  // The lowest process of this node: the same number for all of its ranks, and for no others.
  [[nodiscard]] int node() const {
    for (const RankOnHost& each : ranks_) {
      if (each.node_label == label_) return each.process;
    }
    return 0;
  }
  [[nodiscard]] const Sharing& sharing() const { return sharing_; }
  [[nodiscard]] const Vector<RankOnHost>& ranks() const { return ranks_; }

  // `rank` must be on this host.
  [[nodiscard]] const RankOnHost& find(int rank) const {
    return *find_if(ranks_, [&](const RankOnHost& each) { return each.rank == rank; });
  }

  // Whether two ranks of this host share a GPU, or CUDA says that NVLink joins theirs. `own` is this
  // process's.
  [[nodiscard]] bool has_fast_link(int own, int other) const {
    return find(own).shares_gpu_with(find(other)) ||
           nvlinks_.contains(std::pair(find(own).ordinal, find(other).uuid));
  }

 private:
  void find_fast_links(int process) {
    for (const RankOnHost& own : ranks_) {
      const auto is_elsewhere = [&](const RankOnHost& other) {
        return other.ordinal >= 0 && !own.shares_gpu_with(other);
      };
      if (own.process != process || own.ordinal < 0 || !any_of(ranks_, is_elsewhere)) continue;
      for (int other = 0, visible = gpu::count(); other < visible; ++other) {
        if (other != own.ordinal && gpu::has_nvlink(own.ordinal, other))
          nvlinks_.emplace_back(own.ordinal, gpu::uuid(other));
      }
    }
  }

  [[nodiscard]] RankOnHost describe(Device device, int rank, int process) const {
    RankOnHost result{.rank = rank, .process = process, .ordinal = device.ordinal(), .node_label = label_};
    if (!device.is_gpu()) return result;
    std::string complaint;
    const int visible = gpu::count(&complaint);
    if (device.ordinal() >= visible) {
      misuse("rank ", rank, " was given ", to_string(device), ", but its process sees ", visible, " GPUs",
             complaint);
    }
    result.uuid = gpu::uuid(device.ordinal());
    result.mps = gpu::under_mps(device.ordinal());
    return result;
  }

  void find_sharing() {
    for (const RankOnHost& a : ranks_) {
      int sharers = 0;
      for (const RankOnHost& b : ranks_) {
        if (!a.shares_gpu_with(b)) continue;
        ++sharers;
        if (sharing_.time_sliced.empty() && a.process < b.process && !(a.mps && b.mps)) {
          sharing_.time_sliced = cat("ranks ", a.rank, " and ", b.rank, " share a GPU without MPS");
        }
      }
      sharing_.ranks_per_gpu = std::max(sharing_.ranks_per_gpu, sharers);
    }
  }

  std::uint64_t label_;
  Sharing sharing_;
  Vector<RankOnHost> ranks_;
  Vector<std::pair<int, gpu::Uuid>> nvlinks_;  // from a GPU of this process
};

}  // namespace halocline::detail
