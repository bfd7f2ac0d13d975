// What AllReduce and Broadcast share.
#pragma once

#include <halocline/exchange/plan.hpp>

namespace halocline::detail {

inline void expect_root(const Communicator& comm, int root) {
  if (root < 0 || root >= comm.size())
    misuse("the root is ", root, ", but the ranks are 0 to ", comm.size() - 1);
}

// On one node the plan also lists a part for each pair of ranks, which the peer transport can carry.
inline PlanSpec describe_collective(const Communicator& comm, Collective collective, const ElementType& type,
                                    std::size_t count) {
  const Context& context = *context_of(comm);
  const bool reduces = collective.kind == Collective::Kind::all_reduce;
  collective.bytes = checked_product(static_cast<std::int64_t>(count), type.size);
  collective.scalar = type.scalar;
  expect_root(comm, collective.root);
  PlanSpec plan{.collective = collective};
  for (int local = 0; local < comm.local_size(); ++local) {
    RankSpec& spec = plan.ranks.emplace_back();
    spec.arrays.assign(reduces ? 2 : 1, {type});
    for (int peer = 0; context.one_node && context.gpu_ranks() == comm.size() && peer < comm.size(); ++peer) {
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

// Collective. Passes `comm` on, once all ranks have given the same arguments.
inline const Communicator& after_agreeing(const Communicator& comm, const char* what,
                                          const std::string& arguments) {
  context_of(comm)->control.require_same(what, arguments);
  return comm;
}

inline PlanOptions forward_only(PlanOptions options) {
  options.reverse = false;
  return options;
}

}  // namespace halocline::detail
