// One direction of a plan, ready to run: a first launch, the messages, and a second launch.
#pragma once

#include <halocline/detail/exchange/accumulation.hpp>
#include <halocline/detail/transport/mpi/channel.hpp>
#include <halocline/detail/transport/nccl/buffer.hpp>
#include <halocline/detail/transport/nccl/channel.hpp>
#include <halocline/detail/transport/over_mpi/host_collective.hpp>
#include <halocline/detail/transport/peer/channel.hpp>
#include <halocline/detail/transport/staged/channel.hpp>

namespace halocline::detail {

// A checked plan, before a transport is chosen.
struct CheckedPlan {
  PlanSpec spec;
  std::vector<std::vector<Link>> links;
  std::vector<std::vector<char>> mpi_can_take;  // by local rank and array
  std::vector<Bases> bases;                     // the arrays of the set-up
};

class Schedule {
 public:
  Schedule(const PlanResources& plan, Direction direction)
      : plan_(plan), direction_(direction), ranks_(static_cast<std::size_t>(plan.context.local_size())) {}

  // Collective. Building again on the same route keeps the buffers and the connections.
  void build(const CheckedPlan& plan, const Route& route) {
    Context& context = plan_.context;
    if (route != route_) {
      peer_.reset();
      wire_.reset();
    }
    route_ = route;
    std::vector<Lowered> lowered;
    context.control.collectively([&] {
      for (int local = 0; local < context.local_size(); ++local) lowered.push_back(lower(plan, local));
    });
    const bool registered = pays_to_register(lowered);
    std::vector<PeerWork> work;
    std::vector<ChannelMessage> messages;
    traffic_ = {.exchanges = 1};
    context.control.collectively([&] {
      for (int local = 0; local < context.local_size(); ++local) {
        Lowered& own = lowered[static_cast<std::size_t>(local)];
        install(plan, local, own, registered);
        work.push_back(std::move(own.before));
        messages.insert(messages.end(), own.messages.begin(), own.messages.end());
        add(traffic_, own.traffic);
      }
    });
    if (route.peer) {
      if (!peer_) peer_ = std::make_unique<PeerChannel>(plan_);
      peer_->connect(std::move(work), plan.bases.data());
    }
    const bool empty_collective = plan.spec.collective && plan.spec.collective->bytes == 0;
    if (route.wire == Transport::automatic || empty_collective) return;
    if (!wire_) wire_ = make_wire(plan.spec.collective);
    wire_->prepare(in_matching_order(messages));
    uses_wire_ = !messages.empty() || plan.spec.collective;
  }

  // Never blocks.
  void start(const Call& call) {
    for (const Rank& each : ranks_) {
      if (call.capturing && each.registered) each.registered->mark_captured();
    }
    pack(call);
    if (wire_ && uses_wire_) wire_->start(call);
  }

  void finish(const Call& call) {
    if (wire_ && uses_wire_) wire_->finish(call);
    unpack(call);
  }

  // On the peer transport this launch also signals, waits and unpacks.
  void pack(const Call& call) {
    for (int local = 0; local < call.streams.size(); ++local) {
      if (peer_ && (*peer_)[local].has_links()) {
        (*peer_)[local].run(call.streams[local], call.bases[local]);
      } else {
        rank(local).before.run(call.streams[local], call.bases[local]);
      }
    }
  }

  void unpack(const Call& call) {
    for (int local = 0; local < call.streams.size(); ++local) {
      rank(local).after.run(call.streams[local], call.bases[local]);
      rank(local).accumulation.run(call.streams[local], call.bases[local], call.op);
    }
  }

  [[nodiscard]] const PlanCounters& traffic() const { return traffic_; }

  [[nodiscard]] bool gives_to_mpi(int local, int array) const {
    const std::vector<int>& arrays = ranks_[static_cast<std::size_t>(local)].arrays_given_to_mpi;
    return std::count(arrays.begin(), arrays.end(), array) > 0;
  }

  [[nodiscard]] std::size_t buffer_bytes() const {
    std::size_t bytes = wire_ ? wire_->buffer_bytes() : 0;
    int local = 0;
    for (const Rank& each : ranks_) {
      bytes += each.buffer.capacity() + each.positions.capacity() + each.accumulation.buffer_bytes();
      bytes += each.registered ? each.registered->bytes() : 0;
      bytes += peer_ ? (*peer_)[local++].buffer_bytes() : 0;
    }
    return bytes;
  }

 private:
  struct Rank {
    Scratch buffer;
    std::unique_ptr<NcclBuffer> registered;  // in place of `buffer`
    Scratch positions;
    CopyList before;
    CopyList after;
    Accumulation accumulation;
    std::vector<int> arrays_given_to_mpi;
  };

  Rank& rank(int local) { return ranks_[static_cast<std::size_t>(local)]; }

