// Keeps the Buffers and Fields of a split exchange alive while the host has yet to move their data.
#pragma once

#include <halocline/detail/plan/spec.hpp>

namespace halocline::detail {

class MemoryInUse {
 public:
  // After each set-up, so that hold() need not allocate.
  void reset(const PlanSpec& plan) {
    std::size_t arrays = 0;
    for (const RankSpec& spec : plan.ranks) arrays += spec.arrays.size();
    held_.reserve(arrays);
  }

  void hold(const PlanSpec& plan, const Bases* bases) {
    for_each_array(plan, bases, [&](const void* data) { held_.push_back(Allocation::containing(data)); });
  }
  void let_go() { held_.clear(); }

  // Calls `visit` with the address of each array of an exchange that is not empty.
  template <class Visit>
  static void for_each_array(const PlanSpec& plan, const Bases* bases, Visit visit) {
    for (std::size_t local = 0; local < plan.ranks.size(); ++local) {
      const Vector<Array>& arrays = plan.ranks[local].arrays;
      for (std::size_t i = 0; i < arrays.size(); ++i) {
        if (arrays[i].bytes > 0) visit(plan.fixed ? arrays[i].data : bases[local].of[i]);
      }
    }
  }

 private:
  Vector<std::shared_ptr<Allocation>> held_;
};

}  // namespace halocline::detail
