// For links over which a kernel stores into another rank's memory: how a rank cuts its sends into tasks, and
// lays out its inbox. Nothing here touches a GPU.
#pragma once

#include <halocline/detail/tasks/executor.hpp>
#include <halocline/detail/transport/channel.hpp>

namespace halocline::detail {

inline std::int64_t bytes_sent(const LinkCopies& link) {
  std::int64_t bytes = 0;
  for (const Copy& copy : link.sends) bytes += copy.end;
  return bytes;
}

inline std::int64_t bytes_sent(const ChannelWork& work) {
  std::int64_t bytes = 0;
  for (const LinkCopies& link : work.links) bytes += bytes_sent(link);
  return bytes;
}

// One packet from each thread of a block.
inline constexpr std::int64_t packet_round = std::int64_t{block_threads} * packet_payload;

// Packets save a fence and a round trip, but double the bytes.
inline bool goes_in_packets(const ChannelWork& work, const LinkCopies& link) {
  constexpr std::int64_t crossover = 192 << 10;
  return bytes_sent(link) <= packet_round || bytes_sent(work) <= crossover;
}

// Leaves half of the blocks for receiving, so that they are already polling when the packets land.
inline std::int64_t packet_task_bytes(const ChannelWork& work, std::int64_t blocks) {
  return round_up(divide_up(2 * bytes_sent(work) + 1, blocks), packet_round);
}

inline std::int64_t cost_of(const Copy& copy) {
  constexpr std::int64_t most_weight = 3;
  return (copy.end - copy.begin) * std::min(cost_per_byte(copy), most_weight);
}

// The bytes in each of the equal tasks that `copy` is cut into.
inline std::int64_t task_bytes(const Copy& copy, std::int64_t task_cost) {
  const std::int64_t tasks = std::max<std::int64_t>(1, (cost_of(copy) + task_cost / 2) / task_cost);
  return round_up(divide_up(copy.end, tasks), 128);
}

// The least cost of a task at which no block gets two large ones.
inline std::int64_t choose_task_cost(const ChannelWork& work, std::int64_t blocks) {
  Vector<Copy> copies;
  for (const LinkCopies& link : work.links) {
    if (!goes_in_packets(work, link)) copies.append(link.sends);
  }
  std::int64_t total = 0;
  for (const Copy& copy : copies) total += cost_of(copy);
  for (std::int64_t cost = std::max(least_task_cost, total / blocks);; cost += cost / 32) {
    std::int64_t large = 0;
    for (const Copy& copy : copies)
      large += cost_of(copy) > cost / 4 ? divide_up(copy.end, task_bytes(copy, cost)) : 0;
    if (large <= blocks) return cost;
  }
}

// Where one copy arrives, as the receiver tells the sender. Offsets count from the inbox.
struct InboxSlot {
  Delivery delivery = Delivery::buffered;
  std::int64_t task_bytes = 0;
  std::int64_t flags = 0;
  std::int64_t data = 0;
  std::int64_t odd_offset = 0;
};

// How a sender wants its copies to travel, in a launch of up to `blocks`.
class SlotChooser {
 public:
  SlotChooser(const ChannelWork& work, std::int64_t blocks)
      : work_(work), blocks_(blocks), task_cost_(choose_task_cost(work, blocks)) {}

  [[nodiscard]] Vector<InboxSlot> slots_for(const LinkCopies& link) const {
    const bool packets = goes_in_packets(work_, link);
    Vector<InboxSlot> slots;
    for (const Copy& send : link.sends) {
      slots.push_back(packets ? InboxSlot{Delivery::packets, packet_task_bytes(work_, blocks_)}
                              : InboxSlot{Delivery::buffered, task_bytes(send, task_cost_)});
    }
    return slots;
  }

 private:
  const ChannelWork& work_;
  std::int64_t blocks_;
  std::int64_t task_cost_;
};

// An order that gives no block two large tasks, and sends the small ones soonest.
inline Vector<std::size_t> cheapest_first(const Vector<LinkTask>& tasks) {
  SortedOrder by_cost;
  for (const LinkTask& task : tasks) by_cost.add(cost_of(task.copy));
  return by_cost.positions();
}

// Each has its own memory sector, so that a store to one does not disturb the polling of the next.
inline constexpr std::int64_t flag_stride = 32;

// Gives `slot` its place at the end of an inbox of `size` bytes, which grows.
inline void place(InboxSlot& slot, std::int64_t bytes, std::int64_t& size) {
  constexpr std::int64_t line = Inbox::line;
  const bool packets = slot.delivery == Delivery::packets;
  slot.flags = size;
  if (!packets) size += round_up(divide_up(bytes, slot.task_bytes) * flag_stride, line);
  slot.data = size;
  if (slot.delivery == Delivery::direct) return;
  slot.odd_offset = round_up(packets ? round_up(bytes, packet_payload) * packet_growth : bytes, line);
  size += 2 * slot.odd_offset;
}

// Adds the tasks of one end of `copy`. `inbox` is the receiver's, as this rank reaches it.
inline void add_tasks(const Copy& copy, const InboxSlot& slot, std::byte* inbox, const LinkTask& pattern,
                      Vector<LinkTask>& tasks) {
  Vector<Copy> pieces;
  split(copy, slot.task_bytes, pieces);
  std::byte* flag = inbox + slot.flags;
  for (const Copy& piece : pieces) {
    LinkTask& task = tasks.emplace_back(pattern);
    task.copy = piece;
    task.inbox = {inbox + slot.data, static_cast<std::uint32_t>(slot.odd_offset / Inbox::line),
                  slot.delivery};
    if (slot.delivery != Delivery::packets) task.flag = {reinterpret_cast<std::uint32_t*>(flag)};
    flag += flag_stride;
  }
}

inline bool is_on_own_gpu(const Context& context, int local, const RemoteRank& peer) {
  const Topology& topology = context.topology;
  return !context.settings.assume_separate_gpus && peer.node == topology.node() &&
         topology.find(peer.rank).shares_gpu_with(topology.find(context.rank(local)));
}

// What a new link carries first, for the plan with that number.
using TestPattern = std::array<std::uint64_t, 8>;

inline TestPattern test_pattern(int from, int to, std::uint64_t plan) {
  TestPattern pattern{};
  for (std::size_t i = 0; i < pattern.size(); ++i)
    pattern[i] = hash_text(cat(from, " ", to, " ", plan, " ", i));
  return pattern;
}

}  // namespace halocline::detail
