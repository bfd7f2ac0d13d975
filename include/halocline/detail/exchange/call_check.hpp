// Tells the watchdog which call this rank has begun.
#pragma once

#include <halocline/detail/exchange/prepared_plan.hpp>

namespace halocline::detail {

// Each Engine has one.
class CallCheck {
 public:
  // After each set-up.
  void reset(const PreparedPlan& /*plan*/) {}

  // Before anything of an exchange is queued.
  void begin(const PreparedPlan& plan, const Request& request, bool /*capturing*/) {
    plan.watch->accumulates.store(request.direction != Direction::forward, std::memory_order_relaxed);
    Watch::bump(plan.watch->begun);
  }

  // For each captured call, in their order, before a Graph is launched on a GPU.
  void launch(const PreparedPlan& /*plan*/, const Request& /*request*/) {}

  // Once an exchange, or a Graph that has some, is queued on `streams`.
  void end(const PreparedPlan& /*plan*/, const Streams& /*streams*/) {}
};

}  // namespace halocline::detail
