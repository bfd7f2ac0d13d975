// A halo's plan, with its fields, its selections and what its steps need.
#pragma once

#include <halocline/detail/halo/halo_moves.hpp>
#include <halocline/detail/plan/engine.hpp>
#include <halocline/detail/step/fused_halo.hpp>
#include <halocline/detail/step/update_in_place.hpp>

namespace halocline::detail {

class HaloEngine final : public Engine {
 public:
  struct Rank {
    std::shared_ptr<FusedHalo> fused{};  // null on the CPU, and unless `why_not_plain` is empty
    CheckedMemory result{};              // of the last reduction
    InPlaceUpdates in_place{};
    // For an update block by block. Their sizes are the same in every call, so a graph may keep the
    // addresses.
    std::shared_ptr<Allocation> aside{};
    std::shared_ptr<Allocation> partials{};
  };
  // A selection has plans of its own, one for each round.
  struct Selected {
    Selection selection;
    Vector<std::shared_ptr<Engine>> rounds;
  };

  // Collective. plan() must follow.
  HaloEngine(const Communicator& comm, const PlanOptions& options)
      : Engine(context_of(comm), "halo", options) {}
  // The tables of `ranks` are freed before Engine's destructor waits.
  ~HaloEngine() { await_kernels(); }

  // Collective. Makes the plan, or makes it again. `given` are the fields that `checked` describes.
  void plan(HaloFields checked, FieldList given) {
    std::string obstacle = find_obstacle(checked);
    Vector<Vector<Move>> sends;
    prepare([&] {
      checked.upload_constants(*context());
      return HaloMoves(checked, {}).describe(*context(), given, 0, obstacle.empty() ? &sends : nullptr);
    });
    fields = std::move(checked);
    why_not_plain = std::move(obstacle);
    for (const Selected& each : std::exchange(selected, {})) {
      for (const std::shared_ptr<Engine>& round : each.rounds) round->retire();
    }
    ranks = Vector<Rank>(static_cast<std::size_t>(context()->local_size()));
    prepared().usable = false;
    context()->group.collectively([&] {
      for (int local = 0; local < std::ssize(sends); ++local) {
        if (!context()->device(local).is_gpu()) continue;
        ranks[local].fused = shared<FusedHalo>(prepared(), local, fields, std::move(sends[local]));
        add_buffer_bytes(ranks[local].fused->buffer_bytes());
      }
    });
    prepared().usable = true;
    fields.mark_grid();
  }

  [[nodiscard]] Order order() const { return fields.grid->options().order; }
  Rank& rank(int local) { return ranks[local]; }

  HaloFields fields;
  Vector<const FieldDescription*> listed;  // the fields of a call
  Vector<Selected> selected;
  std::string why_not_plain;  // empty if each rank has one block of single values, which a kernel can deliver
  Vector<Rank> ranks;

 private:
  static std::string find_obstacle(const HaloFields& fields) {
    if (fields.grid->has_lists()) return "its grid is from_boxes";
    if (fields.planned.are_fixed()) return cat("it has more than ", max_arrays, " fields");
    if (fields.grid->options().axes > 3) return "its grid has more than three axes";
    for (std::size_t i = 0; i < fields.planned.size(); ++i) {
      if (fields.planned[i].stagger != WideIndex{}) return cat("field ", i, " is staggered");
      if (fields.planned[i].components.count() > 1) return cat("field ", i, " has components");
      if (fields.rules[i].given().push) return cat("field ", i, " is pushed");
    }
    return {};
  }
};

}  // namespace halocline::detail
