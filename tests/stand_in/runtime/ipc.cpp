// CUDA IPC. Who exports a block and who has it open is recorded as locks on bytes of the owner's file. The
// system drops them when a process ends, just as the driver closes that process's mappings.
#include "calls.hpp"
#include "devices.hpp"
#include "memory.hpp"
#include "streams.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cstring>
#include <map>

namespace stand_in {
namespace {

struct Handle {
  std::uint64_t serial;
  std::size_t offset;
  std::size_t bytes;
  int pid;
  int file;
  int gpu;
  int unused = 0;  // in place of padding, since callers compare the bytes of handles
};

struct Owner {
  int file = -1;
  std::byte* contents = nullptr;
};

struct Mapping {
  Handle handle;
  int context;
  int opens;
};

auto& owners = immortal<std::map<int, Owner>>();
auto& mappings = immortal<std::map<void*, Mapping>>();

// A block has a slot for each GPU on which it may be open, and then one for its owner.
constexpr int owner_slot = most_gpus;

struct flock slots(short type, std::uint64_t serial, int first, int count) {
  const auto start = static_cast<off_t>(serial * (owner_slot + 1) + first);
  return {.l_type = type, .l_whence = SEEK_SET, .l_start = start, .l_len = count, .l_pid = 0};
}

void set_slot(int file, std::uint64_t serial, int slot, bool taken) {
  const struct flock lock = slots(taken ? F_RDLCK : F_UNLCK, serial, slot, 1);
  if (fcntl(file, F_SETLK, &lock) != 0) fault("the stand-in cannot lock its file");
}

bool taken_by_others(int file, std::uint64_t serial, int first, int count) {
  struct flock lock = slots(F_WRLCK, serial, first, count);
  return fcntl(file, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

bool is_stale(const Handle& handle) {
  static auto& numbers = immortal<std::map<std::pair<int, std::uint64_t>, std::size_t>>();
  const std::size_t number = numbers.try_emplace({handle.pid, handle.serial}, numbers.size()).first->second;
  const std::string stale = variable("STAND_IN_STALE");
  return number < stale.size() && stale[number] == '1';
}

void* open_mapping(const Handle& handle) {
  require(!is_stale(handle), cudaErrorAlreadyMapped);
  require(handle.pid != getpid(), cudaErrorDeviceUninitialized);
  require(handle.gpu >= 0 && handle.gpu < most_gpus && allowed_gpus()[handle.gpu]);
  require(can_reach(current_gpu(), handle.gpu), cudaErrorPeerAccessUnsupported);
  Owner& owner = owners[handle.pid];
  if (owner.file < 0) owner.file = open_file_of(handle.pid, handle.file);
  if (owner.contents == nullptr) owner.contents = map_file(owner.file, arena_bytes);
  require(owner.contents != nullptr && taken_by_others(owner.file, handle.serial, owner_slot, 1));
  for (auto& [address, open] : mappings) {
    if (open.handle.pid != handle.pid || open.handle.serial != handle.serial) continue;
    if (open.context != current_gpu()) continue;
    ++open.opens;
    return address;
  }
  Block& block = allocate(Kind::mapping, handle.bytes);
  block.gpu = handle.gpu;
  block.content = owner.contents + handle.offset;
  expose(block, owner.file, handle.offset);
  mappings[block.address] = {handle, block.context, 1};
  set_slot(owner.file, handle.serial, block.context, true);
  return block.address;
}

}  // namespace

void end_export(const Block& block) {
  set_slot(arena_file(), block.serial, owner_slot, false);
  if (taken_by_others(arena_file(), block.serial, 0, most_gpus)) {
    fault("exported memory (", block.bytes, " bytes on GPU ", block.gpu,
          ") is freed while another process has it open");
  }
}

extern "C" {

cudaError_t cudaIpcGetMemHandle(cudaIpcMemHandle_t* opaque, void* address) {
  return context_call(__func__, [&] {
    const Block* block = block_at(address);
    require(block != nullptr && block->kind == Kind::plain);
    const Handle handle{block->serial, block->offset, block->bytes, getpid(), arena_file(), block->gpu};
    set_slot(arena_file(), block->serial, owner_slot, true);
    *opaque = {};
    std::memcpy(opaque->reserved, &handle, sizeof handle);
  });
}

cudaError_t cudaIpcOpenMemHandle(void** address, cudaIpcMemHandle_t opaque, unsigned /*flags*/) {
  return context_call(__func__, [&] {
    forbid_during_capture();
    Handle handle{};
    std::memcpy(&handle, opaque.reserved, sizeof handle);
    *address = open_mapping(handle);
  });
}

cudaError_t cudaIpcCloseMemHandle(void* address) {
  return context_call(__func__, [&] {
    require(mappings.contains(address));
    const Mapping mapping = mappings[address];
    if (mapping.context != current_gpu()) {
      fault("wrong device: a mapping opened on GPU ", mapping.context, " is closed on GPU ", current_gpu());
    }
    if (--mappings[address].opens > 0) return;
    mappings.erase(address);
    release(address);
    set_slot(owners[mapping.handle.pid].file, mapping.handle.serial, mapping.context, false);
  });
}

}  // extern "C"
}  // namespace stand_in
