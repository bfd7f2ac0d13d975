// The GPUs and their contexts. A `gpu` is a number on the node, the same in all processes; an `ordinal` is
// a position among those that this process sees.
#pragma once

#include <bitset>

namespace stand_in {

inline constexpr int most_gpus = 16;
using GpuSet = std::bitset<most_gpus>;

// Those that the cgroup of this process allows, whether or not CUDA_VISIBLE_DEVICES names them.
GpuSet allowed_gpus();
int gpu_of(int ordinal);
// -1 for a GPU that this process does not see.
int ordinal_of(int gpu);

// Whether the hardware lets `from` reach the memory of `to`, and whether this process has turned that on.
bool can_reach(int from, int to);
bool has_peer_access(int from, int to);

// The GPU whose context is current on this thread, or -1. It is what cuCtxSetCurrent sets.
inline thread_local int bound_gpu = -1;

// As cudaGetDevice and cudaSetDevice.
int current_gpu();
void set_current_gpu(int gpu);

void open_context(int gpu);
bool has_context(int gpu);
// Opens and binds the context of the current GPU.
void need_context();

// A context is stray unless the process makes memory or a stream in it.
void note_use(int gpu);
void check_for_stray_contexts();

}  // namespace stand_in
