// Finds out whether MPI moves GPU memory, by real transfers that an MPI which does not will survive.
//
// First GPU memory is sent to host memory. The block's shadow then holds a decoy, which such an MPI sends in
// place of the real content. The decoy is read-only, so a network card cannot register it and goes on to the
// GPU. Only an MPI that passes this at every size is also given GPU memory to receive into.
#pragma once

#include <halocline/comm/communicator_options.hpp>
#include <halocline/detail/mpi/ucx.hpp>
#include <halocline/detail/mpi/vendor.hpp>
#include <halocline/detail/transport/mpi/probe_block.hpp>
#include <halocline/detail/transport/mpi/probe_hazards.hpp>

#include <climits>
#include <cstddef>
#include <cstring>
#include <string>

namespace halocline::detail {

// Ordered so that the maximum over sizes and processes is the verdict.
enum class Arrival { intact, unclear, through_host };

inline Answer to_answer(Arrival arrival) {
  if (arrival == Arrival::unclear) return Answer::unknown;
  return arrival == Arrival::intact ? Answer::yes : Answer::no;
}

inline Vector<unsigned char> probe_pattern(std::size_t bytes, int sender, bool decoy) {
  Vector<unsigned char> data(bytes);
  // No byte is 0, and none of a decoy is that of a real pattern.
  for (std::size_t i = 0; i < bytes; ++i) {
    data[i] = static_cast<unsigned char>((decoy ? 128 : 1) + ((i + static_cast<std::size_t>(sender)) % 127));
  }
  return data;
}

// Sends the first half of the block round the ring, into host memory or into the block's second half.
template <class Block>
Arrival pass_round(const ProcessGroup& ring, Block& block, std::size_t bytes, bool into_block,
                   ShadowAccess access) {
  constexpr std::size_t inbox = Block::bytes / 2;
  const int me = ring.process();
  const int next = (me + 1) % ring.processes();
  const int previous = (me + ring.processes() - 1) % ring.processes();
  Vector<unsigned char> got(bytes);
  if (block.has_shadow()) {
    block.allow(ShadowAccess::write);
    std::memcpy(block.address(), probe_pattern(bytes, me, true).data(), bytes);
  }
  // Whatever fails here, the neighbours still need their messages.
  bool ok = block.write(0, probe_pattern(bytes, me, false)) && block.write(inbox, got);
  block.allow(access);
  const int count = static_cast<int>(bytes);
  ring.blocking([&] {
    ok &= MPI_Sendrecv(block.address(), count, MPI_BYTE, next, 0,
                       into_block ? block.address() + inbox : got.data(), count, MPI_BYTE, previous, 0,
                       ring.mpi(), MPI_STATUS_IGNORE) == MPI_SUCCESS;
  });
  if (!ok || (into_block && !block.read(inbox, got))) return Arrival::unclear;
  if (got == probe_pattern(bytes, previous, false)) return Arrival::intact;
  // A writable shadow can also mislead a network card, so what arrives then is no proof against MPI.
  return !into_block && got == probe_pattern(bytes, previous, true) ? Arrival::through_host
                                                                    : Arrival::unclear;
}

// MPI takes different paths for eager and for rendezvous sizes, and may handle GPU memory on only some.
template <class Block>
Arrival try_sizes(const ProcessGroup& all, const ProcessGroup& ring, Block& block, bool takes_part,
                  bool peer_memory) {
  for (const bool into_block : {false, true}) {
    const ShadowAccess access = !into_block   ? ShadowAccess::read
                                : peer_memory ? ShadowAccess::none
                                              : ShadowAccess::write;
    for (const std::size_t bytes : {std::size_t{8}, std::size_t{64} << 10, Block::bytes / 2}) {
      const Arrival mine = takes_part ? pass_round(ring, block, bytes, into_block, access) : Arrival::intact;
      const auto worst = static_cast<Arrival>(all.reduce(static_cast<int>(mine), MPI_MAX));
      if (worst != Arrival::intact) return worst;
    }
  }
  return Arrival::intact;
}

inline const char* describe_transfer(Answer answer) {
  if (answer == Answer::unknown) return "failed";
  return answer == Answer::yes ? "moved GPU memory" : "took GPU memory for host memory";
}

// `neighbours` is the part of `all` on this node. `hidden` is why they must not be tried, if they must not.
template <class Block>
MpiProbe probe_transfers(const ProcessGroup& all, const ProcessGroup& neighbours, Block& block,
                         const std::string& hidden, bool peer_memory) {
  MpiProbe probe;
  if (hidden.empty()) {
    probe.gpu_aware = to_answer(try_sizes(all, neighbours, block, true, peer_memory));
    probe.evidence = cat("a test transfer within the node ", describe_transfer(probe.gpu_aware));
  } else {
    probe.evidence = cat("no test transfer was made within the node, because ", hidden);
  }
  if (neighbours.processes() == all.processes()) return probe;

  // One process a node; one with a GPU, if the node has any.
  const int first_gpu = neighbours.reduce(block.has_shadow() ? neighbours.process() : INT_MAX, MPI_MIN);
  const bool leads = neighbours.process() == (first_gpu == INT_MAX ? 0 : first_gpu);
  const ProcessGroup leaders = all.split(leads ? 0 : 1);
  probe.between_nodes = to_answer(try_sizes(all, leaders, block, leads, peer_memory));
  probe.evidence += cat(", one between nodes ", describe_transfer(probe.between_nodes));
  if (probe.gpu_aware != Answer::no && probe.between_nodes != Answer::yes)
    probe.gpu_aware = probe.between_nodes;
  return probe;
}

// The claims explain the verdict. One process is asked, because opening UCX a second time is slow.
inline void add_claims(const ProcessGroup& all, bool speaks, MpiProbe& probe) {
  VendorClaim vendor{Answer::no, ""};
  std::string text;
  if (speaks) {
    const auto environment = Environment::of_process();
    vendor = vendor_claim(environment);
    const Answer ucx = ucx_handles_cuda();
    text = cat(
        "; ", mpi_library_name(), " says ", to_string(vendor.answer), " (", vendor.source, "); ",
        ucx_version().empty() ? "UCX is not loaded" : cat("UCX ", ucx_version(), " says ", to_string(ucx)));
    const std::string tls = environment.get("UCX_TLS").value_or("");
    if (!ucx_tls_allows_cuda(tls)) text += cat(" (UCX_TLS=", tls, " leaves out cuda_copy)");
  }
  probe.evidence += all.first(text);
  probe.vendor_claim = static_cast<Answer>(all.reduce(static_cast<int>(vendor.answer), MPI_MAX));
}

// Collective. `devices` are this process's, and `node` is equal on the processes of one node.
inline MpiProbe probe_mpi(const ProcessGroup& all, const Vector<Device>& devices, int node) {
  const auto found = find_if(devices, [](Device each) { return each.is_gpu(); });
  const Device device = found == devices.end() ? Device::cpu() : *found;
  const int first_gpu = all.reduce(device.is_gpu() ? all.process() : INT_MAX, MPI_MIN);
  std::string obstacle =
      first_gpu == INT_MAX ? "no rank has a GPU" : all.first(why_several_gpus_are_unsafe(devices));
  MpiProbe probe;
  if (obstacle.empty()) {
    ProbeBlock block(device);
    obstacle = all.first(block.failure());
    if (obstacle.empty()) {
      const ProcessGroup neighbours = all.split(node & INT_MAX);
      const std::string hidden = all.first(why_neighbours_are_hidden(neighbours, device, block));
      probe = probe_transfers(all, neighbours, block, hidden, network_cards_try_host_pages_first());
      if (const std::string failure = all.first(block.failure()); !failure.empty())
        probe.evidence += cat(" (", failure, ")");
    }
  }
  if (!obstacle.empty()) probe.evidence = cat("no test transfer was made, because ", obstacle);
  const bool speaks = all.process() == (first_gpu == INT_MAX ? 0 : first_gpu);
  const gpu::ScopedDevice scope(device.ordinal(), std::nothrow);
  add_claims(all, speaks, probe);
  return probe;
}

}  // namespace halocline::detail
