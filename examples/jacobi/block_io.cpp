#include "jacobi/block_io.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "common/heat_map.hpp"
#include "common/npy.hpp"
#include "common/text.hpp"

namespace halocline::jacobi {
namespace {

using std::numbers::pi;

std::vector<Box<2>> slabs_of(const Box<2>& box) {
  constexpr std::int64_t slab_cells = 1 << 19;
  const std::int64_t rows = std::max<std::int64_t>(slab_cells / box.extent(1), 1);
  std::vector<Box<2>> slabs;
  for (std::int64_t y = box.begin[0]; y < box.end[0]; y += rows) {
    slabs.push_back({{y, box.begin[1]}, {std::min(y + rows, box.end[0]), box.end[1]}});
  }
  return slabs;
}

examples::Slab slab_at(const Box<2>& box, std::int64_t row) {
  return {row, box.begin[1], box.extent(0), box.extent(1)};
}

double wave(double angle, std::int64_t point, std::int64_t points) {
  return std::sin(angle * static_cast<double>(point) / static_cast<double>(points - 1));
}

template <class T>
T side_value(const Problem& problem, std::int64_t row) {
  return static_cast<T>(wave(2 * pi, row, problem.ny));
}

template <class T>
void set_analytic_source(const Problem& problem, Block<T>& block, Stream stream) {
  const Box<2>& owned = block.owned();
  std::vector<double> along_x;
  for (std::int64_t x = owned.begin[1]; x < owned.end[1]; ++x) along_x.push_back(wave(pi, x, problem.nx));
  std::vector<T> values;
  for (const Box<2>& slab : slabs_of(owned)) {
    values.resize(static_cast<std::size_t>(slab.size()));
    auto next = values.begin();
    for (std::int64_t y = slab.begin[0]; y < slab.end[0]; ++y) {
      const double factor = 2 * pi * pi * wave(pi, y, problem.ny) / problem.diagonal();
      next = std::ranges::transform(along_x, next, [=](double sine) {
               return static_cast<T>(factor * sine);
             }).out;
    }
    block.upload(stream, source_array, slab, values.data());
  }
}

template <class T>
void read_source(const Problem& problem, const std::string& rhs, Block<T>& block, Stream stream) {
  const examples::NpyReader reader(rhs);
  std::vector<T> values;
  for (const Box<2>& slab : slabs_of(block.owned())) {
    values.clear();
    for (const double value : reader.read(slab_at(slab, slab.begin[0]))) {
      if (!(std::abs(value) <= std::numeric_limits<T>::max())) {
        const std::int64_t at = std::ssize(values);
        throw Error(examples::cat(rhs, " holds ", std::isnan(value) ? "NaN" : examples::cat(value), " at [",
                                  slab.begin[0] + at / slab.extent(1), ", ",
                                  slab.begin[1] + at % slab.extent(1), "]",
                                  std::isfinite(value) ? ", which is too large for --precision float"
                                                       : "; every value must be finite"));
      }
      values.push_back(static_cast<T>(value / problem.diagonal()));
    }
    block.upload(stream, source_array, slab, values.data());
  }
}

}  // namespace

template <class T>
void set_start(const Problem& problem, Block<T>& block, Stream stream) {
  block.clear_values(stream);
  if (!problem.periodic()) return;
  for (const std::int64_t x : {std::int64_t{0}, problem.nx - 1}) {
    const Box<2> side = intersect(block.owned(), {{0, x}, {problem.ny, x + 1}});
    if (side.empty()) continue;
    std::vector<T> values;
    for (std::int64_t y = side.begin[0]; y < side.end[0]; ++y)
      values.push_back(side_value<T>(problem, y + problem.first_row()));
    block.upload(stream, 0, side, values.data());
  }
}

template <class T>
void set_source(const Problem& problem, const std::string& rhs, Block<T>& block, Stream stream) {
  if (rhs.empty()) {
    set_analytic_source(problem, block, stream);
  } else {
    read_source(problem, rhs, block, stream);
  }
}

template <class T>
void write_solution(const Problem& problem, Block<T>& block, Stream stream, int array,
                    const examples::File& file) {
  const examples::Shape shape{problem.ny, problem.nx};
  for (const Box<2>& slab : slabs_of(block.owned())) {
    const std::vector<T> values = block.download(stream, array, slab);
    examples::write_npy_slab(file, shape, slab_at(slab, slab.begin[0] + problem.first_row()), values.data());
  }
  if (!problem.periodic()) return;
  for (const std::int64_t image : {std::int64_t{0}, problem.ny - 1}) {
    const std::int64_t y = image == 0 ? problem.cells()[0] - 1 : 0;
    const Box<2> row = intersect(block.owned(), {{y, 0}, {y + 1, problem.nx}});
    if (row.empty()) continue;
    std::vector<T> values = block.download(stream, array, row);
    if (row.begin[1] == 0) values.front() = side_value<T>(problem, image);
    if (row.end[1] == problem.nx) values.back() = side_value<T>(problem, image);
    examples::write_npy_slab(file, shape, slab_at(row, image), values.data());
  }
}

Samples::Samples(const Problem& problem)
    : cells(problem.cells()),
      count(std::min<std::int64_t>(cells[0], examples::heat_map_pixels),
            std::min<std::int64_t>(cells[1], examples::heat_map_pixels)),
      values(static_cast<std::size_t>(count[0] * count[1])) {}

template <class T>
void Samples::take_from(Block<T>& block, Stream stream, int array) {
  const auto cell = [&](int axis, std::int64_t i) {
    return i * (cells[axis] - 1) / std::max<std::int64_t>(count[axis] - 1, 1);
  };
  for (std::int64_t i = 0; i < count[0]; ++i) {
    const Box<2> row = intersect(block.owned(), {{cell(0, i), 0}, {cell(0, i) + 1, cells[1]}});
    if (row.empty()) continue;
    const std::vector<T> line = block.download(stream, array, row);
    for (std::int64_t j = 0; j < count[1]; ++j) {
      if (row.contains({cell(0, i), cell(1, j)})) values[i * count[1] + j] = line[cell(1, j) - row.begin[1]];
    }
  }
}

template void set_start(const Problem&, Block<float>&, Stream);
template void set_start(const Problem&, Block<double>&, Stream);
template void set_source(const Problem&, const std::string&, Block<float>&, Stream);
template void set_source(const Problem&, const std::string&, Block<double>&, Stream);
template void write_solution(const Problem&, Block<float>&, Stream, int, const examples::File&);
template void write_solution(const Problem&, Block<double>&, Stream, int, const examples::File&);
template void Samples::take_from(Block<float>&, Stream, int);
template void Samples::take_from(Block<double>&, Stream, int);

}  // namespace halocline::jacobi
