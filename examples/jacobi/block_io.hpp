// Moves one block's values from the problem's definition and to files, a few rows at a time.
#pragma once

#include <vector>

#include "common/file.hpp"
#include "jacobi/block.hpp"
#include "jacobi/inputs.hpp"

namespace halocline::jacobi {

/// Sets array 0 to the boundary values and the first guess.
template <class T>
void set_start(const Problem& problem, const Inputs& inputs, Block<T>& block, Stream stream);

/// Sets the source to f / diagonal, in the block's unit.
template <class T>
void set_source(const Inputs& inputs, Block<T>& block, Stream stream);

/// Writes the block's part of the solution, and the periodic images of its rows, to a .npy file.
template <class T>
void write_solution(const Problem& problem, Block<T>& block, Stream stream, int array,
                    const examples::File& file);

/// Evenly spaced cells of the grid, for a plot. Each block fills in its own; the others stay zero.
struct Samples {
  explicit Samples(const Problem& problem);

  template <class T>
  void take_from(Block<T>& block, Stream stream, int array);

  Index<2> cells;
  Index<2> count;
  std::vector<double> values;
};

}  // namespace halocline::jacobi
