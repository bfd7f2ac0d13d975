// What the exchange kernel is told.
#pragma once

#include <halocline/detail/link/protocol.hpp>
#include <halocline/detail/tasks/kernel_slot.hpp>

namespace halocline::detail {

struct ExchangeArguments {
  // Outgoing tasks come first, so a block has sent all it has before it waits to receive.
  const LinkTask* tasks;
  std::int32_t outgoing_end;
  std::int32_t unpack_begin;
  std::int32_t flagged_end;
  std::int32_t end;
  // The blocks that share those tasks. Each further block does one local copy, and waits for no other rank.
  std::int32_t linked_blocks;
  const Copy* local_copies;
  // One for each linked block of the widest launch, which spares them from agreeing on who counts.
  std::uint32_t* epochs;
  std::int32_t most_linked_blocks;
  std::uint32_t direct;
  std::uint32_t admit_next;  // the grid is small enough for the next kernel to wait on the GPU beside it
  LinkSet links;
};

inline constinit KernelSlot exchange_kernel_slot("exchange kernel");
// These two exist only with HALOCLINE_HAS_NCCL_DEVICE.
inline constinit KernelSlot putting_kernel_slot("exchange kernel that puts");
inline constinit KernelSlot flush_kernel_slot("flush kernel");

}  // namespace halocline::detail
