// The library's own transports.
#pragma once

#include <halocline/detail/transport/mpi/backend.hpp>
#include <halocline/detail/transport/nccl/device/backend.hpp>
#include <halocline/detail/transport/peer/backend.hpp>
#include <halocline/detail/transport/proxy/backend.hpp>
#include <halocline/detail/transport/staged/backend.hpp>

namespace halocline::detail {

HALOCLINE_DEFINE TransportTable& transport_table() {
  static auto* const table = new TransportTable{nccl_entry(), mpi_entry(),   staged_entry(),
                                                peer_entry(), proxy_entry(), nccl_device_entry()};
  return *table;
}

}  // namespace halocline::detail
