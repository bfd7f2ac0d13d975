// Work that is recorded once and launched many times.
#pragma once

#include <halocline/core/stream.hpp>

#include <functional>

namespace halocline {

/// A CUDA graph. On the CPU it keeps the function, and launch() calls it.
///
/// A CUDA graph works on the memory that it was captured with. So launch() throws UsageError once a plan in
/// it has been made again, or a Buffer or Field in it has been destroyed, has grown or lies in another
/// variable. Two graphs may be swapped along with their fields.
class Graph {
 public:
  /// Records what `work` queues on `stream`, without running it. The default stream cannot be captured.
  /// `work` must leave each Buffer and Field in its variable, so record an even number of swaps. Otherwise
  /// this throws UsageError, and on the CPU launch() does.
  static Graph capture(Device device, [[maybe_unused]] Stream stream, std::function<void()> work) {
    Graph graph;
    graph.device_ = device;
    if (!device.is_gpu()) {
      graph.work_ = std::move(work);
      return graph;
    }
    const DeviceGuard guard(device);
#if HALOCLINE_HAS_CUDA
    detail::Recording recording(stream);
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
    refuse_swaps(recording);
    graph.holder_.hold();
    graph.memory_ = std::move(recording.used);
    graph.memory_.renew();
    graph.plans_ = std::move(recording.plans);
    graph.calls_ = std::move(recording.calls);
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
    if (!device_.is_gpu()) {
      const detail::Recording recording(stream);
      work_();
      return refuse_swaps(recording);
    }
    if (const char* problem = memory_.broken(holder_.is_swapped()))
      detail::misuse("a Buffer or Field of this Graph ", problem, " since the capture: capture it again");
    for (const auto& plan : plans_) plan->check();
    for (const detail::CapturedCall& call : calls_) call.plan->count_call(call.number);
    const DeviceGuard guard(device_);
    const detail::gpu::StreamId id = plans_.empty() ? 0 : detail::gpu::id_of(stream);
    for (const auto& plan : plans_) plan->enter(stream, id);
    HALOCLINE_CUDA(cudaGraphLaunch(executable_.get(), stream));
    for (const auto& plan : plans_) plan->leave(stream, id);
  }

 private:
  Graph() = default;

  static void refuse_swaps(const detail::Recording& recording) {
    if (!recording.swapped.has_swaps()) return;
    detail::misuse(
        "the function of a Graph has swapped or migrated a Buffer or Field, which a launch on a GPU would "
        "not "
        "repeat: put two steps into the graph, so that each array ends in the variable where it began");
  }

  Device device_;
  std::function<void()> work_;
  detail::Holder holder_;
  detail::Claims memory_;
  std::vector<std::unique_ptr<detail::CapturedPlan>> plans_;
  std::vector<detail::CapturedCall> calls_;
  std::unique_ptr<CUgraphExec_st, detail::gpu::DestroyOn<CUgraphExec_st, detail::gpu::destroy_graph>>
      executable_;
};

}  // namespace halocline
