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
  /// Collective. Each argument has an array for each rank of this process. Nothing is exchanged yet.
  SparseHalo(const IndexMap& map, const PerRank<Span<const T>>& owned, const PerRank<Span<T>>& ghosts,
             const PlanOptions& options = {})
      : Plan(map.comm(), "sparse halo", options, [&] { return describe(map, owned, ghosts); }) {}

  /// Fills `ghosts` from the owners' `owned`, after the work queued on `streams` and before the work queued
  /// next. The arrays are those of the set-up, or others of the same sizes.
  void exchange(const Streams& streams, const PerRank<Span<const T>>& owned, const PerRank<Span<T>>& ghosts) {
    run(streams, {}, owned, ghosts);
  }
  /// Begins an exchange and returns at once. Work queued before finish() may read `owned`.
  void start(const Streams& streams, const PerRank<Span<const T>>& owned, const PerRank<Span<T>>& ghosts) {
    run(streams, {.split = true}, owned, ghosts);
  }

  /// Combines each ghost into the element that it mirrors, in a fixed order. Needs PlanOptions::reverse.
  void accumulate(const Streams& streams, Op op, const PerRank<Span<T>>& owned,
                  const PerRank<Span<const T>>& ghosts)
    requires Reducible<T>
  {
    run(streams, {detail::Direction::reverse, op}, owned, ghosts);
  }
  /// Begins accumulate() and returns at once. Work queued before finish() must not write to `ghosts`, nor
  /// touch the elements that they mirror.
  void start_accumulate(const Streams& streams, Op op, const PerRank<Span<T>>& owned,
                        const PerRank<Span<const T>>& ghosts)
    requires Reducible<T>
  {
    run(streams, {detail::Direction::reverse, op, true}, owned, ghosts);
  }

  /// Collective. As IndexHalo::replan.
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
