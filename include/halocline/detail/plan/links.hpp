// Sorts a plan's parts by peer, and checks with each peer that the two ends agree.
#pragma once

#include <halocline/detail/plan/spec.hpp>
#include <halocline/detail/transport/channel.hpp>

namespace halocline::detail {

// The parts that go one way between two ranks, without the empty ones, and the messages that carry them.
struct Flow {
  Vector<Part> parts;
  // Packed: one message, with each part at a multiple of 16 bytes. Otherwise parts that lie side by side at
  // both ends share a message, and starts_message tells where the next begins.
  bool packed = false;
  Vector<char> starts_message;
};

struct Link {
  RemoteRank peer;
  Flow sends;
  Flow receives;
  // What travels in reverse, if the plan has_own_reverse.
  Flow reverse_sends{};
  Flow reverse_receives{};

  [[nodiscard]] const Flow& outgoing(const PlanSpec& plan, Direction direction) const {
    return direction == Direction::forward ? sends : plan.has_own_reverse ? reverse_sends : receives;
  }
  [[nodiscard]] const Flow& incoming(const PlanSpec& plan, Direction direction) const {
    return direction == Direction::forward ? receives : plan.has_own_reverse ? reverse_receives : sends;
  }
};

// Whether a link joins two GPUs of one node.
inline bool is_near(const Context& context, int local, const RemoteRank& peer) {
  return peer.gpu && context.device(local).is_gpu() && peer.node == context.topology.node();
}

// What a rank tells its peer of a part, so that the two can check that they agree.
struct PartSignature {
  std::uint64_t key = 0;
  std::int64_t count = 0;
  std::int64_t element_size = 0;
  std::uint64_t type_hash = 0;
  FixedText type;
  FixedText shape;
  bool contiguous = false;
  bool follows = false;  // it starts where the last part that is not empty ends, in the same allocation
};

inline Vector<PartSignature> signatures_of(const PlanSpec& plan, const RankSpec& spec,
                                           const Vector<Part>& parts) {
  Vector<PartSignature> signatures;
  const Part* previous = nullptr;
  const auto start = [&](const Part& part) {
    return reinterpret_cast<std::intptr_t>(plan.fixed ? spec.array(part).data : nullptr) + part.region.offset;
  };
  for (const Part& part : parts) {
    const ElementType& type = plan.type_on_link(spec, part);
    const bool follows = previous != nullptr &&
                         (plan.fixed ? spec.array(*previous).allocation == spec.array(part).allocation
                                     : previous->region.array == part.region.array) &&
                         start(*previous) + previous->bytes == start(part);
    signatures.push_back({part.key, part.bytes / type.size, type.size, hash_text(type.name),
                          FixedText(type.name), part.shape, part.is_contiguous(), follows});
    if (part.bytes > 0) previous = &part;
  }
  return signatures;
}

inline void compare(int from, const Vector<PartSignature>& sends, int to,
                    const Vector<PartSignature>& receives) {
  const auto text = [](const PartSignature& part) {
    return cat(part.count, " x ", part.type.text, " (", part.count * part.element_size, " bytes)",
               part.key == 0 ? "" : cat(" with key ", part.key));
  };
  for (std::size_t i = 0; i < std::max(sends.size(), receives.size()); ++i) {
    if (i == receives.size() || (i < sends.size() && sends[i].key < receives[i].key)) {
      misuse("rank ", from, " sends ", text(sends[i]), " to rank ", to, ", which has no receive for it");
    }
    if (i == sends.size() || sends[i].key > receives[i].key) {
      misuse("rank ", to, " expects ", text(receives[i]), " from rank ", from, ", which has no send for it");
    }
    const std::string_view sent = sends[i].shape.text;
    const std::string_view expected = receives[i].shape.text;
    if (!sent.empty() && !expected.empty() && sent != expected)
      misuse("rank ", from, " sends a box of ", sent, " to rank ", to, ", which expects one of ", expected);
    if (sends[i].count != receives[i].count || sends[i].element_size != receives[i].element_size ||
        sends[i].type_hash != receives[i].type_hash) {
      misuse("rank ", from, " sends ", text(sends[i]), " to rank ", to, ", which expects ",
             text(receives[i]));
    }
  }
}

// Drops the empty parts, on which NCCL can hang, and groups the rest into messages. Both ends come to the
// same result. Contiguous parts travel as they lie, where a second message costs less than packing them
// would.
inline void form_messages(Flow& flow, const Vector<PartSignature>& ours, const Vector<PartSignature>& theirs,
                          bool one_message = false) {
  constexpr std::int64_t large = 1 << 20;
  std::int64_t messages = 0;
  std::int64_t bytes = 0;
  for (std::size_t i = 0; i < ours.size(); ++i) {
    if (ours[i].count == 0) continue;
    flow.packed = flow.packed || !ours[i].contiguous || !theirs[i].contiguous;
    flow.starts_message.push_back(ours[i].follows && theirs[i].follows ? 0 : 1);
    messages += flow.starts_message.back();
    bytes += flow.parts[i].bytes;
  }
  flow.parts.erase_if([](const Part& part) { return part.bytes == 0; });
  const bool too_many = one_message ? messages > 1 : messages > 2 && bytes < messages * large;
  flow.packed = flow.parts.size() > 1 && (flow.packed || too_many);
  if (flow.packed) std::fill(flow.starts_message.begin() + 1, flow.starts_message.end(), 0);
}

// By peer, with the parts that travel in `direction` in the order of their keys.
inline Map<int, Link> sort_parts(const RankSpec& spec, int rank, int ranks,
                                 Direction direction = Direction::forward) {
  Map<int, Link> links;
  for (const bool sends : {true, false}) {
    const Vector<Part>& parts = sends ? spec.sends : spec.receives;
    SortedOrder by_key;
    for (const Part& part : parts)
      by_key.add(static_cast<std::int64_t>(part.key >> 1U), static_cast<std::int64_t>(part.key & 1U));
    for (const std::size_t i : by_key.positions()) {
      const Part* part = &parts[i];
      if (!part->travels(direction)) continue;
      if (part->peer < 0 || part->peer >= ranks) {
        misuse("rank ", rank, sends ? " sends to rank " : " receives from rank ", part->peer,
               ", but the ranks are 0 to ", ranks - 1);
      }
      Link& link = links[part->peer];
      (sends ? link.sends : link.receives).parts.push_back(*part);
    }
  }
  return links;
}

// Each part counts for at its sender and against at its receiver, so the sum over the job is 0 if the two
// ends of every link agree. It also lists the processes at the other ends.
inline std::uint64_t balance_of_parts(const Context& context, const PlanSpec& plan, Direction direction,
                                      Map<int, bool>& processes) {
  std::uint64_t balance = 0;
  for (int local = 0; local < context.local_size(); ++local) {
    const int rank = context.rank(local);
    const auto hash_of = [&](const Flow& flow, int from, int to) {
      std::uint64_t hash = hash_bytes(std::array{from, to, static_cast<int>(direction)}, 1);
      for (const Part& part : flow.parts) {
        const ElementType& type = plan.type_on_link(plan.ranks[local], part);
        hash = hash_bytes(
            std::array<std::int64_t, 3>{static_cast<std::int64_t>(part.key), part.bytes, type.size}, hash);
        hash = hash_text(part.shape.text, hash_text(type.name, hash));
      }
      return flow.parts.empty() ? 0 : scrambled(hash);
    };
    for (const auto& [peer, link] : sort_parts(plan.ranks[local], rank, context.group.ranks(), direction)) {
      balance += hash_of(link.sends, rank, peer) - hash_of(link.receives, peer, rank);
      processes[context.group.process_of(peer)] = true;
    }
  }
  return balance;
}

// Collective. Links with only `sends` and `receives`, which are the parts that travel in `direction`.
inline Vector<Vector<Link>> link_parts(Context& context, const PlanSpec& plan, const std::string& name,
                                       Direction direction) {
  ProcessGroup& group = context.group;
  const auto checking = [&](FunctionRef<void(int, const RankSpec&)> check) {
    group.collectively([&] {
      try {
        for (int local = 0; local < context.local_size(); ++local) check(local, plan.ranks[local]);
      } catch (const UsageError& error) {
        misuse(name, ": ", error.what());
      }
    });
  };

  Vector<Map<int, Link>> sorted;
  Vector<SetupMessage> messages;
  checking([&](int local, const RankSpec& spec) {
    const RemoteRank self{context.rank(local), context.gpu_rank(local), context.topology.node(),
                          context.device(local).is_gpu(), FixedText(host_name())};
    for (const auto& [peer, link] : sorted.push_back(sort_parts(spec, self.rank, group.ranks(), direction))) {
      SetupMessage& message = messages.push_back(SetupMessage{.from = self.rank, .to = peer});
      message.put(self);
      message.put_all(signatures_of(plan, spec, link.sends.parts));
      message.put_all(signatures_of(plan, spec, link.receives.parts));
    }
  });
  messages = group.exchange(std::move(messages));

  // A part for a rank that lists nothing in return is found by that rank, from the message.
  Vector<Vector<Link>> links(sorted.size());
  checking([&](int local, const RankSpec& spec) {
    for (SetupMessage& message : messages) {
      if (message.to != context.rank(local)) continue;
      Link link = std::move(sorted[local][message.from]);
      link.peer = message.take<RemoteRank>();
      const auto their_sends = message.take_all<PartSignature>();
      const auto their_receives = message.take_all<PartSignature>();
      const auto sends = signatures_of(plan, spec, link.sends.parts);
      const auto receives = signatures_of(plan, spec, link.receives.parts);
      compare(message.from, their_sends, message.to, receives);
      compare(message.to, sends, message.from, their_receives);
      form_messages(link.sends, sends, their_receives, plan.one_message);
      form_messages(link.receives, receives, their_sends, plan.one_message);
      if (!link.sends.parts.empty() || !link.receives.parts.empty()) links[local].push_back(std::move(link));
    }
  });
  return links;
}

// Collective. The links of each local rank, sorted by peer; a rank that sends to itself has a link to itself.
inline Vector<Vector<Link>> link_up(Context& context, const PlanSpec& plan, const std::string& name) {
  Vector<Vector<Link>> links = link_parts(context, plan, name, Direction::forward);
  if (!plan.has_own_reverse) return links;
  Vector<Vector<Link>> reverse = link_parts(context, plan, name, Direction::reverse);
  for (std::size_t local = 0; local < links.size(); ++local) {
    Map<int, Link> by_peer;
    for (Link& link : std::exchange(links[local], {})) {
      Link& place = by_peer[link.peer.rank];
      place = std::move(link);
    }
    for (Link& back : reverse[local]) {
      Link& link = by_peer[back.peer.rank];
      link.peer = back.peer;
      link.reverse_sends = std::move(back.receives);
      link.reverse_receives = std::move(back.sends);
    }
    for (auto& [peer, link] : by_peer) links[local].push_back(std::move(link));
  }
  return links;
}

}  // namespace halocline::detail
