// The arrays of a grid or a mesh as they are given at set-up: their options, their cells and their
// components.
#pragma once

#include "arrays.hpp"

#include <halocline/comm/communicator.hpp>
#include <halocline/core/components.hpp>
#include <halocline/detail/decomposition/wide_axes.hpp>
#include <halocline/grid/ghost_options.hpp>

namespace halocline::c {

// Null means none.
detail::WideIndex read_stagger(const int* stagger, int axes);

// An hc_field_options that has been checked, and points to nothing of the caller's.
struct FieldChoices {
  struct Side {
    int kind = HC_NO_WALL;
    std::vector<double> values{};  // one, one for each component, or none for a kind that has none

    // A constant may be NaN.
    friend bool operator==(const Side& a, const Side& b) {
      const auto are_same = [](double x, double y) { return x == y || (x != x && y != y); };
      return a.kind == b.kind && std::ranges::equal(a.values, b.values, are_same);
    }
  };

  int components = HC_FIND_COMPONENTS;
  bool shifted = false;
  std::optional<int> axis{};  // from 0
  detail::WideIndex stagger{};
  std::int64_t layers = 0;
  std::array<std::array<Side, max_axes>, 2> walls{};  // the lower ones, and the upper
  std::size_t values_of_wall = 0;                     // that wall_values has given to each
  std::vector<int> velocities{};
  bool push = false;
  int use = 0;
  std::int64_t per_particle = 0;

  FieldChoices() = default;
  // `axes` are those of the grid.
  FieldChoices(const hc_field_options& given, int axes);

  friend bool operator==(const FieldChoices&, const FieldChoices&) = default;

  // The name of the first option in which the two differ, apart from those `ignored`. Null if there is none.
  [[nodiscard]] const char* difference(const FieldChoices& other,
                                       std::initializer_list<std::string_view> ignored) const;
  // Throws if the array `number` has other options than those `allowed`.
  void expect_only(std::initializer_list<std::string_view> allowed, std::size_t number,
                   const char* taker) const;
};

// A field's array for one box, or its only one.
struct GivenArray {
  void* data = nullptr;
  Layout layout{};
  std::size_t number = 0;  // in the call
  int axes = 1;
  std::array<std::int64_t, HC_MAX_AXES>
      extents{};  // what the rank needs apart from components; set by the caller
  // place_components() sets these. The stride counts elements.
  int first_cell_axis = 0;
  std::int64_t component_stride = 0;

  [[nodiscard]] bool needs_nothing() const {
    return std::count(extents.begin(), extents.begin() + axes, 0) > 0;
  }
};

struct GivenField {
  FieldChoices choices{};
  std::vector<GivenArray> arrays{};
  // find_components() sets these, to the same on all ranks.
  Components components{};
  bool components_are_last = true;
  std::int64_t numbering = 0;  // the same for two fields only if their components are numbered alike

  [[nodiscard]] int axes() const { return arrays[0].axes; }
  [[nodiscard]] const TypeEntry& type() const { return *arrays[0].layout.type; }
};

// Cuts the arrays of a call into fields.
class GivenArrays {
 public:
  GivenArrays(int count, const hc_array* arrays, const hc_field_options* options)
      : arrays_(list_of(count, arrays, "arrays")),
        options_(read_sized_list(options, arrays_.size(), "hc_field_options")) {}

  [[nodiscard]] std::size_t left() const { return arrays_.size() - next_; }
  // The next field, which has an array for each of its `boxes`.
  GivenField take(int boxes, bool is_written, int axes = 1);

 private:
  Span<const hc_array> arrays_;
  std::vector<hc_field_options> options_;
  std::size_t next_ = 0;
};

// For a plan that is made again with as many fields: one without options gets those that its place had.
void keep_choices(Span<const GivenField> earlier, std::vector<GivenField>& fields);

// Collective. Throws unless each array has its extents, and perhaps more axes. One rank's shapes and strides
// may leave open which axes those are and whether they are interleaved, so the ranks decide together.
void find_components(const Communicator& comm, std::vector<GivenField>& fields);

// Throws unless `array` has the components that have been found for `field`.
void place_components(const GivenField& field, GivenArray& array);

// The name of an option in which `given` differs from what `field` was planned with, or null.
const char* differing_option(const GivenField& field, const hc_field_options& given);

}  // namespace halocline::c
