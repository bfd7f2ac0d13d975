// Work that is recorded once and launched many times.
#pragma once

#include <halocline/core/stream.hpp>

#include <functional>

namespace halocline {

/// A CUDA graph. On the CPU it keeps the function, and launch() calls it.
///
/// A CUDA graph works on the memory and the numbers that it was captured with. So launch() throws UsageError
/// while a Buffer or Field in it lies in another variable than at the capture, on the CPU too. On a GPU it
/// also throws once one has been destroyed or has grown, or a plan in it has been made again.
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
      graph.memory_.add_all();
      return graph;
    }
    const DeviceGuard guard(device);
#if HALOCLINE_HAS_CUDA
    detail::Recording recording(stream, detail::Recording::Mode::capture);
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
    if (!device_.is_gpu()) return run_on_cpu();
    if (const char* problem = memory_.broken()) refuse_memory(problem);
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

  // Only running the function shows which memory it uses, so the first launch checks that afterwards.
  void run_on_cpu() const {
    using Mode = detail::Recording::Mode;
    if (knows_memory_ && memory_.has_swaps()) refuse_memory(detail::swapped_away);
    const detail::Recording recording({}, knows_memory_ ? Mode::later_launch : Mode::first_launch);
    work_();
    refuse_swaps(recording);
    if (std::exchange(knows_memory_, true)) return;
    memory_.keep_those_of(recording.used);
    if (memory_.has_swaps()) refuse_memory(detail::swapped_away);
  }

  [[noreturn]] static void refuse_memory(const char* problem) {
    detail::misuse("a Buffer or Field of this Graph ", problem,
                   " since the capture: capture it again, or one Graph ",
                   "for each arrangement of arrays that take turns");
  }

  static void refuse_swaps(const detail::Recording& recording) {
    if (!recording.swapped.has_swaps()) return;
    detail::misuse(
        "the function of a Graph has swapped or migrated a Buffer or Field, which a launch on a GPU ",
        "would not repeat: put two steps into the graph, so that each array ends where it began");
  }

  Device device_;
  std::function<void()> work_;
  mutable detail::Claims memory_;
  mutable bool knows_memory_ = false;  // on the CPU
  std::vector<std::unique_ptr<detail::CapturedPlan>> plans_;
  std::vector<detail::CapturedCall> calls_;
  std::unique_ptr<CUgraphExec_st, detail::gpu::DestroyOn<CUgraphExec_st, detail::gpu::destroy_graph>>
      executable_;
};

}  // namespace halocline
