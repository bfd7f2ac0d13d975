// Options of the C library, with the lists to which they point.
#pragma once

#include "array.hpp"

#include <algorithm>
#include <vector>

namespace halocline::python {

template <class To, std::size_t size, class From>
void fill(To (&to)[size], const std::vector<From>& from) {
  if (from.size() > size) fail(HC_USAGE_ERROR, "a list has more entries than there can be axes");
  std::ranges::copy(from, to);
}

class FieldOptions {
 public:
  // For each side, in the order of hc_field_options::wall_values: an hc_wall_kind, and as many values as the
  // others.
  using Walls = std::vector<std::pair<int, std::vector<double>>>;

  FieldOptions(int components, bool shifted, int axis, const std::vector<int>& stagger, std::int64_t layers,
               const Walls& walls, std::vector<int> velocities, bool push, int use, std::int64_t per_particle)
      : velocities_(std::move(velocities)) {
    options_.components = static_cast<hc_component_axis>(components);
    options_.shifted = shifted ? 1 : 0;
    options_.axis = axis;
    options_.layers = layers;
    fill(options_.stagger, stagger);
    for (std::size_t side = 0; side < std::min(walls.size(), 2 * stagger.size()); ++side) {
      const auto& [kind, values] = walls[side];
      (side % 2 == 0 ? options_.lower_walls : options_.upper_walls)[side / 2] = {
          static_cast<hc_wall_kind>(kind), values.at(0)};
      if (values.size() > 1) values_.insert(values_.end(), values.begin(), values.end());
    }
    options_.wall_values = values_.empty() ? nullptr : values_.data();
    options_.wall_values_length = std::ssize(values_);
    options_.velocities = velocities_.empty() ? nullptr : velocities_.data();
    options_.velocities_length = std::ssize(velocities_);
    options_.push = push ? 1 : 0;
    options_.use = use;
    options_.per_particle = per_particle;
  }
  FieldOptions(const FieldOptions&) = delete;
  FieldOptions& operator=(const FieldOptions&) = delete;

  [[nodiscard]] const hc_field_options& options() const { return options_; }

 private:
  hc_field_options options_ = sized<hc_field_options>();
  std::vector<double> values_;
  std::vector<int> velocities_;
};

// Those of a Field on a grid of `axes`, which keeps them. Null if it has none.
inline const FieldOptions* options_of(nb::handle field, int axes) {
  static const nb::handle read = interned("_options_for");
  return nb::cast<const FieldOptions*>(field.attr(read)(axes));
}

struct Selection {
  std::optional<std::vector<int>> fields;
  std::optional<int> layers;
  bool by_axis;
  bool walls_only;

  [[nodiscard]] hc_run_options options() const {
    auto how = sized<hc_run_options>();
    how.selected = fields ? fields->data() : nullptr;
    how.selected_length = fields ? static_cast<int>(fields->size()) : 0;
    how.layers = layers == 0 ? HC_NO_LAYERS : layers.value_or(0);
    how.by_axis = by_axis ? 1 : 0;
    how.walls_only = walls_only ? 1 : 0;
    return how;
  }
};

}  // namespace halocline::python
