// What plans over index lists share.
#pragma once

#include <halocline/mesh/any_span.hpp>
#include <halocline/plan/plan.hpp>

namespace halocline::detail {

struct IndexRoutes;

// With `combines`, see PlanSpec.
PlanSpec describe_spans(const Communicator& comm, const Vector<IndexRoutes>& routes, bool combines,
                        const std::vector<AnySpan>& spans);
// For a map whose ghosts lie in an array of their own.
PlanSpec describe_apart(const Communicator& comm, const Vector<IndexRoutes>& routes,
                        const PerRank<Array>& owned, const PerRank<Array>& ghosts);
// Throws unless a plan that is made again is given a map of its own communicator.
void expect_map_of(const Plan& plan, const Communicator& of_map);

class SpanPlan : public Plan {
 protected:
  // Collective.
  SpanPlan(const Communicator& comm, std::string_view kind, const Vector<IndexRoutes>& routes, bool combines,
           const std::vector<AnySpan>& spans, const PlanOptions& options);

  // Collective.
  void replan_spans(const Communicator& of, const Vector<IndexRoutes>& routes,
                    const std::vector<AnySpan>& spans);
  void run(const Streams& streams, const std::vector<AnySpan>& spans, const Request& request);

 private:
  std::vector<AnySpan> planned_;
};

}  // namespace halocline::detail
