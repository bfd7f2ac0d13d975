#include "fields.hpp"

#include <halocline/detail/context/context.hpp>

namespace halocline::c {
namespace {

FieldChoices::Side read_side(const hc_wall& wall, Span<const double> values) {
  FieldChoices::Side side{checked(wall.kind, HC_NO_WALL, HC_OWN, "hc_wall_kind")};
  if (side.kind == HC_NO_WALL || side.kind == HC_OWN) return side;
  side.values.assign(values.data(), values.data() + values.size());
  if (side.values.empty()) side.values.push_back(wall.value);
  if (std::ranges::count(side.values, side.values[0]) == std::ssize(side.values)) side.values.resize(1);
  return side;
}

template <class T>
Span<const T> table_of(const T* first, std::int64_t length, int unit, const char* name) {
  if (length < 0 || length > INT32_MAX || length % unit != 0 || (first != nullptr && length == 0))
    misuse("`", name, "` has ", length, " entries, but needs ", unit, " for each component");
  return list_of(static_cast<int>(length), first, name);
}

// What one rank's arrays allow, if their components are at a given end. The greatest of each holds for all
// ranks.
struct Reading {
  std::int64_t is_wrong = 0;
  std::int64_t components = 0;
  std::int64_t is_planar = 0;
  std::int64_t numbering = 0;
};

// The axes of an array that are not those of its cells, as one.
struct ComponentAxes {
  bool fit = false;
  bool are_nested = true;
  std::int64_t count = 1;
  std::int64_t stride = 1;
  std::int64_t numbering = 0;

