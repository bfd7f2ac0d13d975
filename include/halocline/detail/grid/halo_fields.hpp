// What a Halo does with its fields once their types are erased.
#pragma once

#include <halocline/detail/grid/halo_parts.hpp>
#include <halocline/patterns/grid.hpp>

namespace halocline::detail {

// `fields` goes by local rank, and then by field.
template <int N>
PlanSpec describe_halo(const Grid<N>& grid, const std::vector<FieldArray<N>>& fields) {
  const int ranks = grid.comm().local_size();
  const std::size_t each = fields.size() / static_cast<std::size_t>(ranks);
  PlanSpec plan;
  auto field = fields.begin();
  for (int local = 0; local < ranks; ++local) {
    std::vector<FieldArray<N>> own;
    for (; own.size() < each; ++field) {
      if (field->box != grid.ghosted_box(local)) {
        misuse("field ", own.size(), " belongs to another grid: it has the cells ", to_string(field->box),
               ", not ", to_string(grid.ghosted_box(local)));
      }
      if (field->array.data == nullptr) misuse("field ", own.size(), " is a null pointer");
      own.push_back(*field);
    }
    plan.ranks.push_back(halo_parts(decomposition_of(grid), grid.comm().rank(local), own));
  }
  return plan;
}

// What two fields must share to be exchanged by one plan, besides their type. Absent axes are 0.
struct Layout {
  Index<3> extents;
  Index<3> first;
  Index<3> strides;

  template <class T, int N>
  explicit Layout(const View<T, N>& view) {
    for (int axis = 0; axis < N; ++axis) {
      extents[axis] = view.box().extent(axis);
      first[axis] = view.box().begin[axis];
      strides[axis] = view.strides()[axis];
    }
  }
  friend bool operator==(const Layout&, const Layout&) = default;
};

[[noreturn]] void refuse_layout(const std::string& plan, const Layout& planned, const Layout& given);

#if HALOCLINE_DEFINITIONS
HALOCLINE_DEFINE void refuse_layout(const std::string& plan, const Layout& planned, const Layout& given) {
  const auto text = [](const Layout& layout) {
    const auto axes = [&](const Index<3>& all) {
      std::vector<std::int64_t> present;
      for (int axis = 0; axis < 3 && layout.extents[axis] > 0; ++axis) present.push_back(all[axis]);
      return join(present);
    };
    return cat("(", axes(layout.extents), ") cells from (", axes(layout.first), ") with the strides (",
               axes(layout.strides), ")");
  };
  misuse("plan '", plan, "' was made for ", text(planned), ", but was given ", text(given));
}
#endif

}  // namespace halocline::detail
