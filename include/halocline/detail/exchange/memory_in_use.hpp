// Follows the Buffers and Fields that a plan works on, so that one which is gone is no crash or stale data.
#pragma once

#include <halocline/detail/core/allocation.hpp>
#include <halocline/detail/exchange/spec.hpp>

namespace halocline::detail {

class MemoryInUse {
 public:
  // After each set-up.
  void reset(const PlanSpec& plan) {
    fixed_.clear();
    array_name_ = plan.array_name;
    std::size_t arrays = 0;
    for (const RankSpec& spec : plan.ranks) {
      arrays += spec.arrays.size();
      for (std::size_t i = 0; plan.fixed && i < spec.arrays.size(); ++i) {
        const auto allocation =
            spec.arrays[i].bytes > 0 ? Allocation::containing(spec.arrays[i].data) : nullptr;
        if (allocation && !allocation->is_adopted()) fixed_.emplace_back(allocation, i);
      }
    }
    held_.reserve(arrays);
    releases_seen_ = 0;
  }

  // Throws if a plan that keeps its arrays for good has lost one.
  void check(const std::string& title) {
    const std::uint64_t releases = process_state.buffers_released.load(std::memory_order_relaxed);
    if (releases == releases_seen_) return;
    for (const auto& [weak, number] : fixed_) {
      const auto allocation = weak.lock();
      if (allocation && !allocation->is_released()) continue;
      misuse("the Buffer or Field of ", array_name_, " ", number, " of ", title,
             " has been destroyed or has grown: call replan()");
    }
    releases_seen_ = releases;
  }

  // Keeps the memory of an exchange alive until let_go().
  void hold(const PlanSpec& plan, const Bases* bases) {
    for (const auto& [weak, number] : fixed_) held_.push_back(weak.lock());
    for (std::size_t local = 0; !plan.fixed && local < plan.ranks.size(); ++local) {
      for (std::size_t i = 0; i < plan.ranks[local].arrays.size(); ++i)
        held_.push_back(Allocation::containing(bases[local].of[i]));
    }
  }
  void let_go() { held_.clear(); }

 private:
  std::vector<std::pair<std::weak_ptr<Allocation>, std::size_t>> fixed_;  // with the number of its array
  const char* array_name_ = "";
  std::uint64_t releases_seen_ = 0;
  std::vector<std::shared_ptr<Allocation>> held_;
};

}  // namespace halocline::detail
