// Streams, and the graphs that they capture.
#pragma once

#include "work.hpp"

#include <cuda_runtime_api.h>

#include <deque>
#include <thread>

namespace stand_in {

struct Node {
  int gpu;
  Step step;
  Mark* lane;  // as in enqueue()
  std::vector<cudaGraphNode_t> after;
};

struct Graph {
  std::deque<Node> nodes;
  std::vector<std::shared_ptr<void>> user_objects;
};

inline Node* node_of(cudaGraphNode_t handle) { return reinterpret_cast<Node*>(handle); }
inline Graph* graph_of(cudaGraph_t handle) { return reinterpret_cast<Graph*>(handle); }

struct Stream;

struct Capture {
  unsigned long long id;
  Graph* graph;
  Stream* origin;
  cudaStreamCaptureMode mode;
  std::thread::id thread;
  bool spoilt = false;
};

unsigned long long new_stream_id();

struct Stream {
  int gpu = 0;
  unsigned long long id = new_stream_id();
  bool blocking = true;  // it takes turns with the default stream of its GPU
  Mark tail{};
  std::shared_ptr<Capture> capture{};
  std::vector<cudaGraphNode_t> leaves{};  // what the next captured node follows
};

const std::vector<Stream*>& all_streams();
// The default streams are those of `gpu`, or else of the current GPU.
Stream& stream_of(cudaStream_t handle, int gpu = -1);

// Queues or captures a step. Steps with one `lane` also run in order across streams and graphs.
void enqueue(Stream& stream, Step step, Mark* lane = nullptr);

// In capture.cpp. Refuses a call that allocates or waits, and spoils the capture, unless the mode allows it.
void forbid_during_capture();
// Refuses in any mode if `stream` is capturing.
void forbid_capture_of(const Stream& stream);
cudaStreamCaptureStatus capture_status(const Stream& stream);

}  // namespace stand_in
