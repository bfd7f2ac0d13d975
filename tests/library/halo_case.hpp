// Checks halo exchanges on one grid, cell by cell, against values made from the global index.
#pragma once

#include "support.hpp"

#include <functional>
#include <map>

namespace testing {

inline int pick(std::mt19937& random, int least, int most) {
  return least + static_cast<int>(random() % static_cast<unsigned>(most - least + 1));
}

// Three bytes, so that nothing is aligned.
struct Rgb {
  std::uint8_t bytes[3];
  Rgb() = default;
  explicit Rgb(std::uint64_t v)
      : bytes{static_cast<std::uint8_t>(v), static_cast<std::uint8_t>(v >> 8U),
              static_cast<std::uint8_t>(v >> 16U)} {}
};

template <int N>
void each_cell(const hc::Box<N>& box, const std::function<void(const hc::Index<N>&)>& visit) {
  hc::for_each(hc::Device::cpu(), {}, box, [&](auto... i) { visit(hc::Index<N>(i...)); });
}

// The number of the global cell that the local `cell` of `rank` holds after an exchange, or -1 for none.
template <int N>
std::int64_t mirrored(const hc::Grid<N>& grid, const hc::Box<N>& owned, const hc::Index<N>& cell) {
  std::int64_t number = 0;
  int outside = 0;
  for (int axis = 0; axis < N; ++axis) {
    const std::int64_t cells = grid.options().cells[axis];
    const std::int64_t at = owned.begin[axis] + cell[axis];
    if ((at < 0 || at >= cells) && !grid.options().periodic[static_cast<std::size_t>(axis)]) return -1;
    outside += at < owned.begin[axis] || at >= owned.end[axis] ? 1 : 0;
    number = number * cells + (at % cells + cells) % cells;
  }
  return outside > 1 && !grid.options().corners ? -1 : number;
}

enum class Storage { library, aligned, foreign, registered };

// A field, and how to fill and check all of its memory, padding included.
template <class T, int N>
class CheckedField {
 public:
  CheckedField(const hc::Grid<N>& grid, Storage storage, int number)
      : grid_(grid), number_(number), field(make(storage)) {}

  // By local rank and cell.
  using Contents = std::function<std::uint64_t(int, const hc::Index<N>&)>;

  void fill(const OwnStreams& streams, const Contents& value_of) {
    for (int local = 0; local < grid_.comm().local_size(); ++local) {
      hc::copy(grid_.comm().device(local), streams[local],
               image(local, [&](auto& cell) { return value_of(local, cell); }), field.span(local));
    }
  }

  void fill(const OwnStreams& streams, int step) {
    fill(streams, [&](int local, const hc::Index<N>& cell) { return before(local, cell, step); });
  }

  void expect(const OwnStreams& streams, const Contents& value_of) const {
    for (int local = 0; local < grid_.comm().local_size(); ++local) {
      const std::vector<T> expected = image(local, [&](auto& cell) { return value_of(local, cell); });
      std::vector<T> got(expected.size());
      hc::copy(grid_.comm().device(local), streams[local], field.span(local), got);
      hc::synchronize(grid_.comm().device(local), streams[local]);
      std::size_t right = 0;
      // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): the bytes are what must arrive
      while (right < got.size() && std::memcmp(&got[right], &expected[right], sizeof(T)) == 0) ++right;
      INFO("rank " << grid_.comm().rank(local) << ", field " << number_);
      REQUIRE(right == got.size());
    }
  }

  void expect_exchanged(const OwnStreams& streams, int step) const {
    expect(streams, [&](int local, const hc::Index<N>& cell) {
      const std::int64_t source = mirrored(grid_, grid_.owned(local), cell);
      return source < 0 ? before(local, cell, step) : value(source, step);
    });
  }

  // Walks the ghosts of every rank of the job, and folds them into their cells.
  void expect_accumulated(const OwnStreams& streams, int step, hc::Op op) const {
    std::map<std::int64_t, std::uint64_t> folded;
    for (int rank = 0; rank < grid_.comm().size(); ++rank) {
      const hc::Box<N> owned = grid_.owned_by(rank);
      const hc::Box<N> inner{{}, owned.end - owned.begin};
      each_cell<N>(hc::detail::with_ghosts(inner, grid_.options().halo), [&](const hc::Index<N>& cell) {
        const std::int64_t target = inner.contains(cell) ? -1 : mirrored(grid_, owned, cell);
        if (target < 0) return;
        std::uint64_t& held = folded.try_emplace(target, value(target, step)).first->second;
        const std::uint64_t ghost = ghost_value(rank, cell, step);
        held = op == hc::Op::sum   ? held + ghost
               : op == hc::Op::min ? std::min(held, ghost)
                                   : std::max(held, ghost);
      });
    }
    expect(streams, [&](int local, const hc::Index<N>& cell) {
      const auto found =
          folded.find(grid_.local_box(local).contains(cell) ? mirrored(grid_, grid_.owned(local), cell) : -1);
      return found == folded.end() ? before(local, cell, step) : found->second;
    });
  }

