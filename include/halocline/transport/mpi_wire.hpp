// MPI on the buffers themselves: GPU-aware MPI, or host memory.
#pragma once

#include <halocline/transport/mpi_requests.hpp>
#include <halocline/transport/nccl_progress.hpp>

namespace halocline::detail {

class MpiWire final : public Wire {
 public:
  explicit MpiWire(const Station& station) : station_(station), requests_(station) {}

  void prepare(std::vector<WireMessage> messages) override {
    gpu_ = Device::cpu();
    for (const WireMessage& message : messages) {
      if (station_.context.device(message.local).is_gpu()) gpu_ = station_.context.device(message.local);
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
    const Context& context = station_.context;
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
    const std::vector<WireMessage>& chunks = requests_.chunks();
    for (const bool sends : {false, true}) {
      for (std::size_t i = 0; i < chunks.size(); ++i) {
        if (chunks[i].is_send == sends) requests_.post(i, call.address(chunks[i]));
      }
    }
  }

  const Station& station_;
  MpiRequests requests_;
  Device gpu_;
};

}  // namespace halocline::detail
