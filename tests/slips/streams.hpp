// Streams as applications make them, and a way to hold one up.
#pragma once

#include <thread>

#include "ring.hpp"

namespace testing {

// It does not take turns with the default stream, whose order would hide a missing wait.
inline std::shared_ptr<CUstream_st> new_stream() {
  CUstream_st* stream = nullptr;
  if (world().device().is_gpu()) HALOCLINE_CUDA(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return {stream, [](CUstream_st* made) {
            if (made != nullptr) HALOCLINE_CUDA_OK(cudaStreamDestroy(made));
          }};
}

// Stops the streams of the other ranks for a while: they wait in an exchange to which rank 0 is late.
class Obstacle {
 public:
  explicit Obstacle(hc::Transport transport) : sum_(world(), 1, hc::Op::sum, {.transport = transport}) {}

  void queue(hc::Stream stream, int milliseconds) {
    if (world().rank() == 0) std::this_thread::sleep_for(std::chrono::milliseconds(milliseconds));
    sum_.run(stream, value_, value_);
  }

 private:
  hc::Buffer<double> value_{world().device(), 1};
  hc::AllReduce<double> sum_;
};

}  // namespace testing
