// The nccl transport's entry in the table, and its start.
#pragma once

#include <halocline/detail/transport/backends.hpp>
#include <halocline/detail/transport/nccl/collective.hpp>
#include <halocline/detail/transport/nccl/messages.hpp>

namespace halocline::detail {

class NcclBackend final : public Backend {
 public:
  explicit NcclBackend(Context& context) : Backend(context) {
    if (context.settings.adopted.empty()) return;
    context.group.collectively([&] {
      for (int local = 0; local < context.local_size(); ++local) check_adopted(local);
    });
    state_.communicators = shared<NcclCommunicators>(context.settings.devices, context.settings.adopted);
    note_start();
  }

  std::string why_not(bool /*inside_nodes*/) override {
    if (state_.obstacle) return *state_.obstacle;
    context_.group.step("starting NCCL");
    try {
      start();
    } catch (const SetupError& error) {
      state_.obstacle = error.what();
    }
    return *state_.obstacle;
  }

  std::unique_ptr<Channel> make_channel(const PlanResources& plan,
                                        const std::optional<Collective>& collective) override {
    if (collective) return std::unique_ptr<Channel>(new NcclCollective(plan, state_, *collective));
    return std::unique_ptr<Channel>(new NcclMessages(plan, state_));
  }

  [[nodiscard]] const std::shared_ptr<NcclCommunicators>& communicators() const {
    return state_.communicators;
  }

 private:
  void check_adopted(int local) const {
    [[maybe_unused]] NcclHandle handle = context_.settings.adopted[local];
    const Device device = context_.device(local);
    if (!device.is_gpu()) return;
    int size = 0;
    int number = 0;
    int ordinal = 0;
    HALOCLINE_NCCL(ncclCommCount(handle, &size));
    HALOCLINE_NCCL(ncclCommUserRank(handle, &number));
    HALOCLINE_NCCL(ncclCommCuDevice(handle, &ordinal));
    if (size == context_.gpu_ranks() && number == context_.gpu_rank(local) && ordinal == device.ordinal())
      return;
    misuse("rank ", context_.rank(local), " adopts an NCCL communicator in which it is rank ", number, " of ",
           size, " on GPU ", ordinal, ", but it must be rank ", context_.gpu_rank(local), " of ",
           context_.gpu_ranks(), " on ", to_string(device));
  }

  // Collective. Names two ranks that NCCL would find on one GPU of one host, if there are any.
  [[nodiscard]] std::string find_duplicates() const {
    Map<std::uint64_t, std::uint64_t> ids;  // by process
    const std::array mine{static_cast<std::uint64_t>(context_.group.process()),
                          hash_text(env("NCCL_HOSTID").value_or(""))};
    for (const auto& [process, id] : context_.group.host().all_gather(mine)) ids[process] = id;
    for (const RankOnHost& a : context_.topology.ranks()) {
      for (const RankOnHost& b : context_.topology.ranks()) {
        if (a.rank < b.rank && a.shares_gpu_with(b) && ids[a.process] == ids[b.process])
          return cat("ranks ", a.rank, " and ", b.rank, " share a GPU");
      }
    }
    return {};
  }

  void start() {
    const ProcessGroup& group = context_.group;
    int version = 0;
    group.collectively([&] {
      if (HALOCLINE_HAS_NCCL == 0) throw SetupError("this program was built without NCCL");
      HALOCLINE_NCCL(ncclGetVersion(&version));
    });
    group.require_same("the version of NCCL", cat(version));
    // Each end of a link picks its protocol by its own value, and NCCL does not compare them.
    group.require_same("NCCL_ALLOC_P2P_NET_LL_BUFFERS",
                       context_.one_node || env("NCCL_ALLOC_P2P_NET_LL_BUFFERS") == "1" ? "1" : "0");
    group.require_same("NCCL_NET_SHARED_BUFFERS",
                       context_.one_node || env("NCCL_NET_SHARED_BUFFERS") != "0" ? "1" : "0");
    const std::string duplicates = find_duplicates();
    group.agree(duplicates.empty() || nccl_allows_shared_gpus()
                    ? ""
                    : duplicates +
                          ", which NCCL refuses (from 2.30.3 on, NCCL_MULTI_RANK_GPU_ENABLE=1 allows it)");
    auto communicators = shared<NcclCommunicators>(context_.settings.devices);
    communicators->start(context_);
    state_.communicators = std::move(communicators);
    note_start();
  }

  void note_start() {
    const bool takes_part = context_.first_gpu().is_gpu();
    const auto [some_do, some_do_not] = context_.group.max(std::array<std::int64_t, 2>{
        takes_part && nccl_registers_in_graphs(), takes_part && !nccl_registers_in_graphs()});
    state_.graphs_register = some_do == 0 ? Answer::no : some_do_not == 0 ? Answer::yes : Answer::unknown;
    context_.group.join_at_finalize();
    state_.obstacle = "";
  }

  NcclState state_;
};

inline TransportEntry nccl_entry() {
  return {
      .id = Transport::nccl,
      .name = "nccl",
      .reach = Reach::gpus,
      .blocks_host = false,
      .capturable = true,
      .matches_by_order = true,
      // Where processes take turns on a GPU, each of NCCL's waits costs a time slice.
      .cost =
          [](const TrafficSummary& traffic) {
            return !traffic.gpu || traffic.time_sliced ? TransportEntry::last_resort : traffic.cpu ? 90 : 30;
          },
      .make = make_backend<NcclBackend>};
}

// Hands a local rank's communicator to the application, once NCCL has started.
inline NcclHandle share_nccl_handle(const Backends& backends, int local) {
  auto& backend = static_cast<NcclBackend&>(backends.of(find_transport(Transport::nccl)));
  backend.communicators()->share();
  return (*backend.communicators())[local];
}

}  // namespace halocline::detail
