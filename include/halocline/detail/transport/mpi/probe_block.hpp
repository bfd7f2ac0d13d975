// Memory that any MPI can be handed without a crash, and that shows afterwards which side of it MPI touched.
#pragma once

#include <halocline/core/device.hpp>
#include <halocline/detail/placement/environment.hpp>

#include <sys/mman.h>

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>

namespace halocline::detail {

// Whether [begin, begin + bytes) is mapped throughout, private and without any access right.
inline bool reserved_without_access(const void* begin, std::size_t bytes) {
  std::FILE* const maps = std::fopen("/proc/self/maps", "re");
  if (maps == nullptr) return false;
  auto covered = reinterpret_cast<std::uintptr_t>(begin);
  const std::uintptr_t end = covered + bytes;
  char* line = nullptr;
  std::size_t capacity = 0;
  while (covered < end && getline(&line, &capacity, maps) > 0) {
    char* rest = nullptr;
    const std::uintptr_t from = std::strtoull(line, &rest, 16);
    const std::uintptr_t to = *rest == '-' ? std::strtoull(rest + 1, &rest, 16) : 0;
    if (from <= covered && covered < to && std::string_view(rest).starts_with(" ---p")) covered = to;
  }
  std::free(line);
  std::fclose(maps);
  return covered >= end;
}

// What the host may do with a block's shadow.
enum class ShadowAccess { none = PROT_NONE, read = PROT_READ, write = PROT_READ | PROT_WRITE };

// The driver reserves the host's addresses of a cudaMalloc block, with no access rights. Opening them gives
// the block a second, "shadow" content on the host, which an MPI that knows nothing of GPUs reads and writes
// where it would have crashed. That reservation is not documented, so each step is checked. On the CPU the
// block is plain memory, and has no shadow.
class ProbeBlock : Immovable {
 public:
  // A multiple of the driver's 2 MiB pages, so that no other allocation shares them.
  static constexpr std::size_t bytes = std::size_t{4} << 20;

  explicit ProbeBlock(Device device) : device_(device) {
    if (!device.is_gpu()) {
      host_.resize(bytes);
      address_ = host_.data();
      return;
    }
    try {
      guard_.emplace(device);
      HALOCLINE_CUDA(cudaMalloc(&address_, bytes));
      shadowed_ = reserved_without_access(address_, bytes) && mprotect(address_, bytes, PROT_READ) == 0;
      if (!shadowed_) failure_ = "this driver does not let the host stand in for GPU memory";
    } catch (const Error& error) {
      address_ = nullptr;
      failure_ = error.what();
    }
  }

  ~ProbeBlock() {
    if (!device_.is_gpu() || address_ == nullptr || job_has_failed()) return;
    if (shadowed_) madvise(address_, bytes, MADV_DONTNEED);
    allow(ShadowAccess::none);
    HALOCLINE_CUDA_OK(cudaFree(address_));
  }

  const std::string& failure() const { return failure_; }
  bool has_shadow() const { return shadowed_; }
  // What MPI is given. Through this pointer the host sees the shadow.
  unsigned char* address() const { return static_cast<unsigned char*>(address_); }

  void allow(ShadowAccess access) const {
    if (shadowed_) mprotect(address_, bytes, static_cast<int>(access));
  }

  bool write(std::size_t offset, const Vector<unsigned char>& data) {
    return copy(address() + offset, data.data(), data.size(), true);
  }
  bool read(std::size_t offset, Vector<unsigned char>& data) {
    return copy(data.data(), address() + offset, data.size(), false);
  }

 private:
  // Not on the default stream, which would wait for the application's work.
  bool copy(void* to, const void* from, std::size_t count, [[maybe_unused]] bool upward) {
    if (!device_.is_gpu()) {
      std::memcpy(to, from, count);
      return true;
    }
    try {
      HALOCLINE_CUDA(cudaMemcpyAsync(
          to, from, count, upward ? cudaMemcpyHostToDevice : cudaMemcpyDeviceToHost, cudaStreamPerThread));
      HALOCLINE_CUDA(cudaStreamSynchronize(cudaStreamPerThread));
    } catch (const Error& error) {
      failure_ = error.what();
    }
    return failure_.empty();
  }

  std::optional<DeviceGuard> guard_;  // MPI needs the block's GPU to be current
  Device device_;
  void* address_ = nullptr;
  bool shadowed_ = false;
  Vector<unsigned char> host_;
  std::string failure_;
};

}  // namespace halocline::detail
