// A field of any kind whose numbers a test can set and check one by one, padding included.
#pragma once

#include "random_layout.hpp"

#include <functional>

namespace testing {

class TestField {
 public:
  // By block of this process, local index, and number in the cell, counted component after component.
  using Contents = std::function<double(int, const Point&, int)>;

  // Its elements are a double, or `as_vectors` three floats.
  template <int N>
  TestField(const hc::Grid<N>& grid, hc::FieldOptions field_options, bool as_vectors, Storage storage)
      : options(field_options), in_element(as_vectors ? 3 : 1), comm_(grid.comm()) {
    as_vectors ? make<std::array<float, 3>>(grid, storage) : make<double>(grid, storage);
  }

  [[nodiscard]] int numbers() const { return in_element * options.components.count(); }
  [[nodiscard]] const hc::AnyField& field() const { return *field_; }
  [[nodiscard]] hc::AnyField with(const hc::GhostOptions& ghosts) const { return with_(ghosts); }

  // What the Field says of a block.
  struct Boxes {
    Points owned;
    Points local;
    Points interior;
    std::vector<Points> boundary;
  };
  [[nodiscard]] const Boxes& boxes(int block) const { return blocks_[static_cast<std::size_t>(block)].boxes; }
  [[nodiscard]] Points valid(int substep, int radius, int block) const {
    return valid_(substep, radius, block);
  }

  void fill(const OwnStreams& streams, const Contents& contents) const {
    for (std::size_t number = 0; number < blocks_.size(); ++number) {
      const Block& block = blocks_[number];
      std::vector<double> all(block.size, padding);
      walk(block, [&](const Point& at, int which, std::size_t i) {
        all[i] = contents(static_cast<int>(number), at, which);
      });
      in_element == 3 ? write<float>(streams, block, all) : write<double>(streams, block, all);
    }
  }

  // Shows each number to `visit`, and fails if the padding has changed.
  void read(const OwnStreams& streams,
            const std::function<void(int, const Point&, int, double)>& visit) const {
    for (std::size_t number = 0; number < blocks_.size(); ++number) {
      const Block& block = blocks_[number];
      std::vector<double> all =
          in_element == 3 ? fetch<float>(streams, block) : fetch<double>(streams, block);
      walk(block, [&](const Point& at, int which, std::size_t i) {
        visit(static_cast<int>(number), at, which, std::exchange(all[i], padding));
      });
      REQUIRE(std::count(all.begin(), all.end(), padding) == std::ssize(all));
    }
  }

  void expect(const OwnStreams& streams, const Contents& contents) const {
    read(streams, [&](int block, const Point& at, int which, double got) {
      if (got == contents(block, at, which)) return;
      FAIL("process " << comm_.process() << " has " << got << " for " << contents(block, at, which)
                      << " in block " << block << " at " << to_string(at) << ", number " << which);
    });
  }

  hc::FieldOptions options;
  int in_element;

 private:
  static constexpr double padding = 0.25;

  struct Block {
    int local;
    void* data;
    std::size_t size;  // in numbers
    Points box;
    Point strides;
    std::int64_t component_stride;
    Boxes boxes;
  };

  template <class T, int N>
  void make(const hc::Grid<N>& grid, Storage storage) {
    hc::FieldOptions aligned = options;
    aligned.row_alignment = storage == Storage::aligned && sizeof(T) == 8 ? 64 : 0;
    const auto typed = storage < Storage::foreign
                           ? std::make_shared<hc::Field<T, N>>(grid, aligned)
                           : std::make_shared<hc::Field<T, N>>(grid, own_memory<T>(grid), options);
    with_ = [typed](const hc::GhostOptions& ghosts) { return hc::AnyField(*typed, ghosts); };
    valid_ = [typed](int substep, int radius, int block) {
      return hc::detail::widen(typed->valid(substep, radius, block));
    };
    field_.emplace(*typed);
    for (int block = 0; block < grid.blocks(); ++block) {
      const hc::ComponentViews<T, N> views = typed->components(block);
      Boxes boxes{hc::detail::widen(typed->owned(block)),
                  hc::detail::widen(typed->local_box(block)),
                  hc::detail::widen(typed->interior(block)),
                  {}};
      for (const hc::Box<N>& box : typed->boundary(block)) boxes.boundary.push_back(hc::detail::widen(box));
      blocks_.push_back({grid.local_rank_of(block), typed->data(block),
                         typed->span(block).size() * static_cast<std::size_t>(in_element),
                         hc::detail::widen(views[0].box()), hc::detail::widen(views[0].strides()),
                         views.stride(), boxes});
    }
  }

