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

  /// Collective. Nothing is exchanged yet.
  IndexHalo(const IndexMap& map, const Arrays<T>&... arrays, const PlanOptions& options = {})
      : Plan(map.comm(), "index halo", options, [&] { return describe(map, arrays...); }) {}

  /// Fills the ghosts, after the work queued on `streams` and before the work queued next. The arrays are
  /// those of the set-up, or others.
  void exchange(const Streams& streams, const Arrays<T>&... arrays) { run(streams, {}, arrays...); }

  /// Begins an exchange and returns at once. Work queued before finish() runs beside it; it must not touch
  /// the ghosts, nor write to elements that are sent.
  void start(const Streams& streams, const Arrays<T>&... arrays) { run(streams, {.split = true}, arrays...); }

  /// The reverse of exchange(), without shifts: combines each ghost into the element that it mirrors, and
  /// leaves the ghosts as they are. The order is fixed, so a sum has the same bits in every run and on every
  /// transport. Needs PlanOptions::reverse.
  void accumulate(const Streams& streams, Op op, const Arrays<T>&... arrays)
    requires(Reducible<typename detail::HaloArray<T>::Type> && ...)
  {
    run(streams, {detail::Direction::reverse, op}, arrays...);
  }

  /// Begins accumulate() and returns at once. Work queued before finish() must not write to the ghosts, nor
  /// touch the elements that they mirror.
  void start_accumulate(const Streams& streams, Op op, const Arrays<T>&... arrays)
    requires(Reducible<typename detail::HaloArray<T>::Type> && ...)
  {
    run(streams, {detail::Direction::reverse, op, true}, arrays...);
  }

  /// Collective. Takes another map of the same communicator, and keeps the buffers and connections. Waits for
  /// the GPU.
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
  /// Collective. Nothing is exchanged yet.
  AnyIndexHalo(const IndexMap& map, const std::vector<AnySpan>& arrays, const PlanOptions& options = {})
      : SpanPlan(map.comm(), "index halo", map.routes(), false, arrays, options) {}

  /// As IndexHalo::exchange. The arrays are those of the set-up, or others of the same types, sizes and
  /// options.
  void exchange(const Streams& streams, const std::vector<AnySpan>& arrays) { run(streams, arrays, {}); }
  /// As IndexHalo::start.
  void start(const Streams& streams, const std::vector<AnySpan>& arrays) {
    run(streams, arrays, {.split = true});
  }

  /// As IndexHalo::accumulate.
  void accumulate(const Streams& streams, Op op, const std::vector<AnySpan>& arrays) {
    run(streams, arrays, {detail::Direction::reverse, op});
  }
  /// As IndexHalo::start_accumulate.
  void start_accumulate(const Streams& streams, Op op, const std::vector<AnySpan>& arrays) {
    run(streams, arrays, {detail::Direction::reverse, op, true});
  }

  /// Collective. As IndexHalo::replan; the list may change too.
  void replan(const IndexMap& map, const std::vector<AnySpan>& arrays) {
    replan_spans(map.comm(), map.routes(), arrays);
  }
};

}  // namespace halocline
