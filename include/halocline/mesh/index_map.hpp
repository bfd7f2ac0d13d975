// Which elements of unstructured arrays are ghosts, and of what.
#pragma once

#include <halocline/comm/communicator.hpp>
#include <halocline/detail/plan/spec.hpp>

namespace halocline {

/// What is added to a position as it crosses a periodic boundary.
using Shift = std::array<double, 3>;

/// Elements of a rank's arrays that go to, or come from, one rank. There may be several lists for that rank,
/// and it may be the rank itself.
struct IndexList {
  int rank = 0;                         ///< The other end.
  std::vector<std::int64_t> indices{};  ///< Positions in this rank's arrays.
  Shift shift{};                        ///< For Shifted arrays. Only a list that is sent can have one.
  /// In place of `indices`: positions in host or GPU memory, which are copied.
  Span<const std::int64_t> in_memory{};
};

/// The global ids from `begin` up to, but without, `end`.
struct IdRange {
  std::int64_t begin = 0;  ///< The first.
  std::int64_t end = 0;    ///< One past the last.
};

namespace detail {
struct IndexRoutes;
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
                           const PerRank<Span<const Shift>>& shifts = {});

  /// Collective. The same where each rank owns a range of ids, in their order, as the rows of a sparse matrix
  /// are shared out. The work does not grow with the ranges.
  static IndexMap from_ranges(const Communicator& comm, const PerRank<IdRange>& owned,
                              const PerRank<Span<const std::int64_t>>& ghosts);

  /// Collective. Each rank says how many elements it owns, and which of them other ranks need. The ghosts
  /// follow the owned elements, in the order of the senders' ranks and then of their lists.
  static IndexMap from_sends(const Communicator& comm, const PerRank<std::size_t>& owned,
                             const PerRank<std::vector<IndexList>>& sends);

  /// Collective. For a code that knows both ends, and keeps its ghosts anywhere in its arrays. The lists that
  /// one rank sends to another meet that one's `receives` from it in order; IndexHalo checks that they agree.
  /// The arrays have `sizes` elements, or without those end at the highest index.
  static IndexMap from_lists(const Communicator& comm, const PerRank<std::vector<IndexList>>& sends,
                             const PerRank<std::vector<IndexList>>& receives,
                             const PerRank<std::size_t>& sizes = {});

  /// The communicator given at construction.
  [[nodiscard]] const Communicator& comm() const { return comm_; }
  /// The elements of each array, ghosts included.
  [[nodiscard]] std::size_t size(int local = only_rank) const;
  /// How many of them are ghosts.
  [[nodiscard]] std::size_t ghosts(int local = only_rank) const;

  /// @cond
  [[nodiscard]] const detail::Vector<detail::IndexRoutes>& routes() const;
  /// @endcond

 private:
  IndexMap(Communicator comm, detail::Vector<detail::IndexRoutes> routes);

  Communicator comm_;
  std::shared_ptr<const detail::Vector<detail::IndexRoutes>> routes_;
};

}  // namespace halocline
