// Which elements of unstructured arrays are ghosts, and of what.
#pragma once

#include <halocline/patterns/index_directory.hpp>

namespace halocline {

class IndexMap;

namespace detail {
inline const std::vector<IndexRoutes>& routes_of(const IndexMap& map);
}

/// For a mesh or particles what a Grid is for a structured grid: it says which element of which rank each
/// ghost mirrors. Any number of IndexHalo plans can be made from it. Copies are cheap.
class IndexMap {
 public:
  /// Collective. Each rank gives the global ids of what it owns and of its ghosts, in the order of its
  /// arrays, in which the ghosts follow the owned elements. Ids are 0 or more and need not be dense; a ghost
  /// may repeat, or mirror an element of its own rank. `shifts`, if given, has one for each ghost, or none on
  /// a rank. All may be in host or GPU memory.
  static IndexMap from_ids(const Communicator& comm, const PerRank<Span<const std::int64_t>>& owned,
                           const PerRank<Span<const std::int64_t>>& ghosts,
                           const PerRank<Span<const Shift>>& shifts = {}) {
    detail::IndexDirectory::Ids owned_ids;
    detail::IndexDirectory::Ids ghost_ids;
    std::vector<std::vector<Shift>> ghost_shifts;
    comm.collectively([&] {
      owned_ids = fetch_ids(comm, owned);
      ghost_ids = fetch_ids(comm, ghosts);
      ghost_shifts = fetch_shifts(comm, shifts, ghost_ids);
    });
    const auto places = detail::IndexDirectory(comm, owned_ids).find(ghost_ids);
    std::vector<detail::IndexRoutes> routes(places.size());
    std::vector<detail::Parcel> orders;
    for (std::size_t local = 0; local < routes.size(); ++local) {
      routes[local].size = static_cast<std::int64_t>(owned_ids[local].size());
      order_ghosts(comm.rank(static_cast<int>(local)), places[local], ghost_shifts[local], routes[local],
                   orders);
    }
    for (detail::Parcel& order : detail::context_of(comm)->control.exchange(std::move(orders))) {
      while (order.taken < order.bytes.size()) {
        const auto shift = order.take<Shift>();
        routes[static_cast<std::size_t>(order.to - comm.rank(0))].sends.emplace_back(
            order.from, order.take_all<std::int64_t>(), shift);
      }
    }
    return {comm, std::move(routes)};
  }

  /// Collective. Each rank says how many elements it owns, and which of them other ranks need. The ghosts
  /// follow the owned elements, in the order of the senders' ranks and then of their lists.
  static IndexMap from_sends(const Communicator& comm, const PerRank<std::size_t>& owned,
                             const PerRank<std::vector<IndexList>>& sends) {
    std::vector<detail::IndexRoutes> routes;
    comm.collectively([&] {
      detail::expect_per_rank("a number of owned elements", owned.size(), comm.local_size());
      for (int local = 0; local < comm.local_size(); ++local) {
        detail::IndexRoutes& own = routes.emplace_back();
        own.sends = share(comm, local, sends, own.size);
        if (static_cast<std::size_t>(own.size) > owned[local]) {
          detail::misuse("rank ", comm.rank(local), " sends element ", own.size - 1, ", but owns only ",
                         owned[local]);
        }
        own.size = static_cast<std::int64_t>(owned[local]);
      }
    });
    detail::append_arrivals(comm, routes);
    return {comm, std::move(routes)};
  }

  /// Collective. For a code that knows both ends, and keeps its ghosts anywhere in its arrays. The lists that
  /// one rank sends to another meet that one's `receives` from it in order; IndexHalo checks that they agree.
  static IndexMap from_lists(const Communicator& comm, const PerRank<std::vector<IndexList>>& sends,
                             const PerRank<std::vector<IndexList>>& receives) {
    std::vector<detail::IndexRoutes> routes;
    comm.collectively([&] {
      for (int local = 0; local < comm.local_size(); ++local) {
        detail::IndexRoutes& own = routes.emplace_back();
        own.sends = share(comm, local, sends, own.size);
        own.receives = share(comm, local, receives, own.size);
        own.received = count_ghosts(comm.rank(local), own);
      }
    });
    return {comm, std::move(routes)};
  }

  /// The communicator given at construction.
  [[nodiscard]] const Communicator& comm() const { return comm_; }
  /// The elements that an array needs, ghosts included.
  [[nodiscard]] std::size_t size(int local = only_rank) const {
    return static_cast<std::size_t>(routes(local).size);
  }
  /// How many of them are ghosts.
  [[nodiscard]] std::size_t ghosts(int local = only_rank) const {
    return static_cast<std::size_t>(routes(local).received);
  }

 private:
  friend const std::vector<detail::IndexRoutes>& detail::routes_of(const IndexMap& map);

  IndexMap(Communicator comm, std::vector<detail::IndexRoutes> routes)
      : comm_(std::move(comm)),
        routes_(std::make_shared<const std::vector<detail::IndexRoutes>>(std::move(routes))) {}

  [[nodiscard]] const detail::IndexRoutes& routes(int local) const {
    return (*routes_)[detail::local_index(local, routes_->size())];
  }

