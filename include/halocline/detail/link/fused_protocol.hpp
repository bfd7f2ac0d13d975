// A fused exchange: a kernel that computes also does the work of the exchange kernel, in its place.
//
// It speaks the protocol of protocol.hpp, so the rank at the other end may run either kernel. Its
// blocks have three roles:
//
//   senders    store values into the neighbours' inboxes as they compute them, and then count themselves.
//   receivers  wait for the neighbours' data, and unpack it.
//   the leader announces the epoch, raises the flags once all has been sent, and advances the epoch once no
//              block needs it any more.
//
// Senders never wait, so there may be any number of them. For that, they never write into a neighbour's own
// arrays. Nor do they ask whether the inbox is free: a neighbour whose data of the last epoch has arrived has
// read the epoch before that. A neighbour that sends nothing is asked by a small kernel ahead, the gate.
#pragma once

#include <halocline/detail/link/protocol.hpp>

namespace halocline::detail {

// All but `cancelled` and `epoch` are 0 between launches.
struct FusedCounters {
  std::uint64_t signalled;  // senders in the lower half, and their deliveries in the upper one
  std::uint32_t sent;       // deliveries to other ranks; counted only if there are flags to raise
  std::uint32_t arrived;    // blocks that wait, and have read the epoch
  std::uint32_t waited;     // set by a HaloKernel's first launch, for the kernel that checks it
  std::uint32_t cancelled;
  std::uint32_t epoch;  // of a rank without links
};

// What the counters of one launch come to.
struct FusedTotals {
  std::uint32_t senders;
  std::uint32_t deliveries;  // modulo 2^32; a HaloKernel gives each a weight
  std::uint32_t sent;
  std::uint32_t arrivals;
};

// A route has at most this many launches of the exchange kernel. They all count the same epoch.
inline constexpr int most_exchange_launches = 3;

struct FusedLinks : LinkSet {
  FusedCounters* counters;  // null where the exchange is not fused
  // The outgoing tasks that have flags, then one for each link that needs the gate, then the incoming ones.
  const LinkTask* tasks;
  std::int32_t flagged_end;
  std::int32_t gated_end;
  std::int32_t end;
  Span<std::uint32_t> epochs[most_exchange_launches];
  std::int32_t own_link;  // the alarm for this rank's own blocks; the next is for a wrong total

  // For one launch.
  std::uint32_t receivers;
  FusedTotals totals;
};

}  // namespace halocline::detail
