// Work that is recorded once and launched many times.
#pragma once

#include <halocline/core/stream.hpp>

#include <functional>

namespace halocline {

/// A CUDA graph. On the CPU it keeps the function, and launch() calls it.
class Graph {
 public:
  /// Records what `work` queues on `stream`, without running it. The default stream cannot be captured.
  static Graph capture(Device device, [[maybe_unused]] Stream stream, std::function<void()> work) {
    Graph graph;
    graph.device_ = device;
    if (!device.is_gpu()) {
      graph.work_ = std::move(work);
      return graph;
    }
    const DeviceGuard guard(device);
#if HALOCLINE_HAS_CUDA
    cudaGraph_t recorded = nullptr;
    HALOCLINE_CUDA(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
    try {
      work();
    } catch (...) {
      if (HALOCLINE_CUDA_OK(cudaStreamEndCapture(stream, &recorded))) cudaGraphDestroy(recorded);
      throw;
    }
    HALOCLINE_CUDA(cudaStreamEndCapture(stream, &recorded));
    const std::unique_ptr<CUgraph_st, cudaError_t (*)(cudaGraph_t)> owner(recorded, cudaGraphDestroy);
    cudaGraphExec_t executable = nullptr;
    HALOCLINE_CUDA(
        cudaGraphInstantiateWithFlags(&executable, recorded, cudaGraphInstantiateFlagUseNodePriority));
    graph.executable_ = {executable, {device.ordinal()}};
#endif
    return graph;
  }

  /// Queues the recorded work on `stream`.
  void launch([[maybe_unused]] Stream stream) const {
    if (!work_ && !executable_) detail::misuse("this Graph has been moved from");
    if (!device_.is_gpu()) return work_();
    const DeviceGuard guard(device_);
    HALOCLINE_CUDA(cudaGraphLaunch(executable_.get(), stream));
  }

 private:
  Graph() = default;

  Device device_;
  std::function<void()> work_;
  std::unique_ptr<CUgraphExec_st, detail::gpu::DestroyOn<CUgraphExec_st, detail::gpu::destroy_graph>>
      executable_;
};

}  // namespace halocline
