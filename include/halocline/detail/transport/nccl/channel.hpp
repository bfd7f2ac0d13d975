// One NCCL group for each exchange: all sends and receives, or a collective.
#pragma once

#include <halocline/detail/transport/channel.hpp>
#include <halocline/detail/transport/nccl/buffer.hpp>
#include <halocline/detail/transport/nccl/progress.hpp>

namespace halocline::detail {

// What the NCCL channels of one communicator share.
struct NcclState {
  std::shared_ptr<NcclCommunicators> communicators;
  // Whether captured calls register their buffers: see buffer.hpp. Unknown where the ranks differ.
  Answer graphs_register = Answer::no;
  // Why NCCL cannot be used, or empty; known once a start has been tried.
  std::optional<std::string> obstacle;
};

// What messages and collectives have in common.
class NcclChannel : public Channel {
 public:
  NcclChannel(const PlanResources& plan, NcclState& state)
      : Channel(plan), state_(state), mirrors_(static_cast<std::size_t>(plan.context.local_size())) {}
  ~NcclChannel() override { forget_ranks(); }

  void start(const Call& call) final {
    if (progress_.empty()) return;
    if (!state_.obstacle->empty())
      throw NcclError("NCCL cannot be used after an earlier failure: " + *state_.obstacle);
    if (call.capturing && state_.graphs_register == Answer::unknown) {
      misuse("nccl cannot be captured, because NCCL_GRAPH_REGISTER is 0 on some ranks only");
    }
    run(call);
  }

 protected:
  [[nodiscard]] NcclState& state() const { return state_; }
  [[nodiscard]] NcclHandle handle(int local) const { return (*state_.communicators)[local]; }
  [[nodiscard]] bool must_mirror(const Call& call) const {
    return call.capturing && state_.graphs_register == Answer::yes;
  }

  // What a captured call uses in place of the caller's memory.
  std::byte* mirror(int local, std::int64_t bytes) {
    std::shared_ptr<NcclBuffer>& buffer = mirrors_[local];
    if (!buffer) buffer = shared<NcclBuffer>(context().device(local), static_cast<std::size_t>(bytes));
    buffer->mark_captured();
    return buffer->data();
  }

  void forget_ranks() {
    for (const auto& [local, progress] : progress_) plan().watch.remove(progress);
    for (auto& buffer : mirrors_) buffer.reset();
    progress_.clear();
  }

  // A local rank that takes part. `peers` is empty for a collective.
  void add_rank(int local, Vector<int> peers) {
    progress_.emplace_back(
        local, shared<NcclProgress>(context().device(local), state_.communicators, std::move(peers)));
    plan().watch.add(progress_.back().second);
  }

  // Makes the calls of `post` as one group, which the watchdog follows.
  template <class Post>
  void enqueue(const Call& call, Post post) {
    const bool marked = !call.capturing || plan().watch.group->timeout > 0;
    for (const auto& [local, progress] : progress_) {
      if (marked && call.capturing) progress->before_capture(call.streams[local]);
    }
    {
      // NCCL may wait for other ranks in here.
      const HostWait wait(plan().watch);
      state_.communicators->group(context().device(progress_.front().first), post);
    }
    for (const auto& [local, progress] : progress_) {
      if (marked) progress->after(call.streams[local], call.capturing);
    }
  }

  // Collective. NCCL connects and allocates on first use, which would block an exchange or spoil a capture.
  // So set-up makes a first call, on `scratch`.
  void warm_up(const Vector<Scratch>& scratch, FunctionRef<void(const Call&)> first_call) {
    Vector<Bases> bases;
    for (const Scratch& each : scratch) bases.push_back({{each.data(), each.data()}});
    try {
      context().group.call_collective([&] {
        if (!progress_.empty()) first_call({.streams = plan().streams, .bases = bases.data()});
        for (const auto& [local, progress] : progress_)
          context().group.await(context().device(local), plan().streams[local]);
      });
    } catch (const SetupError& error) {
      // A message that was sent and not received would go to the next receive of any plan.
      state_.obstacle = error.what();
      throw;
    }
  }

 private:
  virtual void run(const Call& call) = 0;

  NcclState& state_;
  Vector<std::shared_ptr<NcclBuffer>> mirrors_;
  Vector<std::pair<int, std::shared_ptr<NcclProgress>>> progress_;  // by the local ranks that take part
};

}  // namespace halocline::detail
