// The functions that span_plan.hpp declares.
#pragma once

#include <halocline/detail/mesh/index_routes.hpp>
#include <halocline/detail/mesh/span_plan.hpp>
#include <halocline/detail/plan/engine.hpp>

namespace halocline::detail {

// For the plan, interleaved components are one larger element.
inline Array plan_array(const AnySpan& span, int local) {
  Array array = span.arrays()[local];
  array.type.size *= span.options().components.in_a_row();
  return array;
}

// Each planar component has parts of its own.
inline void add_span(const AnySpan& span, int local, const IndexRoutes& routes, RankSpec& spec) {
  const Components& components = span.options().components;
  const int number = static_cast<int>(spec.arrays.size());
  const std::int64_t size = spec.arrays.emplace_back(plan_array(span, local)).type.size;
  RankSpec one{.arrays = spec.arrays};
  routes.add_parts(one, number, number, span.options().shifted, span.options().axis);
  for (int plane = 0; plane < components.count() / components.in_a_row(); ++plane) {
    for (const bool is_send : {true, false}) {
      for (Part part : is_send ? one.sends : one.receives) {
        part.region.offset += plane * routes.size * size;
        part.reach += plane * routes.size * size;
        if (!components.is_interleaved())
          part.shift = {plane < 3 ? part.shift[static_cast<std::size_t>(plane)] : 0, 0, 0};
        (is_send ? spec.sends : spec.receives).push_back(part);
      }
    }
  }
}

HALOCLINE_DEFINE PlanSpec describe_spans(const Communicator& comm, const Vector<IndexRoutes>& routes,
                                         bool combines, const std::vector<AnySpan>& spans) {
  if (spans.empty() || spans.size() > max_arrays)
    misuse("a plan takes 1 to ", max_arrays, " arrays, not ", spans.size());
  PlanSpec plan{.ranks = Vector<RankSpec>(routes.size()), .combines = combines};
  for (std::size_t number = 0; number < spans.size(); ++number) {
    const auto& [components, shifted, axis] = spans[number].options();
    spans[number].expect_in_place(number);
    expect_per_rank("an array", spans[number].arrays().size(), comm.local_size());
    const ElementType& type = spans[number].arrays()[0].type;
    const bool is_real = type.scalar == Scalar::float32 || type.scalar == Scalar::float64;
    if (shifted &&
        (combines || !is_real || (!components.is_interleaved() && type.size != size_of(type.scalar)))) {
      misuse("array ", number, " of ", to_string(components), " x ", type.name,
             " cannot be shifted: that needs an index halo, "
             "and floats or doubles with one in each planar component");
    }
    if (axis && !shifted) misuse("array ", number, " has an axis, but is not shifted");
    if (shifted) check_shifted_axis(number, axis, type.size / size_of(type.scalar) * components.count());
    for (int local = 0; local < comm.local_size(); ++local) {
      const IndexRoutes& own = routes[local];
      const std::int64_t given = spans[number].arrays()[local].bytes / type.size;
      const std::int64_t needed = checked_product(own.size, components.count());
      if (given != needed) {
        misuse("array ", number, " of rank ", comm.rank(local), " has ", given, " elements, but ",
               combines ? "" : "with its ghosts ", "needs ", needed,
               components.count() > 1 ? cat(" for ", components.count(), " components") : "",
               given > needed ? ": give a subspan, or an AnySpan with components" : "",
               given > needed && !combines ? ", or give IndexMap::from_lists the size" : "");
      }
      add_span(spans[number], local, own, plan.ranks[local]);
    }
  }
  return plan;
}

HALOCLINE_DEFINE PlanSpec describe_apart(const Communicator& comm, const Vector<IndexRoutes>& routes,
                                         const PerRank<Array>& owned, const PerRank<Array>& ghosts) {
  expect_per_rank("an array of owned elements", owned.size(), comm.local_size());
  expect_per_rank("an array of ghosts", ghosts.size(), comm.local_size());
  PlanSpec plan;
  for (int local = 0; local < comm.local_size(); ++local) {
    IndexRoutes own = routes[local];
    const std::int64_t first_ghost = own.size - own.received;
    const std::int64_t size = owned[local].type.size;
    if (owned[local].bytes / size != first_ghost || ghosts[local].bytes / size != own.received) {
      misuse("the map of rank ", comm.rank(local), " has ", first_ghost, " owned elements and ", own.received,
             " ghosts, but its arrays have ", owned[local].bytes / size, " and ", ghosts[local].bytes / size);
    }
    for (IncomingRun& run : own.arrivals) run.first -= first_ghost;
    for (SharedList& list : own.receives) {
      Vector<std::int64_t> indices = *list.indices;
      for (std::int64_t& index : indices) {
        if (index < first_ghost)
          misuse("element ", index, " of rank ", comm.rank(local),
                 " is a ghost, but a SparseHalo needs the ghosts last");
        index -= first_ghost;
      }
      list = {list.rank, std::move(indices)};
    }
    own.add_parts(plan.ranks.push_back({.arrays = {owned[local], ghosts[local]}}), 0, 1);
  }
  return plan;
}

HALOCLINE_DEFINE void expect_map_of(const Plan& plan, const Communicator& of_map) {
  if (context_of(of_map) != context_of(plan.comm()))
    misuse("plan '", plan.info().name, "' was given a map of another communicator");
}

HALOCLINE_DEFINE SpanPlan::SpanPlan(const Communicator& comm, std::string_view kind,
                                    const Vector<IndexRoutes>& routes, bool combines,
                                    const std::vector<AnySpan>& spans, const PlanOptions& options)
    : Plan(comm, kind, options,
           [&] {
             if (combines && options.reverse) misuse("shared nodes have no reverse direction");
             return describe_spans(comm, routes, combines, spans);
           }),
      planned_(spans) {}

HALOCLINE_DEFINE void SpanPlan::replan_spans(const Communicator& of, const Vector<IndexRoutes>& routes,
                                             const std::vector<AnySpan>& spans) {
  remake([&] {
    expect_map_of(*this, of);
    return describe_spans(of, routes, false, spans);
  });
  planned_ = spans;
}

HALOCLINE_DEFINE void SpanPlan::run(const Streams& streams, const std::vector<AnySpan>& spans,
                                    const Request& request) {
  const std::string& name = info().name;
  if (spans.size() != planned_.size())
    misuse("plan '", name, "' was made for ", planned_.size(), " arrays, but was given ", spans.size());
  for (std::size_t number = 0; number < spans.size(); ++number) {
    const AnySpan& given = spans[number];
    const AnySpan& planned = planned_[number];
    given.expect_in_place(number);
    expect_per_rank("an array", given.arrays().size(), comm().local_size());
    for (int local = 0; local < comm().local_size(); ++local) {
      const auto text = [&](const AnySpan& span) {
        const Array& array = span.arrays()[local];
        return cat(array.bytes / array.type.size, " x ", array.type.name,
                   " (components: ", to_string(span.options().components),
                   span.options().shifted ? ", shifted" : "",
                   span.options().axis ? cat(" from axis ", *span.options().axis) : "", ")");
      };
      if (given.options() != planned.options() ||
          given.arrays()[local].bytes != planned.arrays()[local].bytes)
        misuse("plan '", name, "' was made for ", text(planned), " as array ", number, ", but was given ",
               text(given));
      engine().bind_one(local, number, plan_array(given, local));
    }
  }
  expect_apart(0);
  execute(streams, request);
}

}  // namespace halocline::detail
