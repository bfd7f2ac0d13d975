// What a halo keeps beside its plan.
#pragma once

#include <halocline/detail/plan/engine.hpp>
#include <halocline/detail/step/fused_halo.hpp>
#include <halocline/detail/halo/halo_parts.hpp>
#include <halocline/detail/step/update_in_place.hpp>

namespace halocline::detail {

struct HaloState {
  struct Rank {
    Box<3> cells;                      // as x, y and z
    std::unique_ptr<FusedHalo> fused;  // null on the CPU
    CheckedMemory result{};            // of the last reduction
    InPlaceUpdates in_place{};
  };

  // A selection has plans of its own, one for each round.
  struct Selected {
    Selection selection;
    std::vector<std::shared_ptr<Engine>> rounds;
  };

  HaloFields fields{};
  std::vector<RankMoves> moves{};                 // only during the set-up
  std::vector<const FieldDescription*> listed{};  // the fields of a call
  std::vector<Selected> selected{};
  std::string why_no_step{};  // empty if update and HaloKernel can run; otherwise there are no `ranks`
  std::vector<Rank> ranks{};

  static HaloState& of(const Engine& halo) { return *static_cast<HaloState*>(halo.pattern_state()); }
  [[nodiscard]] Order order() const { return fields.grid->options().order; }
  Rank& rank(int local) { return ranks[static_cast<std::size_t>(local)]; }
};

}  // namespace halocline::detail
