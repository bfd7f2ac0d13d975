#include "jacobi/block_io.hpp"

#include <algorithm>

#include "common/heat_map.hpp"
#include "common/npy.hpp"
#include "jacobi/slabs.hpp"

namespace jacobi {
namespace {

common::Slab slab_at(const hc::Box<2>& box, std::int64_t row) {
  return {row, box.begin[1], box.extent(0), box.extent(1)};
}

// The place of a cell among the values of `box`, which come row by row.
std::int64_t place_in(const hc::Box<2>& box, std::int64_t y, std::int64_t x) {
  return (y - box.begin[0]) * box.extent(1) + x - box.begin[1];
}

template <class T>
void scale_and_upload(Block<T>& block, hc::Stream stream, const hc::Box<2>& box,
                      const std::vector<double>& given) {
  std::vector<T> values(given.size());
  std::ranges::transform(given, values.begin(),
                         [&](double value) { return static_cast<T>(block.scale().to_array(value)); });
  block.upload(stream, 0, box, values.data());
}

// Taking the level off and adding it again may have changed their last digit.
template <class T>
void restore_boundary(const Originals& originals, const hc::Box<2>& slab, std::vector<T>& values) {
  for (const auto& [box, given] : originals.boundary) {
    const hc::Box<2> both = hc::intersect(box, slab);
    for (std::int64_t y = both.begin[0]; y < both.end[0]; ++y) {
      for (std::int64_t x = both.begin[1]; x < both.end[1]; ++x)
        values[place_in(slab, y, x)] = static_cast<T>(given[place_in(box, y, x)]);
    }
  }
}

}  // namespace

template <class T>
Originals load_inputs(const Problem& problem, const Inputs& inputs, Block<T>& block, hc::Stream stream) {
  Originals originals;
  for (const hc::Box<2>& side : frame({{}, problem.cells()}, problem.interior())) {
    const hc::Box<2> box = hc::intersect(block.owned(), side);
    if (!box.empty()) originals.boundary.push_back({box, inputs.boundary(box)});
  }
  if (!problem.has_source()) return originals;
  if (problem.is_float()) originals.source_rest.reserve(block.owned().size());
  for (const hc::Box<2>& slab : slabs_of(block.owned())) {
    const std::vector<double> exact = inputs.source(slab, block.scale().unit);
    const std::vector<T> rounded(exact.begin(), exact.end());
    block.upload(stream, source_array, slab, rounded.data());
    if (!problem.is_float()) continue;
    for (std::size_t i = 0; i < exact.size(); ++i)
      originals.source_rest.push_back(static_cast<float>(exact[i] - rounded[i]));
  }
  return originals;
}

template <class T>
std::vector<double> exact_source(const Problem& problem, const Originals& originals, Block<T>& block,
                                 hc::Stream stream, const hc::Box<2>& box) {
  if (!problem.has_source()) return std::vector<double>(box.size());
  const std::vector<T> rounded = block.download(stream, source_array, box);
  std::vector<double> values(rounded.begin(), rounded.end());
  if (!problem.is_float()) return values;
  auto value = values.begin();
  for (std::int64_t y = box.begin[0]; y < box.end[0]; ++y) {
    const float* rest = &originals.source_rest[place_in(block.owned(), y, box.begin[1])];
    for (std::int64_t x = box.begin[1]; x < box.end[1]; ++x) *value++ += *rest++;
  }
  return values;
}

template <class T>
void set_guess(const Problem& problem, const Inputs& inputs, Block<T>& block, hc::Stream stream) {
  for (const hc::Box<2>& slab : slabs_of(hc::intersect(block.owned(), problem.interior())))
    scale_and_upload(block, stream, slab, inputs.guess(slab));
}

template <class T>
void set_boundary(const Originals& originals, const Extent& extent, Block<T>& block, hc::Stream stream) {
  for (Originals::Side side : originals.boundary) {
    for (double& value : side.values) value = std::clamp(value, extent.lowest, extent.highest);
    scale_and_upload(block, stream, side.box, side.values);
  }
}

template <class T>
void write_solution(const Problem& problem, const Originals& originals, Block<T>& block, hc::Stream stream,
                    int array, const common::File& file) {
  const common::Shape shape{problem.ny, problem.nx};
  for (const hc::Box<2>& slab : slabs_of(block.owned())) {
    std::vector<T> values = block.download_solution(stream, array, slab);
    restore_boundary(originals, slab, values);
    common::write_npy_slab(file, shape, slab_at(slab, slab.begin[0] + problem.first_row()), values.data());
  }
  if (!problem.periodic()) return;
  for (const std::int64_t image : {std::int64_t{0}, problem.ny - 1}) {
    const std::int64_t y = image == 0 ? problem.cells()[0] - 1 : 0;
    const hc::Box<2> row = hc::intersect(block.owned(), {{y, 0}, {y + 1, problem.nx}});
    if (row.empty()) continue;
    std::vector<T> values = block.download_solution(stream, array, row);
    if (row.begin[1] == 0) values.front() = static_cast<T>(side_value(problem, image));
    if (row.end[1] == problem.nx) values.back() = static_cast<T>(side_value(problem, image));
    common::write_npy_slab(file, shape, slab_at(row, image), values.data());
  }
}

Samples::Samples(const Problem& problem)
    : cells(problem.cells()),
      count(std::min<std::int64_t>(cells[0], common::heat_map_pixels),
            std::min<std::int64_t>(cells[1], common::heat_map_pixels)),
      values(static_cast<std::size_t>(count[0] * count[1])) {}

template <class T>
void Samples::take_from(Block<T>& block, hc::Stream stream, int array) {
  const auto cell = [&](int axis, std::int64_t i) {
    return i * (cells[axis] - 1) / std::max<std::int64_t>(count[axis] - 1, 1);
  };
  for (std::int64_t i = 0; i < count[0]; ++i) {
    const hc::Box<2> row = hc::intersect(block.owned(), {{cell(0, i), 0}, {cell(0, i) + 1, cells[1]}});
    if (row.empty()) continue;
    const std::vector<T> line = block.download_solution(stream, array, row);
    for (std::int64_t j = 0; j < count[1]; ++j) {
      if (row.contains({cell(0, i), cell(1, j)})) values[i * count[1] + j] = line[cell(1, j) - row.begin[1]];
    }
  }
}

template Originals load_inputs(const Problem&, const Inputs&, Block<float>&, hc::Stream);
template Originals load_inputs(const Problem&, const Inputs&, Block<double>&, hc::Stream);
template std::vector<double> exact_source(const Problem&, const Originals&, Block<float>&, hc::Stream,
                                          const hc::Box<2>&);
template std::vector<double> exact_source(const Problem&, const Originals&, Block<double>&, hc::Stream,
                                          const hc::Box<2>&);
template void set_guess(const Problem&, const Inputs&, Block<float>&, hc::Stream);
template void set_guess(const Problem&, const Inputs&, Block<double>&, hc::Stream);
template void set_boundary(const Originals&, const Extent&, Block<float>&, hc::Stream);
template void set_boundary(const Originals&, const Extent&, Block<double>&, hc::Stream);
template void write_solution(const Problem&, const Originals&, Block<float>&, hc::Stream, int,
                             const common::File&);
template void write_solution(const Problem&, const Originals&, Block<double>&, hc::Stream, int,
                             const common::File&);
template void Samples::take_from(Block<float>&, hc::Stream, int);
template void Samples::take_from(Block<double>&, hc::Stream, int);

}  // namespace jacobi
