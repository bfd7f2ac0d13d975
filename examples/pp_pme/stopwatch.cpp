#include "stopwatch.hpp"

namespace md {

Stopwatch::~Stopwatch() {
  for (const Mark& pending : marks_) spare_.push_back(pending.event);
  for ([[maybe_unused]] auto* event : spare_) HALOCLINE_CUDA_OK(cudaEventDestroy(event));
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
  if (!running_) return;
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
  return times_;
}

void Stopwatch::mark(Stage stage) {
  if (spare_.empty()) {
    hc::detail::gpu::EventHandle event = nullptr;
    HALOCLINE_CUDA(cudaEventCreate(&event));
    spare_.push_back(event);
  }
  HALOCLINE_CUDA(cudaEventRecord(spare_.back(), queue_.stream));
  marks_.push_back({stage, spare_.back()});
  spare_.pop_back();
}

// The newest finished mark stays, as the start of the next lap.
void Stopwatch::collect_finished() {
  std::size_t done = 0;
  for (; done + 1 < marks_.size() && hc::detail::gpu::reached(marks_[done + 1].event); ++done) {
    float milliseconds = 0;  // NOLINT(misc-const-correctness): written where there is CUDA
    HALOCLINE_CUDA(cudaEventElapsedTime(&milliseconds, marks_[done].event, marks_[done + 1].event));
    times_[static_cast<std::size_t>(marks_[done + 1].stage)] += milliseconds;
    spare_.push_back(marks_[done].event);
  }
  marks_.erase(marks_.begin(), marks_.begin() + static_cast<std::ptrdiff_t>(done));
}

}  // namespace md
