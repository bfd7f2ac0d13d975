// A halo's plan, with its fields, its selections and what its steps need.
#pragma once

#include <halocline/detail/halo/halo_parts.hpp>
#include <halocline/detail/plan/engine.hpp>
#include <halocline/detail/step/fused_halo.hpp>
#include <halocline/detail/step/update_in_place.hpp>

namespace halocline::detail {

class HaloEngine final : public Engine {
 public:
  struct Rank {
    Box<3> cells;                      // as x, y and z
    std::shared_ptr<FusedHalo> fused;  // null on the CPU
    CheckedMemory result{};            // of the last reduction
    InPlaceUpdates in_place{};
  };
  // A selection has plans of its own, one for each round.
  struct Selected {
    Selection selection;
    Vector<std::shared_ptr<Engine>> rounds;
  };

  // Collective. `given` are the fields that `checked` describes.
  HaloEngine(const Communicator& comm, HaloFields checked, FieldList given, const PlanOptions& options)
      : Engine(context_of(comm), "halo", options), fields(std::move(checked)), why_no_step(find_obstacle()) {
    const HaloParts parts(fields, {});
    const Vector<RankMoves> moves = parts.find_moves(comm);
    prepare([&] { return parts.describe(given, moves); });
    comm.collectively([&] {
      for (int local = 0; local < comm.local_size() && why_no_step.empty(); ++local)
        add_rank(local, moves[local]);
    });
    fields.mark_grid();
  }
  // The tables of `ranks` are freed before Engine's destructor waits.
  ~HaloEngine() { await_kernels(); }

  [[nodiscard]] Order order() const { return fields.grid->options().order; }
  Rank& rank(int local) { return ranks[local]; }

  HaloFields fields;
  Vector<const FieldDescription*> listed;  // the fields of a call
  Vector<Selected> selected;
  std::string why_no_step;  // empty if update and HaloKernel can run; otherwise there are no `ranks`
  Vector<Rank> ranks;

 private:
  [[nodiscard]] std::string find_obstacle() const {
    if (fields.grid->has_lists()) return "its grid is from_boxes";
    if (fields.planned.are_fixed()) return cat("it has more than ", max_arrays, " fields");
    if (fields.grid->options().axes > 3) return "its grid has more than three axes";
    for (std::size_t i = 0; i < fields.planned.size(); ++i) {
      if (fields.planned[i].stagger != WideIndex{}) return cat("field ", i, " is staggered");
      if (fields.planned[i].components.count() > 1) return cat("field ", i, " has components");
    }
    return {};
  }

  void add_rank(int local, const RankMoves& moves) {
    const Decomposition& grid = *fields.grid;
    Rank& added = ranks.emplace_back();
    added.cells.end = by_speed(grid.local_box(context()->rank(local)).end, grid.options().axes, order(), 1);
    if (!context()->device(local).is_gpu()) return;
    added.fused = shared<FusedHalo>(prepared(), local, fields, moves);
    add_buffer_bytes(added.fused->buffer_bytes());
  }
};

}  // namespace halocline::detail
