// The functions that allocation.hpp declares.
#pragma once

#include <halocline/detail/core/allocation.hpp>
#include <halocline/detail/core/deferred_frees.hpp>

#include <cstdlib>
#include <map>

namespace halocline::detail {

struct Allocation::List {
  struct Entry {
    std::uintptr_t end;
    std::weak_ptr<Allocation> allocation;
  };
  std::mutex mutex;
  std::map<std::uintptr_t, Entry> by_address;
};

HALOCLINE_DEFINE Allocation::List& Allocation::list() {
  static auto* const all = new List;
  return *all;
}

HALOCLINE_DEFINE std::shared_ptr<Allocation> Allocation::make(Device device, std::size_t bytes,
                                                              Pinning pinning) {
  DeferredFrees::sweep();
  auto allocation = std::make_shared<Allocation>(device, bytes, pinning);
  const std::lock_guard lock(list().mutex);
  list().by_address[allocation->address()] = {allocation->address() + bytes, allocation};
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
  const bool fits = bytes < (std::size_t{1} << 60);
  if (fits && pinned_) {
    if (HALOCLINE_CUDA_OK(cudaHostAlloc(&block_, bytes + 1, cudaHostAllocPortable | cudaHostAllocMapped))) {
      std::memset(block_, 0, bytes);
    }
  } else if (fits && device.is_gpu()) {
    // NCCL reads whole words of 4 bytes, and compute-sanitizer would report the last.
    if (HALOCLINE_CUDA_OK(cudaMalloc(&block_, bytes > 0 ? (bytes + 3) / 4 * 4 : 4))) {
      HALOCLINE_CUDA(cudaMemsetAsync(block_, 0, bytes, cudaStreamPerThread));
      HALOCLINE_CUDA(cudaStreamSynchronize(cudaStreamPerThread));
    }
  } else if (fits) {
    block_ = std::calloc(bytes + alignment, 1);
  }
  if (block_ == nullptr) refuse();
  data_ = static_cast<std::byte*>(block_);
  if (!device.is_gpu()) data_ += (alignment - address() % alignment) % alignment;
}

HALOCLINE_DEFINE Allocation::~Allocation() {
  {
    const std::lock_guard lock(list().mutex);
    list().by_address.erase(address());
  }
  // After a failure, MPI or a stuck kernel may still write here.
  if (job_failed) return;
  if (!device_.is_gpu()) {
    std::free(block_);
    return;
  }
#if HALOCLINE_HAS_CUDA
  gpu::succeeded(pinned_ ? cudaFreeHost(block_) : cudaFree(block_));
#endif
}

HALOCLINE_DEFINE void Allocation::refuse() const {
  constexpr double mib = 1 << 20;
  std::string text = cat("out of memory: cannot allocate ", static_cast<double>(bytes_) / mib, " MiB on ",
                         on_gpu() ? to_string(device_) : "the host");
  if (on_gpu()) {
    std::size_t available = 0;
    [[maybe_unused]] std::size_t total = 0;
    HALOCLINE_CUDA(cudaMemGetInfo(&available, &total));
    text += cat(", which has ", available >> 20, " MiB free");
  }
  throw MemoryError(text);
}

}  // namespace halocline::detail
