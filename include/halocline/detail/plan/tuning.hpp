// Times a plan, or a model of it on scratch memory, on the route that it has been built on.
#pragma once

#include <halocline/detail/plan/parts.hpp>
#include <halocline/detail/plan/prepared_plan.hpp>

namespace halocline::detail {

// Collective. The slowest rank's seconds for a forward exchange, in the best of a few batches.
inline double time_batches(PreparedPlan& plan, const Vector<Bases>& bases) {
  constexpr double batch_seconds = 0.005;
  constexpr int batches = 4;
  const Context& context = *plan.context;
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

inline std::string in_microseconds(double seconds) {
  const long long tenths = std::llround(seconds * 1e7);
  return cat(tenths / 10, ".", tenths % 10, " us");
}

// Collective. The same on the plan's own arrays.
inline double time_exchange(PreparedPlan& plan) {
  const Context& context = *plan.context;
  const PlanSpec& spec = plan.checked.spec;
  // Arrays that are given only with each exchange get scratch memory.
  Vector<Bases> bases = plan.checked.bases;
  Vector<Scratch> scratch;
  context.group.collectively([&] {
    plan.drain_devices();
    for (std::size_t local = 0; local < bases.size() && !spec.fixed; ++local) {
      const Vector<Array>& arrays = spec.ranks[local].arrays;
      for (std::size_t i = 0; i < arrays.size(); ++i) {
        std::byte*& base = bases[local].of[i];
        if (base == nullptr)
          base = scratch.emplace_back().reserve(context.device(static_cast<int>(local)),
                                                static_cast<std::size_t>(arrays[i].bytes));
      }
    }
  });
  return time_batches(plan, bases);
}

// A plan with the neighbours and the messages of another, which touches none of its arrays. A link has at
// most about `largest` bytes. Parts that need packing there need it here.
class ScratchPlan {
 public:
  static constexpr std::int64_t largest = 4 << 20;

  // Collective.
  ScratchPlan(Context& context, const CheckedPlan& real, const std::string& title) {
    context.group.collectively([&] {
      PlanSpec spec;
      for (int local = 0; local < context.local_size(); ++local) {
        RankSpec& own = spec.ranks.emplace_back();
        std::int64_t bytes = 0;
        for (const Link& link : real.links[local]) {
          if (link.peer.rank == context.rank(local)) continue;
          imitate(link.sends, own.sends, bytes);
          imitate(link.receives, own.receives, bytes);
        }
        std::byte* data =
            memory_.emplace_back().reserve(context.device(local), static_cast<std::size_t>(bytes));
        own.arrays.push_back({element_type<std::byte>(), data, bytes});
      }
      plan_ = check_arrays(context, std::move(spec), false, title);
    });
    plan_.links = link_up(context, plan_.spec, title);
  }

  // Collective.
  double time_on(const Route& route, PreparedPlan& host) const {
    host.forward.build(plan_, route);
    return time_batches(host, plan_.bases);
  }

 private:
  // A strided part becomes two rows with a gap between them.
  static void imitate(const Flow& flow, Vector<Part>& parts, std::int64_t& end) {
    constexpr std::int64_t gap = 16;
    std::int64_t total = 0;
    for (const Part& part : flow.parts) total += part.bytes;
    for (std::size_t i = 0; i < flow.parts.size(); ++i) {
      const Part& part = flow.parts[i];
      const std::int64_t row = round_up(divide_up(part.bytes, 2 * divide_up(total, largest)), gap);
      const std::int64_t stride = part.is_contiguous() ? row : row + gap;
      if (flow.packed || flow.starts_message[i] != 0) end += gap;
      parts.push_back(strided_part(part.peer, 0, 0, 1, end, {Axis{row, 1}, Axis{2, stride}, Axis{}}));
      end += stride + row;
    }
  }

  Vector<Scratch> memory_;
  CheckedPlan plan_;
};

}  // namespace halocline::detail
