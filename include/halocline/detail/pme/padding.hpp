// Where the atoms of a PP rank change in number on its GPU, its slice on the PME rank has a fixed room. This
// clears the part of that which is not in use, so that it adds nothing to the mesh.
#pragma once

#include <halocline/detail/tasks/kernel_slot.hpp>

namespace halocline::detail {

// One array of one slice.
struct Padding {
  const std::int64_t* count;  // of the elements in use
  std::byte* data;
  std::int64_t element_bytes;
  std::int64_t room_bytes;
};

// Does the bytes first, first + step, ... of the padding.
HALOCLINE_HOST_DEVICE inline void clear_padding(const Padding padding, std::int64_t first,
                                                std::int64_t step) {
  for (std::int64_t at = *padding.count * padding.element_bytes + first; at < padding.room_bytes; at += step)
    padding.data[at] = std::byte{0};
}

// It comes with the kernels of ParticleHalo, and takes a table with a Padding for each row of blocks.
inline constinit KernelSlot padding_kernel_slot("padding kernel");

}  // namespace halocline::detail
