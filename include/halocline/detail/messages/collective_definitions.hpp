// The functions that collective.hpp declares.
#pragma once

#include <halocline/detail/context/context.hpp>
#include <halocline/detail/messages/collective.hpp>
#include <halocline/detail/plan/parts.hpp>
#include <halocline/detail/transport/table.hpp>

namespace halocline::detail {

HALOCLINE_DEFINE PlanSpec describe_collective(const Communicator& comm, Collective collective,
                                              const ElementType& type, std::size_t count,
                                              Transport transport) {
  const Context& context = *context_of(comm);
  const bool reduces = collective.kind == Collective::Kind::all_reduce;
  collective.bytes = checked_product(checked_count("the count", count), type.size);
  collective.scalar = type.scalar;
  expect_root(comm, collective.root);
  if (reduces && type.scalar == Scalar::none)
    misuse("an all-reduce needs floating-point numbers, or integers of 32 or 64 bits, not ", type.name);
  // NCCL has no integers of that size for sort keys, and MPI no such numbers at all.
  if (reduces && size_of(type.scalar) == 2 && (collective.op != Op::sum || collective.bytes > INT32_MAX))
    misuse("an all-reduce of ", type.name, " can only be a sum, of less than 2 GiB");
  if (transport == Transport::automatic) transport = context.settings.transport;
  const bool is_named = any_of(transport_table(), [&](const TransportEntry& entry) {
    return entry.id == transport && entry.collectives_as_links && entry.reach != Reach::gpus_of_node;
  });
  const bool lists_pairs = (context.one_node || is_named) && context.gpu_ranks() == comm.size();
  PlanSpec plan{.collective = collective};
  for (int local = 0; local < comm.local_size(); ++local) {
    RankSpec& spec = plan.ranks.emplace_back();
    spec.arrays.assign(reduces ? 2 : 1, {.type = type, .bytes = collective.bytes});
    for (int peer = 0; lists_pairs && peer < comm.size(); ++peer) {
      const auto part = [&](int array) {
        return contiguous_part(peer, 0, array, type.size, 0, static_cast<std::int64_t>(count));
      };
      const bool is_other = peer != comm.rank(local);
      if (reduces || (is_other && comm.rank(local) == collective.root)) spec.sends.push_back(part(0));
      if (reduces || (is_other && peer == collective.root)) spec.receives.push_back(part(reduces ? 1 : 0));
    }
  }
  return plan;
}

}  // namespace halocline::detail
