// Allocations. A device address is a reservation that the host cannot touch. Its content lies in a file in
// memory, which other processes can map.
#pragma once

#include <cstddef>
#include <cstdint>

namespace stand_in {

// The size of that file. All GPUs of a process share it, and it is sparse.
inline constexpr std::size_t arena_bytes = std::size_t{16} << 30;
int arena_file();

// Null if it cannot be mapped.
std::byte* map_file(int file, std::size_t bytes);
// Opens a file that the process `pid` has open; -1 if that process is gone.
int open_file_of(int pid, int file);

enum class Kind { plain, managed, pool, vmm, pinned, mapping };

struct Block {
  Kind kind;
  int gpu;      // where it lies
  int context;  // the GPU that was current when it was made or mapped
  std::byte* address;
  std::byte* content;
  std::size_t bytes;
  std::size_t offset;    // in the file
  std::uint64_t serial;  // never used twice in a process

  [[nodiscard]] bool on_host() const { return address == content; }
  [[nodiscard]] bool holds(const void* first, std::size_t length) const {
    const std::size_t start =
        reinterpret_cast<std::uintptr_t>(first) - reinterpret_cast<std::uintptr_t>(address);
    return start < bytes && length <= bytes - start;
  }
  // The content of a range, which is a fault if it leaves the block. `who` is for that message.
  std::byte* content_of(const void* first, std::size_t length, const char* who) const;
};

// With STAND_IN_TOUCHABLE, puts a part of `file` at the block's own address, or with -1 takes it away.
void expose(const Block& block, int file, std::size_t offset);

// On the current GPU.
Block& allocate(Kind kind, std::size_t bytes);
// Waits for the GPU first, as cudaFree does.
void release(const void* address);

// Null if no block holds the address.
const Block* block_at(const void* address);
// Whether an address is ordinary host memory, and so not one that is or was in a block.
bool is_pageable(const void* address);
// The block at `address`, which is a fault unless a kernel on `gpu` may touch it.
const Block& reachable_block(int gpu, const void* address, const char* who);

// In ipc.cpp. Makes the block's handles invalid, which is a fault while another process has it open.
void end_export(const Block& block);

}  // namespace stand_in
