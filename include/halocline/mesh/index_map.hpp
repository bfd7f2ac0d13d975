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
  /// Collective. Makes a map from global ids, which are 0 or more and need not be dense. In the arrays, the
  /// ghosts follow the owned elements. The lists may lie in host or GPU memory.
  ///
  /// Each rank keeps the owners of one block of the range of ids, so no rank sees them all. Ids that cluster
  /// in a small part of their range load few ranks with that whole directory.
  /// @param owned The id of each element that this rank owns, in the order of its arrays.
  /// @param ghosts The id of each ghost. A ghost may repeat, or mirror an element of its own rank.
  /// @param shifts The periodic shift of each ghost, or none on this rank.
  /// @throws SetupError if an id has two owners, or a ghost has none.
  static IndexMap from_ids(const Communicator& comm, const PerRank<Span<const std::int64_t>>& owned,
                           const PerRank<Span<const std::int64_t>>& ghosts,
                           const PerRank<Span<const Shift>>& shifts = {});

  /// Collective. Makes a map in which each rank owns a range of ids, as it does of the rows of a sparse
  /// matrix. The work does not grow with the ranges.
  /// @param owned This rank's range. Ranges may be empty, and may come in any order of the ranks.
  /// @param ghosts The id of each ghost.
  /// @throws SetupError if ranges overlap, or a ghost lies in none.
  static IndexMap from_ranges(const Communicator& comm, const PerRank<IdRange>& owned,
                              const PerRank<Span<const std::int64_t>>& ghosts);

  /// Collective. Makes a map from what each rank sends. The ghosts follow the owned elements, in the order of
  /// the senders' ranks and then of their lists.
  /// @param owned How many elements this rank owns.
  /// @param sends Which of them other ranks need.
  /// @throws SetupError if a list names a rank or an element that does not exist.
  static IndexMap from_sends(const Communicator& comm, const PerRank<std::size_t>& owned,
                             const PerRank<std::vector<IndexList>>& sends);

  /// Collective. Makes a map for a code that knows both ends, and keeps its ghosts anywhere in its arrays.
  /// @param sends The elements that other ranks need.
  /// @param receives The places of the ghosts. The lists from one rank meet that rank's `sends` in order, and
  ///   IndexHalo checks that they agree.
  /// @param sizes The length of the arrays. By default they end at the highest index.
  /// @throws SetupError if a list names a rank or an element that does not exist.
  static IndexMap from_lists(const Communicator& comm, const PerRank<std::vector<IndexList>>& sends,
                             const PerRank<std::vector<IndexList>>& receives,
                             const PerRank<std::size_t>& sizes = {});

  /// The communicator given at construction.
  [[nodiscard]] const Communicator& comm() const { return comm_; }
  /// The elements of each array, ghosts included.
  [[nodiscard]] std::size_t size(int local = only_rank) const;
  /// How many elements of each array are ghosts.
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
