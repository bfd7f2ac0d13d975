// The processes of a communicator, by node.
#pragma once

#include <halocline/detail/context/context.hpp>

namespace halocline::detail {

struct NodeGroups {
  // Collective.
  explicit NodeGroups(const Context& context)
      : node(context.group.split(context.topology.node())),
        leaders(context.group.split(node.process() == 0 ? 0 : MPI_UNDEFINED)),
        relays(context.group.split(context.settings.proxy_join ? 0 : MPI_UNDEFINED)) {
    const std::array mine{context.rank(0), context.local_size()};
    for (const auto& [first, count] : node.all_gather(mine)) {
      for (int local = 0; local < count; ++local) ranks.push_back(first + local);
    }
  }

  // Where `rank` is in `ranks`, or their number if it is on another node.
  [[nodiscard]] int position(int rank) const {
    return static_cast<int>(std::find(ranks.begin(), ranks.end(), rank) - ranks.begin());
  }

  // Collective on `all`, the whole communicator. Zeroed memory that the processes of this node see.
  [[nodiscard]] std::shared_ptr<void> share_memory(const ProcessGroup& all, std::int64_t bytes) const {
    auto memory = bytes > 0 ? node.share_memory(static_cast<std::size_t>(bytes)) : nullptr;
    all.agree(memory || bytes == 0 ? "" : cat("there is no room in /dev/shm on ", host_name()));
    return memory;
  }

  ProcessGroup node;
  ProcessGroup leaders;  // the first process of each node; the others are not in it
  ProcessGroup relays;   // all, if messages are joined: those must not be matched with the others
  Vector<int> ranks;     // of this node
};

}  // namespace halocline::detail
