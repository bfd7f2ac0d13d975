// The exchange of a vector whose ghosts have an array of their own, as sparse solvers keep them.
#pragma once

#include <halocline/detail/mesh/span_plan.hpp>
#include <halocline/mesh/index_map.hpp>

namespace halocline {

/// Does what an IndexHalo does, with the owned elements in one array and the ghosts in another. Ghost i is
/// element `size() - ghosts() + i` of the IndexMap, so a map whose ghosts do not come last is a SetupError.
template <Element T>
class SparseHalo : public Plan {
 public:
  /// Collective. Plans the exchange from the array `owned` into the array `ghosts`. Nothing is exchanged yet.
  /// @throws SetupError if their sizes do not fit the map, or if its ghosts do not come last.
  SparseHalo(const IndexMap& map, const PerRank<Span<const T>>& owned, const PerRank<Span<T>>& ghosts,
             const PlanOptions& options = {})
      : Plan(map.comm(), "sparse halo", options, [&] { return describe(map, owned, ghosts); }) {}

  /// Fills `ghosts` from the owners' `owned`. The arrays are those of the set-up, or others of the same
  /// sizes.
  /// @throws UsageError if an array has another size, or if the two overlap.
  void exchange(const Streams& streams, const PerRank<Span<const T>>& owned, const PerRank<Span<T>>& ghosts) {
    run(streams, {}, owned, ghosts);
  }
  /// Begins an exchange and returns at once. Work queued before finish() may read `owned`, and must not touch
  /// `ghosts`.
  void start(const Streams& streams, const PerRank<Span<const T>>& owned, const PerRank<Span<T>>& ghosts) {
    run(streams, {.split = true}, owned, ghosts);
  }

  /// Combines each of the `ghosts` into the element of `owned` that it mirrors, in a fixed order.
  /// @throws UsageError as exchange() does, and if the plan was made without PlanOptions::reverse.
  void accumulate(const Streams& streams, Op op, const PerRank<Span<T>>& owned,
                  const PerRank<Span<const T>>& ghosts)
    requires Reducible<T>
  {
    run(streams, {detail::Direction::reverse, op}, owned, ghosts);
  }
  /// Begins accumulate() and returns at once. Work queued before finish() must not write to `ghosts`, nor
  /// touch the elements of `owned` that they mirror.
  void start_accumulate(const Streams& streams, Op op, const PerRank<Span<T>>& owned,
                        const PerRank<Span<const T>>& ghosts)
    requires Reducible<T>
  {
    run(streams, {detail::Direction::reverse, op, true}, owned, ghosts);
  }

  /// Collective. Takes another `map` with its arrays `owned` and `ghosts`, as IndexHalo::replan does.
  void replan(const IndexMap& map, const PerRank<Span<const T>>& owned, const PerRank<Span<T>>& ghosts) {
    remake([&] {
      detail::expect_map_of(*this, map.comm());
      return describe(map, owned, ghosts);
    });
  }

 private:
  static detail::PlanSpec describe(const IndexMap& map, const PerRank<Span<const T>>& owned,
                                   const PerRank<Span<T>>& ghosts) {
    PerRank<detail::Array> arrays[2];
    for (const Span<const T>& each : owned) arrays[0].push_back(detail::array_of(each));
    for (const Span<T>& each : ghosts) arrays[1].push_back(detail::array_of(each));
    return detail::describe_apart(map.comm(), map.routes(), arrays[0], arrays[1]);
  }

  template <class Owned, class Ghosts>
  void run(const Streams& streams, const detail::Request& request, const Owned& owned, const Ghosts& ghosts) {
    bind_spans(owned, ghosts);
    expect_apart(0);
    execute(streams, request);
  }
};

}  // namespace halocline
