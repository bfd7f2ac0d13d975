// The sends and receives of a plan on NCCL.
#pragma once

#include <halocline/detail/core/map.hpp>
#include <halocline/detail/transport/nccl/channel.hpp>

namespace halocline::detail {

class NcclMessages final : public NcclChannel {
 public:
  NcclMessages(const PlanResources& plan, NcclState& state)
      : NcclChannel(plan, state), buffers_(static_cast<std::size_t>(plan.context.local_size())) {}

  // NCCL wants all buffers registered or none, so every message must be in the plan's own. The gain was
  // measured inside a node only. An adopted communicator may be gone before a graph lets go of the buffer.
  void choose_buffers(const Vector<ChannelWork>& work) override {
    constexpr std::int64_t large = 256 << 10;
    if (!context().one_node || !context().settings.adopted.empty()) return;
    std::array<std::int64_t, 2> most{};
    auto& [largest, in_place] = most;
    for (const ChannelWork& of_rank : work) {
      for (const ChannelMessage& message : of_rank.messages) {
        largest = std::max(largest, message.bytes);
        if (!message.in_plan_buffer) in_place = 1;
      }
    }
    // Among neighbours the buffers stay as they are, unless some rank would rather have them registered.
    if (context().group.is_among_neighbours() && !registers_ && (largest < large || in_place != 0)) return;
    most = context().group.max(most);
    registers_ = largest >= large && in_place == 0;
  }

  std::byte* reserve_buffer(int local, std::size_t bytes) override {
    std::shared_ptr<NcclBuffer>& buffer = buffers_[local];
    const std::size_t spare = buffer ? bytes / 4 : 0;
    if (buffer && (buffer->is_registered() != registers_ || buffer->bytes() < bytes)) buffer.reset();
    const Device device = context().device(local);
    if (bytes == 0 || !device.is_gpu() || (!registers_ && state().graphs_register != Answer::yes))
      return Channel::reserve_buffer(local, bytes);
    if (!buffer)
      buffer = shared<NcclBuffer>(device, bytes + spare, registers_ ? state().communicators : nullptr, local);
    return buffer->data();
  }

  void connect(Vector<ChannelWork> work, const Bases* /*bases*/) override {
    messages_ = in_matching_order(work);
    forget_ranks();
    Vector<Scratch> scratch(work.size());
    context().group.collectively([&] {
      for (int local = 0; local < context().local_size(); ++local) {
        Vector<int> peers;
        for (const ChannelMessage& message : work[local].messages) {
          if (peers.empty() || peers.back() != message.peer.rank) peers.push_back(message.peer.rank);
        }
        if (peers.empty()) continue;
        scratch[local].reserve(context().device(local), messages_.size());
        add_rank(local, std::move(peers));
      }
    });
    const auto way_of = [](const ChannelMessage& message) {
      return std::pair(message.peer.rank, 2 * message.local + (message.is_send ? 1 : 0));
    };
    const auto is_new = [&](const ChannelMessage& message) {
      return connected_.find(way_of(message)) == nullptr;
    };
    if (context().group.is_among_neighbours() && state().obstacle->empty() && !any_of(messages_, is_new))
      return;
    // A byte for each message connects the peers. Registered memory is mapped on first use, so that runs in
    // full.
    Vector<ChannelMessage> first = messages_;
    for (std::size_t i = 0; i < first.size() && !registers_; ++i) {
      first[i].array = 0;
      first[i].offset = static_cast<std::int64_t>(i);
      first[i].bytes = 1;
    }
    warm_up(scratch, [&](const Call& call) { post(call, first); });
    for (const ChannelMessage& message : messages_) connected_[way_of(message)] = true;
  }

  [[nodiscard]] std::size_t buffer_bytes() const override {
    std::size_t bytes = Channel::buffer_bytes();
    for (const auto& buffer : buffers_) bytes += buffer ? buffer->bytes() : 0;
    return bytes;
  }

 private:
  void run(const Call& call) override {
    for (std::size_t local = 0; call.capturing && local < buffers_.size(); ++local) {
      if (buffers_[local]) buffers_[local]->mark_captured();
    }
    if (!must_mirror(call)) return post(call, messages_);
    const Vector<ChannelMessage> mirrored = in_mirrors();
    const auto copy = [&](bool sends) {
      for (std::size_t i = 0; i < messages_.size(); ++i) {
        const ChannelMessage& message = messages_[i];
        if (message.is_send != sends) continue;
        std::byte* const ends[] = {call.address(mirrored[i]), call.address(message)};
        copy_bytes(context().device(message.local), call.streams[message.local], ends[sends ? 1 : 0],
                   ends[sends ? 0 : 1], static_cast<std::size_t>(message.bytes));
      }
    };
    copy(true);
    post(call, mirrored);
    copy(false);
  }

  // The messages, with those in the caller's memory moved to their rank's mirror.
  Vector<ChannelMessage> in_mirrors() {
    Vector<ChannelMessage> moved = messages_;
    Vector<std::int64_t> sizes(buffers_.size());
    for (ChannelMessage& message : moved) {
      if (message.in_plan_buffer) continue;
      std::int64_t& size = sizes[message.local];
      message.array = fixed_address;
      message.offset = std::exchange(size, size + round_up(message.bytes, Allocation::alignment));
    }
    for (ChannelMessage& message : moved) {
      if (!message.in_plan_buffer)
        message.offset += Region::at(mirror(message.local, sizes[message.local])).offset;
    }
    return moved;
  }

  void post(const Call& call, const Vector<ChannelMessage>& messages) {
    enqueue(call, [&] {
      for (const ChannelMessage& message : messages) {
        [[maybe_unused]] const auto bytes = static_cast<std::size_t>(message.bytes);
        [[maybe_unused]] const Stream stream = call.streams[message.local];
        if (message.is_send)
          HALOCLINE_NCCL(ncclSend(call.address(message), bytes, ncclInt8, message.peer.gpu_rank,
                                  handle(message.local), stream));
        if (!message.is_send)
          HALOCLINE_NCCL(ncclRecv(call.address(message), bytes, ncclInt8, message.peer.gpu_rank,
                                  handle(message.local), stream));
      }
    });
  }

  Vector<ChannelMessage> messages_;
  Vector<std::shared_ptr<NcclBuffer>> buffers_;  // by local rank, in place of the usual ones
  Map<std::pair<int, int>, bool> connected_;     // by peer, and local rank with direction
  bool registers_ = false;
};

}  // namespace halocline::detail
