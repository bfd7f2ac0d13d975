// The capture of streams into graphs, and what is forbidden meanwhile.
#include "calls.hpp"
#include "leaks.hpp"
#include "streams.hpp"

#include <set>
#include <utility>

namespace stand_in {
namespace {

thread_local cudaStreamCaptureMode thread_mode = cudaStreamCaptureModeGlobal;

// Takes all streams out of the capture. Returns whether the first had waited for all the others.
bool disband(Stream& origin) {
  std::set<cudaGraphNode_t> awaited;
  for (std::vector<cudaGraphNode_t> left = origin.leaves; !left.empty();) {
    const cudaGraphNode_t node = left.back();
    left.pop_back();
    if (awaited.insert(node).second)
      left.insert(left.end(), node_of(node)->after.begin(), node_of(node)->after.end());
  }
  const std::shared_ptr<Capture> capture = origin.capture;
  capture->origin = nullptr;
  bool joined = true;
  for (Stream* stream : all_streams()) {
    if (stream->capture != capture) continue;
    for (cudaGraphNode_t leaf : std::exchange(stream->leaves, {})) joined = joined && awaited.contains(leaf);
    stream->capture = nullptr;
  }
  return joined;
}

}  // namespace

cudaStreamCaptureStatus capture_status(const Stream& stream) {
  if (!stream.capture) return cudaStreamCaptureStatusNone;
  return stream.capture->spoilt ? cudaStreamCaptureStatusInvalidated : cudaStreamCaptureStatusActive;
}

void forbid_capture_of(const Stream& stream) {
  if (!stream.capture) return;
  stream.capture->spoilt = true;
  throw Refusal{cudaErrorStreamCaptureUnsupported};
}

void forbid_during_capture() {
  if (thread_mode == cudaStreamCaptureModeRelaxed) return;
  for (const Stream* stream : all_streams()) {
    if (!stream->capture || stream->capture->mode == cudaStreamCaptureModeRelaxed) continue;
    const bool global = thread_mode == cudaStreamCaptureModeGlobal && stream->capture->mode == thread_mode;
    if (global || stream->capture->thread == std::this_thread::get_id()) forbid_capture_of(*stream);
  }
}

extern "C" {

cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* mode) {
  return plain_call(__func__, [&] { std::swap(*mode, thread_mode); });
}

cudaError_t cudaStreamBeginCapture(cudaStream_t handle, cudaStreamCaptureMode mode) {
  return context_call(__func__, [&] {
    static unsigned long long captures = 0;
    require(handle != nullptr && handle != cudaStreamLegacy, cudaErrorStreamCaptureUnsupported);
    Stream& stream = stream_of(handle);
    require(!stream.capture, cudaErrorIllegalState);
    stream.capture =
        std::make_shared<Capture>(Capture{++captures, new Graph, &stream, mode, std::this_thread::get_id()});
  });
}

cudaError_t cudaStreamEndCapture(cudaStream_t handle, cudaGraph_t* recorded) {
  return context_call(__func__, [&] {
    *recorded = nullptr;
    Stream& stream = stream_of(handle);
    require(stream.capture && stream.capture->origin == &stream, cudaErrorIllegalState);
    std::unique_ptr<Graph> graph(stream.capture->graph);
    const bool spoilt = stream.capture->spoilt;
    const bool joined = disband(stream);
    require(!spoilt, cudaErrorStreamCaptureInvalidated);
    require(joined, cudaErrorStreamCaptureUnjoined);
    *recorded = reinterpret_cast<cudaGraph_t>(graph.release());
    count_held("graphs", 1);
  });
}

cudaError_t cudaStreamIsCapturing(cudaStream_t handle, cudaStreamCaptureStatus* status) {
  return context_call(__func__, [&] { *status = capture_status(stream_of(handle)); });
}

cudaError_t cudaStreamGetCaptureInfo(cudaStream_t handle, cudaStreamCaptureStatus* status,
                                     unsigned long long* id, cudaGraph_t* graph,
                                     const cudaGraphNode_t** leaves, const cudaGraphEdgeData** edges,
                                     std::size_t* count) {
  return context_call(__func__, [&] {
    const Stream& stream = stream_of(handle);
    *status = capture_status(stream);
    if (*status != cudaStreamCaptureStatusActive) return;
    if (id != nullptr) *id = stream.capture->id;
    if (graph != nullptr) *graph = reinterpret_cast<cudaGraph_t>(stream.capture->graph);
    if (leaves != nullptr) *leaves = stream.leaves.data();
    if (edges != nullptr) *edges = nullptr;
    if (count != nullptr) *count = stream.leaves.size();
  });
}

cudaError_t cudaStreamUpdateCaptureDependencies(cudaStream_t handle, cudaGraphNode_t* nodes,
                                                const cudaGraphEdgeData* /*edges*/, std::size_t count,
                                                unsigned flags) {
  return context_call(__func__, [&] {
    Stream& stream = stream_of(handle);
    require(stream.capture != nullptr, cudaErrorIllegalState);
    std::vector<cudaGraphNode_t> leaves(nodes, nodes + count);
    if (flags != cudaStreamSetCaptureDependencies)
      leaves.insert(leaves.end(), stream.leaves.begin(), stream.leaves.end());
    stream.leaves = std::move(leaves);
  });
}

}  // extern "C"
}  // namespace stand_in
