// Halos and redistributions.
#include "arrays.hpp"
#include "objects.hpp"

#include <halocline/detail/halo/halo_base.hpp>
#include <halocline/grid/redistribution.hpp>

namespace halocline::c {
namespace {

Wall wall_of(const hc_wall& wall, const TypeEntry& type) {
  const int kind = checked(wall.kind, HC_NO_WALL, HC_OWN, "hc_wall_kind");
  if (kind == HC_NO_WALL) return {};
  if (kind == HC_OWN) return Wall::own();
  if (kind == HC_CONSTANT) {
    if (type.constant == nullptr) misuse("a wall cannot have a constant of ", type.element.name);
    return type.constant(wall.value);
  }
  if (wall.value != 1 && wall.value != -1) misuse("the sign of a mirror is 1 or -1, not ", wall.value);
  const int sign = wall.value > 0 ? 1 : -1;
  return kind == HC_MIRROR ? Wall::mirror(sign) : Wall::mirror_about_cell(sign);
}

GhostOptions ghost_options_of(const GivenField& field) {
  const auto walls = [&](const hc_wall* given) {
    std::vector<Wall> list;
    for (int axis = 0; axis < max_axes; ++axis) {
      const Wall wall = wall_of(given[axis], *field.layout.type);
      if (axis < field.axes) list.push_back(wall);
      if (axis >= field.axes && wall != Wall())
        misuse("a grid of ", field.axes, " axes has no wall on axis ", axis);
    }
    return list;
  };
  return {.layers = field.options.layers == 0 ? every_layer : field.options.layers,
          .walls = {walls(field.options.lower_walls), walls(field.options.upper_walls)}};
}

void set_extents(const GridObject& grid, GivenField& field) {
  if (field.options.shifted != 0 || field.options.axis != HC_NO_AXIS)
    misuse("only the arrays of an index halo can be shifted, or have an axis");
  detail::WideIndex stagger;
  field.axes = grid.blocks->options().axes;
  for (int axis = 0; axis < field.axes; ++axis) stagger[axis] = field.options.stagger[axis] != 0 ? 1 : 0;
  const detail::WideBox cells =
      grid.blocks->local_box(grid.comm.rank(), stagger, grid.blocks->options().halo);
  for (int axis = 0; axis < field.axes; ++axis)
    field.extents[static_cast<std::size_t>(axis)] = cells.extent(axis);
}

detail::FieldDescription describe(const GridObject& grid, const GivenField& field) {
  FieldOptions options{.components = field.components};
  std::copy_n(field.options.stagger, max_axes, options.stagger.begin());
  detail::ArrayShape shape{.strides = detail::WideIndex{}};
  std::copy_n(field.layout.strides.begin() + field.first_cell_axis, field.axes, &(*shape.strides)[0]);
  if (!field.components.is_interleaved()) shape.component_stride = field.component_stride;
  return detail::view_field(grid.comm, *grid.blocks, field.layout.type->element, options,
                            {{static_cast<std::byte*>(field.data), shape}});
}

// The arrays of a plan as fields, which each call moves to its own arrays.
class GridFields {
 public:
  // Collective. The first `sources` arrays are on `from` and are only read. The others are on `to`.
  GridFields(const GridObject& from, int sources, const GridObject& to, int count, const hc_array* arrays,
             const hc_field_options* options)
      : sources_(static_cast<std::size_t>(sources)) {
    const auto grid_of = [&](std::size_t i) -> const GridObject& { return i < sources_ ? from : to; };
    detail::collectively(from.comm, "reading the arrays of a plan", [&] {
      given = read_fields(count, arrays, options, sources);
      for (std::size_t i = 0; i < given.size(); ++i) set_extents(grid_of(i), given[i]);
    });
    find_components(from.comm, given);
    from.comm.collectively([&] {
      for (std::size_t i = 0; i < given.size(); ++i) {
        descriptions.push_back(std::make_shared<detail::FieldDescription>(describe(grid_of(i), given[i])));
        // Unless the plan keeps the memory of its set-up, each call brings its own, and that may be freed.
        if (given.size() - sources_ <= detail::max_arrays) descriptions.back()->viewed = {};
        (i < sources_ ? read : written).emplace_back(descriptions.back(), nullptr);
      }
    });
  }

