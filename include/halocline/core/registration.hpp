// Lets neighbours write straight into GPU memory of your own.
#pragma once

#include <halocline/detail/core/allocation.hpp>

#include <memory>

namespace halocline {

/// While it exists, plans that are made on this memory treat it like a Buffer or a Field of the library's:
/// `peer` writes into it directly, and not through an inbox. It is not collective, and does nothing on the
/// CPU.
///
/// CUDA forbids freeing memory that another process has open. So the library takes a share in it, and gives
/// that up only when this object and those plans are gone, on the neighbours too: at once, or in a later call
/// that allocates or makes or destroys a plan. Free the memory only through the `shared_ptr`.
class Registration {
 public:
  /// Registers nothing.
  Registration() = default;

  /// Registers memory. Do so before you make the plans. `update` and HaloKernel always use inboxes, and gain
  /// nothing from it.
  /// @param memory Such as `std::shared_ptr<double>(pointer, cudaFree)`. It may be part of a larger
  ///   allocation. Where another object owns it, share that: `std::shared_ptr<double>(owner, pointer)`.
  /// @param count Its elements, with any padding.
  /// @throws UsageError unless the memory comes from `cudaMalloc`, `cudaMallocPitch` or `cudaMalloc3D` on
  ///   `device`, or if it overlaps a Buffer, a Field, or another Registration that does not hold all of it.
  template <class T>
  Registration(Device device, const std::shared_ptr<T>& memory, std::size_t count)
      : memory_(detail::Allocation::adopt(
            device, {memory, reinterpret_cast<std::byte*>(memory.get())},
            detail::checked_product(detail::checked_count("the size of a Registration", count),
                                    sizeof(typename std::shared_ptr<T>::element_type)))) {}

 private:
  std::shared_ptr<detail::Allocation> memory_;
};

}  // namespace halocline
