#include "jacobi/residual.hpp"

#include "jacobi/slabs.hpp"

namespace halocline::jacobi {

template <class T>
void add_residual(const Problem& problem, const Inputs& inputs, Block<T>& block, Stream stream, int array,
                  double shift, ResidualSums& sums) {
  const double weight_x = problem.weight(1);
  const double weight_y = problem.weight(0);
  const double unit = block.unit();
  for (const Box<2>& slab : slabs_of(intersect(block.owned(), problem.interior()))) {
    const Box<2> with_neighbours{slab.begin - Index<2>{1, 1}, slab.end + Index<2>{1, 1}};
    // The values that the user gets, with whatever a very small unit has cost them.
    const std::vector<T> field = block.download_solution(stream, array, with_neighbours);
    std::vector<double> u(field.begin(), field.end());
    if (unit != 1) {
      for (double& value : u) value /= unit;
    }
    const std::vector<double> sources = inputs.source(slab, unit);
    const std::int64_t pitch = with_neighbours.extent(1);
    const double* source = sources.data();
    for (std::int64_t row = 1; row <= slab.extent(0); ++row) {
      ResidualSums of_row;
      const std::int64_t y = slab.begin[0] + row - 1;
      const bool first = !problem.periodic() && y == 1;
      const bool last = !problem.periodic() && y == problem.ny - 2;
      const double* cell = u.data() + row * pitch + 1;
      for (std::int64_t x = slab.begin[1]; x < slab.end[1]; ++x, ++cell, ++source) {
        // Differences of neighbours first, because they are exact where the field is smooth.
        const double residual = *source + weight_x * ((cell[-1] - *cell) + (cell[1] - *cell)) +
                                weight_y * ((cell[-pitch] - *cell) + (cell[pitch] - *cell));
        const double at_zero = *source +
                               weight_x * ((x == 1 ? cell[-1] : 0) + (x == problem.nx - 2 ? cell[1] : 0)) +
                               weight_y * ((first ? cell[-pitch] : 0) + (last ? cell[pitch] : 0));
        of_row.field += residual * residual;
        of_row.zero_interior += at_zero * at_zero;
        of_row.solution += *cell * *cell;
        of_row.shifted += *cell - shift;
        of_row.shifted_squares += (*cell - shift) * (*cell - shift);
      }
      sums.field += of_row.field;
      sums.zero_interior += of_row.zero_interior;
      sums.solution += of_row.solution;
      sums.shifted += of_row.shifted;
      sums.shifted_squares += of_row.shifted_squares;
    }
  }
}

template void add_residual(const Problem&, const Inputs&, Block<float>&, Stream, int, double, ResidualSums&);
template void add_residual(const Problem&, const Inputs&, Block<double>&, Stream, int, double, ResidualSums&);

}  // namespace halocline::jacobi
