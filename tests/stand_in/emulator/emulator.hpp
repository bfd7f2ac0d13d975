// Runs the source of a kernel on the CPU, as work of the stand-in's. See ../README.md.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>
#include <functional>

namespace emulator {

struct Place {
  uint3 thread;
  uint3 block;
  dim3 threads;
  dim3 blocks;
};

// These are for a thread of a kernel.
const Place& place();
// Returns whether any thread of the block gave true.
bool barrier(bool vote);
// The `bits` of the thread that is `distance` further in the same warp.
std::uint64_t shuffle_down(std::uint64_t bits, unsigned distance);
// Lets the block's other threads run if this one has lately read the same value at the same address.
void note_poll(const void* address, std::uint64_t value);

// Queues a launch, in which each thread calls `body`.
cudaError_t launch(const cudaLaunchConfig_t& config, std::function<void()> body);

}  // namespace emulator