  Lowered lower(const CheckedPlan& plan, int local) {
    const auto index = static_cast<std::size_t>(local);
    const auto positions = upload_positions(plan.spec.ranks[index], local);
    const bool wire_does_it = plan.spec.collective && !route_.peer;
    return Lowering::run(
        {plan_.context, local, plan.spec, route_, direction_, plan.mpi_can_take[index], positions},
        wire_does_it ? no_links_ : plan.links[index]);
  }

  // Collective. NCCL wants all buffers registered or none, so every message must be in the plan's own. The
  // gain was measured inside a node only. An adopted communicator may be gone before a graph lets go of the
  // buffer.
  bool pays_to_register(const std::vector<Lowered>& lowered) const {
    constexpr std::int64_t large = 256 << 10;
    const Context& context = plan_.context;
    if (route_.wire != Transport::nccl || !context.one_node || !context.settings.adopted.empty())
      return false;
    std::array<std::int64_t, 2> most{};
    auto& [largest, in_place] = most;
    for (const Lowered& each : lowered) {
      for (const ChannelMessage& message : each.messages) {
        largest = std::max(largest, message.bytes);
        if (message.array != Lowered::buffer) in_place = 1;
      }
    }
    most = context.control.max(most);
    return largest >= large && in_place == 0;
  }

  std::byte* reserve(int local, std::size_t bytes, bool registered) {
    Rank& own = rank(local);
    const Device device = plan_.context.device(local);
    if (own.registered && (!registered || own.registered->bytes() < bytes)) own.registered.reset();
    if (!registered || bytes == 0) return own.buffer.reserve(device, bytes);
    if (!own.registered)
      own.registered = std::make_unique<NcclBuffer>(device, plan_.context.nccl(), local, bytes);
    return own.registered->data();
  }

  void install(const CheckedPlan& plan, int local, Lowered& lowered, bool registered) {
    const Device device = plan_.context.device(local);
    const Stream stream = plan_.streams[local];
    std::byte* buffer = reserve(local, static_cast<std::size_t>(lowered.buffer_bytes), registered);
    lowered.place_buffer(buffer);
    for (ChannelMessage& message : lowered.messages) message.is_scratch = registered;
    Rank& own = rank(local);
    own.before.assign(device, stream,
                      lowered.before.links.empty() ? lowered.before.local : std::vector<Copy>());
    own.after.assign(device, stream, lowered.after);
    own.accumulation.assign(device, stream, plan.spec.ranks[static_cast<std::size_t>(local)],
                            lowered.contributions, buffer, plan.spec.collective.has_value());
    own.arrays_given_to_mpi = lowered.arrays_given_to_mpi;
  }

  // Copies each index list to the device once, however many parts share it.
  std::map<const std::int64_t*, const std::int64_t*> upload_positions(const RankSpec& spec, int local) {
    std::vector<std::int64_t> all;
    std::map<const std::int64_t*, const std::int64_t*> places;
    std::vector<const std::vector<std::int64_t>*> lists;
    for (const std::vector<Part>* parts : {&spec.sends, &spec.receives}) {
      for (const Part& part : *parts) {
        if (!part.positions || !places.emplace(part.positions->data(), nullptr).second) continue;
        lists.push_back(part.positions.get());
        all.insert(all.end(), part.positions->begin(), part.positions->end());
      }
    }
    const std::int64_t* place =
        rank(local).positions.upload(plan_.context.device(local), plan_.streams[local], all);
    for (const std::vector<std::int64_t>* list : lists) {
      places[list->data()] = place;
      place += list->size();
    }
    return places;
  }

  // By sender, then receiver: the order in which the process at the other end lists them too.
  [[nodiscard]] std::vector<ChannelMessage> in_matching_order(
      const std::vector<ChannelMessage>& messages) const {
    std::multimap<std::pair<int, int>, const ChannelMessage*> order;
    for (const ChannelMessage& message : messages) {
      const int own = plan_.context.rank(message.local);
      order.emplace(message.is_send ? std::pair(own, message.peer.rank) : std::pair(message.peer.rank, own),
                    &message);
    }
    std::vector<ChannelMessage> sorted;
    for (const auto& [ends, message] : order) sorted.push_back(*message);
    return sorted;
  }

  [[nodiscard]] std::unique_ptr<Channel> make_wire(const std::optional<Collective>& collective) const {
    if (route_.wire == Transport::nccl) return std::make_unique<NcclChannel>(plan_, collective);
    if (collective) return std::make_unique<HostCollective>(plan_, *collective);
    if (route_.wire == Transport::mpi) return std::make_unique<MpiChannel>(plan_);
    return std::make_unique<StagedChannel>(plan_);
  }

  const PlanResources& plan_;
  Direction direction_;
  Route route_;
  std::vector<Rank> ranks_;
  const std::vector<Link> no_links_;
  std::unique_ptr<PeerChannel> peer_;
  std::unique_ptr<Channel> wire_;
  bool uses_wire_ = false;
  PlanCounters traffic_;
};

}  // namespace halocline::detail
