// Values on a grid.
#pragma once

#include <halocline/detail/field/field_description.hpp>
#include <halocline/grid/field_memory.hpp>
#include <halocline/grid/field_options.hpp>
#include <halocline/grid/grid.hpp>

namespace halocline {
namespace detail {

template <class T, int N>
const FieldDescription& description_of(const Field<T, N>& field) {
  return field.field_;
}

}  // namespace detail

/// One T for each cell of a block and its ghosts, on its rank's device; one such array for each block of this
/// process. It can be moved and swapped, but not copied.
template <Element T, int N>
class Field {
 public:
  /// Collective. Allocates cells whose bytes are zero.
  /// @throws SetupError on all ranks if any is out of memory.
  explicit Field(const Grid<N>& grid, const FieldOptions& options = {})
      : field_(detail::allocate_field(grid.comm(), *detail::decomposition_of(grid), detail::element_type<T>(),
                                      options, buffers_)),
        grid_(detail::decomposition_of(grid)) {}

  /// Views memory of yours, which must outlive the exchanges that use it. It is not collective.
  /// @param memory A pointer, a container, an `mdspan`, a Kokkos view, an Eigen matrix or a pitched
  ///   allocation, with the ghosts. A process with several ranks gives a braced list of those.
  /// @throws SetupError on this process alone if a container has another size than the cells and ghosts. To
  ///   use the start of a longer one, pass a subspan.
  Field(const Grid<N>& grid, const PerRank<FieldMemory<T, N>>& memory, const FieldOptions& options = {})
      : field_(view_all(grid, memory, options)), grid_(detail::decomposition_of(grid)) {}

  /// Views your `memory` for each block of a grid that is Grid::from_boxes. A plan on such a field runs only
  /// on the memory that it was made with.
  template <std::same_as<FieldMemory<T, N>> Memory>
  Field(const Grid<N>& grid, const std::vector<Memory>& memory, const FieldOptions& options = {})
      : field_(view_all(grid, memory, options)), grid_(detail::decomposition_of(grid)) {}

  /// Views memory of yours. `data` is the first ghost cell, and the `strides` count elements.
  Field(const Grid<N>& grid, T* data, const Index<N>& strides, const FieldOptions& options = {})
      : Field(grid, FieldMemory<T, N>(data, strides), options) {}

  /// The cells by local index, for use in a kernel or on the CPU.
  /// @throws UsageError if they have components.
  [[nodiscard]] View<T, N> view(int local = only_rank) { return only_view(local); }
  /// The cells by local index, for reading in a kernel or on the CPU.
  /// @throws UsageError if they have components.
  [[nodiscard]] View<const T, N> view(int local = only_rank) const { return only_view(local); }

  /// A view of each component.
  [[nodiscard]] ComponentViews<T, N> components(int local = only_rank) { return all_views(local); }
  /// A view of each component.
  [[nodiscard]] ComponentViews<const T, N> components(int local = only_rank) const {
    return all_views(local);
  }

  /// The cells or points that a block holds, in global indices. It is Grid::owned, with one more point on
  /// each staggered axis. The next block holds that point too.
  [[nodiscard]] Box<N> owned(int local = only_rank) const {
    const int number = block(local);
    return local_box(local).shifted(detail::narrow<N>(grid_->box(number).begin));
  }
  /// The cells or points that a block holds, in local indices.
  [[nodiscard]] Box<N> local_box(int local = only_rank) const {
    const int number = block(local);
    return detail::narrow<N>(grid_->local_box(number, field_.stagger));
  }
  /// The cells or points of a block and its ghosts, in local indices.
  [[nodiscard]] Box<N> ghosted_box(int local = only_rank) const {
    return detail::narrow<N>(field_.block(local).box);
  }

  /// The part of local_box() that no Halo reads or writes, whatever its walls, and whose stencils, if as wide
  /// as the halo, read no ghost. It can be updated during an exchange. May be empty.
  [[nodiscard]] Box<N> interior(int local = only_rank) const {
    const int number = block(local);
    return detail::narrow<N>(detail::field_interior(*grid_, number, field_.stagger));
  }
  /// The rest of local_box(), as up to 2N boxes that are not empty and do not overlap.
  [[nodiscard]] std::vector<Box<N>> boundary(int local = only_rank) const {
    const Box<N> inner = interior(local);
    return detail::boxes_around(inner, local_box(local), grid_->options().order);
  }

  /// What Grid::valid gives for `substep` and `radius`, with one more point on each staggered axis.
  /// @throws UsageError as Grid::valid does.
  [[nodiscard]] Box<N> valid(int substep, int radius = 1, int local = only_rank) const {
    const int number = block(local);
    return detail::narrow<N>(detail::valid_box(*grid_, number, field_.stagger, substep, radius));
  }

  /// The first ghost cell: for a field of the user's memory, the pointer that was given.
  [[nodiscard]] T* data(int local = only_rank) { return whole(local).data(); }
  /// The first ghost cell: for a field of the user's memory, the pointer that was given.
  [[nodiscard]] const T* data(int local = only_rank) const { return whole(local).data(); }

  /// The memory from the first ghost cell to the last, padding and all components included, for copies.
  [[nodiscard]] Span<T> span(int local = only_rank) { return whole(local); }
  /// The memory from the first ghost cell to the last, padding and all components included, for copies.
  [[nodiscard]] Span<const T> span(int local = only_rank) const { return whole(local); }

  /// Takes over `other`.
  Field(Field&& other) noexcept = default;
  /// Takes over `other`.
  Field& operator=(Field&& other) noexcept = default;

 private:
  friend class AnyField;
  friend const detail::FieldDescription& detail::description_of<T, N>(const Field& field);

  template <class List>
  static detail::FieldDescription view_all(const Grid<N>& grid, const List& memory,
                                           const FieldOptions& options) {
    detail::Vector<detail::UserArray> arrays;
    for (const FieldMemory<T, N>& each : memory)
      arrays.push_back(detail::UserArray{detail::array_of(Span(each.data_, 0)).data, each.shape_});
    return detail::view_field(grid.comm(), *detail::decomposition_of(grid), detail::element_type<T>(),
                              options, arrays);
  }

  // In the job's numbering. It throws if this has been moved from, so it comes before any use of `grid_`.
  [[nodiscard]] int block(int local) const {
    field_.expect_not_moved();
    return field_.own.first + static_cast<int>(field_.own.index(local));
  }

  [[nodiscard]] Span<T> whole(int local) const {
    const detail::FieldBlock& block = field_.block(local);
    return {reinterpret_cast<T*>(block.data), static_cast<std::size_t>(block.strides.span)};
  }

  [[nodiscard]] ComponentViews<T, N> all_views(int local) const {
    const detail::FieldBlock& block = field_.block(local);
    return {{reinterpret_cast<T*>(block.data), detail::narrow<N>(block.box),
             detail::narrow<N>(block.strides.cells)},
            field_.components.count(),
            block.strides.components};
  }

  [[nodiscard]] View<T, N> only_view(int local) const {
    if (field_.components.count() > 1)
      detail::misuse("this Field has ", field_.components.count(),
                     " components: use components(), not view()");
    return all_views(local)[0];
  }

  std::shared_ptr<const void> buffers_;
  detail::FieldDescription field_;
  std::shared_ptr<const detail::Decomposition> grid_;
  detail::FieldAnchor anchor_;
};

}  // namespace halocline