 private:
  // Small enough for sums of floats to be exact.
  [[nodiscard]] std::uint64_t value(std::int64_t global, int step) const {
    return mix(global, step, number_) % 100'003;
  }

  [[nodiscard]] std::uint64_t ghost_value(int rank, const hc::Index<N>& cell, int step) const {
    std::int64_t code = rank;
    for (int axis = 0; axis < N; ++axis) code = code * 100'003 + cell[axis];
    return value(~code, step + 1000);
  }

  [[nodiscard]] std::uint64_t before(int local, const hc::Index<N>& cell, int step) const {
    if (!grid_.local_box(local).contains(cell)) return ghost_value(grid_.comm().rank(local), cell, step);
    return value(mirrored(grid_, grid_.owned(local), cell), step);
  }

  [[nodiscard]] std::vector<T> image(
      int local, const std::function<std::uint64_t(const hc::Index<N>&)>& value_of) const {
    const auto view = field.view(local);
    std::vector<T> cells(field.span(local).size(), static_cast<T>(77));
    each_cell<N>(view.box(), [&](const hc::Index<N>& cell) {
      cells[static_cast<std::size_t>(view.offset(cell))] = static_cast<T>(value_of(cell));
    });
    return cells;
  }

  hc::Field<T, N> make(Storage storage) {
    if (storage < Storage::foreign)
      return hc::Field<T, N>(
          grid_, {.row_alignment = storage == Storage::aligned && 128 % sizeof(T) == 0 ? 128U : 0U});
    // Padded on every axis, by amounts that differ between ranks. Odd ranks leave gaps inside rows too.
    hc::PerRank<hc::FieldMemory<T, N>> memory;
    for (int local = 0; local < grid_.comm().local_size(); ++local) {
      const int rank = grid_.comm().rank(local);
      hc::Index<N> strides;
      std::int64_t size = 1 + rank % 2;
      for (int step = 0; step < N; ++step) {
        const int axis = hc::detail::axis_by_speed(N, grid_.options().order, step);
        strides[axis] = size;
        size *= grid_.ghosted_box(local).extent(axis) + (rank + step) % 3;
      }
      foreign_.push_back(
          allocate_foreign(grid_.comm().device(local), static_cast<std::size_t>(size + 1) * sizeof(T)));
      const std::shared_ptr<T> cells(foreign_.back(), reinterpret_cast<T*>(foreign_.back().get()) + 1);
      if (storage == Storage::registered)
        registrations_.emplace_back(grid_.comm().device(local), cells, static_cast<std::size_t>(size));
      memory.push_back({cells.get(), strides});
    }
    return {grid_, memory};
  }

  hc::Grid<N> grid_;
  int number_;
  std::vector<std::shared_ptr<std::byte>> foreign_;
  std::vector<hc::Registration> registrations_;

 public:
  hc::Field<T, N> field;
};

// Exchanges three fields of different types in every way that a Halo offers.
template <int N>
void check_halo(const hc::Grid<N>& grid, hc::PlanOptions options, Storage storage, hc::Op op = hc::Op::sum) {
  INFO(to_string(options.transport) << " on " << hc::detail::describe(hc::detail::widen(grid.options()))
                                    << ", storage " << static_cast<int>(storage));
  const OwnStreams streams(grid.comm());
  CheckedField<double, N> a(grid, storage, 0);
  CheckedField<double, N> other(grid, storage, 1);
  CheckedField<Rgb, N> b(grid, storage, 2);
  CheckedField<float, N> c(grid, storage, 3);
  hc::Halo halo(grid, a.field, b.field, c.field, options);
  if (options.transport != hc::Transport::automatic) REQUIRE(halo.transport() == options.transport);
  for (int step = 0; step < 3; ++step) {
    CheckedField<double, N>& first = step == 1 ? other : a;
    first.fill(streams, step);
    b.fill(streams, step);
    c.fill(streams, step);
    if (step == 2) {
      halo.start(streams, first.field, b.field, c.field);
      halo.finish(streams);
    } else {
      halo.exchange(streams, first.field, b.field, c.field);
    }
    first.expect_exchanged(streams, step);
    b.expect_exchanged(streams, step);
    c.expect_exchanged(streams, step);
  }

  options.reverse = true;
  hc::Halo reverse(grid, c.field, a.field, options);
  a.fill(streams, 5);
  c.fill(streams, 5);
  if (op == hc::Op::min) {
    reverse.start_accumulate(streams, op, c.field, a.field);
    reverse.finish(streams);
  } else {
    reverse.accumulate(streams, op, c.field, a.field);
  }
  a.expect_accumulated(streams, 5, op);
  c.expect_accumulated(streams, 5, op);
}

}  // namespace testing
