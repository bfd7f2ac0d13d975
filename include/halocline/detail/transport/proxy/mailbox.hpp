// Where the exchange kernel and the proxy thread hand over the bytes of one direction of one link.
//
// The link's copies lie one after another, and both ends of the link lay them out alike. Each is cut into
// tasks, and each task has a flag in host memory. A few bytes go in packets instead, which need no fence.
// One buffer is enough, because a kernel does not end before its thread has finished with all of them.
#pragma once

#include <halocline/detail/link/host_end.hpp>
#include <halocline/detail/transport/by_kernel/launch.hpp>

namespace halocline::detail {

// The three kinds of memory of a rank's mailboxes: as sizes while they are laid out, and then as addresses.
template <class T>
struct MailboxMemory {
  T signals{};  // flags and packets: pinned, and zero before the first exchange
  T on_host{};
  T on_gpu{};
};

class Mailbox {
 public:
  // The polling of one line of host memory by several blocks slows all of them down.
  static constexpr std::int64_t line = 128;

  // Takes its room at the end of `sizes`. An inbox always has a task, on which the kernel waits for the end
  // of the link's exchange.
  Mailbox(const Vector<Copy>& copies, bool is_inbox, std::int64_t least_on_gpu,
          MailboxMemory<std::int64_t>& sizes, bool is_counted = false) {
    // Packets spare an outbox its fence, but an inbox only one more read.
    const std::int64_t most_in_packets = is_inbox ? 1 << 10 : 2 << 10;
    constexpr std::int64_t least_task = 8 << 10;
    constexpr std::int64_t enough_tasks = 16;
    for (const Copy& copy : copies) bytes_ = round_up(bytes_, 16) + copy.end;
    in_packets_ = bytes_ > 0 && bytes_ <= most_in_packets;
    on_gpu_ = !in_packets_ && bytes_ >= least_on_gpu;
    is_counted_ = is_counted && !on_gpu_;
    const std::int64_t task_bytes = round_up(divide_up(bytes_ + 1, enough_tasks), least_task);
    std::int64_t offset = 0;
    for (const Copy& copy : copies) {
      Vector<Copy> cut;
      split(copy, task_bytes, cut);
      for (const Copy& each : cut) pieces_.emplace_back(each, offset);
      offset += round_up(copy.end, 16);
    }
    if (is_inbox && pieces_.empty()) pieces_.emplace_back(whole_copy({}, Region::at(nullptr), 0), 0);
    const auto take = [](std::int64_t& size, std::int64_t bytes) {
      return std::exchange(size, size + round_up(bytes, line));
    };
    // Room for packets either way, so that a plan that is made again with less to send needs no more.
    signals_at_ = take(sizes.signals, std::max(most_in_packets * packet_growth,
                                               line * static_cast<std::int64_t>(pieces_.size())));
    data_at_ = take(on_gpu_ ? sizes.on_gpu : sizes.on_host, offset);
  }

  // Adds the kernel's side of it to `tasks`.
  void attach(const MailboxMemory<std::byte*>& memory, int link, Vector<LinkTask>& tasks) {
    std::byte* const signals = memory.signals + signals_at_;
    std::byte* flag = signals;
    data_ = (on_gpu_ ? memory.on_gpu : memory.on_host) + data_at_;
    for (auto& [task, offset] : pieces_) {
      task.link = link;
      task.inbox = in_packets_ ? Inbox{signals + offset * packet_growth, 0, Delivery::packets}
                               : Inbox{data_ + offset, 0, Delivery::buffered};
      if (!in_packets_) task.flag = {reinterpret_cast<std::uint32_t*>(std::exchange(flag, flag + line))};
      tasks.push_back(task);
    }
  }

  [[nodiscard]] std::byte* data() const { return data_; }
  [[nodiscard]] std::int64_t bytes() const { return bytes_; }

  // --- For the proxy thread.

  void begin(std::uint32_t epoch) {
    epoch_ = epoch;
    next_ = 0;
  }

  // How many bytes from the start of an outbox the kernel has packed.
  std::int64_t packed() {
    while (next_ < pieces_.size() && end_of(next_).try_to_receive()) ++next_;
    return next_ < pieces_.size() ? pieces_[next_].begin() : bytes_;
  }

  // The bytes that must travel, once the first are packed. An exchange of set-up has no count.
  [[nodiscard]] std::int64_t in_use() const {
    std::int64_t count = 0;
    if (is_counted_) std::memcpy(&count, data_, sizeof count);
    return count > 0 ? count : bytes_;
  }

  // Lets the kernel unpack the first `bytes` of an inbox. The last task is held back until `may_end`.
  // Returns whether the kernel now has all.
  bool deliver(std::int64_t bytes, bool may_end) {
    const std::size_t last = pieces_.size() - (may_end ? 0 : 1);
    for (; next_ < last && pieces_[next_].end() <= bytes; ++next_) end_of(next_).commit();
    return next_ == pieces_.size();
  }

 private:
  struct Piece {
    Piece(const Copy& copy, std::int64_t of_copy) : offset(of_copy) { task.copy = copy; }

    [[nodiscard]] std::int64_t begin() const { return offset + task.copy.begin; }
    [[nodiscard]] std::int64_t end() const { return offset + task.copy.end; }

    LinkTask task{};
    std::int64_t offset;  // of the whole copy in the mailbox
  };

  [[nodiscard]] HostEnd end_of(std::size_t piece) const {
    return {pieces_[piece].task, epoch_, data_ + pieces_[piece].offset};
  }

  Vector<Piece> pieces_;
  std::int64_t bytes_ = 0;
  bool in_packets_ = false;
  bool on_gpu_ = false;
  bool is_counted_ = false;  // see PlanSpec
  std::int64_t signals_at_ = 0;
  std::int64_t data_at_ = 0;
  std::byte* data_ = nullptr;
  std::uint32_t epoch_ = 0;
  std::size_t next_ = 0;  // the first piece that has not been handed over in this exchange
};

}  // namespace halocline::detail
