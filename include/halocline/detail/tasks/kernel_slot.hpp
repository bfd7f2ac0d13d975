// How plain C++ files find the library's kernels.
#pragma once

#include <halocline/detail/core/process_state.hpp>

namespace halocline::detail {

// The address of a kernel. Every file that nvcc compiles has its own copy of the kernel, and provides it at
// start-up. A shared library prefers its own copy, because a static CUDA runtime knows no other.
class KernelSlot {
 public:
  constexpr explicit KernelSlot(const char* name) : name_(name) {}

  template <class Kernel>
  bool provide(Kernel* kernel) {
    of_process() = own_ = reinterpret_cast<const void*>(kernel);
    return true;
  }

  // Null if the program has no kernels.
  [[nodiscard]] const void* get() const { return own_ != nullptr ? own_ : of_process(); }

 private:
  [[nodiscard]] const void*& of_process() const {
    return *static_cast<const void**>(
        find_process_object(name_, []() -> void* { return new const void*(); }));
  }

  const char* name_;
  const void* own_ = nullptr;
};

inline constinit KernelSlot copy_kernel_slot("copy kernel");
inline constinit KernelSlot combine_kernel_slot("combine kernel");
inline constinit KernelSlot store_kernel_slot("store kernel");
inline constinit KernelSlot sort_key_kernel_slot("sort key kernel");

}  // namespace halocline::detail
