// The protocol of protocol.hpp over a network that the kernel drives.
//
// A sender stores into an *outbox* in its own memory, which is laid out as the receiver's inbox is. Both are
// cut into *parcels*. The last task to commit to a parcel puts it on the network, with a signal that adds 1
// to the parcel's flag at the receiver. A flag thus counts the epochs, and the receiver reads it like any
// other. Only one order is assumed, which NCCL promises for a strong signal: it follows the
// puts that were made before it for that rank.
//
// Such links have no announcements. Each carries something in both directions, if only a signal, the *token*.
// A rank that has received epoch n - 1 thus knows that its neighbour has finished epoch n - 2, which frees
// that half of both the inbox and the outbox. And once a rank's kernels have ended, nothing is on its way to
// it.
#pragma once

#include <cstdint>

namespace halocline::detail {

// In GPU memory. The flag of each of its outgoing tasks points to it.
struct Parcel {
  std::uint32_t committed;  // 0 between launches
  std::uint32_t tasks;
  std::int32_t receiver;
  const void* network;
  void* own_window;
  void* remote_window;
  // The offsets in those windows. `from` and `to` are for even epochs.
  std::int64_t from;
  std::int64_t to;
  std::int64_t flag;
  std::int64_t odd_offset;
  std::int64_t bytes;
};

}  // namespace halocline::detail
