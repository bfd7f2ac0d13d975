// The functions that allocation.hpp and error.hpp declare.
#pragma once

#include <halocline/detail/core/allocation.hpp>
#include <halocline/detail/core/deferred_frees.hpp>

#include <cstdlib>
#include <map>

HALOCLINE_DEFINE bool halocline::job_has_failed() {
  return detail::process_state.job_failed.load(std::memory_order_acquire);
}

namespace halocline::detail {

struct Allocation::List {
  struct Entry {
    std::uintptr_t end;
    std::weak_ptr<Allocation> allocation;
  };
  std::mutex mutex;
  std::map<std::uintptr_t, Entry> by_address;
};

HALOCLINE_DEFINE Allocation::List& Allocation::list() { return process_wide<List>(); }

HALOCLINE_DEFINE std::shared_ptr<Allocation> Allocation::make(Device device, std::size_t bytes,
                                                              Pinning pinning) {
  DeferredFrees::sweep();
  auto allocation = shared<Allocation>(device, bytes, pinning);
  const std::lock_guard lock(list().mutex);
  list().by_address[allocation->address()] = {allocation->address() + bytes, allocation};
  return allocation;
}

HALOCLINE_DEFINE std::shared_ptr<Allocation> Allocation::adopt(Device device,
                                                               std::shared_ptr<std::byte> memory,
                                                               std::int64_t bytes) {
  if (bytes == 0) return nullptr;
  if (!memory) misuse("a Registration was given a null pointer");
  if (memory.use_count() == 0) misuse("a Registration was given a shared_ptr that owns nothing");
  if (!device.is_gpu()) return nullptr;
  DeferredFrees::sweep();
  const DeviceGuard guard(device);
  const gpu::PointerInfo info = gpu::inspect(memory.get());
  const auto begin = reinterpret_cast<std::uintptr_t>(memory.get());
  const std::uintptr_t end = begin + static_cast<std::uintptr_t>(bytes);
  if (!info.plain || info.ordinal != device.ordinal() || info.end == 0) {
    misuse("a Registration needs memory from cudaMalloc on ", to_string(device),
           ". Managed, pool and VMM memory work without one");
  }
  if (end > info.end)
    misuse("a Registration of ", bytes, " bytes overruns its allocation by ", end - info.end);
  // A plan, or a neighbour of one, may still hold an earlier registration of the same memory.
  std::shared_ptr<Allocation> allocation = containing(memory.get());
  if (allocation && allocation->is_adopted() && end <= allocation->address() + allocation->bytes())
    return allocation;
  const std::lock_guard lock(list().mutex);
  const auto after = list().by_address.lower_bound(end);
  if (after != list().by_address.begin() && std::prev(after)->second.end > begin)
    misuse(
        "a Registration overlaps a Buffer, a Field, or a part of another Registration that is still in use");
  void* block = memory.get() - (begin - info.begin);
  allocation = shared<Allocation>(device, static_cast<std::size_t>(bytes), std::move(memory), block);
  list().by_address[begin] = {end, allocation};
  return allocation;
}

HALOCLINE_DEFINE std::shared_ptr<Allocation> Allocation::containing(const void* pointer) {
  const auto address = reinterpret_cast<std::uintptr_t>(pointer);
  const std::lock_guard lock(list().mutex);
  auto entry = list().by_address.upper_bound(address);
  if (entry == list().by_address.begin()) return nullptr;
  --entry;
  return address < entry->second.end ? entry->second.allocation.lock() : nullptr;
}

HALOCLINE_DEFINE Allocation::Allocation(Device device, std::size_t bytes, Pinning pinning)
    : device_(device), bytes_(bytes), pinned_(pinning == Pinning::yes && device.is_gpu()) {
  const DeviceGuard guard(device);
  if (bytes >= size_limit) refuse("");
  if (!device.is_gpu()) block_ = std::calloc(bytes + alignment, 1);
  try {
    if (pinned_) {
      HALOCLINE_CUDA(cudaHostAlloc(&block_, bytes + 1, cudaHostAllocPortable | cudaHostAllocMapped));
      std::memset(block_, 0, bytes);
    } else if (device.is_gpu()) {
      // NCCL reads whole words of 4 bytes, and compute-sanitizer would report the last.
      HALOCLINE_CUDA(cudaMalloc(&block_, bytes > 0 ? (bytes + 3) / 4 * 4 : 4));
      HALOCLINE_CUDA(cudaMemsetAsync(block_, 0, bytes, cudaStreamPerThread));
      HALOCLINE_CUDA(cudaStreamSynchronize(cudaStreamPerThread));
    }
  } catch (const MemoryError& error) {
    free_block();
    refuse(error.what());
  } catch (const Error&) {
    free_block();
    throw;
  }
  if (block_ == nullptr) refuse("");
  data_ = static_cast<std::byte*>(block_);
  if (!device.is_gpu()) data_ += (alignment - address() % alignment) % alignment;
}

HALOCLINE_DEFINE Allocation::~Allocation() {
  {
    const std::lock_guard lock(list().mutex);
    list().by_address.erase(address());
  }
  // After a failure, MPI or a stuck kernel may still write here.
  if (job_has_failed()) {
    if (adopted_) DeferredFrees::add(std::move(adopted_), [](const void*) { return false; });
  } else if (adopted_) {
    const gpu::ScopedDevice scope(device_.ordinal(), std::nothrow);
    adopted_.reset();
  } else {
    free_block();
  }
}

HALOCLINE_DEFINE void Allocation::free_block() noexcept {
  if (!device_.is_gpu()) return std::free(block_);
  const gpu::ScopedDevice scope(device_.ordinal(), std::nothrow);
  HALOCLINE_CUDA_OK(pinned_ ? cudaFreeHost(block_) : cudaFree(block_));
}

HALOCLINE_DEFINE void Allocation::refuse(const std::string& cause) const {
  constexpr double mib = 1 << 20;
  std::string text = cat("out of memory: cannot allocate ", static_cast<double>(bytes_) / mib, " MiB on ",
                         on_gpu() ? to_string(device_) : "the host");
  if (on_gpu()) {
    std::size_t available = 0;
    [[maybe_unused]] std::size_t total = 0;
    if (HALOCLINE_CUDA_OK(cudaMemGetInfo(&available, &total)))
      text += cat(", which has ", available >> 20, " MiB free");
  }
  throw MemoryError(cause.empty() ? text : cat(text, ": ", cause));
}

}  // namespace halocline::detail
