// Untyped memory that the library owns.
#pragma once

#include <halocline/core/retired.hpp>
#include <halocline/core/stream.hpp>

#include <cstdlib>
#include <map>

namespace halocline::detail {

enum class Pinning { no, yes };

// Zeroed memory. It is listed by address, so that a plan can tell the bounds of a view into it, and can
// keep it alive while other ranks write to it.
class Allocation {
 public:
  static constexpr std::size_t alignment = 256;

  // With Pinning::yes it is host memory that `device` can reach.
  static std::shared_ptr<Allocation> make(Device device, std::size_t bytes, Pinning pinning = Pinning::no) {
    Retired::sweep();
    auto allocation = std::make_shared<Allocation>(device, bytes, pinning);
    const std::lock_guard lock(list().mutex);
    list().by_address[allocation->address()] = {allocation->address() + bytes, allocation};
    return allocation;
  }

  static std::shared_ptr<Allocation> containing(const void* pointer) {
    const auto address = reinterpret_cast<std::uintptr_t>(pointer);
    const std::lock_guard lock(list().mutex);
    auto entry = list().by_address.upper_bound(address);
    if (entry == list().by_address.begin()) return nullptr;
    --entry;
    return address < entry->second.end ? entry->second.allocation.lock() : nullptr;
  }

  Allocation(Device device, std::size_t bytes, Pinning pinning)
      : device_(device), bytes_(bytes), pinned_(pinning == Pinning::yes && device.is_gpu()) {
    const DeviceGuard guard(device);
    const bool fits = bytes < (std::size_t{1} << 60);
    if (fits && pinned_) {
      if (HALOCLINE_CUDA_OK(cudaHostAlloc(&block_, bytes + 1, cudaHostAllocPortable | cudaHostAllocMapped))) {
        std::memset(block_, 0, bytes);
      }
    } else if (fits && device.is_gpu()) {
      if (HALOCLINE_CUDA_OK(cudaMalloc(&block_, bytes > 0 ? bytes : 1))) {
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

  ~Allocation() {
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
  Allocation(const Allocation&) = delete;
  Allocation& operator=(const Allocation&) = delete;

  [[nodiscard]] std::byte* data() const { return data_; }
  [[nodiscard]] std::uintptr_t address() const { return reinterpret_cast<std::uintptr_t>(data_); }
  [[nodiscard]] std::size_t bytes() const { return bytes_; }
  [[nodiscard]] Device device() const { return device_; }
  [[nodiscard]] bool on_gpu() const { return device_.is_gpu() && !pinned_; }

 private:
  struct Entry {
    std::uintptr_t end;
    std::weak_ptr<Allocation> allocation;
  };
  struct List {
    std::mutex mutex;
    std::map<std::uintptr_t, Entry> by_address;
  };
  static List& list() {
    static auto* const all = new List;
    return *all;
  }

  [[noreturn]] void refuse() const {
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

  Device device_;
  std::size_t bytes_;
  bool pinned_;
  void* block_ = nullptr;
  std::byte* data_ = nullptr;
};

// Memory that is kept when a plan is made again, and grows with room to spare.
class Scratch {
 public:
  std::byte* reserve(Device device, std::size_t bytes, Pinning pinning = Pinning::no) {
    if (bytes > capacity()) {
      const std::size_t spare = memory_ ? bytes / 4 : 0;
      memory_.reset();
      memory_ = Allocation::make(device, bytes + spare, pinning);
    }
    return data();
  }

  // Replaces the contents with `items`, and waits for that.
  template <class T>
  const T* upload(Device device, Stream stream, const std::vector<T>& items) {
    const std::size_t bytes = items.size() * sizeof(T);
    copy_bytes(device, stream, items.data(), reserve(device, bytes), bytes);
    synchronize(device, stream);
    return reinterpret_cast<const T*>(data());
  }

  [[nodiscard]] std::byte* data() const { return memory_ ? memory_->data() : nullptr; }
  [[nodiscard]] std::size_t capacity() const { return memory_ ? memory_->bytes() : 0; }
  [[nodiscard]] const std::shared_ptr<Allocation>& allocation() const { return memory_; }

 private:
  std::shared_ptr<Allocation> memory_;
};

constexpr std::int64_t divide_up(std::int64_t value, std::int64_t by) { return (value + by - 1) / by; }
constexpr std::int64_t round_up(std::int64_t value, std::int64_t to) { return divide_up(value, to) * to; }

}  // namespace halocline::detail
