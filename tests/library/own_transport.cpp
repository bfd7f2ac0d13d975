// A small transport, to show that one file is enough. HALOCLINE_TEST_OWN_TRANSPORT=1 adds it to the table,
// and the other tests then run on it. It copies each message to the host, and sends it there.
#include <halocline/detail/transport/backends.hpp>

namespace testing::own_transport {

namespace hc = halocline;
using namespace halocline::detail;

class CopyingChannel final : public Channel {
 public:
  using Channel::Channel;

  void connect(Vector<ChannelWork> work, const Bases* /*bases*/) override {
    messages_ = in_matching_order(work);
    copies_.clear();
    for (const ChannelMessage& message : messages_)
      copies_.emplace_back(static_cast<std::size_t>(message.bytes));
    requests_.resize(messages_.size());
  }

  void start(const Call& /*call*/) override {}

  void finish(const Call& call) override {
    const ProcessGroup& group = context().group;
    for (std::size_t i = 0; i < messages_.size(); ++i) {
      const int bytes = static_cast<int>(messages_[i].bytes);
      const int process = group.process_of(messages_[i].peer.rank);
      if (messages_[i].is_send) {
        copy(call, i, call.address(messages_[i]), copies_[i].data());
        HALOCLINE_MPI(
            MPI_Isend(copies_[i].data(), bytes, MPI_BYTE, process, plan().tag, group.mpi(), &requests_[i]));
      } else {
        HALOCLINE_MPI(
            MPI_Irecv(copies_[i].data(), bytes, MPI_BYTE, process, plan().tag, group.mpi(), &requests_[i]));
      }
    }
    const HostWait watched(plan().watch);
    for (std::size_t i = 0; i < messages_.size(); ++i) {
      group.wait_until([&] { return ProcessGroup::finished(requests_[i]); });
      if (!messages_[i].is_send && !call.abandoned)
        copy(call, i, copies_[i].data(), call.address(messages_[i]));
    }
  }

 private:
  void copy(const Call& call, std::size_t i, const std::byte* from, std::byte* to) const {
    const int local = messages_[i].local;
    copy_bytes(context().device(local), call.streams[local], from, to, copies_[i].size());
    hc::synchronize(context().device(local), call.streams[local]);
  }

  std::vector<ChannelMessage> messages_;
  std::vector<std::vector<std::byte>> copies_;
  std::vector<MPI_Request> requests_;
};

class CopyingBackend final : public Backend {
 public:
  using Backend::Backend;

  std::unique_ptr<Channel> make_channel(const PlanResources& plan,
                                        const std::optional<Collective>& collective) override {
    if (collective) throw hc::Error("it has no collectives");
    return std::make_unique<CopyingChannel>(plan);
  }
};

[[maybe_unused]] const bool added = [] {
  if (!env("HALOCLINE_TEST_OWN_TRANSPORT")) return false;
  transport_table().push_back({.id = static_cast<hc::Transport>(9),
                               .name = "copying",
                               .thread_level = MPI_THREAD_FUNNELED,
                               .cost = [](const TrafficSummary&) { return TransportEntry::last_resort; },
                               .make = make_backend<CopyingBackend>});
  return true;
}();

}  // namespace testing::own_transport
