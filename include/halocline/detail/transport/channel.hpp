// What the nccl, mpi and staged transports have in common: they move contiguous messages, in stream order.
#pragma once

#include <halocline/detail/comm/context.hpp>
#include <halocline/detail/tasks/tasks.hpp>
#include <halocline/detail/transport/collective.hpp>

namespace halocline::detail {

// The other end of a message.
struct RemoteRank {
  int rank = 0;
  int nccl_rank = 0;
  int node = 0;
  bool gpu = false;
  FixedText host;
};

struct ChannelMessage {
  int local = 0;
  RemoteRank peer;
  bool is_send = false;
  int array = fixed_address;
  std::int64_t offset = 0;
  std::int64_t bytes = 0;   // never 0
  bool is_scratch = false;  // at a fixed address, and set-up may overwrite it; the same at both ends
};

// One exchange, with a stream and the arrays of each local rank.
struct Call {
  Streams streams;
  const Bases* bases = nullptr;
  Op op = Op::sum;
  bool capturing = false;

  [[nodiscard]] std::byte* address(const ChannelMessage& message) const {
    return bases[message.local].address(message.array, message.offset);
  }
};

// What a transport is given to work with.
struct PlanResources {
  Context& context;
  Watch& watch;
  Streams streams;  // the plan's own, for set-up

  [[nodiscard]] int tag() const {
    return Control::first_plan_tag +
           static_cast<int>(watch.number % (Control::last_tag - Control::first_plan_tag));
  }
};

class Channel {
 public:
  Channel() = default;
  virtual ~Channel() = default;
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;

  // Collective. Both ends list the messages between two processes in one order, and they are matched by it.
  virtual void prepare(std::vector<ChannelMessage> messages) = 0;
  // Never blocks. The streams get no other work until finish().
  virtual void start(const Call& call) = 0;
  // Afterwards, work queued on the streams sees what was received.
  virtual void finish(const Call& call) = 0;
  [[nodiscard]] virtual std::size_t buffer_bytes() const { return 0; }
};

}  // namespace halocline::detail
