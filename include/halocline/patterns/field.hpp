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
  explicit Field(const Grid<N>& grid, const FieldOptions& options = {})
      : buffers_(static_cast<std::size_t>(grid.comm().local_size())), views_(buffers_.size()) {
    detail::collectively(grid.comm(), "making a Field", [&] {
      for (int local = 0; local < grid.comm().local_size(); ++local) allocate(grid, local, options);
    });
  }

  /// Collective. Views the user's memory, which must outlive the exchanges that use it: a pointer, a
  /// container, an `mdspan`, a Kokkos view or a pitched allocation. With several ranks in the process, a
  /// braced list of them.
  Field(const Grid<N>& grid, const PerRank<FieldMemory<T, N>>& memory) {
    detail::collectively(grid.comm(), "making a Field", [&] {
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
    const Box<N> box = grid.ghosted_box(local);
    const detail::PaddedArray array =
        detail::pad_rows({N, detail::widen(box), grid.options().order, sizeof(T)}, options.row_alignment);
    const auto index = static_cast<std::size_t>(local);
    buffers_[index] = Buffer<T>(grid.comm().device(local), array.size);
    views_[index] = {buffers_[index].data() + array.lead, box, detail::narrow<N>(array.strides)};
  }

  std::vector<Buffer<T>> buffers_;
  std::vector<View<T, N>> views_;
};

}  // namespace halocline
