// A group of ranks that can make plans together.
#pragma once

#include <halocline/comm/context.hpp>

namespace halocline {

class Communicator;

namespace detail {
inline const std::shared_ptr<Context>& context_of(const Communicator& comm);
}

/// The ranks of an MPI communicator's processes. A rank is a GPU, or the CPU; a process may own several,
/// numbered one after the other. Copies are cheap and share their state. Use it from one thread at a time.
///
/// A function marked collective must be called by every process, in the same order.
class Communicator {
 public:
  /// Collective. Works on a duplicate of `comm`, so the application's messages and error handler are left
  /// alone.
  explicit Communicator(MPI_Comm comm, const CommunicatorOptions& options = {}) {
    if (!detail::mpi_running()) {
      detail::misuse(
          "MPI is not running: make a halocline::Runtime, or call MPI_Init, before a Communicator");
    }
    if (comm == MPI_COMM_NULL) detail::misuse("a Communicator cannot be made from MPI_COMM_NULL");
    int is_inter = 0;
    HALOCLINE_MPI(MPI_Comm_test_inter(comm, &is_inter));
    if (is_inter != 0)
      detail::misuse("a Communicator cannot be made from an inter-communicator: use MPI_Intercomm_merge");
    detail::Settings settings;
    std::string error;
    try {
      settings = detail::resolve(options);
    } catch (const Error& failure) {
      error = failure.what();
    }
    context_ = std::make_shared<detail::Context>(comm, std::move(settings), error);
  }

  /// The number of ranks in all processes.
  [[nodiscard]] int size() const { return control().ranks(); }
  /// The number of ranks that this process owns.
  [[nodiscard]] int local_size() const { return context_->local_size(); }
  /// The number, across the job, of one of this process's ranks.
  [[nodiscard]] int rank(int local = only_rank) const { return context_->rank(checked(local)); }
  /// The device of one of this process's ranks.
  [[nodiscard]] Device device(int local = only_rank) const { return context_->device(checked(local)); }
  /// This process's rank in the MPI communicator.
  [[nodiscard]] int process() const { return control().process(); }
  /// The size of the MPI communicator.
  [[nodiscard]] int processes() const { return control().processes(); }
  /// The process that owns `rank`.
  [[nodiscard]] int process_of(int rank) const {
    if (rank < 0 || rank >= size()) detail::misuse("there is no rank ", rank, " among ", size());
    return control().process_of(rank);
  }
  /// The duplicate MPI communicator, for collectives. Its tags belong to the library.
  [[nodiscard]] MPI_Comm mpi() const { return control().mpi(); }

  /// Collective. The `ncclComm_t` of a rank, made on first use; null for a rank on the CPU. Throws SetupError
  /// where NCCL cannot run.
  [[nodiscard]] detail::NcclHandle nccl(int local = only_rank) const {
    const std::string reason = why_not(Transport::nccl);
    if (!reason.empty()) throw SetupError("NCCL cannot be used: " + reason);
    return (*context_->nccl())[checked(local)];
  }

  /// Collective. Why `transport` cannot run between these ranks; empty if it can.
  [[nodiscard]] std::string why_not(Transport transport) const { return context_->obstacle(transport); }
  /// Collective. Whether MPI takes GPU pointers, and the evidence.
  [[nodiscard]] const MpiProbe& mpi_probe() const { return context_->mpi_probe(); }

  /// Collective. Where every rank runs.
  [[nodiscard]] std::vector<RankInfo> gather_rank_info() const {
    struct Entry {
      detail::Resident resident;
      int node;
      detail::Label host;
    };
    std::vector<Entry> mine;
    for (int local = 0; local < local_size(); ++local) {
      mine.push_back({context_->topology.resident(rank(local)), context_->topology.node(),
                      detail::Label(detail::host_name())});
    }
    std::vector<RankInfo> all;
    for (const auto& [resident, node, host] : control().all_gather_ranks(mine.data())) {
      const bool gpu = resident.ordinal >= 0;
      all.push_back({resident.rank, resident.process, node, host.text,
                     gpu ? Device::gpu(resident.ordinal) : Device::cpu(),
                     gpu ? detail::gpu::to_text(resident.uuid) : "", resident.mps});
    }
    return all;
  }

  /// Collective. Ranks of one colour form a Communicator, ordered by `key` and then as they are here. The
  /// ranks of one process stay together, and must have the same colour or a negative one, which leaves a rank
  /// out. A process with no rank left gets nothing.
  [[nodiscard]] std::optional<Communicator> split(const PerRank<int>& colors, int key = 0) const {
    detail::Settings settings = inherited();
    int color = MPI_UNDEFINED;
    collectively([&] {
      detail::expect_per_rank("a colour", colors.size(), local_size());
      for (int local = 0; local < local_size(); ++local) {
        if (colors[local] < 0) continue;
        if (color != MPI_UNDEFINED && color != colors[local]) {
          detail::misuse("rank ", rank(local), " has the colour ", colors[local],
                         ", but another rank of its process has ", color,
                         ": split once for each colour, with -1 for the other ranks");
        }
        color = colors[local];
        settings.devices.push_back(device(local));
      }
    });
    detail::OwnedMpiComm part;
    control().blocking([&] { HALOCLINE_MPI(MPI_Comm_split(mpi(), color, key, part.out())); });
    if (color == MPI_UNDEFINED) return std::nullopt;
    return of(part.get(), std::move(settings));
  }

  /// Collective. The same ranks on the CPU, for plans over host memory.
  [[nodiscard]] Communicator on_host() const {
    detail::Settings settings = inherited();
    settings.devices.resize(static_cast<std::size_t>(local_size()));
    settings.transport = Transport::automatic;
    settings.disabled = 0;
    settings.dump_plans.clear();
    return of(mpi(), std::move(settings));
  }

  /// Collective. Returns when every process has called it. It does not wait for streams.
  void barrier() const { control().barrier(); }

  /// Blocks until the streams are empty, or throws TimeoutError when the watchdog has given up on a rank.
  void synchronize(const Streams& streams) const {
    detail::expect_per_rank("a stream", streams.size(), local_size());
    for (int local = 0; local < local_size(); ++local) control().await(device(local), streams[local]);
    detail::Watchdog::throw_if_failed();
  }

  /// Collective. If any process passes a text that is not empty, all throw SetupError with the first such
  /// text.
  void agree(const std::string& error) const { control().agree(error); }
  /// Collective. Runs `work`, which must not communicate. If it throws on any process, all throw SetupError.
  void collectively(const std::function<void()>& work) const { control().collectively(work); }

 private:
  friend const std::shared_ptr<detail::Context>& detail::context_of(const Communicator& comm);

  Communicator() = default;

  static Communicator of(MPI_Comm comm, detail::Settings settings) {
    Communicator result;
    result.context_ = std::make_shared<detail::Context>(comm, std::move(settings), "");
    return result;
  }

  [[nodiscard]] detail::Settings inherited() const {
    detail::Settings settings = context_->settings;
    settings.devices.clear();
    settings.adopted.clear();
    settings.sharing = context_->topology.sharing();
    return settings;
  }

  [[nodiscard]] detail::Control& control() const { return context_->control; }
  [[nodiscard]] int checked(int local) const {
    return static_cast<int>(detail::local_index(local, context_->settings.devices.size()));
  }

  std::shared_ptr<detail::Context> context_;
};

inline const std::shared_ptr<detail::Context>& detail::context_of(const Communicator& comm) {
  return comm.context_;
}

}  // namespace halocline
