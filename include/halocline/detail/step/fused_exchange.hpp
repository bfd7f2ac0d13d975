// The set-up of one rank's fused exchange, from the launches of the exchange kernel that it replaces.
#pragma once

#include <halocline/detail/core/tables.hpp>
#include <halocline/detail/link/alarm.hpp>
#include <halocline/detail/link/fused_protocol.hpp>
#include <halocline/detail/tasks/executor.hpp>
#include <halocline/detail/transport/channel.hpp>

namespace halocline::detail {

class FusedExchange : Immovable {
 public:
  // Whether all positions fit in 32 bits.
  static bool can_replace(const Vector<KernelLinks>& launches) {
    constexpr std::int64_t largest_part = 1 << 30;
    for (const KernelLinks& launch : launches) {
      for (const LinkTask& task : launch.outgoing) {
        if (task.copy.end > largest_part) return false;
      }
      for (const LinkTask& task : launch.incoming) {
        if (task.copy.end > largest_part || (task.copy.to.dims > 0 && !task.copy.to.is_narrow()))
          return false;
      }
    }
    return launches.size() <= most_exchange_launches;
  }

  FusedExchange(const PlanResources& plan, int local, const Vector<KernelLinks>& launches)
      : watch_(plan.watch) {
    Vector<LinkTask> tasks;
    Vector<LinkTask> gated;
    Vector<LinkTask> incoming;
    Vector<Signal> announcements;
    Vector<int> peers;
    links_.one_gpu = 1;
    for (const KernelLinks& launch : launches) {
      const auto first_link = static_cast<std::int32_t>(peers.size());
      Vector<char> is_guarded(launch.peers.size());
      for (LinkTask task : launch.incoming) {
        is_guarded[task.link] = 1;
        task.link += first_link;
        add_pieces(task, incoming);
      }
      for (LinkTask task : launch.outgoing) {
        const auto link = static_cast<std::size_t>(task.link);
        task.link += first_link;
        if (task.copy.begin == 0) parts_[launch.peers[link]].push_back(task);
        if (task.flag.word != nullptr) tasks.push_back(task);
        if (task.announcement.word != nullptr && std::exchange(is_guarded[link], 1) == 0)
          gated.push_back(task);
      }
      announcements.append(launch.announcements);
      peers.append(launch.peers);
      links_.epochs[&launch - launches.data()] = launch.epochs;
      if (!launch.one_gpu) links_.one_gpu = 0;
    }
    const auto append = [&](const Vector<LinkTask>& more) {
      tasks.append(more);
      return static_cast<std::int32_t>(tasks.size());
    };
    puts_ = has_puts(tasks);
    links_.flagged_end = append({});
    links_.gated_end = append(gated);
    links_.end = append(incoming);
    links_.senders = static_cast<std::int32_t>(announcements.size());

    const Device device = plan.context.device(local);
    Tables tables;
    tables.add(Vector<FusedCounters>(1), links_.counters);
    tables.add(tasks, links_.tasks);
    tables.add(announcements, links_.announcements);
    tables.upload(device, plan.streams[local], memory_);
    if (launches.empty()) links_.epochs[0] = {&links_.counters->epoch, 1};

    links_.own_link = static_cast<std::int32_t>(peers.size());
    peers.append({plan.context.rank(local), plan.context.rank(local)});
    alarm_ = shared<KernelAlarm>(
        device, peers,
        "a HaloKernel must deliver each boundary cell once, and signal and wait once in each block");
    links_.alarm = {alarm_->words(), &links_.counters->cancelled};
    watch_.add(alarm_);
  }

  ~FusedExchange() { watch_.remove(alarm_); }

  [[nodiscard]] bool has_links() const { return links_.own_link > 0; }
  [[nodiscard]] bool puts() const { return puts_; }
  [[nodiscard]] std::size_t buffer_bytes() const { return memory_.capacity(); }

  // The first task of a part that is sent. `number` counts the parts of the link to `peer`.
  [[nodiscard]] const LinkTask& first_task(int peer, std::size_t number) const {
    return (*parts_.find(peer))[number];
  }

  // For a launch that can spare that many blocks as receivers, and at least one. The totals are left to fill.
  [[nodiscard]] FusedLinks links(std::int64_t most_receivers) const {
    FusedLinks links = links_;
    links.receivers = static_cast<std::uint32_t>(
        std::min<std::int64_t>(links.end - links.gated_end, std::max<std::int64_t>(1, most_receivers)));
    return links;
  }

 private:
  // A thread polls one packet at a time, so packets are shared among more blocks.
  static void add_pieces(const LinkTask& task, Vector<LinkTask>& tasks) {
    constexpr std::int64_t packets_in_piece = 256;
    Vector<Copy> pieces;
    if (task.inbox.delivery == Delivery::packets) {
      split(task.copy, packets_in_piece * packet_payload, pieces);
    } else {
      pieces.push_back(task.copy);
    }
    for (const Copy& piece : pieces) tasks.emplace_back(task).copy = piece;
  }

  Watch& watch_;
  Scratch memory_;
  std::shared_ptr<KernelAlarm> alarm_;
  Map<int, Vector<LinkTask>> parts_;  // by peer
  FusedLinks links_{};
  bool puts_ = false;
};

}  // namespace halocline::detail
