// The ways in which one exchange can be carried out.
#pragma once

#include <halocline/core/settings.hpp>
#include <halocline/detail/transport/table.hpp>

#include <vector>

namespace halocline::bench {

/// The one thing in which a variant differs from the plain use of its transport.
enum class Twist : std::uint8_t {
  none,
  tuned,       ///< Halocline times the transports at set-up.
  unwatched,   ///< Halocline without its watchdog.
  registered,  ///< Buffers from ncclMemAlloc, registered with NCCL.
  persistent,  ///< Persistent MPI requests.
  split,       ///< Two messages to a rank that is both neighbours, in place of one.
};

struct Variant {
  const char* name = "";
  bool by_hand = false;
  Transport transport = Transport::automatic;
  Twist twist = Twist::none;
};

/// Each transport of the library is a variant of its name.
inline std::vector<Variant> all_variants() {
  std::vector<Variant> all{{"auto", false, Transport::automatic},
                           {"tuned", false, Transport::automatic, Twist::tuned},
                           {"unwatched", false, Transport::automatic, Twist::unwatched}};
  for (const detail::TransportEntry& entry : detail::transport_table())
    all.push_back({entry.name, false, entry.id});
  all.insert(all.end(), {{"nccl-registered", false, Transport::nccl, Twist::registered},
                         {"hand-nccl", true, Transport::nccl},
                         {"hand-nccl-registered", true, Transport::nccl, Twist::registered},
                         {"hand-nccl-split", true, Transport::nccl, Twist::split},
                         {"hand-mpi", true, Transport::mpi},
                         {"hand-mpi-persistent", true, Transport::mpi, Twist::persistent},
                         {"hand-mpi-split", true, Transport::mpi, Twist::split}});
  return all;
}

}  // namespace halocline::bench
