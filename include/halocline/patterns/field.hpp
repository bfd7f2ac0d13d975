// Values on a grid.
#pragma once

#include <halocline/core/buffer.hpp>
#include <halocline/patterns/field_memory.hpp>
#include <halocline/patterns/grid.hpp>

namespace halocline {

/// Choices for a Field that allocates its own memory.
struct FieldOptions {
  /// Pads the rows so that the first owned cell of each lies at a multiple of this many bytes: a power of two
  /// up to 256, and a multiple of the element's size. 0 means no padding.
  std::size_t row_alignment = 0;
};

/// One T for each cell of a rank's block and its ghosts, on the rank's device; one such array for each rank
/// of this process. It can be moved and swapped, but not copied.
template <Element T, int N>
class Field {
 public:
  /// Collective. Allocates cells whose bytes are zero. If any rank is out of memory, all throw SetupError.
  explicit Field(const Grid<N>& grid, const FieldOptions& options = {}) {
    grid.comm().collectively([&] {
      for (int local = 0; local < grid.comm().local_size(); ++local) allocate(grid, local, options);
    });
  }

  /// Collective. Views the user's memory, which must outlive the exchanges that use it: a pointer, a
  /// container, an `mdspan`, a Kokkos view or a pitched allocation. With several ranks in the process, a
  /// braced list of them.
  Field(const Grid<N>& grid, const PerRank<FieldMemory<T, N>>& memory) {
    grid.comm().collectively([&] {
      detail::expect_per_rank("an array", memory.size(), grid.comm().local_size());
      for (int local = 0; local < memory.size(); ++local)
        views_.push_back(memory[local].view(grid.ghosted_box(local), grid.options().order));
    });
  }

  /// Collective. Views the user's memory from the first ghost cell on. Strides count elements.
  Field(const Grid<N>& grid, T* data, const Index<N>& strides)
      : Field(grid, FieldMemory<T, N>(data, strides)) {}

  /// The cells, by local index, for use in a kernel or on the CPU.
  [[nodiscard]] View<T, N> view(int local = only_rank) {
    return views_[detail::local_index(local, views_.size())];
  }
  /// The cells, by local index, for use in a kernel or on the CPU.
  [[nodiscard]] View<const T, N> view(int local = only_rank) const {
    return views_[detail::local_index(local, views_.size())];
  }

  /// The first ghost cell: for a field of the user's memory, the pointer that was given.
  [[nodiscard]] T* data(int local = only_rank) { return view(local).data(); }
  /// The first ghost cell: for a field of the user's memory, the pointer that was given.
  [[nodiscard]] const T* data(int local = only_rank) const { return view(local).data(); }

  /// The memory from the first ghost cell to the last, padding included, for copies.
  [[nodiscard]] Span<T> span(int local = only_rank) {
    return {view(local).data(), static_cast<std::size_t>(view(local).span_size())};
  }
  /// The memory from the first ghost cell to the last, padding included, for copies.
  [[nodiscard]] Span<const T> span(int local = only_rank) const {
    return {view(local).data(), static_cast<std::size_t>(view(local).span_size())};
  }

  /// Takes over `other`.
  Field(Field&& other) noexcept = default;
  /// Takes over `other`.
  Field& operator=(Field&& other) noexcept = default;

 private:
  void allocate(const Grid<N>& grid, int local, const FieldOptions& options) {
    const std::size_t alignment = options.row_alignment;
    if (alignment % sizeof(T) != 0 || alignment > detail::Allocation::alignment ||
        (alignment & (alignment - 1)) != 0) {
      detail::misuse("a row alignment of ", alignment,
                     " is not a power of two up to 256 and a multiple of the element's ", sizeof(T),
                     " bytes");
    }
    const Box<N> box = grid.ghosted_box(local);
    const int fastest = detail::axis_by_speed<N>(grid.options().order, 0);
    const auto multiple = std::max<std::int64_t>(1, static_cast<std::int64_t>(alignment / sizeof(T)));
    const std::int64_t lead = detail::round_up(-box.begin[fastest], multiple) + box.begin[fastest];
    const std::int64_t row = detail::round_up(box.extent(fastest), multiple);
    std::int64_t cells = row;
    for (int axis = 0; axis < N; ++axis)
      cells = detail::checked_product(cells, axis == fastest ? 1 : box.extent(axis));
    // The last row is padded too, so that whole vectors can be loaded at its end.
    Buffer<T>& buffer = buffers_.emplace_back(grid.comm().device(local),
                                              static_cast<std::size_t>(cells + (lead > 0 ? multiple : 0)));
    const FieldMemory<T, N> memory = pitched(buffer.data() + lead, static_cast<std::size_t>(row) * sizeof(T));
    views_.push_back(memory.view(box, grid.options().order));
  }

  std::vector<Buffer<T>> buffers_;
  std::vector<View<T, N>> views_;
};

}  // namespace halocline
