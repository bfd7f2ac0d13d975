// The functions that gather.hpp declares.
#pragma once

#include <halocline/detail/context/context.hpp>
#include <halocline/detail/plan/parts.hpp>
#include <halocline/plan/gather.hpp>

namespace halocline::detail {

HALOCLINE_DEFINE std::vector<std::size_t> gather_counts(const Communicator& comm,
                                                        const PerRank<std::size_t>& counts, int root) {
  require_same(comm, "making a gather", "the root of a gather", cat(root));
  Vector<SetupMessage> messages;
  comm.collectively([&] {
    expect_root(comm, root);
    expect_per_rank("a count", counts.size(), comm.local_size());
    for (int local = 0; local < comm.local_size(); ++local)
      messages.push_back(SetupMessage{.from = comm.rank(local), .to = root})
          .put(static_cast<std::size_t>(checked_count("the count", counts[local])));
  });
  std::vector<std::size_t> all;
  for (SetupMessage& message : group_of(comm).exchange(std::move(messages)))
    all.push_back(message.take<std::size_t>());
  return all;
}

HALOCLINE_DEFINE PlanSpec describe_gather(const Communicator& comm, const PerRank<std::size_t>& counts,
                                          const std::vector<std::size_t>& all, int root,
                                          const ElementType& type) {
  PlanSpec plan;
  for (int local = 0; local < comm.local_size(); ++local) {
    RankSpec& spec = plan.ranks.emplace_back();
    spec.arrays.assign(2, {type});
    spec.sends.push_back(contiguous_part(root, 0, 0, type.size, 0, static_cast<std::int64_t>(counts[local])));
    std::int64_t first = 0;
    for (int peer = 0; comm.rank(local) == root && peer < comm.size(); ++peer) {
      const auto count = static_cast<std::int64_t>(all[static_cast<std::size_t>(peer)]);
      spec.receives.push_back(contiguous_part(peer, 0, 1, type.size, first, count));
      first = checked_count("the sum of the counts", static_cast<std::uint64_t>(first + count));
      spec.arrays[1].bytes = checked_product(first, type.size);
    }
    spec.arrays[0].bytes = spec.sends.front().bytes;
  }
  return plan;
}

}  // namespace halocline::detail
