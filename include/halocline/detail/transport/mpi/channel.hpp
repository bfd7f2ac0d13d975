// MPI on the buffers themselves: GPU-aware MPI, or host memory.
#pragma once

#include <halocline/detail/transport/over_mpi/requests.hpp>
#include <halocline/detail/transport/waiting_kernels.hpp>

namespace halocline::detail {

class MpiChannel final : public Channel {
 public:
  explicit MpiChannel(const PlanResources& plan) : Channel(plan), requests_(plan) {}

  void connect(Vector<ChannelWork> work, const Bases* /*bases*/) override {
    const Vector<ChannelMessage> messages = in_matching_order(work);
    gpu_ = Device::cpu();
    for (const ChannelMessage& message : messages) {
      if (context().device(message.local).is_gpu()) gpu_ = context().device(message.local);
    }
    // MPI counts are ints.
    requests_.assign(cut_into_chunks(messages, [](std::int64_t) { return std::int64_t{1} << 30; }),
                     gpu_.is_gpu());
  }

  // Host memory is ready at once. GPU memory is left to finish(), so that the caller can first queue the
  // work that the transfer is to overlap.
  void start(const Call& call) override {
    if (!gpu_.is_gpu()) post(call);
  }

  void finish(const Call& call) override {
    const DeviceGuard guard(gpu_);
    if (call.abandoned) requests_.discard_receives();
    if (gpu_.is_gpu()) {
      // MPI knows nothing of streams.
      for (int local = 0; local < context().local_size(); ++local)
        context().group.await(context().device(local), call.streams[local]);
      context().group.await_gpu(WaitingKernels::all_finished);
      post(call);
    }
    requests_.complete([] {}, [](std::size_t) {});
  }

 private:
  void post(const Call& call) {
    const Vector<ChannelMessage>& chunks = requests_.chunks();
    for (const bool sends : {false, true}) {
      for (std::size_t i = 0; i < chunks.size(); ++i) {
        if (chunks[i].is_send != sends) continue;
        const Device device = context().device(chunks[i].local);
        const DeviceGuard guard(device == gpu_ ? Device::cpu() : device);
        requests_.post(i, call.address(chunks[i]));
      }
    }
  }

  MpiRequests requests_;
  Device gpu_;  // one that has messages, which is current while they are in flight
};

}  // namespace halocline::detail
