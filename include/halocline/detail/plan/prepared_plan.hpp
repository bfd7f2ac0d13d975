// What the set-up of a plan produces, and its exchanges use. planner.hpp writes it, and engine.hpp runs it.
#pragma once

#include <halocline/detail/plan/schedule.hpp>

namespace halocline::detail {

struct PreparedPlan {
  // Collective. All ranks have agreed on `agreed`. `kind` is "halo", "transfer" and so on.
  PreparedPlan(std::shared_ptr<Context> of, std::string_view kind, PlanOptions agreed)
      : context(std::move(of)),
        options(std::move(agreed)),
        tags(context->tags, context->group),
        watch(context->group.watch().group, context->next_watch(), "the set-up of a plan") {
    if (options.name.empty()) options.name = cat(kind, " ", watch->number - 1);
    title = cat("plan '", options.name, "'");
  }

  // Blocks until the GPUs of this process are idle.
  void drain_devices() const {
    for (const Device device : context->settings.devices) drain(device);
  }

  // Whether a call of this plan can differ from another in its direction or its Op.
  [[nodiscard]] bool has_kinds_of_call() const { return options.reverse || checked.spec.combines; }

  // Whether a neighbour that makes another call could get wrong data, where otherwise it would only wait.
  [[nodiscard]] bool calls_can_be_confused() const {
    return has_kinds_of_call() || route.first_with(&TransportEntry::matches_by_order, true) != nullptr;
  }

  std::shared_ptr<Context> context;
  PlanOptions options;
  std::string title;  // "plan 'halo 1'"
  PlanTags::Pair tags;
  Watched watch;
  Vector<Ordering> orderings;  // by local rank
  Streams streams;             // those of `orderings`
  Schedule forward{{*context, *watch, streams, tags.forward()}, Direction::forward};
  Schedule reverse{{*context, *watch, streams, tags.reverse()}, Direction::reverse};

  CheckedPlan checked;
  TrafficSummary traffic;  // for which the route was checked
  Route route;
  PlanInfo info;
  bool usable = false;  // the last set-up either succeeded, or failed before it changed anything
};

}  // namespace halocline::detail
