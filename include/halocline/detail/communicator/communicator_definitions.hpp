// The functions that communicator.hpp declares.
#pragma once

#include <halocline/comm/role_communicator.hpp>
#include <halocline/detail/transport/backends.hpp>
#include <halocline/detail/transport/table_definitions.hpp>

namespace halocline {
HALOCLINE_DEFINE Communicator::Communicator(MPI_Comm comm, const CommunicatorOptions& options) {
  detail::check_user_communicator(comm, "a Communicator");
  detail::Settings settings;
  std::string error;
  try {
    settings = detail::resolve(options);
  } catch (const Error& failure) {
    error = failure.what();
  }
  *this = of(comm, std::move(settings), error);
}

HALOCLINE_DEFINE int Communicator::size() const { return context().group.ranks(); }

HALOCLINE_DEFINE int Communicator::local_size() const { return context().local_size(); }

HALOCLINE_DEFINE int Communicator::rank(int local) const { return context().rank(checked(local)); }

HALOCLINE_DEFINE Device Communicator::device(int local) const { return context().device(checked(local)); }

HALOCLINE_DEFINE int Communicator::process() const { return context().group.process(); }

HALOCLINE_DEFINE int Communicator::processes() const { return context().group.processes(); }

HALOCLINE_DEFINE int Communicator::process_of(int rank) const {
  if (rank < 0 || rank >= size()) detail::misuse("there is no rank ", rank, " among ", size());
  return context().group.process_of(rank);
}

HALOCLINE_DEFINE MPI_Comm Communicator::mpi() const { return context().group.mpi(); }

HALOCLINE_DEFINE std::string Communicator::why_not(Transport transport) const {
  return transport == Transport::automatic
             ? ""
             : context().backends->why_not(detail::find_transport(transport), true);
}

HALOCLINE_DEFINE const MpiProbe& Communicator::mpi_probe() const {
  return detail::mpi_probe_of(*context().backends);
}

HALOCLINE_DEFINE detail::NcclHandle Communicator::nccl(int local) const {
  const std::string reason = why_not(Transport::nccl);
  if (!reason.empty()) throw SetupError("NCCL cannot be used: " + reason);
  return detail::share_nccl_handle(*context().backends, checked(local));
}

HALOCLINE_DEFINE std::vector<RankInfo> Communicator::gather_rank_info() const {
  struct Entry {
    detail::RankOnHost place;
    int node;
    detail::FixedText host;
  };
  context().group.step("in Communicator::gather_rank_info");
  detail::Vector<Entry> mine;
  for (int local = 0; local < local_size(); ++local) {
    mine.push_back({context().topology.find(rank(local)), context().topology.node(),
                    detail::FixedText(detail::host_name())});
  }
  detail::Vector<Entry> entries(static_cast<std::size_t>(size()));
  context().group.gather_from_ranks(mine.data(), entries.data(), sizeof(Entry));
  std::vector<RankInfo> all;
  for (const auto& [place, node, host] : entries) {
    const bool gpu = place.ordinal >= 0;
    all.push_back({place.rank, place.process, node, host.text,
                   gpu ? Device::gpu(place.ordinal) : Device::cpu(),
                   gpu ? detail::gpu::to_text(place.uuid) : "", place.mps});
  }
  return all;
}

HALOCLINE_DEFINE std::optional<Communicator> Communicator::split(const PerRank<int>& colors, int key) const {
  detail::Settings settings = inherited();
  int color = MPI_UNDEFINED;
  detail::collectively(*this, "in Communicator::split", [&] {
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
  const detail::ProcessGroup part = context().group.split(color, key);
  if (color == MPI_UNDEFINED) return std::nullopt;
  return of(part.mpi(), std::move(settings));
}

HALOCLINE_DEFINE Communicator Communicator::on_host() const {
  context().group.step("in Communicator::on_host");
  detail::Settings settings = inherited();
  settings.devices.resize(static_cast<std::size_t>(local_size()));
  settings.transport = Transport::automatic;
  settings.disabled = 0;
  settings.dump_plans.clear();
  return of(mpi(), std::move(settings));
}

HALOCLINE_DEFINE void Communicator::barrier() const {
  context().group.step("in Communicator::barrier");
  context().group.compare_calls();
}

HALOCLINE_DEFINE void Communicator::synchronize(const Streams& streams) const {
  detail::expect_per_rank("a stream", streams.size(), local_size());
  for (int local = 0; local < local_size(); ++local) context().group.await(device(local), streams[local]);
  detail::throw_if_failed();
  context().group.confirm_calls(context().settings.devices, streams);
}

HALOCLINE_DEFINE void Communicator::agree(const std::string& error) const {
  context().group.agree(error, detail::agreeing_step);
}

HALOCLINE_DEFINE Communicator Communicator::of(MPI_Comm comm, detail::Settings settings,
                                               const std::string& error) {
  Communicator result;
  result.context_ = detail::shared<detail::Context>(comm, std::move(settings), error);
  result.context_->backends = detail::shared<detail::Backends>(*result.context_);
  return result;
}

HALOCLINE_DEFINE detail::Settings Communicator::inherited() const {
  detail::Settings settings = context().settings;
  settings.devices.clear();
  settings.adopted.clear();
  settings.sharing = context().topology.sharing();
  return settings;
}

HALOCLINE_DEFINE int Communicator::checked(int local) const {
  return static_cast<int>(detail::local_index(local, context().settings.devices.size()));
}

namespace detail {

HALOCLINE_DEFINE void collectively(const Communicator& comm, std::string_view step,
                                   FunctionRef<void()> work) {
  group_of(comm).collectively(work, step);
}

HALOCLINE_DEFINE void require_same(const Communicator& comm, std::string_view step, std::string_view what,
                                   const std::string& value) {
  group_of(comm).require_same(what, value, step);
}

}  // namespace detail
HALOCLINE_DEFINE void detail::check_layout(const Communicator& comm, const RoleLayout& layout) {
  require_same(comm, "checking a RoleLayout", "the roles", to_string(layout));
  if (layout.size() != comm.size())
    throw SetupError(cat("the layout has ", to_string(layout), ", but the communicator has ", comm.size()));
}

HALOCLINE_DEFINE std::optional<Communicator> role_communicator(const Communicator& comm,
                                                               const RoleLayout& layout, Role role) {
  detail::check_layout(comm, layout);
  detail::require_same(comm, "in role_communicator", "the role to make a communicator for", to_string(role));
  PerRank<int> colors;
  for (int local = 0; local < comm.local_size(); ++local)
    colors.push_back(layout.role(comm.rank(local)) == role ? 0 : -1);
  return comm.split(colors);
}

}  // namespace halocline
