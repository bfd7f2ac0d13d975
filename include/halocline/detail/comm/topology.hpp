// Which ranks share this node, and its GPUs. Nothing here grows with the number of nodes.
#pragma once

#include <halocline/core/settings.hpp>
#include <halocline/detail/core/variables.hpp>
#include <halocline/detail/group/process_group.hpp>

namespace halocline::detail {

struct RankOnNode {
  int rank = 0;
  int process = 0;
  int ordinal = -1;  // -1 on the CPU
  int pid = 0;
  bool mps = false;
  gpu::Uuid uuid{};
  std::uint64_t node_label = 0;
  std::uint64_t nccl_host = 0;
};

// How the GPUs of this node are shared. A sub-communicator inherits it, since the other ranks are still
// there.
struct Sharing {
  int ranks_per_gpu = 1;
  std::string time_sliced;  // names two processes that take turns on a GPU, if there are any
};

class Topology {
 public:
  Topology(Control& control, const std::vector<Device>& devices, const std::string& node_label,
           Sharing inherited)
      : sharing_(std::move(inherited)) {
    OwnedMpiComm node;
    control.blocking([&] {
      HALOCLINE_MPI(MPI_Comm_split_type(control.mpi(), MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, node.out()));
    });
    std::array<RankOnNode, max_local_ranks> mine{};
    for (RankOnNode& on_node : mine) on_node.rank = -1;
    control.collectively([&] {
      for (std::size_t i = 0; i < devices.size(); ++i) {
        mine[i] =
            describe(devices[i], control.first_rank() + static_cast<int>(i), control.process(), node_label);
      }
    });
    int processes = 0;
    int me = 0;
    HALOCLINE_MPI(MPI_Comm_size(node.get(), &processes));
    HALOCLINE_MPI(MPI_Comm_rank(node.get(), &me));
    ranks_.resize(static_cast<std::size_t>(processes) * mine.size());
    control.complete([&](MPI_Request* request) {
      return MPI_Iallgather(mine.data(), sizeof mine, MPI_BYTE, ranks_.data(), sizeof mine, MPI_BYTE,
                            node.get(), request);
    });
    std::erase_if(ranks_, [](const RankOnNode& on_node) { return on_node.rank < 0; });
    label_ = mine[0].node_label;
    find_sharing();
    open_board(control, node.get(), processes, me);
  }

  // The lowest process of this node: the same number for all of its ranks, and for no others.
  [[nodiscard]] int node() const {
    for (const RankOnNode& on_node : ranks_) {
      if (on_node.node_label == label_) return on_node.process;
    }
    return 0;
  }
  [[nodiscard]] const Sharing& sharing() const { return sharing_; }

  [[nodiscard]] const RankOnNode& on_node(int rank) const {
    return *std::find_if(ranks_.begin(), ranks_.end(), [&](const RankOnNode& r) { return r.rank == rank; });
  }

  // Names two ranks that NCCL would find on one GPU of one host, if there are any.
  [[nodiscard]] const std::string& nccl_duplicates() const { return nccl_duplicates_; }

 private:
  static RankOnNode describe(Device device, int rank, int process, const std::string& node_label) {
    RankOnNode on_node{.rank = rank, .process = process, .ordinal = device.ordinal(), .pid = getpid()};
    on_node.node_label = hash_text(node_label);
    on_node.nccl_host = hash_text(env("NCCL_HOSTID").value_or(""));
    if (!device.is_gpu()) return on_node;
    if (device.ordinal() >= gpu::count()) {
      misuse("rank ", rank, " was given ", to_string(device), ", but its process sees ", gpu::count(),
             " GPUs");
    }
    on_node.uuid = gpu::uuid(device.ordinal());
    on_node.mps = gpu::under_mps(device.ordinal());
    return on_node;
  }

  void find_sharing() {
    for (const RankOnNode& a : ranks_) {
      int sharers = 0;
      for (const RankOnNode& b : ranks_) {
        if (a.ordinal < 0 || b.ordinal < 0 || a.uuid != b.uuid) continue;
        ++sharers;
        if (a.rank >= b.rank) continue;
        const auto pair = [&] { return cat("ranks ", a.rank, " and ", b.rank, " share a GPU"); };
        if (nccl_duplicates_.empty() && a.nccl_host == b.nccl_host) nccl_duplicates_ = pair();
        if (sharing_.time_sliced.empty() && a.process != b.process && !(a.mps && b.mps)) {
          sharing_.time_sliced = pair() + " without MPS";
        }
      }
      sharing_.ranks_per_gpu = std::max(sharing_.ranks_per_gpu, sharers);
    }
  }

  static void open_board(Control& control, MPI_Comm node, int processes, int me) {
    FixedText path(cat("/dev/shm/halocline-", getpid(), "-", static_cast<std::int64_t>(seconds_now() * 1e9)));
    WatchGroup& group = *control.watch().group;
    const auto open = [&] {
      group.board.open(path.text, processes, me, control.first_rank(), group.timeout > 0);
    };
    if (me == 0) open();
    control.complete(
        [&](MPI_Request* request) { return MPI_Ibcast(&path, sizeof path, MPI_BYTE, 0, node, request); });
    if (me != 0) open();
    control.complete([&](MPI_Request* request) { return MPI_Ibarrier(node, request); });
    if (me == 0) unlink(path.text);
  }

  std::vector<RankOnNode> ranks_;
  std::uint64_t label_ = 0;
  Sharing sharing_;
  std::string nccl_duplicates_;
};

}  // namespace halocline::detail
