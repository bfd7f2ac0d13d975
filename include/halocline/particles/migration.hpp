// Moves particles to their new owners.
#pragma once

#include <halocline/core/buffer.hpp>
#include <halocline/plan/plan.hpp>

#include <climits>
#include <tuple>

namespace halocline {

/// The destination of a particle that leaves the simulation. Not -1, which a failed search tends to give.
inline constexpr int discard = INT_MIN;

namespace detail {

struct IndexRoutes;
class DestinationSorter;

// Which particles each rank of this process sends to which rank, and how many it gets.
class MigrationRoutes {
 public:
  struct Counts {
    std::size_t before = 0;
    std::size_t leaving = 0;
    std::size_t arriving = 0;
    std::size_t after = 0;
  };

  // Collective. It works in the memory of `earlier`, which stays valid.
  MigrationRoutes(const Communicator& comm, const PerRank<Span<const int>>& destinations,
                  const MigrationRoutes* earlier = nullptr);

  // The arrays of the plan are those that are read, and then those that are written.
  [[nodiscard]] PlanSpec describe(const Vector<Array>& kinds) const;
  [[nodiscard]] const Counts& counts(int local) const { return counts_[local_index(local, counts_.size())]; }

 private:
  std::shared_ptr<const Vector<IndexRoutes>> routes_;
  std::shared_ptr<Vector<DestinationSorter>> sorters_;
  Vector<Counts> counts_;
};

// The Buffers that hold particles which have made their move. Moving those again by the same destinations
// would send them astray.
class MovedArrays {
 public:
  void expect_none_of(const std::string& name, std::initializer_list<Array> arrays) const;
  void add(std::initializer_list<Array> arrays);
  void clear() { tenures_.clear(); }

 private:
  Vector<std::shared_ptr<const Tenure>> tenures_;
};

}  // namespace detail

/// Moves the elements of one array for each of `T` to the ranks that are to own them, with one
/// message for each pair of ranks. Afterwards a rank has the particles that stayed, and then those that came,
/// by the rank of their sender; all keep their order. Any rank may be empty before or after.
template <Element... T>
  requires(sizeof...(T) > 0 && 2 * sizeof...(T) <= detail::max_arrays)
class Migration : public Plan {
 public:
  /// Collective. Plans the move. Nothing moves yet.
  /// @param destinations A rank, or `discard`, for each particle, in host or GPU memory. They are sorted on
  ///   the rank's device, after all work queued there. That takes up to 22 bytes for each particle.
  /// @throws SetupError if a destination is no rank, and for PlanOptions::reverse.
  Migration(const Communicator& comm, const PerRank<Span<const int>>& destinations,
            const PlanOptions& options = {})
      : Migration(comm, detail::MigrationRoutes(comm, destinations), options) {}

  /// The number of particles after the exchange.
  [[nodiscard]] std::size_t size(int local = only_rank) const { return moves_.counts(local).after; }
  /// How many particles come from other ranks.
  [[nodiscard]] std::size_t arriving(int local = only_rank) const { return moves_.counts(local).arriving; }
  /// How many particles go to other ranks.
  [[nodiscard]] std::size_t leaving(int local = only_rank) const { return moves_.counts(local).leaving; }

  /// Moves the particles from old arrays into new ones. It can be called again for further arrays of the same
  /// types.
  /// @param from The old arrays, with an element for each destination.
  /// @param to The new arrays, which are other memory, of size() elements.
  /// @throws UsageError if an array has another size, or overlaps another.
  void exchange(const Streams& streams, const PerRank<Span<const T>>&... from,
                const PerRank<Span<T>>&... to) {
    run(streams, {}, from..., to...);
  }

  /// Begins the move and returns at once. Work queued before finish() must neither write the old arrays
  /// `from` nor touch the new ones, `to`.
  void start(const Streams& streams, const PerRank<Span<const T>>&... from, const PerRank<Span<T>>&... to) {
    run(streams, {.split = true}, from..., to...);
  }

