// MPI on the buffers themselves: GPU-aware MPI, or host memory.
#pragma once

#include <halocline/detail/transport/nccl/progress.hpp>
#include <halocline/detail/transport/over_mpi/requests.hpp>

namespace halocline::detail {

class MpiChannel final : public Channel {
 public:
  explicit MpiChannel(const PlanResources& plan) : plan_(plan), requests_(plan) {}

  void prepare(std::vector<ChannelMessage> messages) override {
    gpu_ = Device::cpu();
    for (const ChannelMessage& message : messages) {
      if (plan_.context.device(message.local).is_gpu()) gpu_ = plan_.context.device(message.local);
    }
    // MPI counts are ints.
    requests_.assign(cut(messages, [](std::int64_t) { return std::int64_t{1} << 30; }), gpu_.is_gpu());
  }

  // Host memory is ready at once. GPU memory is left to finish(), so that the caller can first queue the
  // work that the transfer is to overlap.
  void start(const Call& call) override {
    if (!gpu_.is_gpu()) post(call);
  }

  void finish(const Call& call) override {
    const Context& context = plan_.context;
    const DeviceGuard guard(gpu_);
    if (gpu_.is_gpu()) {
      // MPI knows nothing of streams, and with NCCL in flight each could wait for the other.
      for (int local = 0; local < context.local_size(); ++local) {
        context.control.await(context.device(local), call.streams[local]);
      }
      context.control.await_gpu(NcclProgress::all_finished);
      post(call);
    }
    requests_.complete([] {}, [](std::size_t) {});
  }

 private:
  void post(const Call& call) {
    const std::vector<ChannelMessage>& chunks = requests_.chunks();
    for (const bool sends : {false, true}) {
      for (std::size_t i = 0; i < chunks.size(); ++i) {
        if (chunks[i].is_send == sends) requests_.post(i, call.address(chunks[i]));
      }
    }
  }

  const PlanResources& plan_;
  MpiRequests requests_;
  Device gpu_;
};

}  // namespace halocline::detail
