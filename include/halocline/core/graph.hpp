// Work that is recorded once and launched many times.
#pragma once

#include <halocline/core/stream.hpp>

namespace halocline {

namespace detail {
class GraphState;
}

/// A CUDA graph. On the CPU it keeps the function, and launch() calls it.
///
/// A CUDA graph works on the memory and the numbers that it was captured with. So launch() throws UsageError
/// while a Buffer or Field in it lies in another variable than at the capture, on the CPU too. On a GPU it
/// also throws once one has been destroyed or has grown, or a plan in it has been made again.
class Graph {
 public:
  /// Records what `work` queues on `stream`, without running it. All ranks capture and launch alike. The
  /// default stream cannot be captured.
  /// @param work A function without arguments. It must leave each Buffer and Field in its variable, so let it
  ///   make an even number of swaps.
  /// @throws UsageError if `work` runs a plan that cannot be captured, queues on another stream, or swaps an
  ///   odd number of times. On the CPU, launch() finds the swap.
  template <class Work>
  static Graph capture(Device device, Stream stream, Work work) {
    return {device, stream, detail::shared<Work>(std::move(work)),
            [](void* held) { (*static_cast<Work*>(held))(); }};
  }

  /// Queues the recorded work on `stream`.
  /// @throws UsageError if the graph's memory or plans have changed, as described above.
  void launch(Stream stream) const;

  /// Takes over `other`.
  Graph(Graph&& other) noexcept = default;
  /// Takes over `other`.
  Graph& operator=(Graph&& other) noexcept = default;

 private:
  Graph(Device device, Stream stream, const std::shared_ptr<void>& work, void (*call)(void*));

  std::shared_ptr<detail::GraphState> state_;
};

}  // namespace halocline
