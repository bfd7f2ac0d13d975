// Follows one rank's NCCL work for the watchdog, since NCCL has no timeout of its own.
#pragma once

#include <halocline/detail/tasks/executor.hpp>
#include <halocline/detail/transport/nccl/communicators.hpp>
#include <halocline/detail/transport/waiting_kernels.hpp>

// CUDA 13 added an argument for the data of edges to the calls that handle dependencies.
#if HALOCLINE_HAS_CUDA && CUDART_VERSION >= 13000
#define HALOCLINE_EDGE_DATA nullptr,
#else
#define HALOCLINE_EDGE_DATA
#endif

namespace halocline::detail {

class NcclProgress final : public ProgressSource {
 public:
  NcclProgress(Device device, std::shared_ptr<NcclCommunicators> nccl, Vector<int> peers)
      : device_(device),
        nccl_(std::move(nccl)),
        peers_(std::move(peers)),
        sample_(device),
        latest_(device),
        word_(Allocation::make(device, sizeof(std::uint32_t), Pinning::yes)) {
    const DeviceGuard guard(device);
    load_kernel(store_kernel_slot);
  }

  // Marks the start of a captured call.
  void before_capture(Stream stream) {
    const DeviceGuard guard(device_);
#if HALOCLINE_HAS_CUDA
    cudaStreamCaptureStatus status{};
    unsigned long long capture = 0;
    HALOCLINE_CUDA(cudaStreamGetCaptureInfo(stream, &status, &capture));
    if (last_node_ != nullptr && capture == capture_) return;
    capture_ = capture;
#endif
    last_node_ = nullptr;
    store(stream, running);
  }

  // An event remembers only its last record, and a host that runs ahead would keep it pending for ever. So
  // one event is left alone until the watchdog has seen it complete, and the other follows the newest work.
  void after(Stream stream, bool capturing) {
    if (capturing) return mark_end_of_graph(stream);
    if (sample_pending_) {
      latest_.record(stream);
    } else {
      sample_.record(stream);
      sample_pending_ = true;
    }
    Watch::bump(marks_);
  }

  std::optional<Stall> poll() override {
    std::uint32_t state = running;
    if (std::atomic_ref(*word()).compare_exchange_strong(state, seen_running)) ++progress_;
    if (state == idle && !eager_work_pending()) return std::nullopt;
    return Stall{.token = progress_, .peers = peers_, .error = nccl_->asynchronous_error()};
  }

  void cancel() override { nccl_->end(true); }

 private:
  // Graphs set a word in host memory before their first NCCL call, and clear it after their last.
  static constexpr std::uint32_t idle = 0;
  static constexpr std::uint32_t running = 1;
  static constexpr std::uint32_t seen_running = 2;

  // On the caller's thread.
  bool all_finished() {
    const std::uint64_t marks = marks_;
    if (marks != marks_finished_ && sample_.ready() && latest_.ready()) marks_finished_ = marks;
    return marks == marks_finished_ && graph_state() == idle;
  }

  [[nodiscard]] std::uint32_t* word() const { return reinterpret_cast<std::uint32_t*>(word_->data()); }
  [[nodiscard]] std::uint32_t graph_state() const { return std::atomic_ref(*word()).load(); }

  void store(Stream stream, std::uint32_t value) const {
    launch(store_kernel_slot.get(), {.threads = 1}, stream, word(), value);
  }

  // On the watchdog's thread. Errors of the GPU are left for the application's thread to find.
  bool eager_work_pending() {
#if HALOCLINE_HAS_CUDA
    const std::uint64_t marks = marks_;
    if (marks == marks_finished_ && !sample_pending_) return false;
    // In the default mode, a query from this thread would spoil a capture on another.
    cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
    if (cudaSetDevice(device_.ordinal()) != cudaSuccess) return false;
    cudaThreadExchangeStreamCaptureMode(&mode);
    if (sample_pending_) {
      if (cudaEventQuery(sample_.get()) == cudaErrorNotReady) return true;
      sample_pending_ = false;
      ++progress_;
    }
    if (cudaEventQuery(latest_.get()) == cudaErrorNotReady) return true;
    marks_finished_ = marks;
#endif
    return false;
  }

  // Which call is a graph's last is not known while it is captured. So one node clears the word, nothing
  // depends on it, and it is moved behind each new call.
  void mark_end_of_graph([[maybe_unused]] Stream stream) {
    const DeviceGuard guard(device_);
#if HALOCLINE_HAS_CUDA
    cudaGraph_t graph = nullptr;
    Vector<cudaGraphNode_t> call = leaves(stream, graph);
    if (last_node_ == nullptr) {
      store(stream, idle);
      last_node_ = leaves(stream, graph).front();
      HALOCLINE_CUDA(cudaStreamUpdateCaptureDependencies(stream, call.data(), HALOCLINE_EDGE_DATA call.size(),
                                                         cudaStreamSetCaptureDependencies));
    } else {
      const auto last = static_cast<cudaGraphNode_t>(last_node_);
      for (void* node : last_call_) {
        const auto from = static_cast<cudaGraphNode_t>(node);
        HALOCLINE_CUDA(cudaGraphRemoveDependencies(graph, &from, &last, HALOCLINE_EDGE_DATA 1));
      }
      for (const cudaGraphNode_t& from : call)
        HALOCLINE_CUDA(cudaGraphAddDependencies(graph, &from, &last, HALOCLINE_EDGE_DATA 1));
    }
    last_call_.clear();
    for (void* node : call) last_call_.push_back(node);
#endif
  }

#if HALOCLINE_HAS_CUDA
  static Vector<cudaGraphNode_t> leaves(Stream stream, cudaGraph_t& graph) {
    cudaStreamCaptureStatus status{};
    const cudaGraphNode_t* nodes = nullptr;
    std::size_t count = 0;
    HALOCLINE_CUDA(
        cudaStreamGetCaptureInfo(stream, &status, nullptr, &graph, &nodes, HALOCLINE_EDGE_DATA & count));
    return {nodes, nodes + count};
  }
#endif

  Device device_;
  std::shared_ptr<NcclCommunicators> nccl_;
  Vector<int> peers_;
  Event sample_;
  Event latest_;
  std::atomic<bool> sample_pending_{false};
  std::atomic<std::uint64_t> marks_{0};
  std::atomic<std::uint64_t> marks_finished_{0};
  std::uint64_t progress_ = 0;
  std::shared_ptr<Allocation> word_;
  unsigned long long capture_ = 0;
  void* last_node_ = nullptr;
  Vector<void*> last_call_;
  WaitingKernels listed_{this, [](void* own) { return static_cast<NcclProgress*>(own)->all_finished(); }};
};

}  // namespace halocline::detail

#undef HALOCLINE_EDGE_DATA
