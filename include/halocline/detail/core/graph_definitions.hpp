// What stands behind a Graph.
#pragma once

#include <halocline/core/graph.hpp>
#include <halocline/detail/core/process_state.hpp>

#include <pthread.h>

namespace halocline {
namespace detail {

// Each shared library would have a thread_local variable of its own.
struct RecordingKey {
  RecordingKey() { pthread_key_create(&value, nullptr); }
  pthread_key_t value{};
};

HALOCLINE_DEFINE Recording::Recording(gpu::StreamHandle captured, Mode of_graph)
    : stream(captured), mode(of_graph) {
  pthread_setspecific(process_wide<RecordingKey>().value, this);
}
HALOCLINE_DEFINE Recording::~Recording() { pthread_setspecific(process_wide<RecordingKey>().value, outer_); }
HALOCLINE_DEFINE Recording* Recording::current() {
  return static_cast<Recording*>(pthread_getspecific(process_wide<RecordingKey>().value));
}

class GraphState {
 public:
  GraphState(Device device, Stream stream, std::shared_ptr<void> work, void (*call)(void*))
      : device_(device), work_(std::move(work)), call_(call) {
    device.is_gpu() ? capture(stream) : memory_.add_all();
  }

  void launch(Stream stream) {
    if (!device_.is_gpu()) return run_on_cpu();
    if (const char* problem = memory_.broken()) refuse_memory(problem);
    for (const auto& plan : plans_) plan->check();
    for (const CapturedCall& call : calls_) call.plan->count_call(call.number);
    const DeviceGuard guard(device_);
    const gpu::StreamId id = plans_.empty() ? 0 : gpu::id_of(stream);
    for (const auto& plan : plans_) plan->enter(stream, id);
    HALOCLINE_CUDA(cudaGraphLaunch(static_cast<cudaGraphExec_t>(executable_.get()), stream));
    for (const auto& plan : plans_) plan->leave(stream, id);
  }

 private:
  void capture([[maybe_unused]] Stream stream) {
    const DeviceGuard guard(device_);
#if HALOCLINE_HAS_CUDA
    Recording recording(stream, Recording::Mode::capture);
    cudaGraph_t recorded = nullptr;
    HALOCLINE_CUDA(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
    try {
      call_(work_.get());
    } catch (...) {
      if (HALOCLINE_CUDA_OK(cudaStreamEndCapture(stream, &recorded))) cudaGraphDestroy(recorded);
      throw;
    }
    HALOCLINE_CUDA(cudaStreamEndCapture(stream, &recorded));
    const gpu::Owned owner(recorded, -1,
                           [](void* made) { cudaGraphDestroy(static_cast<cudaGraph_t>(made)); });
    refuse_swaps(recording);
    work_.reset();
    memory_ = std::move(recording.used);
    memory_.renew();
    plans_ = std::move(recording.plans);
    calls_ = std::move(recording.calls);
    cudaGraphExec_t executable = nullptr;
    HALOCLINE_CUDA(
        cudaGraphInstantiateWithFlags(&executable, recorded, cudaGraphInstantiateFlagUseNodePriority));
    executable_ = {executable, device_.ordinal(), [](void* made) {
                     if (!job_has_failed())
                       HALOCLINE_CUDA_OK(cudaGraphExecDestroy(static_cast<cudaGraphExec_t>(made)));
                   }};
#endif
  }

  // Only running the function shows which memory it uses, so the first launch checks that afterwards.
  void run_on_cpu() {
    using Mode = Recording::Mode;
    if (knows_memory_ && memory_.has_swaps()) refuse_memory(swapped_away);
    const Recording recording({}, knows_memory_ ? Mode::later_launch : Mode::first_launch);
    call_(work_.get());
    refuse_swaps(recording);
    if (std::exchange(knows_memory_, true)) return;
    memory_.keep_those_of(recording.used);
    if (memory_.has_swaps()) refuse_memory(swapped_away);
  }

  [[noreturn]] static void refuse_memory(const char* problem) {
    misuse("a Buffer or Field of this Graph ", problem, " since the capture: capture it again, or one Graph ",
           "for each arrangement of arrays that take turns");
  }

  static void refuse_swaps(const Recording& recording) {
    if (!recording.swapped.has_swaps()) return;
    misuse("the function of a Graph has swapped or migrated a Buffer or Field, which a launch on a GPU ",
           "would not repeat: put two steps into the graph, so that each array ends where it began");
  }

  Device device_;
  std::shared_ptr<void> work_;  // kept on the CPU
  void (*call_)(void*);
  Claims memory_;
  bool knows_memory_ = false;  // on the CPU
  Vector<std::shared_ptr<CapturedPlan>> plans_;
  Vector<CapturedCall> calls_;
  gpu::Owned executable_;
};

}  // namespace detail

HALOCLINE_DEFINE Graph::Graph(Device device, Stream stream, const std::shared_ptr<void>& work,
                              void (*call)(void*))
    : state_(detail::shared<detail::GraphState>(device, stream, work, call)) {}

HALOCLINE_DEFINE void Graph::launch(Stream stream) const {
  if (!state_) detail::misuse("this Graph has been moved from");
  state_->launch(stream);
}

}  // namespace halocline
