// The library's own transports. This is compiled with the functions of Communicator.
#pragma once

#include <halocline/detail/transport/mpi/backend_definitions.hpp>
#include <halocline/detail/transport/nccl/backend_definitions.hpp>
#include <halocline/detail/transport/peer/backend.hpp>
#include <halocline/detail/transport/proxy/backend.hpp>
#include <halocline/detail/transport/staged/backend.hpp>

namespace halocline::detail {

// Their files include communicator.hpp, so when one of them is compiled alone this file comes first.
inline TransportEntry mpi_entry();
inline TransportEntry nccl_entry();

HALOCLINE_DEFINE TransportTable& transport_table() {
  static auto* const table =
      new TransportTable{nccl_entry(), mpi_entry(), staged_entry(), peer_entry(), proxy_entry()};
  return *table;
}

}  // namespace halocline::detail
