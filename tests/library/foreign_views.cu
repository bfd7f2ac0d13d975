// Exchanges the halos of a real Thrust vector and a real mdspan, on the GPU if there is one.
#include <halocline/halocline.hpp>

#include <thrust/device_vector.h>
#include <thrust/host_vector.h>
#include <cuda/std/mdspan>

namespace hc = halocline;

namespace {

// The array is column-major, so this also checks that the strides are the array's own and not the grid's.
template <class Vector>
int wrong_cells(const hc::Grid<2>& grid) {
  const hc::Box<2> box = grid.ghosted_box();
  const std::int64_t rows = box.extent(0);
  const auto value = [&](std::int64_t y, std::int64_t x) {
    const std::int64_t side = grid.options().cells[0];
    return static_cast<int>(1 + (grid.owned().begin[0] + y + side) % side * side +
                            (grid.owned().begin[1] + x + side) % side);
  };
  thrust::host_vector<int> by_rows(static_cast<std::size_t>(box.size()));
  thrust::host_vector<int> by_columns(by_rows.size());
  const hc::View<int, 2> row_view(by_rows.data(), box, {box.extent(1), 1});
  const hc::View<int, 2> column_view(by_columns.data(), box, {1, rows});
  const auto each = [](const hc::Box<2>& cells, auto visit) {
    for (std::int64_t y = cells.begin[0]; y < cells.end[0]; ++y) {
      for (std::int64_t x = cells.begin[1]; x < cells.end[1]; ++x) visit(y, x);
    }
  };
  each(grid.local_box(),
       [&](std::int64_t y, std::int64_t x) { row_view(y, x) = column_view(y, x) = value(y, x); });

  Vector vector = by_rows;
  Vector storage = by_columns;
  const cuda::std::mdspan<int, cuda::std::dextents<std::int64_t, 2>, cuda::std::layout_left> span(
      thrust::raw_pointer_cast(storage.data()), rows, box.extent(1));
  hc::Field<int, 2> of_vector(grid, vector);
  hc::Field<int, 2> of_span(grid, span);
  hc::Halo(grid, of_vector, of_span).exchange(hc::Stream(), of_vector, of_span);

  thrust::copy(vector.begin(), vector.end(), by_rows.begin());
  thrust::copy(storage.begin(), storage.end(), by_columns.begin());
  int wrong = 0;
  each(box, [&](std::int64_t y, std::int64_t x) {
    wrong += row_view(y, x) == value(y, x) && column_view(y, x) == value(y, x) ? 0 : 1;
  });
  return wrong;
}

}  // namespace

int main(int argc, char** argv) try {
  const hc::Runtime runtime(argc, argv);
  const hc::Communicator comm(MPI_COMM_WORLD);
  const hc::Grid<2> grid(comm, {.cells = {13, 13}, .halo = 2, .periodic = {true, true}, .corners = true});
  const int wrong = comm.device().is_gpu() ? wrong_cells<thrust::device_vector<int>>(grid)
                                           : wrong_cells<thrust::host_vector<int>>(grid);
  std::printf("%d wrong cells\n", wrong);
  return wrong == 0 ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
