#include "jacobi/residual.hpp"

#include <algorithm>

#include "jacobi/slabs.hpp"

namespace jacobi {
namespace {

// The columns whose modes are tabulated at a time.
constexpr std::int64_t strip_width = 1 << 14;

template <class T>
double as_returned(const Scale& scale, double value) {
  return scale.to_array(static_cast<T>(scale.from_array(value)));
}

// The values that the user gets, with whatever a very small unit has cost them. What a level costs them is
// not in the residual, so that an offset does not change it.
template <class T>
std::vector<T> field_around(Block<T>& block, hc::Stream stream, int array, const hc::Box<2>& slab) {
  std::vector<T> field =
      block.download(stream, array, {slab.begin - hc::Index<2>{1, 1}, slab.end + hc::Index<2>{1, 1}});
  const Scale& scale = block.scale();
  if (scale.unit < 1 && scale.level == 0) {
    for (T& value : field) value = static_cast<T>(as_returned<T>(scale, value));
  }
  return field;
}

// Row by row.
template <class T>
std::vector<double> residual_of(const Problem& problem, const hc::Box<2>& slab, const std::vector<T>& field,
                                std::vector<double> source, ResidualTally::Sums& sums) {
  const double weight_x = problem.weight(1);
  const double weight_y = problem.weight(0);
  const std::int64_t pitch = slab.extent(1) + 2;
  double* value = source.data();
  for (std::int64_t y = slab.begin[0]; y < slab.end[0]; ++y) {
    const bool first = !problem.periodic() && y == 1;
    const bool last = !problem.periodic() && y == problem.ny - 2;
    const T* cell = field.data() + (y - slab.begin[0] + 1) * pitch + 1;
    double level_squares = 0;
    for (std::int64_t x = slab.begin[1]; x < slab.end[1]; ++x, ++cell, ++value) {
      const double middle = *cell;
      const double left = cell[-1];
      const double right = cell[1];
      const double above = cell[-pitch];
      const double below = cell[pitch];
      const double at_level = *value + weight_x * ((x == 1 ? left : 0) + (x == problem.nx - 2 ? right : 0)) +
                              weight_y * ((first ? above : 0) + (last ? below : 0));
      level_squares += at_level * at_level;
      // Differences of neighbours first, because they are exact where the field is smooth.
      *value = *value + weight_x * ((left - middle) + (right - middle)) +
               weight_y * ((above - middle) + (below - middle));
    }
    sums.level_squares += level_squares;
  }
  return source;
}

void add_residuals(const double* residual, const AxisModes& down, const std::vector<AxisModes>& across,
                   ResidualTally& tally) {
  double squares = 0;
  double largest = tally.maxima.residual;
  AxisModes of_row{};
  for (const AxisModes& modes : across) {
    const double value = *residual++;
    squares += value * value;
    largest = std::max(largest, std::abs(value));
    for (int mode = 0; mode < measured_modes; ++mode) of_row[mode] += value * modes[mode];
  }
  tally.sums.squares += squares;
  tally.maxima.residual = largest;
  for (int y = 0; y < measured_modes; ++y) {
    for (int x = 0; x < measured_modes; ++x) tally.sums.amplitudes[y][x] += down[y] * of_row[x];
  }
}

template <class T>
void add_values(std::span<const T> row, const Scale& scale, ResidualTally& tally) {
  double squares = 0;
  ResidualTally::Maxima most = tally.maxima;
  for (const double u : row) {
    squares += u * u;
    most.u = std::max(most.u, u);
    most.minus_u = std::max(most.minus_u, -u);
    most.rounding = std::max(most.rounding, std::abs(as_returned<T>(scale, u) - u));
  }
  tally.sums.u_squares += squares;
  tally.maxima = most;
}

}  // namespace

template <class T>
void add_residual(const Problem& problem, const Originals& originals, Block<T>& block, hc::Stream stream,
                  int array, std::optional<int> keep_in, ResidualTally& tally) {
  const hc::Box<2> cells = hc::intersect(block.owned(), problem.interior());
  for (std::int64_t left = cells.begin[1]; left < cells.end[1]; left += strip_width) {
    const hc::Box<2> strip{{cells.begin[0], left},
                           {cells.end[0], std::min(left + strip_width, cells.end[1])}};
    const std::int64_t width = strip.extent(1);
    std::vector<AxisModes> across;
    for (std::int64_t x = left; x < strip.end[1]; ++x) across.push_back(modes_at(problem, 1, x));
    for (const hc::Box<2>& slab : slabs_of(strip)) {
      const std::vector<T> field = field_around(block, stream, array, slab);
      const std::vector<double> residual = residual_of(
          problem, slab, field, exact_source(problem, originals, block, stream, slab), tally.sums);
      for (std::int64_t row = 0; row < slab.extent(0); ++row) {
        add_residuals(&residual[row * width], modes_at(problem, 0, slab.begin[0] + row), across, tally);
        add_values(std::span(field).subspan((row + 1) * (width + 2) + 1, width), block.scale(), tally);
      }
      if (keep_in)
        block.upload(stream, *keep_in, slab, std::vector<T>(residual.begin(), residual.end()).data());
    }
  }
}

template void add_residual(const Problem&, const Originals&, Block<float>&, hc::Stream, int,
                           std::optional<int>, ResidualTally&);
template void add_residual(const Problem&, const Originals&, Block<double>&, hc::Stream, int,
                           std::optional<int>, ResidualTally&);

}  // namespace jacobi
