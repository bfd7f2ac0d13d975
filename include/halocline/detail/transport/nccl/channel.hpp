// One NCCL group for each exchange: all sends and receives, or a collective.
#pragma once

#include <halocline/detail/transport/nccl/progress.hpp>

namespace halocline::detail {

class NcclChannel final : public Channel {
 public:
  NcclChannel(const PlanResources& plan, std::optional<Collective> collective)
      : plan_(plan), nccl_(plan.context.nccl()), collective_(collective) {}
  ~NcclChannel() override { forget_progress(); }

  void prepare(std::vector<ChannelMessage> messages) override {
    messages_ = std::move(messages);
    forget_progress();
    const Context& context = plan_.context;
    Scratch words[max_local_ranks];
    context.control.collectively([&] {
      for (int local = 0; local < context.local_size(); ++local) {
        std::vector<int> peers;
        for (const ChannelMessage& message : messages_) {
          const int peer = message.peer.rank;
          if (message.local == local && std::count(peers.begin(), peers.end(), peer) == 0)
            peers.push_back(peer);
        }
        if (peers.empty() && !collective_) continue;
        words[local].reserve(context.device(local),
                             collective_ ? static_cast<std::size_t>(collective_->bytes) : messages_.size());
        progress_.emplace_back(local, std::make_shared<NcclProgress>(context.device(local), nccl_, peers));
        plan_.watch.add(progress_.back().second);
      }
    });
    context.control.collectively([&] { context.control.blocking([&] { connect(words); }); });
  }

  void start(const Call& call) override { run(call, messages_); }
  void finish(const Call& /*call*/) override {}

 private:
  // NCCL connects and allocates on first use, which would block an exchange or spoil a capture. A byte for
  // each message connects the peers; registered memory is mapped on first use, and a collective picks its
  // algorithm by size, so those run in full.
  void connect(const Scratch* words) {
    std::vector<Bases> bases(static_cast<std::size_t>(plan_.context.local_size()));
    for (std::size_t local = 0; local < bases.size(); ++local)
      bases[local] = {{words[local].data(), words[local].data()}};
    std::vector<ChannelMessage> bytes = messages_;
    for (std::size_t i = 0; i < bytes.size(); ++i) {
      if (bytes[i].is_scratch) continue;
      bytes[i].array = 0;
      bytes[i].offset = static_cast<std::int64_t>(i);
      bytes[i].bytes = 1;
    }
    run({.streams = plan_.streams, .bases = bases.data()}, bytes);
    for (const auto& [local, progress] : progress_) {
      plan_.context.control.await(plan_.context.device(local), plan_.streams[local]);
    }
  }

  void run(const Call& call, const std::vector<ChannelMessage>& messages) {
    if (progress_.empty()) return;
    const bool marked = !call.capturing || plan_.watch.group->timeout > 0;
    for (const auto& [local, progress] : progress_)
      progress->before(call.streams[local], marked && call.capturing);
    {
      // A default stream means the current device's, and NCCL may wait for other ranks in here.
      const DeviceGuard guard(plan_.context.device(progress_.front().first));
      const HostWait wait(plan_.watch);
      nccl_->group([&] {
        for (const ChannelMessage& message : messages) post(call, message);
        for (std::size_t i = 0; collective_ && i < progress_.size(); ++i)
          post_collective(call, progress_[i].first);
      });
    }
    for (std::size_t i = 0; marked && i < progress_.size(); ++i) {
      progress_[i].second->after(call.streams[progress_[i].first], call.capturing);
    }
  }

  void post([[maybe_unused]] const Call& call, const ChannelMessage& message) const {
    [[maybe_unused]] const auto bytes = static_cast<std::size_t>(message.bytes);
    [[maybe_unused]] NcclHandle comm = (*nccl_)[message.local];
    if (message.is_send) {
      HALOCLINE_NCCL(ncclSend(call.address(message), bytes, ncclInt8, message.peer.nccl_rank, comm,
                              call.streams[message.local]));
    } else {
      HALOCLINE_NCCL(ncclRecv(call.address(message), bytes, ncclInt8, message.peer.nccl_rank, comm,
                              call.streams[message.local]));
    }
  }

  void post_collective([[maybe_unused]] const Call& call, [[maybe_unused]] int local) const {
#if HALOCLINE_HAS_NCCL
    constexpr ncclDataType_t types[] = {ncclInt8,  ncclFloat32, ncclFloat64, ncclInt32,
                                        ncclInt64, ncclUint32,  ncclUint64};
    constexpr ncclRedOp_t ops[] = {ncclSum, ncclMin, ncclMax};
    const auto [kind, bytes, scalar, root] = collective_.value();
    std::byte* const* arrays = call.bases[local].of;
    if (kind == Collective::Kind::all_reduce) {
      HALOCLINE_NCCL(ncclAllReduce(arrays[0], arrays[1], static_cast<std::size_t>(bytes / size_of(scalar)),
                                   types[static_cast<int>(scalar)], ops[static_cast<int>(call.op)],
                                   (*nccl_)[local], call.streams[local]));
    } else {
      HALOCLINE_NCCL(ncclBroadcast(arrays[0], arrays[0], static_cast<std::size_t>(bytes), ncclInt8, root,
                                   (*nccl_)[local], call.streams[local]));
    }
#endif
  }

  void forget_progress() {
    for (const auto& [local, progress] : progress_) plan_.watch.remove(progress);
    progress_.clear();
  }

  const PlanResources& plan_;
  std::shared_ptr<NcclCommunicators> nccl_;
  std::optional<Collective> collective_;
  std::vector<ChannelMessage> messages_;
  std::vector<std::pair<int, std::shared_ptr<NcclProgress>>> progress_;  // of the local ranks that take part
};

}  // namespace halocline::detail
