// A channel carries the links that a route has given to one transport, for one direction of one plan.
#pragma once

#include <halocline/detail/context/context.hpp>
#include <halocline/detail/core/allocation.hpp>
#include <halocline/detail/core/sorting.hpp>
#include <halocline/detail/link/protocol.hpp>
#include <halocline/detail/transport/collective.hpp>

namespace halocline::detail {

// The other end of a link.
struct RemoteRank {
  int rank = 0;
  int gpu_rank = 0;  // counting only the ranks on a GPU
  int node = 0;
  bool gpu = false;
  FixedText host;
};

// Contiguous bytes to send or to receive.
struct ChannelMessage {
  int local = 0;
  RemoteRank peer;
  bool is_send = false;
  int array = fixed_address;
  std::int64_t offset = 0;
  std::int64_t bytes = 0;       // never 0
  bool in_plan_buffer = false;  // not in the caller's memory, so set-up may overwrite it
};

// Both ends list a link's copies in one order. A send has only its `from`, and a receive only its `to`.
struct LinkCopies {
  RemoteRank peer;
  Vector<Copy> sends;
  Vector<Copy> receives;
  bool is_counted = false;  // see PlanSpec
};

// What a channel does for one rank: `messages`, or for a transport that packs, `links`.
struct ChannelWork {
  Vector<ChannelMessage> messages{};
  Vector<LinkCopies> links{};   // sorted by peer, and both ends of each list it
  Vector<Copy> local{};         // the rank's copies within its own memory, which go along with its links
  bool is_interrupted = false;  // see TransportEntry::can_be_interrupted
  bool is_short_lived = false;  // see PlanSpec
};

// One launch of the exchange kernel, for a kernel that is to do its work in its place.
struct KernelLinks {
  Vector<LinkTask> outgoing{};  // link by link, in the order of the link's copies
  Vector<LinkTask> incoming{};
  Vector<Signal> announcements{};
  Vector<int> peers{};  // by link
  bool one_gpu = false;
  Span<std::uint32_t> epochs{};  // in GPU memory
};

// Whether the tasks need a kernel that can put them on the network, which takes more registers.
inline bool has_puts(const Vector<LinkTask>& tasks) {
  return any_of(tasks, [](const LinkTask& task) { return task.inbox.delivery == Delivery::put; });
}

// One exchange, with a stream and the arrays of each local rank.
struct Call {
  Streams streams;
  const Bases* bases = nullptr;
  Op op = Op::sum;
  bool capturing = false;
  bool overlapped = false;             // other kernels run beside it
  bool precedes_early_kernel = false;  // see Request
  // The caller's arrays may be gone. finish() should let the other ranks complete, but deliver nothing here.
  bool abandoned = false;

  [[nodiscard]] std::byte* address(const ChannelMessage& message) const {
    return bases[message.local].address(message.array, message.offset);
  }
};

// What a plan lends to the channels of one direction.
struct PlanResources {
  Context& context;
  Watch& watch;
  const Streams& streams;  // the plan's own, for set-up
  int tag;                 // for MPI messages; no other living plan or direction has it

  // Host memory that the GPU of a local rank can reach.
  std::byte* reserve_pinned(Scratch& scratch, int local, std::int64_t bytes, const ChannelWork& work) const {
    const Device device = context.device(local);
    const auto size = static_cast<std::size_t>(bytes);
    return work.is_short_lived && device.is_gpu() ? context.pinned_pool.reserve(scratch, device, size)
                                                  : scratch.reserve(device, size, Pinning::yes);
  }
};

class Channel : Immovable {
 public:
  explicit Channel(const PlanResources& plan)
      : plan_(plan), buffers_(static_cast<std::size_t>(plan.context.local_size())) {}
  virtual ~Channel() = default;

  // Set-up calls these three in order, and again whenever the plan is made again. `work` goes by local rank.

  // Collective. A look at the work before it has addresses, to choose the kind of buffer.
  virtual void choose_buffers(const Vector<ChannelWork>& /*work*/) {}
  // The memory into which the plan packs a rank's messages. Only the last channel of a route is asked.
  virtual std::byte* reserve_buffer(int local, std::size_t bytes) {
    return buffers_[local].reserve(plan_.context.device(local), bytes);
  }
  // Collective, and throws SetupError on all ranks or on none. `bases` are the arrays of the set-up.
  virtual void connect(Vector<ChannelWork> work, const Bases* bases) = 0;

  // Never blocks. What is to be sent is ready in stream order, and the streams get no other work until
  // finish(), unless the work `is_interrupted`.
  virtual void start(const Call& call) = 0;
  // Afterwards, work queued on the streams sees what was received.
  virtual void finish(const Call& /*call*/) {}

  // Adds the launches that an exchange of a local rank consists of. False if it takes more than those.
  virtual bool list_launches(int /*local*/, Vector<KernelLinks>& /*launches*/) const { return false; }

  [[nodiscard]] virtual std::size_t buffer_bytes() const {
    std::size_t bytes = 0;
    for (const Scratch& buffer : buffers_) bytes += buffer.capacity();
    return bytes;
  }

 protected:
  [[nodiscard]] const PlanResources& plan() const { return plan_; }
  [[nodiscard]] Context& context() const { return plan_.context; }

  // By sender, then receiver. The process at the other end lists them in the same order, so they can be
  // matched by it.
  [[nodiscard]] Vector<ChannelMessage> in_matching_order(const Vector<ChannelWork>& work) const {
    Vector<ChannelMessage> all;
    SortedOrder order;
    for (const ChannelWork& of_rank : work) {
      for (const ChannelMessage& message : of_rank.messages) {
        const int own = context().rank(message.local);
        order.add(message.is_send ? own : message.peer.rank, message.is_send ? message.peer.rank : own);
        all.push_back(message);
      }
    }
    Vector<ChannelMessage> sorted;
    for (const std::size_t i : order.positions()) sorted.push_back(all[i]);
    return sorted;
  }

 private:
  const PlanResources& plan_;
  Vector<Scratch> buffers_;
};

}  // namespace halocline::detail
