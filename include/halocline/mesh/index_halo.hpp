// The exchange of the ghosts of a mesh or of particles.
#pragma once

#include <halocline/detail/mesh/span_plan.hpp>
#include <halocline/mesh/index_map.hpp>

namespace halocline {

/// Marks an array of an IndexHalo as positions: the first three numbers of each ghost, or as many as it has,
/// get its periodic Shift. T must consist of floats or doubles; see ScalarOf.
///
/// For positions that are kept apart by axis, `axis` is that of the array's first number, from 0 to 2: an
/// array of y alone is `Shifted<double, 1>`. An array of single numbers without it is a SetupError.
template <Element T, int... axis>
  requires(std::is_floating_point_v<typename ScalarOf<T>::type> && sizeof...(axis) <= 1)
struct Shifted {};

namespace detail {

template <class T>
struct HaloArray {
  using Type = T;
  static SpanOptions options() { return {}; }
};
template <class T, int... axis>
struct HaloArray<Shifted<T, axis...>> {
  using Type = T;
  static SpanOptions options() { return {{}, true, std::optional<int>{axis...}}; }
};

}  // namespace detail

/// Fills the ghosts of an IndexMap from their owners, in one round and with one message for each neighbour.
/// It takes one array for each of `T`, which is an element type or a Shifted one.
template <Element... T>
  requires(sizeof...(T) > 0 && sizeof...(T) <= detail::max_arrays)
class IndexHalo : public Plan {
 public:
  /// An array on each rank of this process, with exactly IndexMap::size elements.
  template <class U>
  using Arrays = PerRank<Span<typename detail::HaloArray<U>::Type>>;

  /// Collective. Plans the exchange of `arrays`. Nothing is exchanged yet.
  /// @throws SetupError if an array has another size than IndexMap::size, if the ranks' lists or types do not
  ///   agree, or if a transport that is named cannot run.
  IndexHalo(const IndexMap& map, const Arrays<T>&... arrays, const PlanOptions& options = {})
      : Plan(map.comm(), "index halo", options, [&] { return describe(map, arrays...); }) {}

  /// Fills the ghosts from their owners.
  /// @param arrays Those of the set-up, or others of the same types and sizes.
  /// @throws UsageError if an array has another size, or overlaps another.
  void exchange(const Streams& streams, const Arrays<T>&... arrays) { run(streams, {}, arrays...); }

  /// Begins the exchange of `arrays` and returns at once. Work queued before finish() runs beside it. That
  /// work must not touch the ghosts, nor write to elements that are sent.
  void start(const Streams& streams, const Arrays<T>&... arrays) { run(streams, {.split = true}, arrays...); }

  /// The reverse of exchange(), without shifts: combines each ghost of the `arrays` into the element that it
  /// mirrors, and leaves the ghosts as they are.
  ///
  /// An element takes its ghosts by rising rank, and then list by list. With IndexMap::from_ids, those of a
  /// rank come by rising shift, and then as they were given. So a sum has the same bits in every run and on
  /// every transport. That order takes up to 64 bytes of the device's memory for each ghost.
  /// @throws UsageError as exchange() does, and if the plan was made without PlanOptions::reverse.
  void accumulate(const Streams& streams, Op op, const Arrays<T>&... arrays)
    requires(Reducible<typename detail::HaloArray<T>::Type> && ...)
  {
    run(streams, {detail::Direction::reverse, op}, arrays...);
  }

  /// Begins to accumulate `arrays` and returns at once. Work queued before finish() must not write to the
  /// ghosts, nor touch the elements that they mirror.
  void start_accumulate(const Streams& streams, Op op, const Arrays<T>&... arrays)
    requires(Reducible<typename detail::HaloArray<T>::Type> && ...)
  {
    run(streams, {detail::Direction::reverse, op, true}, arrays...);
  }

  /// Collective. Takes another `map` of the same communicator, with its `arrays`, and keeps the buffers, the
  /// connections and the transport. It waits for the GPU.
  ///
  /// It makes two small collective calls beside its messages to the neighbours. It makes as many as a new
  /// plan if the plan gets its first link inside a node or between nodes, or if `HALOCLINE_PROXY_JOIN` or
  /// `HALOCLINE_DUMP_PLANS` is set. On `nccl` that also holds for a new neighbour, and for packed messages of
  /// 256 KiB or more in a job of one node.
  /// @throws SetupError as the constructor does, and the plan then stays as it was. After another failure,
  ///   such as a lack of memory, it refuses to run until a replan succeeds.
  void replan(const IndexMap& map, const Arrays<T>&... arrays) {
    remake([&] {
      detail::expect_map_of(*this, map.comm());
      return describe(map, arrays...);
    });
  }

 private:
  static detail::PlanSpec describe(const IndexMap& map, const Arrays<T>&... arrays) {
    return detail::describe_spans(map.comm(), map.routes(), false,
                                  {AnySpan(arrays, detail::HaloArray<T>::options())...});
  }

  void run(const Streams& streams, const detail::Request& request, const Arrays<T>&... arrays) {
    bind_spans(arrays...);
    expect_apart(0);
    execute(streams, request);
  }
};

/// Does what an IndexHalo does, for a list of up to 32 arrays. Each has IndexMap::size elements, times its
/// components.
class AnyIndexHalo : public detail::SpanPlan {
 public:
  /// Collective. Plans the exchange of a list of `arrays`. Nothing is exchanged yet.
  /// @throws SetupError as the constructor of IndexHalo does.
  AnyIndexHalo(const IndexMap& map, const std::vector<AnySpan>& arrays, const PlanOptions& options = {})
      : SpanPlan(map.comm(), "index halo", map.routes(), false, arrays, options) {}

  /// Fills the ghosts from their owners.
  /// @param arrays Those of the set-up, or others of the same types, sizes and options.
  /// @throws UsageError if they do not fit the plan, or if the Buffer of one has moved.
  void exchange(const Streams& streams, const std::vector<AnySpan>& arrays) { run(streams, arrays, {}); }
  /// Begins the exchange of `arrays` and returns at once, under the rules of IndexHalo::start.
  void start(const Streams& streams, const std::vector<AnySpan>& arrays) {
    run(streams, arrays, {.split = true});
  }

  /// Combines each ghost of the `arrays` into the element that it mirrors, as IndexHalo::accumulate does.
  void accumulate(const Streams& streams, Op op, const std::vector<AnySpan>& arrays) {
    run(streams, arrays, {detail::Direction::reverse, op});
  }
  /// Begins to accumulate `arrays` and returns at once, under the rules of IndexHalo::start_accumulate.
  void start_accumulate(const Streams& streams, Op op, const std::vector<AnySpan>& arrays) {
    run(streams, arrays, {detail::Direction::reverse, op, true});
  }

  /// Collective. Takes another `map`, as IndexHalo::replan does. The list of `arrays` may change too.
  void replan(const IndexMap& map, const std::vector<AnySpan>& arrays) {
    replan_spans(map.comm(), map.routes(), arrays);
  }
};

}  // namespace halocline