  void move_to(const PlanInfo& plan, Span<const hc_array> arrays) {
    expect_count(plan, given.size(), arrays.size());
    for (std::size_t i = 0; i < given.size(); ++i) {
      expect_layout(plan, given[i].layout, arrays[i], i, i >= sources_);
      descriptions[i]->move_to(static_cast<std::byte*>(arrays[i].data));
    }
  }

  std::vector<GivenField> given;
  std::vector<std::shared_ptr<detail::FieldDescription>> descriptions;
  std::vector<AnyField> read;
  std::vector<AnyField> written;

 private:
  std::size_t sources_;
};

class HaloPlan : public PlanObject, detail::HaloBase {
 public:
  HaloPlan(const GridObject& grid, GridFields fields, const PlanOptions& options)
      : HaloBase(grid.comm, grid.blocks, with_ghost_options(grid.comm, fields), options),
        fields_(std::move(fields)) {}

  Plan& plan() override { return *this; }
  [[nodiscard]] Span<const GivenField> fields() const override { return fields_.given; }
  void launch(Stream stream, Span<const hc_array> arrays, const detail::Request& request) override {
    fields_.move_to(info(), arrays);
    run_list(stream, fields_.written, request, {});
  }

 private:
  static std::vector<AnyField> with_ghost_options(const Communicator& comm, const GridFields& fields) {
    std::vector<AnyField> list;
    comm.collectively([&] {
      for (const GivenField& field : fields.given)
        list.emplace_back(fields.descriptions[list.size()],
                          std::make_shared<GhostOptions>(ghost_options_of(field)));
    });
    return list;
  }

  GridFields fields_;
};

class RedistributionPlan : public PlanObject, detail::RedistributionBase {
 public:
  RedistributionPlan(const GridObject& from, const GridObject& to, const std::vector<int>& axes,
                     GridFields fields, const PlanOptions& options)
      : RedistributionBase({from.comm, from.blocks, fields.read}, {to.comm, to.blocks, fields.written}, axes,
                           options),
        fields_(std::move(fields)) {}

  Plan& plan() override { return *this; }
  [[nodiscard]] Span<const GivenField> fields() const override { return fields_.given; }
  void launch(Stream stream, Span<const hc_array> arrays, const detail::Request& request) override {
    expect_forward(info(), request);
    fields_.move_to(info(), arrays);
    run(stream, fields_.read, fields_.written, {}, request.split);
  }

 private:
  GridFields fields_;
};

}  // namespace
}  // namespace halocline::c

using namespace halocline;
using namespace halocline::c;

hc_status hc_halo_create(hc_grid grid, int count, const hc_array* arrays, const hc_field_options* fields,
                         const hc_plan_options* options, hc_plan* plan) {
  return create<PlanObject>(plan, [&] {
    const auto on = find<GridObject>(grid);
    const PlanOptions read = read_plan_options(on->comm, options);
    return std::make_shared<HaloPlan>(*on, GridFields(*on, 0, *on, count, arrays, fields), read);
  });
}

hc_status hc_redistribution_create(hc_grid from, hc_grid to, const int* axes, int count,
                                   const hc_array* arrays, const hc_field_options* fields,
                                   const hc_plan_options* options, hc_plan* plan) {
  return create<PlanObject>(plan, [&] {
    const auto source = find<GridObject>(from);
    const auto target = find<GridObject>(to);
    const PlanOptions read = read_plan_options(source->comm, options);
    GridFields described(*source, count / 2, *target, count, arrays, fields);
    std::vector<int> order;
    source->comm.collectively([&] {
      const int wanted = source->blocks->options().axes;
      if (target->blocks->options().axes != wanted)
        misuse("a grid of ", wanted, " axes cannot be redistributed to one of ",
               target->blocks->options().axes);
      for (int axis = 0; axis < wanted; ++axis) order.push_back(axes != nullptr ? axes[axis] : axis);
      for (std::size_t i = 0; i < described.given.size(); ++i)
        refuse_halo_options(described.given[i].options, i);
    });
    return std::make_shared<RedistributionPlan>(*source, *target, order, std::move(described), read);
  });
}
