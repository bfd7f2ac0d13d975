// The fields of a halo, with their rules and the constants of their walls.
#pragma once

#include <halocline/detail/field/planned_fields.hpp>
#include <halocline/detail/halo/ghost_rules.hpp>

namespace halocline::detail {

struct HaloFields {
  std::shared_ptr<const Decomposition> grid{};
  PlannedFields planned{};
  Vector<GhostRules> rules{};  // by field
  bool reverse = false;        // whether the halo can accumulate
  std::shared_ptr<GhostKinds> kinds = shared<GhostKinds>();
  bool spares_interior = true;  // see HaloMarks::add
  // By field: GhostRules::constants as they are now, and where they lie in the memory of each local rank.
  Vector<std::string> constants{};
  Vector<std::int64_t> constants_at{};
  Vector<std::shared_ptr<Allocation>> constant_memory{};  // null where no wall has one

  // Gives each local rank a copy of the constants.
  void upload_constants(const Context& context) {
    std::string all;
    for (const std::string& of_field : constants) {
      constants_at.push_back(std::ssize(all));
      all += of_field;
      all.resize(static_cast<std::size_t>(round_up(std::ssize(all), Allocation::alignment)));
    }
    constant_memory.resize(static_cast<std::size_t>(context.local_size()));
    for (int local = 0; local < context.local_size() && !all.empty(); ++local) {
      const Device device = context.device(local);
      constant_memory[local] = Allocation::make(device, all.size());
      copy_bytes(device, {}, all.data(), constant_memory[local]->data(), all.size());
      synchronize(device, {});
    }
  }

  // Tells the grid of this halo.
  void mark_grid() {
    ExtraLayers layers;
    for (const GhostRules& each : rules) {
      layers = layers | each.extra_layers();
      kinds->add(each.kind(grid->options()));
    }
    spares_interior = grid->marks().add(layers, kinds);
  }
};

}  // namespace halocline::detail
