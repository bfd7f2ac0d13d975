// The caller's arrays: checks them, and finds their cells and components.
#pragma once

#include "boundary.hpp"

#include <halocline/comm/communicator.hpp>
#include <halocline/core/components.hpp>
#include <halocline/detail/decomposition/wide_axes.hpp>
#include <halocline/detail/plan/spec.hpp>
#include <halocline/grid/ghost_options.hpp>
#include <halocline/plan/options.hpp>

namespace halocline::c {

struct TypeEntry {
  detail::ElementType element;
  std::int64_t alignment;
  Wall (*constant)(double);  // null for a type that C++ lacks
};

const TypeEntry& entry_of(const hc_type& type);

// An hc_array without its address. Two that reach the same elements in the same order are equal.
struct Layout {
  const TypeEntry* type = nullptr;
  int axes = 0;
  std::array<std::int64_t, HC_MAX_AXES + 1> shape{};
  std::array<std::int64_t, HC_MAX_AXES + 1>
      strides{};  // in elements; 0 on an axis along which nothing follows
  std::int64_t elements = 1;

  friend bool operator==(const Layout&, const Layout&) = default;

  // Whether the elements fill a range of memory, in any order of the axes.
  [[nodiscard]] bool is_contiguous() const;
  // As a contiguous array.
  [[nodiscard]] detail::Array at(void* data) const {
    return {type->element, static_cast<std::byte*>(data), elements * type->element.size};
  }
  // "(4, 6) x double with the strides (6, 1)".
  [[nodiscard]] std::string text() const;
};

// What errors call an array: "array 2".
struct ArrayName {
  const char* noun;
  std::optional<std::size_t> number{};

  [[nodiscard]] std::string text() const { return number ? cat(noun, " ", *number) : noun; }
};

Layout layout_of(const hc_array& array, const ArrayName& name, bool is_written);

// Throws unless `given` can take the place of the array that a plan was made for.
void expect_layout(const PlanInfo& plan, const Layout& planned, const hc_array& given, std::size_t number,
                   bool is_written);
void expect_count(const PlanInfo& plan, std::size_t planned, std::size_t given);

// An array of a grid or a mesh, as it is given at set-up.
struct GivenField {
  void* data = nullptr;
  Layout layout{};
  hc_field_options options{};
  // The caller sets what the rank needs, apart from components.
  int axes = 1;
  std::array<std::int64_t, HC_MAX_AXES> extents{};
  // find_components() sets these. The stride counts elements.
  int first_cell_axis = 0;
  Components components{};
  std::int64_t component_stride = 0;

  [[nodiscard]] bool needs_nothing() const {
    return std::count(extents.begin(), extents.begin() + axes, 0) > 0;
  }
};

// The first `read_only` arrays are only read.
std::vector<GivenField> read_fields(int count, const hc_array* arrays, const hc_field_options* options,
                                    int read_only = 0);

// Collective. Throws unless each array has its extents, and perhaps one more axis. One rank's shapes and
// strides may leave open which axis that is and whether it is interleaved, so the ranks decide together.
void find_components(const Communicator& comm, std::vector<GivenField>& fields);

// The name of an option in which `options` differs from what `field` was planned with, or null.
const char* differing_option(const GivenField& field, const hc_field_options& options);

// Throws if `options` has what only a grid's halo takes.
void refuse_halo_options(const hc_field_options& options, std::size_t number);

}  // namespace halocline::c
