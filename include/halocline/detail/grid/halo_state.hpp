// What a halo keeps beside its plan.
#pragma once

#include <halocline/detail/exchange/engine.hpp>
#include <halocline/detail/grid/fused_halo.hpp>

namespace halocline::detail {

struct HaloState {
  struct Rank {
    std::vector<FieldDescription> planned;
    Box<3> cells;                      // as x, y and z
    std::unique_ptr<FusedHalo> fused;  // null on the CPU
    CheckedMemory result{};            // of the last reduction
  };

  Order order = Order::row_major;
  std::vector<Rank> ranks;

  static HaloState& of(const Engine& halo) { return *static_cast<HaloState*>(halo.pattern_state()); }
  Rank& rank(int local) { return ranks[static_cast<std::size_t>(local)]; }
};

}  // namespace halocline::detail