  static void check_shift(int rank, const Shift& shift) {
    if (!std::isfinite(shift[0] + shift[1] + shift[2]))
      detail::misuse("rank ", rank, " has the shift (", detail::join(shift), ")");
  }

  static detail::IndexDirectory::Ids fetch_ids(const Communicator& comm,
                                               const PerRank<Span<const std::int64_t>>& given) {
    detail::expect_per_rank("a list of ids", given.size(), comm.local_size());
    detail::IndexDirectory::Ids all;
    for (int local = 0; local < comm.local_size(); ++local) {
      for (const std::int64_t id : all.emplace_back(detail::fetch_input(comm.device(local), given[local]))) {
        if (id < 0)
          detail::misuse("rank ", comm.rank(local), " has the id ", id, ", but ids cannot be negative");
      }
    }
    return all;
  }

  static std::vector<std::vector<Shift>> fetch_shifts(const Communicator& comm,
                                                      const PerRank<Span<const Shift>>& given,
                                                      const detail::IndexDirectory::Ids& ghosts) {
    std::vector<std::vector<Shift>> all(ghosts.size());
    if (given.size() > 0) detail::expect_per_rank("a list of shifts", given.size(), comm.local_size());
    for (int local = 0; local < given.size(); ++local) {
      const auto index = static_cast<std::size_t>(local);
      all[index] = detail::fetch_input(comm.device(local), given[local]);
      if (!all[index].empty() && all[index].size() != ghosts[index].size()) {
        detail::misuse("rank ", comm.rank(local), " has ", ghosts[index].size(), " ghosts, but ",
                       all[index].size(), " shifts");
      }
      for (const Shift& shift : all[index]) check_shift(comm.rank(local), shift);
    }
    return all;
  }

  // Appends the ghosts to `own`, in one list for each owner and shift, and asks each owner for its lists.
  static void order_ghosts(int rank, const std::vector<detail::IndexDirectory::Place>& places,
                           const std::vector<Shift>& shifts, detail::IndexRoutes& own,
                           std::vector<detail::Parcel>& orders) {
    struct Ends {
      std::vector<std::int64_t> there, here;
    };
    std::map<int, std::map<Shift, Ends>> by_owner;
    for (std::size_t ghost = 0; ghost < places.size(); ++ghost) {
      Ends& ends = by_owner[places[ghost].rank][shifts.empty() ? Shift{} : shifts[ghost]];
      ends.there.push_back(places[ghost].index);
      ends.here.push_back(own.size++);
      ++own.received;
    }
    for (auto& [owner, lists] : by_owner) {
      detail::Parcel& order = orders.emplace_back(detail::Parcel{.from = rank, .to = owner});
      for (auto& [shift, ends] : lists) {
        order.put(shift);
        order.put_all(ends.there);
        own.receives.emplace_back(owner, std::move(ends.here));
      }
    }
  }

  // The lists that are not empty. Raises `size` to cover them.
  static std::vector<detail::SharedList> share(const Communicator& comm, int local,
                                               const PerRank<std::vector<IndexList>>& given,
                                               std::int64_t& size) {
    detail::expect_per_rank("a vector of index lists", given.size(), comm.local_size());
    const int rank = comm.rank(local);
    std::vector<detail::SharedList> lists;
    for (const IndexList& list : given[local]) {
      if (list.rank < 0 || list.rank >= comm.size()) {
        detail::misuse("rank ", rank, " has a list for rank ", list.rank, ", but the ranks are 0 to ",
                       comm.size() - 1);
      }
      check_shift(rank, list.shift);
      for (const std::int64_t index : list.indices) {
        if (index < 0 || index == INT64_MAX)
          detail::misuse("rank ", rank, " has the index ", index, " in its list for rank ", list.rank);
        size = std::max(size, index + 1);
      }
      if (!list.indices.empty()) lists.emplace_back(list.rank, list.indices, list.shift);
    }
    return lists;
  }

  // An exchange has no order, so an element that it writes can neither be written again nor be read.
  static std::int64_t count_ghosts(int rank, const detail::IndexRoutes& own) {
    std::vector<std::int64_t> ghosts;
    for (const detail::SharedList& list : own.receives) {
      if (list.shift != Shift{})
        detail::misuse("rank ", rank, " has a shift on a list that it receives: give it at the sender");
      ghosts.insert(ghosts.end(), list.indices->begin(), list.indices->end());
    }
    std::sort(ghosts.begin(), ghosts.end());
    const auto twice = std::adjacent_find(ghosts.begin(), ghosts.end());
    if (twice != ghosts.end()) detail::misuse("rank ", rank, " receives element ", *twice, " twice");
    for (const detail::SharedList& list : own.sends) {
      for (const std::int64_t index : *list.indices) {
        if (std::binary_search(ghosts.begin(), ghosts.end(), index))
          detail::misuse("rank ", rank, " both sends and receives element ", index);
      }
    }
    return static_cast<std::int64_t>(ghosts.size());
  }

  Communicator comm_;
  std::shared_ptr<const std::vector<detail::IndexRoutes>> routes_;
};

inline const std::vector<detail::IndexRoutes>& detail::routes_of(const IndexMap& map) { return *map.routes_; }

}  // namespace halocline