  // Each block has its own padding, and every other one the reverse of the grid's order.
  template <class T, int N>
  std::vector<hc::FieldMemory<T, N>> own_memory(const hc::Grid<N>& grid) {
    std::vector<hc::FieldMemory<T, N>> memory;
    for (int block = 0; block < grid.blocks(); ++block) {
      const int odd = comm_.process() + block;
      hc::Index<N> strides;
      std::int64_t size = options.components.in_a_row() + odd % 3 / 2;
      for (int step = 0; step < N; ++step) {
        const int axis =
            hc::detail::axis_by_speed(N, grid.options().order, odd % 2 == 0 ? step : N - 1 - step);
        strides[axis] = size;
        size *= grid.ghosted_box(block).extent(axis) + options.stagger[static_cast<std::size_t>(axis)] +
                (odd + step) % 3 / 2;
      }
      const std::size_t bytes = static_cast<std::size_t>(size * options.components.count()) * sizeof(T);
      T* data = reinterpret_cast<T*>(
          foreign_.emplace_back(allocate_foreign(comm_.device(grid.local_rank_of(block)), bytes)).get());
      options.components.is_interleaved() ? memory.emplace_back(data, strides)
                                          : memory.emplace_back(data, strides, size);
    }
    return memory;
  }

  void walk(const Block& block, const std::function<void(const Point&, int, std::size_t)>& visit) const {
    const hc::View<char, hc::max_axes> cells(nullptr, block.box, block.strides);
    each_point(block.box, [&](const Point& at) {
      for (int which = 0; which < numbers(); ++which) {
        const std::int64_t element = cells.offset(at) + which / in_element * block.component_stride;
        visit(at, which, static_cast<std::size_t>(element * in_element + which % in_element));
      }
    });
  }

  template <class Number>
  void write(const OwnStreams& streams, const Block& block, const std::vector<double>& all) const {
    const std::vector<Number> numbers(all.begin(), all.end());
    hc::copy(comm_.device(block.local), streams[block.local], numbers,
             hc::Span(static_cast<Number*>(block.data), block.size));
    hc::synchronize(comm_.device(block.local), streams[block.local]);
  }

  template <class Number>
  [[nodiscard]] std::vector<double> fetch(const OwnStreams& streams, const Block& block) const {
    std::vector<Number> numbers(block.size);
    comm_.synchronize(streams);
    hc::copy(comm_.device(block.local), streams[block.local],
             hc::Span(static_cast<Number*>(block.data), block.size), numbers);
    comm_.synchronize(streams);
    return {numbers.begin(), numbers.end()};
  }

  hc::Communicator comm_;
  std::vector<std::shared_ptr<std::byte>> foreign_;
  std::function<hc::AnyField(const hc::GhostOptions&)> with_;  // keeps the Field
  std::function<Points(int, int, int)> valid_;
  std::optional<hc::AnyField> field_;
  std::vector<Block> blocks_;
};

inline hc::FieldOptions random_field_options(std::mt19937& random, int axes) {
  hc::FieldOptions options;
  const bool staggered = one_in(random, 2);
  for (int axis = 0; axis < axes; ++axis)
    options.stagger[static_cast<std::size_t>(axis)] = staggered && one_in(random, 2);
  if (one_in(random, 2))
    options.components = (one_in(random, 2) ? hc::planar : hc::interleaved)(pick(random, 2, 3));
  return options;
}

// A small whole number, so that sums of floats are exact.
inline double number_at(const Point& at, int which, int salt) {
  std::int64_t code = 0;
  for (int axis = 0; axis < hc::max_axes; ++axis) code = code * 101 + at[axis];
  return static_cast<double>(1 + mix(code, which, salt) % 2003);
}

// The boxes of all blocks of the job, and those of this process.
struct Blocks {
  template <int N>
  explicit Blocks(const hc::Grid<N>& grid) {
    for (int rank = 0; rank < grid.comm().size(); ++rank) {
      if (rank == grid.comm().rank(0)) first = all.size();
      for (const hc::Box<N>& box : grid.boxes_of(rank)) all.push_back(hc::detail::widen(box));
    }
  }

  [[nodiscard]] const Points& own(int block) const { return all[first + static_cast<std::size_t>(block)]; }

  std::vector<Points> all;
  std::size_t first = 0;
};

inline Points points_of(Points cells, const hc::FieldOptions& options) {
  if (cells.empty()) return cells;
  for (int axis = 0; axis < hc::max_axes; ++axis)
    cells.end[axis] += options.stagger[static_cast<std::size_t>(axis)] ? 1 : 0;
  return cells;
}

}  // namespace testing
