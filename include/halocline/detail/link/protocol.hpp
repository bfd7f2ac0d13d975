// What the exchange kernel is told, and the words through which two ranks signal each other.
//
// Exchanges are numbered by an epoch that lives on the GPU, so a graph can replay them. Each rank's kernel
// first announces its epoch to the ranks that send to it. Data then arrives in one of three ways:
//
//   packets   8 bytes of data and the epoch in one store, into the receiver's inbox. No fence is needed.
//   buffered  into the inbox, followed by a flag with release and acquire order.
//   direct    into the receiver's own array, followed by the flag. The sender first waits for this epoch's
//             announcement, which means that the receiver's earlier work on the array is over.
//
// The inbox has a half for even and one for odd epochs. A sender that runs ahead waits for the announcement
// of the epoch before its own, which means that the half it is about to write has been read.
//
// The other end of a link is another rank's kernel, or a host thread that speaks for it.
#pragma once

#include <halocline/detail/tasks/tasks.hpp>

namespace halocline::detail {

enum class Delivery : std::int32_t {
  // In the order in which a kernel's receiving tasks are listed.
  direct,
  direct_if_announced,  // the receiver may be given other arrays than at set-up, and then asks for buffered
  buffered,
  packets,
};

// A kernel traps after waiting this long. The watchdog acts far sooner, but the kernel cannot tell a late
// neighbour from a job that the scheduler has suspended, and that must be able to go on.
inline constexpr std::uint64_t longest_wait_ns = std::uint64_t{7} * 24 * 3600 * 1'000'000'000;

inline constexpr int packet_payload = 8;
inline constexpr int packet_size = 16;

struct LinkTask {
  Copy copy;
  std::byte* inbox;  // where byte 0 of the copy's sequence goes in even epochs
  std::int64_t odd_offset;
  std::uint32_t* flag;  // in the receiver's memory
  // In the sender's memory: epoch * 2, plus 1 if it may write directly. Null if the inbox is always free.
  const std::uint32_t* announcement;
  std::int32_t link;
  Delivery delivery;
};

struct AlarmWords {
  // Word 0 cancels all waits, and word 1 + link is not 0 during a long wait for that link.
  volatile std::uint32_t* on_host;
  volatile std::uint32_t* cancelled;  // word 0's copy on the GPU
};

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
  std::uint32_t* const* announcements;
  std::int32_t senders;
  std::uint32_t direct;

  std::uint32_t one_gpu;     // every link ends on this rank's own GPU
  std::uint32_t admit_next;  // the grid is small enough for the next kernel to wait on the GPU beside it
  AlarmWords alarm;
};

inline constinit KernelSlot exchange_kernel_slot("exchange kernel");

}  // namespace halocline::detail
