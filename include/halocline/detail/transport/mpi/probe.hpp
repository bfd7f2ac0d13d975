// Finds out whether MPI moves GPU memory, by a real transfer that cannot crash.
#pragma once

#include <halocline/comm/mpi_probe_result.hpp>
#include <halocline/detail/group/runtime_group.hpp>
#include <halocline/detail/mpi/ucx.hpp>
#include <halocline/detail/mpi/vendor.hpp>
#include <halocline/detail/transport/mpi/probe_block.hpp>

#include <climits>
#include <cstddef>
#include <cstring>
#include <string>
#include <vector>

namespace halocline::detail {

// Ordered so that the maximum over sizes and processes is the verdict.
enum class Arrival { intact, unclear, through_host };

inline Answer to_answer(Arrival arrival) {
  if (arrival == Arrival::unclear) return Answer::unknown;
  return arrival == Arrival::intact ? Answer::yes : Answer::no;
}

inline std::vector<unsigned char> probe_pattern(std::size_t bytes, int sender, bool decoy) {
  std::vector<unsigned char> data(bytes);
  // No byte is 0, and none of a decoy is that of a real pattern.
  for (std::size_t i = 0; i < bytes; ++i) {
    data[i] = static_cast<unsigned char>((decoy ? 128 : 1) + ((i + static_cast<std::size_t>(sender)) % 127));
  }
  return data;
}

// Sends the first half of the block round the ring, into the second half.
template <class Block>
Arrival pass_round(const ProcessGroup& ring, Block& block, std::size_t bytes) {
  constexpr std::size_t inbox = Block::bytes / 2;
  const int next = (ring.rank() + 1) % ring.size();
  const int previous = (ring.rank() + ring.size() - 1) % ring.size();
  std::vector<unsigned char> got(bytes);
  if (block.has_shadow()) {
    std::memcpy(block.address(), probe_pattern(bytes, ring.rank(), true).data(), bytes);
    std::memset(block.address() + inbox, 0, bytes);
  }
  // Whatever fails here, the neighbours still need their messages.
  bool ok = block.write(0, probe_pattern(bytes, ring.rank(), false)) && block.write(inbox, got);
  const int count = static_cast<int>(bytes);
  ok &= MPI_Sendrecv(block.address(), count, MPI_BYTE, next, 0, block.address() + inbox, count, MPI_BYTE,
                     previous, 0, ring.mpi(), MPI_STATUS_IGNORE) == MPI_SUCCESS;
  if (!ok || !block.read(inbox, got)) return Arrival::unclear;
  if (got == probe_pattern(bytes, previous, false)) return Arrival::intact;
  const bool shadow_written = block.has_shadow() && block.address()[inbox] != 0;
  return shadow_written || got == probe_pattern(bytes, previous, true) ? Arrival::through_host
                                                                       : Arrival::unclear;
}

// MPI takes different paths for eager and for rendezvous sizes, and may handle GPU memory on only some.
template <class Block>
Arrival try_sizes(const ProcessGroup& all, const ProcessGroup& ring, Block& block, bool takes_part) {
  Arrival worst = Arrival::intact;
  for (const std::size_t bytes : {std::size_t{8}, std::size_t{64} << 10, Block::bytes / 2}) {
    const Arrival mine = takes_part ? pass_round(ring, block, bytes) : Arrival::intact;
    worst = static_cast<Arrival>(all.reduce(static_cast<int>(mine), MPI_MAX));
    if (worst != Arrival::intact) break;
  }
  return worst;
}

inline const char* describe_transfer(Answer answer) {
  if (answer == Answer::unknown) return "failed";
  return answer == Answer::yes ? "moved GPU memory" : "took GPU memory for host memory";
}

template <class Block>
MpiProbe probe_transfers(const ProcessGroup& all, Block& block, int node) {
  MpiProbe probe;
  if (const std::string failure = all.first(block.failure()); !failure.empty()) {
    probe.evidence = cat("no test transfer was made, because ", failure);
    return probe;
  }
  const auto neighbours = ProcessGroup::split(all.mpi(), node & INT_MAX);
  probe.gpu_aware = probe.within_node = to_answer(try_sizes(all, neighbours, block, true));
  probe.evidence = cat("a test transfer within the node ", describe_transfer(probe.within_node));
  if (neighbours.size() == all.size()) return probe;

  // One process a node; one with a GPU, if the node has any.
  const int first_gpu = neighbours.reduce(block.has_shadow() ? neighbours.rank() : INT_MAX, MPI_MIN);
  const bool leads = neighbours.rank() == (first_gpu == INT_MAX ? 0 : first_gpu);
  const auto leaders = ProcessGroup::split(all.mpi(), leads ? 0 : 1);
  probe.between_nodes = to_answer(try_sizes(all, leaders, block, leads));
  probe.evidence += cat(", one between nodes ", describe_transfer(probe.between_nodes));
  if (probe.within_node != Answer::no && probe.between_nodes != Answer::yes)
    probe.gpu_aware = probe.between_nodes;
  return probe;
}

// The claims explain the verdict. One process is asked, because opening UCX a second time is slow.
inline void add_claims(const ProcessGroup& all, bool speaks, MpiProbe& probe) {
  VendorClaim vendor{Answer::no, ""};
  Answer ucx = Answer::no;
  std::string text;
  if (speaks) {
    const auto environment = Environment::of_process();
    vendor = vendor_claim(environment);
    ucx = ucx_handles_cuda();
    text = cat(
        "; ", mpi_library_name(), " says ", to_string(vendor.answer), " (", vendor.source, "); ",
        ucx_version().empty() ? "UCX is not loaded" : cat("UCX ", ucx_version(), " says ", to_string(ucx)));
    const std::string tls = environment.get("UCX_TLS").value_or("");
    if (!ucx_tls_allows_cuda(tls)) text += cat(" (UCX_TLS=", tls, " leaves out cuda_copy)");
  }
  probe.evidence += all.first(text);
  probe.vendor_claim = static_cast<Answer>(all.reduce(static_cast<int>(vendor.answer), MPI_MAX));
  probe.ucx_claim = static_cast<Answer>(all.reduce(static_cast<int>(ucx), MPI_MAX));
}

// Collective. `node` is equal on the processes of one node.
inline MpiProbe probe_mpi(MPI_Comm comm, Device device, int node) {
  const auto all = ProcessGroup::split(comm, 0);
  const int first_gpu = all.reduce(device.is_gpu() ? all.rank() : INT_MAX, MPI_MIN);
  const DeviceGuard guard(device);
  MpiProbe probe{.evidence = "no test transfer was made, because no rank has a GPU"};
  if (first_gpu != INT_MAX) {
    ProbeBlock block(device);
    probe = probe_transfers(all, block, node);
  }
  add_claims(all, all.rank() == (first_gpu == INT_MAX ? 0 : first_gpu), probe);
  return probe;
}

}  // namespace halocline::detail
