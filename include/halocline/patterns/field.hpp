// Values on a grid.
#pragma once

#include <halocline/detail/grid/field_description.hpp>
#include <halocline/patterns/field_memory.hpp>
#include <halocline/patterns/field_options.hpp>
#include <halocline/patterns/grid.hpp>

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
  /// Collective. Allocates cells whose bytes are zero. If any rank is out of memory, all throw SetupError.
  explicit Field(const Grid<N>& grid, const FieldOptions& options = {})
      : field_(detail::allocate_field(grid.comm(), *detail::decomposition_of(grid), detail::element_type<T>(),
                                      options, buffers_)) {}

  /// Views the user's memory, which must outlive the exchanges that use it: a pointer, a container, an
  /// `mdspan`, a Kokkos view or a pitched allocation. With several ranks in the process, a braced list of
  /// them.
  ///
  /// It is not collective, so a container of another size than the cells is a SetupError on this process
  /// alone.
  Field(const Grid<N>& grid, const PerRank<FieldMemory<T, N>>& memory, const FieldOptions& options = {})
      : field_(view_all(grid, memory, options)) {}

  /// The same for a grid that is Grid::from_boxes, with the memory of each block.
  template <std::same_as<FieldMemory<T, N>> Memory>
  Field(const Grid<N>& grid, const std::vector<Memory>& memory, const FieldOptions& options = {})
      : field_(view_all(grid, memory, options)) {}

  /// Views the user's memory from the first ghost cell on. Strides count elements.
  Field(const Grid<N>& grid, T* data, const Index<N>& strides, const FieldOptions& options = {})
      : Field(grid, FieldMemory<T, N>(data, strides), options) {}

  /// The cells, by local index, for use in a kernel or on the CPU. Throws UsageError if they have components.
  [[nodiscard]] View<T, N> view(int local = only_rank) { return only_view(local); }
  /// The cells, by local index, for use in a kernel or on the CPU. Throws UsageError if they have components.
  [[nodiscard]] View<const T, N> view(int local = only_rank) const { return only_view(local); }

  /// A view of each component.
  [[nodiscard]] ComponentViews<T, N> components(int local = only_rank) { return all_views(local); }
  /// A view of each component.
  [[nodiscard]] ComponentViews<const T, N> components(int local = only_rank) const {
    return all_views(local);
  }

  /// The owned cells or points, in local indices. It is Grid::local_box unless the field is staggered.
  [[nodiscard]] Box<N> local_box(int local = only_rank) const {
    const Box<N> all = all_views(local)[0].box();
    return all.empty() ? all : Box<N>{{}, all.end - detail::narrow<N>(field_.upper_ghosts)};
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
    std::vector<detail::UserArray> arrays;
    for (const FieldMemory<T, N>& each : memory)
      arrays.push_back({detail::array_of(Span(each.data_, 0)).data, each.shape_});
    return detail::view_field(grid.comm(), *detail::decomposition_of(grid), detail::element_type<T>(),
                              options, arrays);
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

  std::vector<Buffer<std::byte>> buffers_;
  detail::FieldDescription field_;
  detail::FieldAnchor anchor_;
};

}  // namespace halocline
