// Ghost cells in 1, 2 and 3 dimensions, forward and in reverse, against an array of the whole grid.
#include <halocline/patterns/halo.hpp>

#include "support/check.hpp"
#include "support/job.hpp"
#include "support/memory.hpp"

#include <algorithm>

namespace hc = halocline;

namespace release {
namespace {

// What the cells of all ranks should hold. Each starts with datum(rank, its number in the ghosted box, step).
template <int N>
class Reference {
 public:
  explicit Reference(const hc::Grid<N>& grid) : grid_(grid) {}

  template <class T>
  void fill(hc::Field<T, N>& field, int step) const {
    for (int local = 0; local < grid_.comm().local_size(); ++local) {
      const int rank = grid_.comm().rank(local);
      std::vector<T> values(field.span(local).size());
      for (const Cell& cell : cells_of(rank))
        values[field.view(local).offset(cell.index)] = static_cast<T>(datum(rank, cell.number, step));
      upload(values, field.data(local));
    }
  }

  // After exchange() without `op`, and after accumulate() with it.
  template <class T>
  void expect(const hc::Field<T, N>& field, int step, const hc::Op* op = nullptr) const {
    const std::vector<int> whole = whole_grid(step, op);
    for (int local = 0; local < grid_.comm().local_size(); ++local) {
      const int rank = grid_.comm().rank(local);
      const std::vector<T> values = download(field.data(local), field.span(local).size());
      int wrong = 0;
      for (const Cell& cell : cells_of(rank)) {
        const bool changes = cell.global >= 0 && cell.owned == (op != nullptr);
        const int right = changes ? whole[cell.global] : datum(rank, cell.number, step);
        wrong += values[field.view(local).offset(cell.index)] == static_cast<T>(right) ? 0 : 1;
      }
      CHECK(wrong == 0);
    }
  }

 private:
  struct Cell {
    hc::Index<N> index{};
    std::int64_t number = 0;
    std::int64_t global = 0;  // -1 for a ghost that is not exchanged
    bool owned = false;
  };

  std::vector<Cell> cells_of(int rank) const {
    const hc::GridOptions<N>& options = grid_.options();
    const hc::Box<N> owned = grid_.owned_by(rank);
    const hc::Box<N> box{owned.begin - options.halo.lower, owned.end + options.halo.upper};
    std::vector<Cell> cells;
    for (std::int64_t number = 0; number < box.size(); ++number) {
      Cell cell{.number = number};
      std::int64_t rest = number;
      int axes_outside = 0;
      bool beyond_wall = false;
      for (int axis = 0; axis < N; ++axis) {
        const std::int64_t at = box.begin[axis] + rest % box.extent(axis);
        const std::int64_t period = options.cells[axis];
        rest /= box.extent(axis);
        cell.index[axis] = at - owned.begin[axis];
        cell.global = cell.global * period + (at + period) % period;
        if (at < owned.begin[axis] || at >= owned.end[axis]) ++axes_outside;
        if (!options.periodic[axis] && (at < 0 || at >= period)) beyond_wall = true;
      }
      if (beyond_wall || (axes_outside > 1 && !options.corners)) cell.global = -1;
      cell.owned = axes_outside == 0;
      cells.push_back(cell);
    }
    return cells;
  }

  std::vector<int> whole_grid(int step, const hc::Op* op) const {
    std::vector<int> whole(hc::Box<N>{{}, grid_.options().cells}.size());
    for (int rank = 0; rank < grid_.comm().size(); ++rank) {
      for (const Cell& cell : cells_of(rank)) {
        if (cell.global < 0 || (op == nullptr && !cell.owned)) continue;
        const int value = datum(rank, cell.number, step);
        int& total = whole[cell.global];
        total = op != nullptr && *op == hc::Op::max ? std::max(total, value) : total + value;
      }
    }
    return whole;
  }

  const hc::Grid<N>& grid_;
};

template <int N>
void use_one_field(const Job& job, const hc::GridOptions<N>& options) {
  const hc::Grid<N> grid(job.comm, options);
  const Reference<N> reference(grid);
  hc::Field<double, N> u(grid);
  hc::Field<double, N> next(grid);
  hc::Halo halo(grid, u, {.name = "u", .reverse = true});
  for (int step = 0; step < 3; ++step) {
    reference.fill(u, step);
    halo.exchange(job.streams, u);
    job.wait();
    reference.expect(u, step);
    std::swap(u, next);
  }
  const hc::Op op = hc::Op::sum;
  reference.fill(u, 3);
  halo.accumulate(job.streams, op, u);
  job.wait();
  reference.expect(u, 3, &op);
}

void use_two_fields(const Job& job, const hc::GridOptions<2>& options) {
  const hc::Grid<2> grid(job.comm, options);
  const Reference<2> reference(grid);
  hc::Field<double, 2> u(grid, {.row_alignment = 64});
  hc::Field<int, 2> marks(grid);
  hc::Halo forward(grid, u, marks);
  reference.fill(u, 0);
  reference.fill(marks, 1);
  forward.start(job.streams, u, marks);
  forward.finish(job.streams);
  job.wait();
  reference.expect(u, 0);
  reference.expect(marks, 1);

  const hc::Op op = hc::Op::max;
  hc::Halo back(grid, std::as_const(u), marks, hc::PlanOptions{.reverse = true});
  reference.fill(u, 2);
  reference.fill(marks, 3);
  back.start_accumulate(job.streams, op, u, marks);
  back.finish(job.streams);
  job.wait();
  reference.expect(u, 2, &op);
  reference.expect(marks, 3, &op);
}

void run() {
  for (const Job& job : jobs()) {
    const int length = 4 * job.comm.size() + 1;
    use_one_field<1>(job, {.cells = length, .halo = 2, .periodic = {true}});
    use_one_field<2>(job, {.cells = {length, length + 2},
                           .halo = {{1, 2}, {2, 1}},
                           .periodic = {true, false},
                           .corners = true,
                           .order = hc::Order::column_major});
    use_one_field<3>(job, {.cells = {5, length, 6}, .periodic = {false, true, true}});
    use_two_fields(job, {.cells = {length, length}, .periodic = {true, true}, .corners = true});
  }
}

const Program program("patterns/halo.hpp", run);

}  // namespace
}  // namespace release
