// What plans over index lists share when their arrays are listed at run time.
#pragma once

#include <halocline/plan/plan.hpp>
#include <halocline/mesh/any_span.hpp>

namespace halocline::detail {

struct IndexRoutes;

class SpanPlan : public Plan {
 protected:
  // Collective. With `combines`, see PlanSpec.
  SpanPlan(const Communicator& comm, std::string_view kind, const std::vector<IndexRoutes>& routes,
           bool combines, const std::vector<AnySpan>& spans, const PlanOptions& options);

  // Collective.
  void replan_spans(const Communicator& of, const std::vector<IndexRoutes>& routes,
                    const std::vector<AnySpan>& spans);
  void run(const Streams& streams, const std::vector<AnySpan>& spans, const Request& request);

 private:
  std::vector<AnySpan> planned_;
};

}  // namespace halocline::detail
