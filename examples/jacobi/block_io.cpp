#include "jacobi/block_io.hpp"

#include <algorithm>

#include "common/heat_map.hpp"
#include "common/npy.hpp"
#include "jacobi/slabs.hpp"

namespace halocline::jacobi {
namespace {

examples::Slab slab_at(const Box<2>& box, std::int64_t row) {
  return {row, box.begin[1], box.extent(0), box.extent(1)};
}

template <class T>
void round_and_upload(Block<T>& block, Stream stream, int array, const Box<2>& box,
                      const std::vector<double>& exact) {
  const std::vector<T> rounded(exact.begin(), exact.end());
  block.upload(stream, array, box, rounded.data());
}

}  // namespace

template <class T>
void set_start(const Problem& problem, const Inputs& inputs, Block<T>& block, Stream stream) {
  block.clear_values(stream);
  const Box<2> zero = inputs.has_file(initial_input) ? Box<2>{} : problem.interior();
  for (const Box<2>& part : frame({{}, problem.cells()}, zero)) {
    for (const Box<2>& slab : slabs_of(intersect(block.owned(), part)))
      round_and_upload(block, stream, 0, slab, inputs.start(slab, block.unit()));
  }
}

template <class T>
void set_source(const Inputs& inputs, Block<T>& block, Stream stream) {
  for (const Box<2>& slab : slabs_of(block.owned()))
    round_and_upload(block, stream, source_array, slab, inputs.source(slab, block.unit()));
}

template <class T>
void write_solution(const Problem& problem, Block<T>& block, Stream stream, int array,
                    const examples::File& file) {
  const examples::Shape shape{problem.ny, problem.nx};
  for (const Box<2>& slab : slabs_of(block.owned())) {
    const std::vector<T> values = block.download_solution(stream, array, slab);
    examples::write_npy_slab(file, shape, slab_at(slab, slab.begin[0] + problem.first_row()), values.data());
  }
  if (!problem.periodic()) return;
  for (const std::int64_t image : {std::int64_t{0}, problem.ny - 1}) {
    const std::int64_t y = image == 0 ? problem.cells()[0] - 1 : 0;
    const Box<2> row = intersect(block.owned(), {{y, 0}, {y + 1, problem.nx}});
    if (row.empty()) continue;
    std::vector<T> values = block.download_solution(stream, array, row);
    if (row.begin[1] == 0) values.front() = static_cast<T>(side_value(problem, image));
    if (row.end[1] == problem.nx) values.back() = static_cast<T>(side_value(problem, image));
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
    const std::vector<T> line = block.download_solution(stream, array, row);
    for (std::int64_t j = 0; j < count[1]; ++j) {
      if (row.contains({cell(0, i), cell(1, j)})) values[i * count[1] + j] = line[cell(1, j) - row.begin[1]];
    }
  }
}

template void set_start(const Problem&, const Inputs&, Block<float>&, Stream);
template void set_start(const Problem&, const Inputs&, Block<double>&, Stream);
template void set_source(const Inputs&, Block<float>&, Stream);
template void set_source(const Inputs&, Block<double>&, Stream);
template void write_solution(const Problem&, Block<float>&, Stream, int, const examples::File&);
template void write_solution(const Problem&, Block<double>&, Stream, int, const examples::File&);
template void Samples::take_from(Block<float>&, Stream, int);
template void Samples::take_from(Block<double>&, Stream, int);

}  // namespace halocline::jacobi
