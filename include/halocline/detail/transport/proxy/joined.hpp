// Carries the bundles of a plan. Each lies in the node's shared memory, where its members and its relay, the
// process that runs MPI on it, take turns: the members fill it and the relay sends it, or the relay receives
// it and the members empty it.
#pragma once

#include <halocline/detail/transport/proxy/bundles.hpp>
#include <halocline/detail/transport/proxy/endpoint.hpp>
#include <halocline/detail/transport/proxy/node_groups.hpp>

namespace halocline::detail {

class JoinedMessages {
 public:
  // A mailbox of this process, and its place in a bundle.
  struct Share {
    Mailbox* mailbox;
    std::int64_t at;
    bool done = false;
  };

  // Joins nothing.
  JoinedMessages() = default;

  // Collective.
  JoinedMessages(const PlanResources& plan, const Vector<ProxyEndpoint*>& endpoints, const NodeGroups& groups)
      : comm_(groups.relays.mpi()), tag_(plan.tag) {
    Vector<Crossing> mine;
    Map<std::pair<int, int>, Mailbox*> mailboxes;  // by sender and receiver
    for (ProxyEndpoint* endpoint : endpoints) {
      for (ProxyLink& link : endpoint->links()) {
        if (link.node == plan.context.topology.node()) continue;
        mine.push_back({link.node, 1, link.rank, link.peer, link.outbox.bytes()});
        mine.push_back({link.node, 0, link.peer, link.rank, link.inbox.bytes()});
        mailboxes[{link.rank, link.peer}] = &link.outbox;
        mailboxes[{link.peer, link.rank}] = &link.inbox;
      }
    }
    const ProcessGroup& group = plan.context.group;
    std::int64_t size = 0;
    for (const Bundle& bundle : find_bundles(gather(groups.node, mine))) {
      Passage passage{
          .outgoing = bundle.outgoing,
          .is_relay = group.process_of(bundle.outgoing ? bundle.from : bundle.to) == group.process(),
          .other_relay = group.process_of(bundle.outgoing ? bundle.to : bundle.from),
          .members = bundle.members.size(),
          .at = size};
      for (const Crossing& member : bundle.members) {
        Mailbox* const* const own = mailboxes.find({member.from, member.to});
        if (own != nullptr) passage.shares.push_back({*own, passage.bytes});
        passage.bytes += static_cast<int>(member.bytes);
      }
      size += header + round_up(passage.bytes, Mailbox::line);
      if (!passage.shares.empty()) passages_.push_back(passage);
    }
    shared_ = groups.share_memory(group, size);
  }

  // Null if the mailbox travels alone.
  [[nodiscard]] const Share* share_of(const Mailbox& mailbox) const {
    for (const Passage& passage : passages_) {
      for (const Share& share : passage.shares) {
        if (share.mailbox == &mailbox) return &share;
      }
    }
    return nullptr;
  }

  // --- For the proxy thread.

  void begin() {
    ++exchanges_;
    for (Passage& passage : passages_) {
      for (Share& share : passage.shares) share.done = false;
    }
  }

  // Returns whether this process has done its part as a relay.
  bool progress() {
    bool over = true;
    for (Passage& passage : passages_) {
      if (passage.outgoing) take_members_turn(passage);
      if (passage.is_relay) over = take_relays_turn(passage) && over;
      if (!passage.outgoing) take_members_turn(passage);
    }
    return over;
  }

 private:
  // Before a bundle's bytes lie two counts of the turns that have been taken, each on a line of its own.
  static constexpr std::int64_t header = 2 * Mailbox::line;
  enum class Turns { of_members, of_relay };

  // A bundle in which this process has a share.
  struct Passage {
    bool outgoing;
    bool is_relay;
    int other_relay;
    std::uint64_t members;
    std::int64_t at;  // in the shared memory
    int bytes = 0;
    Vector<Share> shares{};
    MPI_Request request = MPI_REQUEST_NULL;
  };

  // Collective. Pads the lists with empty crossings.
  static Vector<Crossing> gather(const ProcessGroup& node, Vector<Crossing> mine) {
    mine.resize(static_cast<std::size_t>(node.reduce(static_cast<int>(mine.size()), MPI_MAX)));
    Vector<Crossing> all(mine.size() * static_cast<std::size_t>(node.processes()));
    node.gather_from_ranks(mine.data(), all.data(), static_cast<int>(mine.size() * sizeof(Crossing)));
    return all;
  }

  [[nodiscard]] std::byte* data(const Passage& passage) const {
    return static_cast<std::byte*>(shared_.get()) + passage.at + header;
  }
  [[nodiscard]] std::atomic_ref<std::uint64_t> turns(const Passage& passage, Turns whose) const {
    return std::atomic_ref(
        *reinterpret_cast<std::uint64_t*>(data(passage) - header + static_cast<int>(whose) * Mailbox::line));
  }

  void take_members_turn(Passage& passage) const {
    if (turns(passage, Turns::of_relay).load() != exchanges_ - (passage.outgoing ? 1 : 0)) return;
    for (auto& [mailbox, at, done] : passage.shares) {
      if (done || (passage.outgoing && mailbox->packed() < mailbox->bytes())) continue;
      std::byte* place = data(passage) + at;
      std::copy_n(passage.outgoing ? mailbox->data() : place, mailbox->bytes(),
                  passage.outgoing ? place : mailbox->data());
      ++turns(passage, Turns::of_members);
      done = true;
    }
  }

  bool take_relays_turn(Passage& passage) const {
    if (turns(passage, Turns::of_relay).load() == exchanges_) return true;
    if (passage.request == MPI_REQUEST_NULL) {
      const std::uint64_t due = passage.members * (exchanges_ - (passage.outgoing ? 0 : 1));
      if (turns(passage, Turns::of_members).load() != due) return false;
      const auto post = [&](auto call) {
        return call(data(passage), passage.bytes, MPI_BYTE, passage.other_relay, tag_, comm_,
                    &passage.request);
      };
      HALOCLINE_MPI(passage.outgoing ? post(MPI_Isend) : post(MPI_Irecv));
    }
    if (!ProcessGroup::finished(passage.request)) return false;
    turns(passage, Turns::of_relay) = exchanges_;
    return true;
  }

  MPI_Comm comm_ = MPI_COMM_NULL;
  int tag_ = 0;
  std::shared_ptr<void> shared_;
  Vector<Passage> passages_;
  std::uint64_t exchanges_ = 0;
};

}  // namespace halocline::detail
