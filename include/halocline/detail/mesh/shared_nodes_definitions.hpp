// The functions that shared_nodes.hpp declares. Each rank keeps one block of the ids, hears of all their
// holders, and introduces those to each other.
#pragma once

#include <halocline/detail/core/sorting.hpp>
#include <halocline/detail/mesh/index_directory.hpp>
#include <halocline/mesh/shared_nodes.hpp>

namespace halocline {
namespace detail {

struct NodeHolder {
  std::int64_t id;
  std::int64_t index;
  std::int64_t rank;
};

// What a rank is told of one of its places of a node. A rank gets each of the node's values once, at its
// first place, and copies the result to the others. So no list grows with the square of the places.
struct NodeLink {
  enum class Kind : std::int64_t { send, receive, twin };

  std::int64_t index;
  std::int64_t other;  // the peer; for a twin, the index of a later place
  Kind kind;
};

// Collective. Delivers lists that go by local rank and then by receiver. Each local rank gets one list, in
// the order of the senders.
template <class T>
Vector<Vector<T>> deliver_lists(const Communicator& comm, const Vector<Map<int, Vector<T>>>& lists) {
  Vector<SetupMessage> messages;
  for (int local = 0; local < comm.local_size(); ++local) {
    for (const auto& [to, list] : lists[local])
      messages.push_back(SetupMessage{.from = comm.rank(local), .to = to}).put_all(list);
  }
  Vector<Vector<T>> arrived(lists.size());
  for (SetupMessage& message : group_of(comm).exchange(std::move(messages))) {
    for (const T& item : message.take_all<T>()) arrived[message.to - comm.rank(0)].push_back(item);
  }
  return arrived;
}

// `holders` come by rank and then by index. So the values for one holder are listed in that order at both
// ends.
inline Map<int, Vector<NodeLink>> link_holders(const Vector<NodeHolder>& holders) {
  constexpr std::size_t most_holders = 1024;
  SortedOrder by_id;
  for (const NodeHolder& holder : holders) by_id.add(holder.id);
  const Vector<std::size_t> order = by_id.positions();
  Map<int, Vector<NodeLink>> links;
  for (std::size_t begin = 0, end = 0; begin < order.size(); begin = end) {
    const std::int64_t id = holders[order[begin]].id;
    while (end < order.size() && holders[order[end]].id == id) ++end;
    if (end - begin > most_holders)
      misuse("the id ", id, " stands in ", end - begin, " places, but a node can have at most ",
             most_holders);
    const NodeHolder* first = nullptr;  // of its rank
    for (std::size_t k = begin; k < end && end - begin > 1; ++k) {
      const NodeHolder& to = holders[order[k]];
      if (first != nullptr && first->rank == to.rank) {
        links[static_cast<int>(to.rank)].push_back({first->index, to.index, NodeLink::Kind::twin});
        continue;
      }
      first = &to;
      for (std::size_t i = begin; i < end; ++i) {
        const NodeHolder& from = holders[order[i]];
        links[static_cast<int>(from.rank)].push_back({from.index, to.rank, NodeLink::Kind::send});
        links[static_cast<int>(to.rank)].push_back({to.index, from.rank, NodeLink::Kind::receive});
      }
    }
  }
  return links;
}

// Collective.
inline Vector<IndexRoutes> route_shared_nodes(const Communicator& comm,
                                              const PerRank<Span<const std::int64_t>>& given,
                                              const PlanOptions& options) {
  const auto ranks = static_cast<std::size_t>(comm.local_size());
  IdBlocks::Ids ids;
  collectively(comm, "making a plan (shared nodes)", [&] {
    if (options.tune.value_or(false))
      misuse("SharedNodes cannot be tuned, since that would sum your values many times over: leave out tune");
    ids = fetch_ids(comm, given, no_node);
  });
  const IdBlocks blocks(comm, ids);
  Vector<Map<int, Vector<NodeHolder>>> by_keeper(ranks);
  for (std::size_t local = 0; local < ranks; ++local) {
    std::int64_t index = 0;
    for (const std::int64_t id : ids[local]) {
      if (id != no_node)
        by_keeper[local][blocks.keeper_of(id)].push_back({id, index, comm.rank(static_cast<int>(local))});
      ++index;
    }
  }
  const Vector<Vector<NodeHolder>> kept = deliver_lists(comm, by_keeper);
  Vector<Map<int, Vector<NodeLink>>> by_holder;
  comm.collectively([&] {
    for (const Vector<NodeHolder>& holders : kept) by_holder.push_back(link_holders(holders));
  });
  Vector<IndexRoutes> routes;
  for (const Vector<NodeLink>& links : deliver_lists(comm, by_holder)) {
    Map<int, Vector<std::int64_t>> sends;
    Map<int, Vector<std::int64_t>> receives;
    Vector<std::int64_t> twins;
    for (const auto& [index, other, kind] : links) {
      if (kind == NodeLink::Kind::twin) {
        twins.append({index, other});
      } else {
        (kind == NodeLink::Kind::send ? sends : receives)[static_cast<int>(other)].push_back(index);
      }
    }
    const auto shared_twins = detail::shared<const Vector<std::int64_t>>(std::move(twins));
    const int rank = comm.rank(static_cast<int>(routes.size()));
    IndexRoutes own{.size = static_cast<std::int64_t>(ids[routes.size()].size())};
    for (auto& [peer, list] : sends) own.sends.emplace_back(peer, std::move(list));
    for (auto& [peer, list] : receives) {
      own.receives.emplace_back(peer, std::move(list));
      // With twins this list repeats an index, so it does not become a run without positions.
      if (peer == rank) own.receives.back().twins = shared_twins;
    }
    routes.push_back(std::move(own));
  }
  return routes;
}

// The communicator's default may be to tune.
inline PlanOptions without_tuning(PlanOptions options) {
  options.tune = false;
  return options;
}

}  // namespace detail

HALOCLINE_DEFINE SharedNodes::SharedNodes(const Communicator& comm,
                                          const PerRank<Span<const std::int64_t>>& ids,
                                          const std::vector<AnySpan>& arrays, const PlanOptions& options)
    : SpanPlan(comm, "shared nodes", detail::route_shared_nodes(comm, ids, options), true, arrays,
               detail::without_tuning(options)) {}

}  // namespace halocline
