#include "stopwatch.hpp"

#include <utility>

namespace md {
namespace {

#if HALOCLINE_HAS_CUDA
bool has_happened(TimingEvent event) {
  const cudaError_t status = cudaEventQuery(event);
  if (status == cudaErrorNotReady) {
    cudaGetLastError();  // not an error, so no later check must find it
    return false;
  }
  common::check_cuda(status, "Earlier work on the GPU", __FILE__, __LINE__);
  return true;
}

// For a destructor, which has nobody to tell of a failure.
void destroy(TimingEvent event) {
  if (cudaEventDestroy(event) != cudaSuccess) cudaGetLastError();
}
#else
bool has_happened(TimingEvent /*event*/) { return true; }
void destroy(TimingEvent /*event*/) {}
#endif

}  // namespace

Stopwatch::~Stopwatch() {
  for (const Mark& pending : marks_) spare_.push_back(pending.event);
  for (auto* event : spare_) destroy(event);
}

void Stopwatch::start() {
  for (const Mark& pending : marks_) spare_.push_back(pending.event);
  marks_.clear();
  times_ = {};
  running_ = true;
  last_ = std::chrono::steady_clock::now();
  if (queue_.device.is_gpu()) mark(Stage::count);
}

void Stopwatch::lap(Stage stage) {
  if (!running_ || ignores_) return;
  if (queue_.device.is_gpu()) {
    constexpr std::size_t batch = 64;
    mark(stage);
    if (marks_.size() % batch == 0) collect_finished();
    return;
  }
  const auto before = std::exchange(last_, std::chrono::steady_clock::now());
  times_[static_cast<std::size_t>(stage)] +=
      std::chrono::duration<double, std::milli>(last_ - before).count();
}

StageTimes Stopwatch::stop() {
  running_ = false;
  collect_finished();
  const double in_graphs = std::exchange(times_[static_cast<std::size_t>(Stage::graph)], 0);
  double outside = 0;
  for (std::size_t stage = 0; stage < stage_count; ++stage)
    outside += stage_names[stage].is_in_graph ? times_[stage] : 0;
  for (std::size_t stage = 0; stage < stage_count && outside > 0; ++stage) {
    if (stage_names[stage].is_in_graph) times_[stage] *= 1 + in_graphs / outside;
  }
  return times_;
}

void Stopwatch::mark(Stage stage) {
  if (spare_.empty()) {
    TimingEvent event = nullptr;
    CHECK_CUDA(cudaEventCreate(&event));
    spare_.push_back(event);
  }
  CHECK_CUDA(cudaEventRecord(spare_.back(), queue_.stream));
  marks_.push_back({stage, spare_.back()});
  spare_.pop_back();
}

// The newest finished mark stays, as the start of the next lap.
void Stopwatch::collect_finished() {
  std::size_t done = 0;
  for (; done + 1 < marks_.size() && has_happened(marks_[done + 1].event); ++done) {
    float milliseconds = 0;  // NOLINT(misc-const-correctness): written where there is CUDA
    CHECK_CUDA(cudaEventElapsedTime(&milliseconds, marks_[done].event, marks_[done + 1].event));
    times_[static_cast<std::size_t>(marks_[done + 1].stage)] += milliseconds;
    spare_.push_back(marks_[done].event);
  }
  marks_.erase(marks_.begin(), marks_.begin() + static_cast<std::ptrdiff_t>(done));
}

}  // namespace md
