// Streams and events.
#include "streams.hpp"

#include "calls.hpp"
#include "devices.hpp"
#include "leaks.hpp"

#include <algorithm>
#include <set>

namespace stand_in {
namespace {

struct Event {
  int gpu;
  Stream recorded{};  // the state of the stream at the last record
};

auto& streams = immortal<std::vector<Stream*>>();
// Like CUDA, it gives their handles to the next streams.
auto& destroyed_streams = immortal<std::vector<Stream*>>();
auto& events = immortal<std::set<Event*>>();
Stream* default_streams[most_gpus];
thread_local Stream* thread_streams[most_gpus];

Event& event_of(cudaEvent_t handle) {
  auto* event = reinterpret_cast<Event*>(handle);
  if (!events.contains(event)) fault("an event is used that does not exist");
  return *event;
}

const Mark& awaitable(cudaEvent_t handle) {
  forbid_during_capture();
  require(!event_of(handle).recorded.capture, cudaErrorCapturedEvent);
  return event_of(handle).recorded.tail;
}

const Mark& awaitable(cudaStream_t handle) {
  forbid_during_capture();
  forbid_capture_of(stream_of(handle));
  return stream_of(handle).tail;
}

cudaError_t create_stream(const char* call, cudaStream_t* handle, unsigned flags) {
  return context_call(call, [&] {
    Stream* stream = destroyed_streams.empty() ? new Stream : destroyed_streams.back();
    std::erase(destroyed_streams, stream);
    *stream = {.gpu = current_gpu(), .blocking = (flags & cudaStreamNonBlocking) == 0};
    *handle = reinterpret_cast<cudaStream_t>(streams.emplace_back(stream));
    note_use(stream->gpu);
    count_held("streams", 1);
  });
}

// A stream that waits for a captured event joins that capture.
void follow_captured(Stream& stream, const Stream& recorded) {
  require(recorded.capture && recorded.capture->origin != nullptr, cudaErrorStreamCaptureIsolation);
  require(!stream.capture || stream.capture == recorded.capture, cudaErrorStreamCaptureIsolation);
  stream.capture = recorded.capture;
  for (cudaGraphNode_t leaf : recorded.leaves) {
    if (std::count(stream.leaves.begin(), stream.leaves.end(), leaf) == 0) stream.leaves.push_back(leaf);
  }
}

}  // namespace

unsigned long long new_stream_id() {
  static unsigned long long made = 0;
  return ++made;
}

const std::vector<Stream*>& all_streams() { return streams; }

Stream& stream_of(cudaStream_t handle, int gpu) {
  if (handle == nullptr || handle == cudaStreamLegacy || handle == cudaStreamPerThread) {
    if (gpu < 0) gpu = current_gpu();
    Stream*& stream = (handle == cudaStreamPerThread ? thread_streams : default_streams)[gpu];
    if (stream == nullptr) stream = streams.emplace_back(new Stream{.gpu = gpu});
    return *stream;
  }
  auto* stream = reinterpret_cast<Stream*>(handle);
  if (std::count(streams.begin(), streams.end(), stream) == 0) fault("a stream is used that does not exist");
  return *stream;
}

void enqueue(Stream& stream, Step step, Mark* lane) {
  if (stream.capture) {
    require(!stream.capture->spoilt, cudaErrorStreamCaptureInvalidated);
    Node& node =
        stream.capture->graph->nodes.emplace_back(Node{stream.gpu, std::move(step), lane, stream.leaves});
    stream.leaves = {reinterpret_cast<cudaGraphNode_t>(&node)};
    return;
  }
  std::vector<Mark> after{stream.tail, lane != nullptr ? *lane : nullptr};
  const Stream* default_stream = default_streams[stream.gpu];
  for (const Stream* other : streams) {
    const bool one_is_default = &stream == default_stream || other == default_stream;
    if (one_is_default && other->gpu == stream.gpu && stream.blocking && other->blocking)
      after.push_back(other->tail);
  }
  stream.tail = submit(stream.gpu, std::move(after), std::move(step));
  if (lane != nullptr) *lane = stream.tail;
}

extern "C" {

cudaError_t cudaDeviceGetStreamPriorityRange(int* least, int* greatest) {
  return context_call(__func__, [&] {
    if (least != nullptr) *least = 0;
    if (greatest != nullptr) *greatest = -5;
  });
}

cudaError_t cudaStreamCreate(cudaStream_t* handle) {
  return create_stream(__func__, handle, cudaStreamDefault);
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* handle, unsigned flags) {
  return create_stream(__func__, handle, flags);
}

cudaError_t cudaStreamCreateWithPriority(cudaStream_t* handle, unsigned flags, int /*priority*/) {
  return create_stream(__func__, handle, flags);
}

cudaError_t cudaStreamDestroy(cudaStream_t handle) {
  return context_call(__func__, [&] {
    require(handle != nullptr && handle != cudaStreamLegacy && handle != cudaStreamPerThread);
    Stream* stream = &stream_of(handle);
    std::erase(streams, stream);
    *destroyed_streams.emplace_back(stream) = {};
    count_held("streams", -1);
  });
}

cudaError_t cudaStreamGetId(cudaStream_t handle, unsigned long long* id) {
  return context_call(__func__, [&] {
    forbid_capture_of(stream_of(handle));
    *id = stream_of(handle).id;
  });
}

cudaError_t cudaStreamQuery(cudaStream_t handle) {
  return query_call(__func__, [&] { return reached(awaitable(handle)); });
}

cudaError_t cudaStreamSynchronize(cudaStream_t handle) {
  return context_call(__func__, [&] { wait_for(awaitable(handle)); });
}

cudaError_t cudaDeviceSynchronize() {
  return context_call(__func__, [] {
    for (const Stream* stream : streams) {
      if (stream->gpu == current_gpu()) forbid_capture_of(*stream);
    }
    drain(current_gpu());
  });
}

cudaError_t cudaStreamWaitEvent(cudaStream_t handle, cudaEvent_t event, unsigned /*flags*/) {
  return context_call(__func__, [&] {
    Stream& stream = stream_of(handle);
    const Stream& recorded = event_of(event).recorded;
    if (!recorded.capture && !recorded.tail) return;
    if (recorded.capture || stream.capture) return follow_captured(stream, recorded);
    stream.tail = submit(stream.gpu, {stream.tail, recorded.tail});
  });
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* handle, unsigned /*flags*/) {
  return context_call(__func__, [&] {
    *handle = reinterpret_cast<cudaEvent_t>(*events.insert(new Event{current_gpu()}).first);
    count_held("events", 1);
  });
}

cudaError_t cudaEventCreate(cudaEvent_t* handle) { return cudaEventCreateWithFlags(handle, 0); }

// The stand-in keeps no time.
cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t end) {
  *milliseconds = 0;
  return query_call(__func__, [&] { return reached(awaitable(start)) && reached(awaitable(end)); });
}

cudaError_t cudaEventDestroy(cudaEvent_t handle) {
  return context_call(__func__, [&] {
    delete events.extract(&event_of(handle)).value();
    count_held("events", -1);
  });
}

cudaError_t cudaEventRecord(cudaEvent_t handle, cudaStream_t on) {
  return context_call(__func__, [&] {
    Event& event = event_of(handle);
    Stream& stream = stream_of(on);
    if (event.gpu != stream.gpu) {
      fault("wrong device: an event of GPU ", event.gpu, " is recorded on a stream of GPU ", stream.gpu);
    }
    if (!stream.capture) enqueue(stream, {});
    event.recorded = stream;
  });
}

cudaError_t cudaEventQuery(cudaEvent_t handle) {
  return query_call(__func__, [&] { return reached(awaitable(handle)); });
}

cudaError_t cudaEventSynchronize(cudaEvent_t handle) {
  return context_call(__func__, [&] { wait_for(awaitable(handle)); });
}

}  // extern "C"
}  // namespace stand_in
