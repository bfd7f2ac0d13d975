// An IndexHalo whose arrays and components are known only at run time.
#pragma once

#include <halocline/detail/mesh/span_plan.hpp>
#include <halocline/mesh/index_map.hpp>

namespace halocline {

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
