// The protocol of a link between two ranks, and what a transport gives a kernel to speak it.
//
// Exchanges are numbered by an epoch that lives on the GPU, so a graph can replay them. Each rank's kernel
// first announces its epoch to the ranks that send to it. Data then arrives in one of three ways:
//
//   packets   8 bytes of data and the epoch in one store, into the receiver's inbox. No fence is needed.
//   buffered  into the inbox, followed by a flag with release and acquire order.
//   direct    into the receiver's own array, followed by the flag. The sender first waits for this epoch's
//             announcement, which means that the receiver's earlier work on the array is over.
//
// On `peer` the inbox has a half for even and one for odd epochs. A sender that runs ahead waits for the
// announcement of the epoch before its own, which means that the half it is about to write has been read.
//
// A kernel speaks this through a LinkEnd, and a host thread through a HostEnd. A kernel knows only that it
// can store into an Inbox and raise a Signal. On `peer` those lie in the other rank's memory; on `proxy` they
// lie in this rank's, and a thread carries the data on once it has been committed. On `nccl-device` they lie
// in either, and parcel.hpp says how the kernel itself carries the data on.
#pragma once

#include <halocline/detail/tasks/tasks.hpp>

namespace halocline::detail {

enum class Delivery : std::int32_t {
  // In the order in which a kernel's receiving tasks are listed.
  direct,
  direct_if_announced,  // the receiver may be given other arrays than at set-up, and then asks for buffered
  buffered,
  packets,
  put,  // as buffered, for a sender whose inbox is an outbox: see parcel.hpp
};

// A kernel traps after waiting this long. The watchdog acts far sooner, but the kernel cannot tell a late
// neighbour from a job that the scheduler has suspended, and that must be able to go on.
inline constexpr std::uint64_t longest_wait_ns = std::uint64_t{7} * 24 * 3600 * 1'000'000'000;

inline constexpr int packet_payload = 8;
inline constexpr int packet_growth = 2;  // the bytes in an inbox for each byte of data

// Four bytes of data under the epoch, because only stores of this size arrive whole everywhere.
HALOCLINE_HOST_DEVICE inline std::uint64_t half_packet(std::uint32_t epoch, std::uint32_t data) {
  return std::uint64_t{epoch} << 32U | data;
}
HALOCLINE_HOST_DEVICE inline bool is_of_epoch(std::uint64_t half, std::uint32_t epoch) {
  return half >> 32U == epoch;
}

HALOCLINE_HOST_DEVICE inline std::uint32_t announcement_of(std::uint32_t epoch, std::uint32_t direct = 0) {
  return 2 * epoch + direct;
}

// A word that one end of a link writes, and the other polls.
struct Signal {
  std::uint32_t* word;
};

// The room for one copy's sequence of bytes.
struct Inbox {
  static constexpr std::uint32_t line = 128;

  std::byte* even;          // where byte 0 goes in even epochs
  std::uint32_t odd_lines;  // how much further it goes in odd ones
  Delivery delivery;
};

// A piece of a copy that one block sends or receives.
struct LinkTask {
  Copy copy;
  Inbox inbox;
  Signal flag;          // none for packets
  Signal announcement;  // the receiver's, for a sender; none if the inbox is always free
  std::int32_t link;
};

struct AlarmWords {
  // Word 0 cancels all waits, and word 1 + link is not 0 during a long wait for that link.
  volatile std::uint32_t* on_host;
  volatile std::uint32_t* cancelled;  // word 0's copy on the GPU
};

// What the links of one kernel have in common.
struct LinkSet {
  const Signal* announcements;  // one for each end that sends to this one
  std::int32_t senders;
  std::uint32_t one_gpu;  // every link ends on this rank's own GPU
  AlarmWords alarm;
};

}  // namespace halocline::detail
