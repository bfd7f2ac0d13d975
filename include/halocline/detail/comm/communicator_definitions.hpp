// The functions that communicator.hpp declares.
#pragma once

#include <halocline/comm/communicator.hpp>
#include <halocline/detail/comm/context.hpp>

namespace halocline {

HALOCLINE_DEFINE Communicator::Communicator(MPI_Comm comm, const CommunicatorOptions& options) {
  if (!detail::mpi_running()) {
    detail::misuse("MPI is not running: make a halocline::Runtime, or call MPI_Init, before a Communicator");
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

HALOCLINE_DEFINE int Communicator::size() const { return context_->control.ranks(); }

HALOCLINE_DEFINE int Communicator::local_size() const { return context_->local_size(); }

HALOCLINE_DEFINE int Communicator::rank(int local) const { return context_->rank(checked(local)); }

HALOCLINE_DEFINE Device Communicator::device(int local) const { return context_->device(checked(local)); }

HALOCLINE_DEFINE int Communicator::process() const { return context_->control.process(); }

HALOCLINE_DEFINE int Communicator::processes() const { return context_->control.processes(); }

HALOCLINE_DEFINE int Communicator::process_of(int rank) const {
  if (rank < 0 || rank >= size()) detail::misuse("there is no rank ", rank, " among ", size());
  return context_->control.process_of(rank);
}

HALOCLINE_DEFINE MPI_Comm Communicator::mpi() const { return context_->control.mpi(); }

HALOCLINE_DEFINE detail::NcclHandle Communicator::nccl(int local) const {
  const std::string reason = why_not(Transport::nccl);
  if (!reason.empty()) throw SetupError("NCCL cannot be used: " + reason);
  return (*context_->nccl())[checked(local)];
}

HALOCLINE_DEFINE std::string Communicator::why_not(Transport transport) const {
  return context_->obstacle(transport);
}

HALOCLINE_DEFINE const MpiProbe& Communicator::mpi_probe() const { return context_->mpi_probe(); }

HALOCLINE_DEFINE std::vector<RankInfo> Communicator::gather_rank_info() const {
  struct Entry {
    detail::RankOnNode on_node;
    int node;
    detail::FixedText host;
  };
  std::vector<Entry> mine;
  for (int local = 0; local < local_size(); ++local) {
    mine.push_back({context_->topology.on_node(rank(local)), context_->topology.node(),
                    detail::FixedText(detail::host_name())});
  }
  std::vector<Entry> entries(static_cast<std::size_t>(size()));
  context_->control.gather_from_ranks(mine.data(), entries.data(), sizeof(Entry));
  std::vector<RankInfo> all;
  for (const auto& [on_node, node, host] : entries) {
    const bool gpu = on_node.ordinal >= 0;
    all.push_back({on_node.rank, on_node.process, node, host.text,
                   gpu ? Device::gpu(on_node.ordinal) : Device::cpu(),
                   gpu ? detail::gpu::to_text(on_node.uuid) : "", on_node.mps});
  }
  return all;
}

HALOCLINE_DEFINE std::optional<Communicator> Communicator::split(const PerRank<int>& colors, int key) const {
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
  context_->control.blocking([&] { HALOCLINE_MPI(MPI_Comm_split(mpi(), color, key, part.out())); });
  if (color == MPI_UNDEFINED) return std::nullopt;
  return of(part.get(), std::move(settings));
}

HALOCLINE_DEFINE Communicator Communicator::on_host() const {
  detail::Settings settings = inherited();
  settings.devices.resize(static_cast<std::size_t>(local_size()));
  settings.transport = Transport::automatic;
  settings.disabled = 0;
  settings.dump_plans.clear();
  return of(mpi(), std::move(settings));
}

HALOCLINE_DEFINE void Communicator::barrier() const { context_->control.barrier(); }

HALOCLINE_DEFINE void Communicator::synchronize(const Streams& streams) const {
  detail::expect_per_rank("a stream", streams.size(), local_size());
  for (int local = 0; local < local_size(); ++local) context_->control.await(device(local), streams[local]);
  detail::Watchdog::throw_if_failed();
}

HALOCLINE_DEFINE void Communicator::agree(const std::string& error) const { context_->control.agree(error); }

HALOCLINE_DEFINE void Communicator::collectively(const std::function<void()>& work) const {
  context_->control.collectively(work);
}

HALOCLINE_DEFINE Communicator Communicator::of(MPI_Comm comm, detail::Settings settings) {
  Communicator result;
  result.context_ = std::make_shared<detail::Context>(comm, std::move(settings), "");
  return result;
}

HALOCLINE_DEFINE detail::Settings Communicator::inherited() const {
  detail::Settings settings = context_->settings;
  settings.devices.clear();
  settings.adopted.clear();
  settings.sharing = context_->topology.sharing();
  return settings;
}

HALOCLINE_DEFINE int Communicator::checked(int local) const {
  return static_cast<int>(detail::local_index(local, context_->settings.devices.size()));
}

namespace detail {

HALOCLINE_DEFINE void require_same(const Communicator& comm, std::string_view what,
                                   const std::string& value) {
  context_of(comm)->control.require_same(what, value);
}

HALOCLINE_DEFINE std::vector<SetupMessage> exchange_setup_messages(const Communicator& comm,
                                                                   std::vector<SetupMessage> messages) {
  return context_of(comm)->control.exchange(std::move(messages));
}

HALOCLINE_DEFINE void take_maxima(const Communicator& comm, Span<std::int64_t> values) {
  context_of(comm)->control.all_reduce(values.data(), static_cast<int>(values.size()), MPI_INT64_T, MPI_MAX);
}

HALOCLINE_DEFINE void gather_from_ranks(const Communicator& comm, const void* mine, void* all,
                                        int bytes_each) {
  context_of(comm)->control.gather_from_ranks(mine, all, bytes_each);
}

}  // namespace detail
}  // namespace halocline
