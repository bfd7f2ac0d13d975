// Times a plan on the route that it has been built on.
#pragma once

#include <halocline/detail/exchange/binding.hpp>
#include <halocline/detail/exchange/prepared_plan.hpp>

HALOCLINE_BEGIN_UNOPTIMISED
namespace halocline::detail {

// Collective. The slowest rank's seconds for an exchange, in the best of a few batches.
inline double time_exchange(PreparedPlan& plan) {
  constexpr double batch_seconds = 0.005;
  constexpr int batches = 4;
  const Context& context = *plan.context;
  const PlanSpec& spec = plan.checked.spec;
  // Arrays that are given only with each exchange get scratch memory.
  std::vector<Bases> bases = plan.checked.bases;
  std::vector<Scratch> scratch;
  context.group.collectively([&] {
    plan.drain_devices();
    for (std::size_t local = 0; local < bases.size() && !spec.fixed; ++local) {
      const ArraySlots slots(spec.ranks[local], spec.collective);
      for (std::size_t i = 0; i < slots.size(); ++i) {
        std::byte*& base = bases[local].of[i];
        if (base == nullptr)
          base = scratch.emplace_back().reserve(context.device(static_cast<int>(local)),
                                                static_cast<std::size_t>(slots.reach(i)));
      }
    }
  });
  const Call call{plan.streams, bases.data()};
  double best = 0;
  for (int batch = 0, count = 2; batch < batches; ++batch) {
    context.group.barrier();
    const double begin = seconds_now();
    for (int i = 0; i < count; ++i) {
      plan.forward.start(call);
      plan.forward.finish(call);
    }
    for (int local = 0; local < context.local_size(); ++local)
      context.group.await(context.device(local), call.streams[local]);
    const double seconds = context.group.max(seconds_now() - begin) / count;
    best = batch == 0 ? seconds : std::min(best, seconds);
    count = static_cast<int>(std::clamp(batch_seconds / best, 2.0, 500.0));
  }
  return best;
}

}  // namespace halocline::detail
HALOCLINE_END_UNOPTIMISED
