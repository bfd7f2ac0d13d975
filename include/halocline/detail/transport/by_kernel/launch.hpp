// One launch of the exchange kernel on one rank, ready to be repeated.
#pragma once

#include <halocline/detail/core/tables.hpp>
#include <halocline/detail/link/alarm.hpp>
#include <halocline/detail/link/waiting_blocks.hpp>
#include <halocline/detail/tasks/executor.hpp>
#include <halocline/detail/transport/by_kernel/arguments.hpp>
#include <halocline/detail/transport/channel.hpp>

namespace halocline::detail {

class ExchangeLaunch : Immovable {
 public:
  struct Work {
    KernelLinks links{};  // without epochs
    Vector<Copy> local{};
    Vector<std::size_t> order{};  // in which the outgoing tasks leave, if not as they are listed
  };
  struct Manner {
    bool direct = false;  // the arrays are those into which the senders have been told that they may write
    // The links get as many blocks as fill one that leaves the GPU, and the rest of it is left to other work.
    bool narrow = false;
    bool admits_next = true;  // a small launch lets the next kernel start beside it
  };

  ExchangeLaunch(const PlanResources& plan, int local)
      : plan_(plan), device_(plan.context.device(local)), stream_(plan.streams[local]) {}
  ~ExchangeLaunch() { clear(); }

  [[nodiscard]] std::int64_t allowed_blocks() const {
    return most_waiting_blocks(gpu::multiprocessors(device_.ordinal()),
                               plan_.context.topology.sharing().ranks_per_gpu);
  }

  // `work` has at least one task. The next run() is epoch 1.
  void assign(const Work& work) {
    links_ = work.links;
    Vector<LinkTask> tasks = links_.outgoing;
    for (std::size_t i = 0; i < work.order.size(); ++i) tasks[i] = links_.outgoing[work.order[i]];
    const auto append = [&](Delivery delivery) {
      for (const LinkTask& task : links_.incoming) {
        if (task.inbox.delivery == delivery) tasks.push_back(task);
      }
      return static_cast<std::int32_t>(tasks.size());
    };
    arguments_.outgoing_end = static_cast<std::int32_t>(tasks.size());
    unpack_begin_[0] = append(Delivery::direct);
    unpack_begin_[1] = append(Delivery::direct_if_announced);
    arguments_.flagged_end = append(Delivery::buffered);
    arguments_.end = append(Delivery::packets);

    const DeviceGuard guard(device_);
    allowed_ = allowed_blocks();
    const std::int64_t linked = std::min(allowed_, std::int64_t{arguments_.end});
    // That many fill this rank's share of the GPU twice.
    const Vector<Copy> local = cut_for_blocks(work.local, 4 * allowed_);
    arguments_.most_linked_blocks = static_cast<std::int32_t>(linked);

    local_blocks_ = static_cast<std::int64_t>(local.size());
    arguments_.links.one_gpu = links_.one_gpu ? 1 : 0;

    arguments_.links.senders = static_cast<std::int32_t>(links_.announcements.size());
    Tables tables;
    tables.add(tasks, arguments_.tasks);
    tables.add(local, arguments_.local_copies);
    tables.add(links_.announcements, arguments_.links.announcements);
    tables.add(Vector<std::uint32_t>(static_cast<std::size_t>(linked) + 1), arguments_.epochs);
    tables.upload(device_, stream_, tables_);
    arguments_.links.alarm.cancelled = arguments_.epochs + linked;
    if (!alarm_ || alarm_->peers() != links_.peers) {
      clear();
      alarm_ = shared<KernelAlarm>(device_, links_.peers);
      plan_.watch.add(alarm_);
    }
    arguments_.links.alarm.on_host = alarm_->words();
    kernel_ = has_puts(links_.outgoing) ? &putting_kernel_slot : &exchange_kernel_slot;
    hopper_ = load_kernel(*kernel_);
    links_.epochs = {arguments_.epochs, static_cast<std::size_t>(linked)};
  }

  void list(Vector<KernelLinks>& launches) const {
    if (alarm_) launches.push_back(links_);
  }

  // Makes run() do nothing.
  void clear() {
    if (alarm_) plan_.watch.remove(std::exchange(alarm_, nullptr));
  }

  void run(Stream stream, const Bases& bases, Manner manner) {
    constexpr std::int32_t narrow_blocks = 32;
    if (!alarm_) return;
    arguments_.direct = manner.direct ? 1 : 0;
    arguments_.unpack_begin = unpack_begin_[arguments_.direct];
    arguments_.linked_blocks =
        std::min(arguments_.most_linked_blocks, manner.narrow ? narrow_blocks : INT32_MAX);
    const std::int64_t blocks = arguments_.linked_blocks + local_blocks_;
    arguments_.admit_next = manner.admits_next && admitting_share * blocks <= allowed_ ? 1 : 0;
    // In an early start the local blocks wait too, for a kernel that may be waiting for another rank.
    const LaunchShape shape{.blocks = blocks,
                            .early = hopper_ && blocks <= allowed_,
                            .remote = hopper_ && arguments_.links.one_gpu == 0};
    const DeviceGuard guard(device_);
    launch(kernel_->get(), shape, stream, arguments_, bases);
  }

 private:
  const PlanResources& plan_;
  Device device_;
  Stream stream_;  // for set-up
  Scratch tables_;
  std::shared_ptr<KernelAlarm> alarm_;
  ExchangeArguments arguments_{};
  KernelLinks links_;
  std::int64_t allowed_ = 0;
  std::int64_t local_blocks_ = 0;
  const KernelSlot* kernel_ = nullptr;
  bool hopper_ = false;
  std::int32_t unpack_begin_[2]{};
};

}  // namespace halocline::detail
