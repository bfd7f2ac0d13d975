// cudaMemcpy and cudaMemset.
#include "calls.hpp"
#include "memory.hpp"
#include "streams.hpp"

#include <cstring>

namespace stand_in {
namespace {

bool in_one_block(const void* address, std::size_t bytes) {
  const Block* block = block_at(address);
  return block != nullptr && block->holds(address, bytes);
}

// Unlike a kernel, a copy reaches pageable memory and that of every GPU. A mapping stays tied to its context.
std::byte* end_of_copy(int gpu, const void* address, std::size_t bytes) {
  if (is_pageable(address)) return static_cast<std::byte*>(const_cast<void*>(address));
  const Block* block = block_at(address);
  if (block == nullptr || block->kind == Kind::mapping) block = &reachable_block(gpu, address, "a copy");
  return block->content_of(address, bytes, "a copy");
}

void queue_copy(Stream& stream, void* to, const void* from, std::size_t bytes) {
  if (bytes == 0) return;
  for (const void* end : {from, static_cast<const void*>(to)}) {
    require(end != nullptr && (is_pageable(end) || in_one_block(end, bytes)));
  }
  // Outside a capture, pageable memory is read before the call returns, and written before it returns.
  std::vector<std::byte> staged;
  const auto* source = static_cast<const std::byte*>(from);
  if (!stream.capture && is_pageable(from)) staged.assign(source, source + bytes);
  enqueue(stream, [to, from, bytes, gpu = stream.gpu, staged = std::move(staged)] {
    std::memmove(end_of_copy(gpu, to, bytes), staged.empty() ? end_of_copy(gpu, from, bytes) : staged.data(),
                 bytes);
    return true;
  });
  if (!stream.capture && is_pageable(to)) wait_for(stream.tail);
}

}  // namespace

extern "C" {

cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind /*kind*/,
                            cudaStream_t stream) {
  return context_call(__func__, [&] { queue_copy(stream_of(stream), to, from, bytes); });
}

cudaError_t cudaMemcpy2DAsync(void* to, std::size_t to_pitch, const void* from, std::size_t from_pitch,
                              std::size_t width, std::size_t rows, cudaMemcpyKind /*kind*/,
                              cudaStream_t stream) {
  return context_call(__func__, [&] {
    require(width <= to_pitch && width <= from_pitch);
    for (std::size_t row = 0; row < rows; ++row) {
      queue_copy(stream_of(stream), static_cast<std::byte*>(to) + row * to_pitch,
                 static_cast<const std::byte*>(from) + row * from_pitch, width);
    }
  });
}

cudaError_t cudaMemcpy(void* to, const void* from, std::size_t bytes, cudaMemcpyKind /*kind*/) {
  return context_call(__func__, [&] {
    forbid_during_capture();
    queue_copy(stream_of(nullptr), to, from, bytes);
    wait_for(stream_of(nullptr).tail);
  });
}

cudaError_t cudaMemsetAsync(void* to, int value, std::size_t bytes, cudaStream_t handle) {
  return context_call(__func__, [&] {
    if (bytes == 0) return;
    require(in_one_block(to, bytes));
    Stream& stream = stream_of(handle);
    enqueue(stream, [to, value, bytes, gpu = stream.gpu] {
      std::memset(reachable_block(gpu, to, "a memset").content_of(to, bytes, "a memset"), value, bytes);
      return true;
    });
  });
}

}  // extern "C"
}  // namespace stand_in
