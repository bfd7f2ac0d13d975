// How a block of the exchange kernel sends or receives a task that travels in packets.
#pragma once

#include <halocline/detail/tasks/kernels.cuh>
#include <halocline/detail/link/waiting.cuh>

namespace halocline::detail {
namespace {

constexpr std::uint32_t packet_step = block_threads * packet_payload;

// Returns the receiver's announcement, once it allows this task to write.
__device__ inline std::uint32_t await_receiver(const ExchangeArguments& arguments, const LinkTask& task,
                                               std::uint32_t epoch) {
  if (task.announcement == nullptr) return 0;
  const std::uint32_t needed = 2 * (task.delivery < Delivery::buffered ? epoch : epoch - 1);
  std::uint32_t announcement = 0;
  wait(arguments.alarm, task.link, epoch,
       [&] { return reached(announcement = load_acquire(task.announcement), needed); });
  return announcement;
}

// One thread's share of the commonest small task: whole packets of a box, sent or received as they are. The
// time of such an exchange is that of its instructions and of loads that follow each other, so there are few.
class PlainPackets {
 public:
  // What a sender reads before it needs the epoch.
  struct Ahead {
    std::uint64_t data[2];
    std::uint32_t announcement;
  };

  // `region` is this rank's side of the task.
  __device__ PlainPackets(const LinkTask& task, const Region& region, const Bases& bases)
      : task_(task),
        region_(region),
        array_(bases.address(region.array, region.offset)),
        first_(static_cast<std::uint32_t>(task.copy.begin) + threadIdx.x * packet_payload),
        end_(static_cast<std::uint32_t>(task.copy.end)),
        place_(locate(first_)) {}

  [[nodiscard]] __device__ bool is_plain() const {
    return task_.copy.changes == Scalar::none && (region_.dims == 0 || region_.is_narrow()) &&
           (reinterpret_cast<std::uintptr_t>(array_) | region_.misalignment() | end_) % packet_payload == 0;
  }

  [[nodiscard]] __device__ Ahead read_ahead() const {
    if (first_ >= end_) return {};
    return {{*place_, read(first_ + packet_step)},
            task_.announcement != nullptr ? load_acquire(task_.announcement) : 0};
  }

  __device__ void send(const ExchangeArguments& arguments, std::uint32_t epoch, Ahead ahead) const {
    if (first_ >= end_) return;
    if (!reached(ahead.announcement, 2 * (epoch - 1))) await_receiver(arguments, task_, epoch);
#pragma unroll 1
    for (std::uint32_t at = first_; at < end_; at += packet_step) {
      send_packet(packet(epoch, at), epoch, ahead.data[0]);
      ahead.data[0] = ahead.data[1];
      ahead.data[1] = read(at + 2 * packet_step);
    }
  }

  __device__ void receive(const ExchangeArguments& arguments, std::uint32_t epoch) const {
    std::uint64_t* place = place_;
#pragma unroll 1
    for (std::uint32_t at = first_; at < end_; at += packet_step) {
      if (at != first_) place = locate(at);
      *place = await_packet(arguments.alarm, task_.link, epoch, packet(epoch, at));
    }
  }

 private:
  [[nodiscard]] __device__ std::byte* packet(std::uint32_t epoch, std::uint32_t at) const {
    return inbox_of(task_, epoch) + at * (packet_size / packet_payload);
  }
  [[nodiscard]] __device__ std::uint64_t* locate(std::uint32_t at) const {
    return reinterpret_cast<std::uint64_t*>(array_ + region_.locate_narrow(at));
  }
  [[nodiscard]] __device__ std::uint64_t read(std::uint32_t at) const { return at < end_ ? *locate(at) : 0; }

  const LinkTask& task_;
  const Region& region_;
  std::byte* array_;
  std::uint32_t first_;
  std::uint32_t end_;
  std::uint64_t* place_;
};

__device__ inline void send_packets(const ExchangeArguments& arguments, const LinkTask& task,
                                    const Bases& bases, std::uint32_t epoch) {
  const Copy& copy = task.copy;
  if (const PlainPackets plain(task, copy.from, bases); plain.is_plain())
    return plain.send(arguments, epoch, plain.read_ahead());
  const std::byte* from = bases.address(copy.from.array, copy.from.offset);
  const int word = word_size(copy, from, nullptr);
#pragma unroll 1
  for (std::int64_t at = copy.begin + threadIdx.x * packet_payload; at < copy.end; at += packet_step) {
    std::uint64_t data = 0;
    if (word >= 8) {
      data = read<std::uint64_t>(copy, from, at);
    } else if (word == 4) {
      data = read<std::uint32_t>(copy, from, at);
      if (at + 4 < copy.end) data |= std::uint64_t{read<std::uint32_t>(copy, from, at + 4)} << 32U;
    } else {
#pragma unroll 1
      for (int i = 0; i < packet_payload && at + i < copy.end; ++i)
        data |= std::uint64_t{read<std::uint8_t>(copy, from, at + i)} << (8 * i);
    }
    await_receiver(arguments, task, epoch);
    send_packet(inbox_of(task, epoch) + at * (packet_size / packet_payload), epoch, data);
  }
}

__device__ inline void receive_packets(const ExchangeArguments& arguments, const LinkTask& task,
                                       const Bases& bases, std::uint32_t epoch) {
  const Copy& copy = task.copy;
  if (const PlainPackets plain(task, copy.to, bases); plain.is_plain())
    return plain.receive(arguments, epoch);
  std::byte* to = bases.address(copy.to.array, copy.to.offset);
  const int word = word_size(copy, nullptr, to);
#pragma unroll 1
  for (std::int64_t at = copy.begin + threadIdx.x * packet_payload; at < copy.end; at += packet_step) {
    const std::byte* packet = inbox_of(task, epoch) + at * (packet_size / packet_payload);
    std::byte* first = to + copy.to.locate(at);
    const std::uint64_t data = await_packet(arguments.alarm, task.link, epoch, packet);
    if (word >= 8) {
      *reinterpret_cast<std::uint64_t*>(first) = data;
    } else if (word == 4) {
      *reinterpret_cast<std::uint32_t*>(first) = static_cast<std::uint32_t>(data);
      if (at + 4 < copy.end)
        *reinterpret_cast<std::uint32_t*>(to + copy.to.locate(at + 4)) =
            static_cast<std::uint32_t>(data >> 32U);
    } else {
#pragma unroll 1
      for (int i = 0; i < packet_payload && at + i < copy.end; ++i)
        to[copy.to.locate(at + i)] = static_cast<std::byte>(data >> (8 * i));
    }
  }
}

}  // namespace
}  // namespace halocline::detail
