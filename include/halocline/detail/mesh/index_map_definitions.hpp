// The functions that index_map.hpp declares.
#pragma once

#include <halocline/detail/mesh/index_directory.hpp>
#include <halocline/mesh/index_map.hpp>

#include <map>

namespace halocline {
namespace detail {

inline void check_shift(int rank, const Shift& shift) {
  if (!std::isfinite(shift[0] + shift[1] + shift[2]))
    misuse("rank ", rank, " has the shift (", join(shift), ")");
}

inline Vector<Vector<Shift>> fetch_shifts(const Communicator& comm, const PerRank<Span<const Shift>>& given,
                                          const IndexDirectory::Ids& ghosts) {
  Vector<Vector<Shift>> all(ghosts.size());
  if (given.size() > 0) expect_per_rank("a list of shifts", given.size(), comm.local_size());
  for (int local = 0; local < given.size(); ++local) {
    const auto index = static_cast<std::size_t>(local);
    all[index] = fetch_input(comm.device(local), given[local]);
    if (!all[index].empty() && all[index].size() != ghosts[index].size()) {
      misuse("rank ", comm.rank(local), " has ", ghosts[index].size(), " ghosts, but ", all[index].size(),
             " shifts");
    }
    for (const Shift& shift : all[index]) check_shift(comm.rank(local), shift);
  }
  return all;
}

// Appends the ghosts to `own`, in one list for each owner and shift, and asks each owner for its lists.
inline void order_ghosts(int rank, const Vector<IndexDirectory::Place>& places, const Vector<Shift>& shifts,
                         IndexRoutes& own, Vector<SetupMessage>& orders) {
  struct Ends {
    Vector<std::int64_t> there, here;
  };
  Map<int, std::map<Shift, Ends>> by_owner;
  for (std::size_t ghost = 0; ghost < places.size(); ++ghost) {
    Ends& ends = by_owner[places[ghost].rank][shifts.empty() ? Shift{} : shifts[ghost]];
    ends.there.push_back(places[ghost].index);
    ends.here.push_back(own.size++);
    ++own.received;
  }
  for (auto& [owner, lists] : by_owner) {
    SetupMessage& order = orders.push_back(SetupMessage{.from = rank, .to = owner});
    for (auto& [shift, ends] : lists) {
      order.put(shift);
      order.put_all(ends.there);
      own.receives.emplace_back(owner, std::move(ends.here));
    }
  }
}

// Collective. The ghosts follow what a rank owns. `shifts` has a list for each local rank, which may be
// empty.
inline Vector<IndexRoutes> route_ghosts(const Communicator& comm, const IndexDirectory::Runs& owned,
                                        const IndexDirectory::Ids& ghosts,
                                        const Vector<Vector<Shift>>& shifts) {
  const auto places = IndexDirectory(comm, owned).find(ghosts);
  Vector<IndexRoutes> routes(places.size());
  Vector<SetupMessage> orders;
  for (int local = 0; local < comm.local_size(); ++local) {
    for (const IndexDirectory::Run& run : owned[local]) routes[local].size += run.count;
    order_ghosts(comm.rank(local), places[local], shifts[local], routes[local], orders);
  }
  for (SetupMessage& order : group_of(comm).exchange(std::move(orders))) {
    while (order.taken < order.bytes.size()) {
      const auto shift = order.take<Shift>();
      routes[order.to - comm.rank(0)].sends.emplace_back(order.from, order.take_all<std::int64_t>(), shift);
    }
  }
  return routes;
}

// The lists that are not empty. Raises `size` to cover them.
inline Vector<SharedList> share_lists(const Communicator& comm, int local,
                                      const PerRank<std::vector<IndexList>>& given, std::int64_t& size) {
  expect_per_rank("a vector of index lists", given.size(), comm.local_size());
  const int rank = comm.rank(local);
  Vector<SharedList> lists;
  for (const IndexList& list : given[local]) {
    if (list.rank < 0 || list.rank >= comm.size()) {
      misuse("rank ", rank, " has a list for rank ", list.rank, ", but the ranks are 0 to ", comm.size() - 1);
    }
    check_shift(rank, list.shift);
    if (!list.indices.empty() && list.in_memory.size() > 0)
      misuse("rank ", rank, " has both `indices` and `in_memory` in its list for rank ", list.rank);
    Vector<std::int64_t> indices = fetch_input(comm.device(local), list.in_memory);
    indices.append(list.indices.data(), list.indices.size());
    if (indices.empty()) continue;
    const std::int64_t last = lists.emplace_back(list.rank, std::move(indices), list.shift).highest;
    if (last < 0 || last == INT64_MAX)
      misuse("rank ", rank, " has the index ", last, " in its list for rank ", list.rank);
    size = std::max(size, last + 1);
  }
  return lists;
}

// An exchange has no order, so an element that it writes can neither be written again nor be read.
inline std::int64_t count_ghosts(int rank, const IndexRoutes& own) {
  Vector<std::int64_t> ghosts;
  for (const SharedList& list : own.receives) {
    if (list.shift != Shift{})
      misuse("rank ", rank, " has a shift on a list that it receives: give it at the sender");
    ghosts.append(*list.indices);
  }
  std::sort(ghosts.begin(), ghosts.end());
  const auto twice = std::adjacent_find(ghosts.begin(), ghosts.end());
  if (twice != ghosts.end()) misuse("rank ", rank, " receives element ", *twice, " twice");
  for (const SharedList& list : own.sends) {
    for (const std::int64_t index : *list.indices) {
      if (std::binary_search(ghosts.begin(), ghosts.end(), index))
        misuse("rank ", rank, " both sends and receives element ", index);
    }
  }
  return static_cast<std::int64_t>(ghosts.size());
}

}  // namespace detail

HALOCLINE_DEFINE IndexMap::IndexMap(Communicator comm, detail::Vector<detail::IndexRoutes> routes)
    : comm_(std::move(comm)),
      routes_(detail::shared<const detail::Vector<detail::IndexRoutes>>(std::move(routes))) {}

HALOCLINE_DEFINE IndexMap IndexMap::from_ids(const Communicator& comm,
                                             const PerRank<Span<const std::int64_t>>& owned,
                                             const PerRank<Span<const std::int64_t>>& ghosts,
                                             const PerRank<Span<const Shift>>& shifts) {
  detail::IndexDirectory::Runs runs;
  detail::IndexDirectory::Ids ghost_ids;
  detail::Vector<detail::Vector<Shift>> ghost_shifts;
  detail::collectively(comm, "in IndexMap::from_ids", [&] {
    for (const detail::Vector<std::int64_t>& ids : detail::fetch_ids(comm, owned))
      runs.push_back(detail::IndexDirectory::runs_of(comm.rank(static_cast<int>(runs.size())), ids));
    ghost_ids = detail::fetch_ids(comm, ghosts);
    ghost_shifts = detail::fetch_shifts(comm, shifts, ghost_ids);
  });
  return {comm, detail::route_ghosts(comm, runs, ghost_ids, ghost_shifts)};
}

HALOCLINE_DEFINE IndexMap IndexMap::from_ranges(const Communicator& comm, const PerRank<IdRange>& owned,
                                                const PerRank<Span<const std::int64_t>>& ghosts) {
  detail::IndexDirectory::Runs runs(static_cast<std::size_t>(comm.local_size()));
  detail::IndexDirectory::Ids ghost_ids;
  detail::collectively(comm, "in IndexMap::from_ranges", [&] {
    detail::expect_per_rank("a range", owned.size(), comm.local_size());
    for (int local = 0; local < comm.local_size(); ++local) {
      const auto [begin, end] = owned[local];
      if (begin < 0 || end < begin || end - begin >= detail::size_limit)
        detail::misuse("rank ", comm.rank(local), " cannot own the ids from ", begin, " up to ", end);
      if (end > begin) runs[local].push_back({begin, end - begin, {comm.rank(local), 0}});
    }
    ghost_ids = detail::fetch_ids(comm, ghosts);
  });
  return {comm,
          detail::route_ghosts(comm, runs, ghost_ids, detail::Vector<detail::Vector<Shift>>(runs.size()))};
}

HALOCLINE_DEFINE IndexMap IndexMap::from_sends(const Communicator& comm, const PerRank<std::size_t>& owned,
                                               const PerRank<std::vector<IndexList>>& sends) {
  detail::Vector<detail::IndexRoutes> routes;
  detail::collectively(comm, "in IndexMap::from_sends", [&] {
    detail::expect_per_rank("a number of owned elements", owned.size(), comm.local_size());
    for (int local = 0; local < comm.local_size(); ++local) {
      detail::IndexRoutes& own = routes.emplace_back();
      own.sends = detail::share_lists(comm, local, sends, own.size);
      if (static_cast<std::size_t>(own.size) > owned[local]) {
        detail::misuse("rank ", comm.rank(local), " sends element ", own.size - 1, ", but owns only ",
                       owned[local]);
      }
      own.size = detail::checked_count("the number of owned elements", owned[local]);
    }
  });
  detail::append_arrivals(comm, routes);
  return {comm, std::move(routes)};
}

HALOCLINE_DEFINE IndexMap IndexMap::from_lists(const Communicator& comm,
                                               const PerRank<std::vector<IndexList>>& sends,
                                               const PerRank<std::vector<IndexList>>& receives,
                                               const PerRank<std::size_t>& sizes) {
  detail::Vector<detail::IndexRoutes> routes;
  detail::collectively(comm, "in IndexMap::from_lists", [&] {
    if (sizes.size() > 0) detail::expect_per_rank("a size", sizes.size(), comm.local_size());
    for (int local = 0; local < comm.local_size(); ++local) {
      detail::IndexRoutes& own = routes.emplace_back();
      own.sends = detail::share_lists(comm, local, sends, own.size);
      own.receives = detail::share_lists(comm, local, receives, own.size);
      own.received = detail::count_ghosts(comm.rank(local), own);
      if (sizes.size() == 0) continue;
      const std::int64_t size = detail::checked_count("the size of an array", sizes[local]);
      if (size < own.size)
        detail::misuse("rank ", comm.rank(local), " lists the index ", own.size - 1, ", but has ", size,
                       " elements");
      own.size = size;
    }
  });
  return {comm, std::move(routes)};
}

HALOCLINE_DEFINE const detail::Vector<detail::IndexRoutes>& IndexMap::routes() const {
  if (!routes_) detail::misuse("this IndexMap has been moved from");
  return *routes_;
}

HALOCLINE_DEFINE std::size_t IndexMap::size(int local) const {
  return static_cast<std::size_t>(routes()[detail::local_index(local, routes().size())].size);
}

HALOCLINE_DEFINE std::size_t IndexMap::ghosts(int local) const {
  return static_cast<std::size_t>(routes()[detail::local_index(local, routes().size())].received);
}

}  // namespace halocline
