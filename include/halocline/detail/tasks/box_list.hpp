// BoxTasks that run in one launch on a GPU, or in a loop on the CPU.
#pragma once

#include <halocline/detail/tasks/box_tasks.hpp>
#include <halocline/detail/tasks/executor.hpp>
#include <halocline/detail/tasks/host_boxes.hpp>

namespace halocline::detail {

class BoxList {
 public:
  // `list` may be null. `buffer` is the plan's.
  void assign(Device device, Stream stream, const std::shared_ptr<const BoxTasks>& list, std::byte* buffer) {
    device_ = device;
    on_host_ = nullptr;
    launch_ = {};
    if (!list || list->tasks.empty()) return;
    launch_ = {list->tasks.data(), list->sources.data(), nullptr, 0, 0, buffer, Op::sum};
    if (device.is_gpu()) return upload(stream, *list);
    on_host_ = list;
  }

  void run(Stream stream, const Bases& bases, Op op = Op::sum) {
    launch_.op = op;
    if (on_host_) {
      for (const BoxTask& task : on_host_->tasks) run_on_host(launch_, bases, task, on_host_->are_sums);
    } else if (launch_.share_count > 0) {
      const DeviceGuard guard(device_);
      launch(kernel_->get(),
             {.blocks = divide_up(launch_.share_count, box_threads / share_threads), .threads = box_threads},
             stream, launch_, bases);
    }
  }

  [[nodiscard]] std::size_t buffer_bytes() const { return memory_.capacity(); }

 private:
  // Shares are small, so that there are warps enough, and grow only where their list would get long,
  // or where one box is so large that it alone has enough of them.
  static std::uint32_t share_bytes(const BoxTasks& list) {
    constexpr std::int64_t enough_shares = 1 << 17;
    constexpr std::int64_t small_launch = 1 << 20;
    const std::int64_t total = list.bytes();
    const std::int64_t least = (list.are_sums ? 256 : 1024) * (total < small_launch ? 1 : 2);
    constexpr std::int64_t shares_of_box = 2048;
    constexpr std::int64_t long_share = 16 << 10;
    std::int64_t largest = 0;
    for (const BoxTask& task : list.tasks) largest = std::max<std::int64_t>(largest, task.bytes());
    const std::int64_t wanted = list.are_sums ? 0 : std::min(largest / shares_of_box, long_share);
    return static_cast<std::uint32_t>(round_up(std::max(divide_up(total, enough_shares), wanted), least));
  }

  void upload(Stream stream, const BoxTasks& list) {
    const DeviceGuard guard(device_);
    kernel_ = list.are_sums ? &box_sum_kernel_slot : &box_copy_kernel_slot;
    load_kernel(*kernel_);
    const std::uint32_t bytes = share_bytes(list);
    Vector<BoxShare> shares;
    shares.reserve(list.tasks.size() + static_cast<std::size_t>(list.bytes() / bytes));
    for (std::uint32_t task = 0; task < list.tasks.size(); ++task) {
      for (std::uint32_t begin = 0; begin < list.tasks[std::size_t{task}].bytes(); begin += bytes)
        *shares.append_unset(1) = {task, begin};
    }
    const auto size = [](const auto& items) { return items.size() * sizeof items.front(); };
    std::byte* next = memory_.reserve(device_, size(list.sources) + size(list.tasks) + size(shares));
    const auto bring = [&]<class T>(const Vector<T>& items) {
      copy_bytes(device_, stream, items.data(), next, size(items));
      return reinterpret_cast<const T*>(std::exchange(next, next + size(items)));
    };
    launch_.sources = bring(list.sources);
    launch_.tasks = bring(list.tasks);
    launch_.shares = bring(shares);
    synchronize(device_, stream);
    launch_.share_bytes = bytes;
    launch_.share_count = static_cast<std::uint32_t>(shares.size());
  }

  Device device_;
  std::shared_ptr<const BoxTasks> on_host_;
  const KernelSlot* kernel_ = nullptr;
  Scratch memory_;
  BoxLaunch launch_{};
};

}  // namespace halocline::detail
