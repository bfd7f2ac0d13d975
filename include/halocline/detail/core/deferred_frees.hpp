// The one way to free late. Destructors must not wait for other ranks, so an object that a graph or another
// process may still use is handed over here, and a later allocation or plan frees it.
#pragma once

#include <halocline/core/stream.hpp>
#include <halocline/detail/core/process_state.hpp>

#include <unistd.h>

#include <memory>
#include <mutex>

namespace halocline::detail {

class DeferredFrees {
 public:
  // `object` is freed by the first sweep() for which `unused(object)` returns true. This makes no CUDA call,
  // so a graph's destructor callback may use it.
  static void add(std::shared_ptr<void> object, bool (*unused)(const void*) = nullptr) {
    const std::lock_guard lock(self().mutex_);
    self().entries_.push_back({std::move(object), unused});
  }

  static void sweep() {
    Vector<Entry> entries;
    {
      const std::lock_guard lock(self().mutex_);
      entries.swap(self().entries_);
    }
    for (Entry& entry : entries) {
      if (entry.unused && !entry.unused(entry.object.get())) add(std::move(entry.object), entry.unused);
    }
  }

 private:
  struct Entry {
    std::shared_ptr<void> object;
    bool (*unused)(const void*);
  };

  static DeferredFrees& self() { return process_wide<DeferredFrees>(); }

  std::mutex mutex_;
  Vector<Entry> entries_;
};

// Keeps `object` alive for as long as the graph that `stream` is capturing, or a copy of it, exists.
inline void keep_with_graph(Device device, [[maybe_unused]] Stream stream,
                            [[maybe_unused]] std::shared_ptr<void> object) {
  const DeviceGuard guard(device);
#if HALOCLINE_HAS_CUDA
  cudaStreamCaptureStatus status{};
  cudaGraph_t graph = nullptr;
  HALOCLINE_CUDA(cudaStreamGetCaptureInfo(stream, &status, nullptr, &graph));
  const auto release = [](void* pointer) {
    auto* const held = static_cast<std::shared_ptr<void>*>(pointer);
    DeferredFrees::add(std::move(*held));
    delete held;
  };
  cudaUserObject_t holder = nullptr;
  HALOCLINE_CUDA(cudaUserObjectCreate(&holder, new std::shared_ptr<void>(std::move(object)), release, 1,
                                      cudaUserObjectNoDestructorSync));
  HALOCLINE_CUDA(cudaGraphRetainUserObject(graph, holder, 1, cudaGraphUserObjectMove));
#endif
}

// Frees `object` unless a graph keeps it. One that was destroyed just now lets go a moment later, on a thread
// of CUDA's.
inline void let_go(std::shared_ptr<void> object, bool was_captured) {
  for (int tries = 0; tries < 20 && was_captured && object.use_count() > 1; ++tries) {
    if (tries > 0) usleep(1000);
    DeferredFrees::sweep();
  }
  object.reset();
  if (!job_has_failed()) DeferredFrees::sweep();
}

}  // namespace halocline::detail