  /// Moves the particles within the same Buffers. The `arrays` get size() elements and another address,
  /// because the plan swaps their memory with spares of its own. It allocates only when those must grow, and
  /// cannot be captured.
  /// @throws UsageError if a Buffer has another size than the destinations, or has already made this move.
  void exchange(const Streams& streams, Buffer<T>&... arrays) {
    swap_in(streams, std::index_sequence_for<T...>(), Span<Buffer<T>>(&arrays, 1)...);
  }

  /// Moves the particles within `arrays` that have one Buffer for each rank of this process.
  void exchange(const Streams& streams, std::vector<Buffer<T>>&... arrays) {
    swap_in(streams, std::index_sequence_for<T...>(), Span<Buffer<T>>(arrays)...);
  }

  /// Collective. Takes other `destinations`, and keeps the buffers and connections. It waits for the GPU, and
  /// makes four small collective calls.
  /// @throws SetupError if a destination is no rank.
  void replan(const PerRank<Span<const int>>& destinations) {
    detail::MigrationRoutes moves(comm(), destinations, &moves_);
    remake([&] { return describe(moves); });
    moves_ = std::move(moves);
    moved_.clear();
  }

 private:
  Migration(const Communicator& comm, detail::MigrationRoutes&& moves, const PlanOptions& options)
      : Plan(comm, "migration", options,
             [&] {
               if (options.reverse) detail::misuse("a Migration has no reverse direction");
               return describe(moves);
             }),
        moves_(std::move(moves)) {
    for (int local = 0; local < comm.local_size(); ++local)
      spares_.emplace_back(Buffer<T>(comm.device(local))...);
  }

  static detail::PlanSpec describe(const detail::MigrationRoutes& moves) {
    return moves.describe({detail::Array{detail::element_type<T>()}...});
  }

  void run(const Streams& streams, const detail::Request& request, const PerRank<Span<const T>>&... from,
           const PerRank<Span<T>>&... to) {
    bind_spans(from..., to...);
    expect_apart(sizeof...(T));
    const int ranks = comm().local_size();
    for (int local = 0; local < ranks; ++local)
      moved_.expect_none_of(info().name, {detail::array_of(from[local])...});
    execute(streams, request);
    for (int local = 0; local < ranks; ++local) moved_.add({detail::array_of(to[local])...});
  }

  template <std::size_t... I>
  void swap_in(const Streams& streams, std::index_sequence<I...>, Span<Buffer<T>>... arrays) {
    const int ranks = comm().local_size();
    detail::expect_per_rank("a stream", streams.size(), ranks);
    (detail::expect_per_rank("a buffer", static_cast<int>(arrays.size()), ranks), ...);
    std::tuple<PerRank<Span<const T>>...> from;
    std::tuple<PerRank<Span<T>>...> to;
    for (int local = 0; local < ranks; ++local) {
      const auto index = static_cast<std::size_t>(local);
      for (const std::size_t given : {arrays[index].size()...}) {
        if (given == moves_.counts(local).before) continue;
        detail::misuse("plan '", info().name, "' has destinations for ", moves_.counts(local).before,
                       " particles of rank ", comm().rank(local), ", but was given ", given);
      }
      (std::get<I>(spares_[index]).resize(streams[local], size(local)), ...);
      (std::get<I>(from).push_back(arrays[index]), ...);
      (std::get<I>(to).push_back(std::get<I>(spares_[index])), ...);
    }
    run(streams, {}, std::get<I>(from)..., std::get<I>(to)...);
    for (std::size_t index = 0; index < spares_.size(); ++index)
      (std::swap(arrays[index], std::get<I>(spares_[index])), ...);
  }

  detail::MigrationRoutes moves_;
  detail::MovedArrays moved_;
  detail::Vector<std::tuple<Buffer<T>...>> spares_;
};

}  // namespace halocline
