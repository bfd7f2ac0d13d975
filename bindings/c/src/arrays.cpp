#include "arrays.hpp"

#include <halocline/detail/context/context.hpp>

#include <cmath>
#include <complex>
#include <limits>

namespace halocline::c {
namespace {

template <class T>
Wall constant_of(double value) {
  using Number = typename ScalarOf<T>::type;
  bool fits = true;
  if constexpr (std::is_integral_v<Number>) {
    const double limit = std::ldexp(1.0, std::numeric_limits<Number>::digits);
    fits = value == std::floor(value) && value < limit && value >= (std::is_signed_v<Number> ? -limit : 0);
  } else if (std::isfinite(value) && value != 0) {
    // It may be rounded, but neither to infinity nor to zero.
    const auto rounded = static_cast<Number>(value);
    fits = std::isfinite(rounded) && rounded != 0;
  }
  if (!fits) {
    misuse("a wall's constant ", value, " is no value of ",
           std::is_same_v<T, bool> ? "bool" : detail::element_type<T>().name,
           ": give one in its range, or an array of a wider type");
  }
  return Wall::constant(T(static_cast<Number>(value)));
}

template <class T>
TypeEntry entry_for() {
  return {detail::element_type<T>(), alignof(T), constant_of<T>};
}

// What one rank's array allows, if its components are on a given axis. The greatest of each holds for all
// ranks.
struct Reading {
  std::int64_t is_wrong = 0;
  std::int64_t components = 0;
  std::int64_t is_planar = 0;
};

bool has_extents(const GivenField& field, int from) {
  return std::equal(field.extents.begin(), field.extents.begin() + field.axes,
                    field.layout.shape.begin() + from);
}

// With the components first, and then with them last.
std::array<Reading, 2> readings_of(const GivenField& field, std::size_t number) {
  const Layout& layout = field.layout;
  const int asked =
      checked(field.options.components, HC_FIND_COMPONENTS, HC_COMPONENTS_LAST, "hc_component_axis");
  if (field.needs_nothing()) return {};
  if (layout.axes == field.axes && has_extents(field, 0) && asked == HC_FIND_COMPONENTS) return {};
  std::array<Reading, 2> readings;
  for (const bool is_last : {false, true}) {
    const auto axis = static_cast<std::size_t>(is_last ? field.axes : 0);
    const bool fits = layout.axes == field.axes + 1 && layout.elements > 0 &&
                      has_extents(field, is_last ? 0 : 1) &&
                      asked != (is_last ? HC_COMPONENTS_FIRST : HC_COMPONENTS_LAST);
    readings[is_last ? 1 : 0] = {fits ? 0 : 1, layout.shape[axis], layout.strides[axis] == 1 ? 0 : 1};
  }
  if (readings[0].is_wrong != 0 && readings[1].is_wrong != 0) {
    constexpr const char* extra[] = {"at most one more axis for components, at either end",
                                     "an axis of components before that", "an axis of components after that"};
    misuse("array ", number, " has the shape ", detail::text_of(layout.shape, layout.axes), ", but needs ",
           detail::text_of(field.extents, field.axes), ", ghosts included, and ", extra[asked]);
  }
  return readings;
}

void choose_reading(const std::array<Reading, 2>& of_all, std::size_t number, GivenField& field) {
  const auto& [first, last] = of_all;
  if (first.is_wrong == last.is_wrong && (first.is_wrong != 0 || first.components > 1)) {
    misuse("the shapes of array ", number, first.is_wrong != 0 ? " differ on" : " leave open",
           " whether its first or its last axis has the components: say so in its options");
  }
  const bool is_last = last.is_wrong == 0;
  const Reading& chosen = is_last ? last : first;
  std::int64_t count = std::max<std::int64_t>(chosen.components, 1);
  if (!field.needs_nothing()) {
    const bool has_axis = field.layout.axes > field.axes;
    const auto axis = static_cast<std::size_t>(is_last ? field.axes : 0);
    const std::int64_t own = has_axis ? field.layout.shape[axis] : 1;
    if (own != count)
      misuse("array ", number, " has ", own, " components here, but ", count, " on another rank");
    field.first_cell_axis = has_axis && !is_last ? 1 : 0;
    field.component_stride = has_axis ? field.layout.strides[axis] : 0;
  }
  count = std::min<std::int64_t>(count, INT32_MAX);
  field.components = (chosen.is_planar != 0 ? planar : interleaved)(static_cast<int>(count));
}

bool is_same_wall(const hc_wall& one, const hc_wall& other) {
  const int kind = checked(one.kind, HC_NO_WALL, HC_OWN, "hc_wall_kind");
  if (kind != static_cast<int>(other.kind)) return false;
  return kind == HC_NO_WALL || kind == HC_OWN || one.value == other.value ||
         (std::isnan(one.value) && std::isnan(other.value));
}

}  // namespace

const TypeEntry& entry_of(const hc_type& type) {
  static const std::array<TypeEntry, HC_BOOL> entries{
      entry_for<float>(),
      entry_for<double>(),
      entry_for<std::int32_t>(),
      entry_for<std::int64_t>(),
      entry_for<std::uint32_t>(),
      entry_for<std::uint64_t>(),
      entry_for<std::complex<float>>(),
      entry_for<std::complex<double>>(),
      entry_for<std::int8_t>(),
      entry_for<std::int16_t>(),
      entry_for<std::uint8_t>(),
      entry_for<std::uint16_t>(),
      TypeEntry{{2, detail::Scalar::none, "float16"}, 2, nullptr},
      TypeEntry{{2, detail::Scalar::none, "bfloat16"}, 2, nullptr},
      TypeEntry{{sizeof(bool), detail::Scalar::none, "bool"}, alignof(bool), constant_of<bool>}};
  const int number = checked(type, HC_NO_TYPE, HC_BOOL, "hc_type");
  if (number == HC_NO_TYPE)
    misuse("its type is missing, or is no number of up to 64 bits nor a complex one nor a bool of C");
  return entries[static_cast<std::size_t>(number - 1)];
}

bool Layout::is_contiguous() const {
  std::int64_t covered = 1;
  while (covered < elements) {
    const auto next = std::find(strides.begin(), strides.end(), covered);
    if (next == strides.end()) return false;
    covered *= shape[static_cast<std::size_t>(next - strides.begin())];
  }
  return true;
}

std::string Layout::text() const {
  if (axes == 0) return cat("one ", type->element.name);
  std::string what = cat(detail::text_of(shape, axes), " x ", type->element.name);
  if (elements <= 1) return what;
  // The stride of an axis with one element is not kept, since it makes no difference.
  std::vector<std::string> steps;
  for (std::size_t axis = 0; axis < static_cast<std::size_t>(axes); ++axis)
    steps.push_back(shape[axis] == 1 ? "any" : cat(strides[axis]));
  return cat(what, " with the strides ", detail::text_of(steps, axes));
}

Layout layout_of(const hc_array& array, const ArrayName& name, bool is_written) try {
  Layout layout{&entry_of(array.type), array.axes};
  if (array.axes < 0 || array.axes > HC_MAX_AXES + 1)
    misuse("it has ", array.axes, " axes, but can have 0 to ", HC_MAX_AXES + 1);
  if (is_written && array.read_only != 0) misuse("it is read-only, but the plan writes to it");
  const int order = checked(array.layout, HC_ROW_MAJOR, HC_TEMPORARY, "hc_layout");
  if (order == HC_TEMPORARY && array.axes == 0) {
    misuse(
        "it is a scalar, which hc_send and hc_field cannot tell from the temporary copy of an expression "
        "such as sum(a): give an array variable of one element, or a section such as a(i:i)");
  }
  if (order == HC_TEMPORARY) {
    misuse(
        "it is a temporary copy that the compiler made of an expression or of a component such as "
        "cells%u, and is gone before the plan uses it: give an array variable or a section of one, or "
        "pass the component itself to hc_exchange or hc_accumulate");
  }
  const std::int64_t size = layout.type->element.size;
  for (int step = 0; step < array.axes; ++step) {
    const auto axis = static_cast<std::size_t>(order == HC_COLUMN_MAJOR ? step : array.axes - 1 - step);
    const std::int64_t extent = layout.shape[axis] = array.shape[axis];
    const std::int64_t bytes = array.byte_strides[axis];
    if (extent < 0) misuse("its shape is ", detail::text_of(array.shape, array.axes));
    if (order != HC_STRIDED && bytes != 0) misuse("it has byte_strides, so its layout must be HC_STRIDED");
    if (extent > 1 && bytes % size != 0)
      misuse("its stride of ", bytes, " bytes is no multiple of the element's ", size);
    if (extent > 1) layout.strides[axis] = order == HC_STRIDED ? bytes / size : layout.elements;
    layout.elements = detail::checked_product(layout.elements, extent);
  }
  detail::checked_count("its size in bytes",
                        static_cast<std::uint64_t>(detail::checked_product(layout.elements, size)));
  if (layout.elements == 0) {
    layout.strides = {};
  } else if (array.data == nullptr) {
    misuse("it is a null pointer");
  } else if (reinterpret_cast<std::intptr_t>(array.data) % layout.type->alignment != 0) {
    misuse("its address is no multiple of ", layout.type->alignment, " bytes");
  }
  return layout;
} catch (const UsageError& error) {
  misuse(name.text(), ": ", error.what());
}

void expect_layout(const PlanInfo& plan, const Layout& planned, const hc_array& given, std::size_t number,
                   bool is_written) {
  const Layout layout = layout_of(given, {"array", number}, is_written);
  if (layout == planned) return;
  misuse("plan '", plan.name, "' was made for ", planned.text(), " as array ", number, ", but was given ",
         layout.text());
}

void expect_count(const PlanInfo& plan, std::size_t planned, std::size_t given) {
  if (given != planned)
    misuse("plan '", plan.name, "' was made for ", planned, " arrays, but was given ", given);
}

std::vector<GivenField> read_fields(int count, const hc_array* arrays, const hc_field_options* options,
                                    int read_only) {
  const Span<const hc_array> given = list_of(count, arrays, "arrays");
  std::vector<GivenField> fields;
  for (const hc_field_options& each : read_sized_list(options, given.size(), "hc_field_options")) {
    const std::size_t number = fields.size();
    const bool is_written = number >= static_cast<std::size_t>(read_only);
    fields.push_back({given[number].data, layout_of(given[number], {"array", number}, is_written), each});
  }
  return fields;
}

void find_components(const Communicator& comm, std::vector<GivenField>& fields) {
  constexpr const char* step = "checking the arrays of a plan";
  detail::require_same(comm, step, "the number of arrays", cat(fields.size()));
  std::vector<std::array<Reading, 2>> readings;
  comm.collectively([&] {
    for (const GivenField& field : fields) readings.push_back(readings_of(field, readings.size()));
  });
  detail::group_of(comm).take_maxima({reinterpret_cast<std::int64_t*>(readings.data()),
                                      readings.size() * 2 * sizeof(Reading) / sizeof(std::int64_t)});
  comm.collectively([&] {
    for (std::size_t i = 0; i < fields.size(); ++i) choose_reading(readings[i], i, fields[i]);
  });
}

const char* differing_option(const GivenField& field, const hc_field_options& options) {
  const hc_field_options& planned = field.options;
  for (int axis = 0; axis < HC_MAX_AXES; ++axis) {
    if ((options.stagger[axis] != 0) != (planned.stagger[axis] != 0)) return "stagger";
    if (!is_same_wall(options.lower_walls[axis], planned.lower_walls[axis]) ||
        !is_same_wall(options.upper_walls[axis], planned.upper_walls[axis]))
      return "walls";
  }
  if (options.layers != planned.layers) return "layers";
  if ((options.shifted != 0) != (planned.shifted != 0)) return "shifted";
  if (options.axis != planned.axis) return "axis";
  // The plan may have found the axis of the components by itself. With one component, both ends are the same.
  const int asked = checked(options.components, HC_FIND_COMPONENTS, HC_COMPONENTS_LAST, "hc_component_axis");
  const int found = field.first_cell_axis == 1 ? HC_COMPONENTS_FIRST : HC_COMPONENTS_LAST;
  if (asked != HC_FIND_COMPONENTS && asked != found && field.components.count() > 1 && !field.needs_nothing())
    return "components";
  return nullptr;
}

void refuse_halo_options(const hc_field_options& options, std::size_t number) {
  bool has_any = options.layers != 0;
  for (int axis = 0; axis < HC_MAX_AXES; ++axis) {
    for (const hc_wall* walls : {options.lower_walls, options.upper_walls})
      has_any = has_any || checked(walls[axis].kind, HC_NO_WALL, HC_OWN, "hc_wall_kind") != HC_NO_WALL;
  }
  if (has_any) misuse("array ", number, " has layers or walls, which only the halo of a grid takes");
}

}  // namespace halocline::c