  ComponentAxes(const GivenArray& array, bool are_last) {
    const Layout& layout = array.layout;
    const int extra = layout.axes - array.axes;
    fit = extra >= 0 && layout.elements > 0 &&
          std::equal(array.extents.begin(), array.extents.begin() + array.axes,
                     layout.shape.begin() + (are_last ? 0 : extra));
    std::vector<std::array<std::int64_t, 3>> axes;  // stride, extent and place
    for (int k = 0; fit && k < extra; ++k) {
      const auto axis = static_cast<std::size_t>(are_last ? array.axes + k : k);
      if (layout.shape[axis] > 1)
        axes.push_back({layout.strides[axis], layout.shape[axis], std::ssize(axes)});
    }
    std::ranges::sort(axes);
    for (const auto& [step, extent, place] : axes) {
      if (count == 1) stride = step;
      are_nested = are_nested && step == stride * count;
      count *= extent;
      numbering =
          static_cast<std::int64_t>(detail::hash_bytes(std::array{extent, place, numbering}, 0) >> 1U);
    }
  }
};

// With the components first, and then with them last.
void add_readings(const GivenArray& array, int asked, std::array<Reading, 2>& readings) {
  if (array.needs_nothing()) return;
  const bool has_none = array.layout.axes == array.axes;
  bool fits_any = false;
  for (const bool are_last : {false, true}) {
    const ComponentAxes found(array, are_last);
    const bool fits =
        found.fit && (asked == HC_FIND_COMPONENTS ||
                      (!has_none && asked == (are_last ? HC_COMPONENTS_LAST : HC_COMPONENTS_FIRST)));
    fits_any = fits_any || fits;
    Reading& all = readings[are_last ? 1 : 0];
    all = {fits ? all.is_wrong : 1, std::max(all.components, found.count),
           found.stride == 1 ? all.is_planar : 1, std::max(all.numbering, found.numbering)};
  }
  if (fits_any) return;
  constexpr const char* extra[] = {"any axes of components all before that or all after it",
                                   "an axis of components before that", "an axis of components after that"};
  misuse("array ", array.number, " has the shape ", detail::text_of(array.layout.shape, array.layout.axes),
         ", but needs ", detail::text_of(array.extents, array.axes), ", any ghosts included, and ",
         extra[asked]);
}

void choose_reading(const std::array<Reading, 2>& of_all, GivenField& field) {
  const auto& [first, last] = of_all;
  if (first.is_wrong == last.is_wrong && (first.is_wrong != 0 || first.components > 1)) {
    misuse("the shapes of array ", field.arrays[0].number, first.is_wrong != 0 ? " differ on" : " leave open",
           " whether its first or its last axis has the components: say so in its options");
  }
  field.components_are_last = last.is_wrong == 0;
  const Reading& chosen = field.components_are_last ? last : first;
  const auto count = static_cast<int>(std::clamp<std::int64_t>(chosen.components, 1, INT32_MAX));
  field.components = (chosen.is_planar != 0 ? planar : interleaved)(count);
  field.numbering = chosen.numbering;
  for (GivenArray& array : field.arrays) place_components(field, array);
}

}  // namespace

detail::WideIndex read_stagger(const int* stagger, int axes) {
  detail::WideIndex points;
  for (int axis = 0; stagger != nullptr && axis < axes; ++axis) points[axis] = stagger[axis] != 0 ? 1 : 0;
  return points;
}

FieldChoices::FieldChoices(const hc_field_options& given, int axes)
    : components(checked(given.components, HC_FIND_COMPONENTS, HC_COMPONENTS_LAST, "hc_component_axis")),
      shifted(given.shifted != 0),
      stagger(read_stagger(given.stagger, max_axes)),
      layers(given.layers),
      push(given.push != 0),
      use(given.use),
      per_particle(given.per_particle) {
  if (given.axis < HC_NO_AXIS || given.axis > HC_Z)
    misuse("the axis of an array is none of x, y and z: give HC_X to HC_Z, or in Fortran 1 to 3");
  if (given.axis != HC_NO_AXIS) axis = static_cast<int>(given.axis - HC_X);
  if (use < 0 || use > HC_SUMMED) misuse("there is no use of a particle array with the value ", use);
  const Span<const double> values =
      table_of(given.wall_values, given.wall_values_length, 2 * axes, "wall_values");
  const std::size_t each = values.size() / static_cast<std::size_t>(2 * axes);
  values_of_wall = each;
  for (std::size_t side = 0; side < 2 * std::size_t{max_axes}; ++side) {
    const bool has_values = side * each < values.size();
    walls[side % 2][side / 2] =
        read_side((side % 2 == 0 ? given.lower_walls : given.upper_walls)[side / 2],
                  has_values ? values.subspan(side * each, each) : Span<const double>());
  }
  const Span<const int> speeds = table_of(given.velocities, given.velocities_length, axes, "velocities");
  velocities.assign(speeds.data(), speeds.data() + speeds.size());
}

const char* FieldChoices::difference(const FieldChoices& other,
                                     std::initializer_list<std::string_view> ignored) const {
  const std::pair<const char*, bool> options[] = {{"stagger", stagger == other.stagger},
                                                  {"walls", walls == other.walls},
                                                  {"layers", layers == other.layers},
                                                  {"shifted", shifted == other.shifted},
                                                  {"axis", axis == other.axis},
                                                  {"velocities", velocities == other.velocities},
                                                  {"push", push == other.push},
                                                  {"use", use == other.use},
                                                  {"per_particle", per_particle == other.per_particle},
                                                  {"components", components == other.components}};
  for (const auto& [name, is_same] : options) {
    if (!is_same && std::ranges::count(ignored, name) == 0) return name;
  }
  return nullptr;
}

void FieldChoices::expect_only(std::initializer_list<std::string_view> allowed, std::size_t number,
                               const char* taker) const {
  if (const char* name = difference({}, allowed))
    misuse("array ", number, " has the option `", name, "`, which ", taker, " does not take");
}

GivenField GivenArrays::take(int boxes, bool is_written, int axes) {
  if (left() < static_cast<std::size_t>(boxes))
    misuse("a field needs an array for each of this rank's ", boxes, " boxes, but the last has ", left());
  GivenField field{{options_[next_], axes}};
  for (int box = 0; box < boxes; ++box, ++next_) {
    const hc_array& array = arrays_[next_];
    field.arrays.push_back({array.data, layout_of(array, {"array", next_}, is_written), next_, axes});
    if (box > 0 && (field.arrays.back().layout.type != &field.type() ||
                    FieldChoices(options_[next_], axes) != field.choices))
      misuse("array ", next_, " has another type or other options than array ", field.arrays[0].number,
             " of the same field");
  }
  return field;
}

void keep_choices(Span<const GivenField> earlier, std::vector<GivenField>& fields) {
  for (std::size_t i = 0; earlier.size() == fields.size() && i < fields.size(); ++i) {
    if (fields[i].choices == FieldChoices{}) fields[i].choices = earlier[i].choices;
  }
}

void find_components(const Communicator& comm, std::vector<GivenField>& fields) {
  constexpr const char* step = "checking the arrays of a plan";
  detail::require_same(comm, step, "the number of arrays", cat(fields.size()));
  std::vector<std::array<Reading, 2>> readings(fields.size());
  comm.collectively([&] {
    for (std::size_t i = 0; i < fields.size(); ++i) {
      for (const GivenArray& array : fields[i].arrays)
        add_readings(array, fields[i].choices.components, readings[i]);
    }
  });
  detail::group_of(comm).take_maxima({reinterpret_cast<std::int64_t*>(readings.data()),
                                      readings.size() * 2 * sizeof(Reading) / sizeof(std::int64_t)});
  comm.collectively([&] {
    for (std::size_t i = 0; i < fields.size(); ++i) choose_reading(readings[i], fields[i]);
  });
}

void place_components(const GivenField& field, GivenArray& array) {
  if (array.needs_nothing()) return;
  const ComponentAxes found(array, field.components_are_last);
  const auto refuse = [&](const auto&... problem) {
    misuse("array ", array.number, " is ", array.layout.text(), ", but ", problem...);
  };
  if (!found.fit) {
    refuse("needs the shape ", detail::text_of(array.extents, array.axes),
           field.components.count() == 1 ? ""
           : field.components_are_last   ? ", and then its components"
                                         : " after its components");
  }
  if (found.count != field.components.count())
    misuse("array ", array.number, " has ", found.count, " components here, but ", field.components.count(),
           " on another rank or in another array of its field");
  if (!found.are_nested)
    refuse(
        "its axes of components must step through memory as one axis would: give its parts as arrays of "
        "their own");
  if (found.numbering != field.numbering)
    refuse("its axes of components have another shape or order elsewhere");
  array.first_cell_axis = field.components_are_last ? 0 : array.layout.axes - array.axes;
  array.component_stride = found.stride;
}

const char* differing_option(const GivenField& field, const hc_field_options& given) {
  const FieldChoices choices(given, field.axes());
  if (const char* name = choices.difference(field.choices, {"components"})) return name;
  // The plan may have found the components by itself. With one, both ends are the same.
  const int found = field.components_are_last ? HC_COMPONENTS_LAST : HC_COMPONENTS_FIRST;
  return choices.components != HC_FIND_COMPONENTS && choices.components != found &&
                 field.components.count() > 1
             ? "components"
             : nullptr;
}

}  // namespace halocline::c
