// Moves one block's values from the problem's definition and to files, a few rows at a time.
#pragma once

#include <vector>

#include "common/file.hpp"
#include "jacobi/block.hpp"
#include "jacobi/inputs.hpp"

namespace jacobi {

/// What the arrays do not keep of a block's inputs. With it the run does not depend on their files.
struct Originals {
  struct Side {
    hc::Box<2> box;
    std::vector<double> values;
  };

  /// About the host memory that they take for a block.
  static std::int64_t bytes(const Problem& problem, const hc::Box<2>& owned) {
    return problem.is_float() && problem.has_source() ? owned.size() * problem.item_bytes : 0;
  }

  std::vector<Side> boundary;
  std::vector<float> source_rest;  ///< what rounding to float has taken from each owned cell's source
};

/// Sets the source to f / diagonal, in the block's unit.
template <class T>
Originals load_inputs(const Problem& problem, const Inputs& inputs, Block<T>& block, hc::Stream stream);

/// The source of a box of owned cells, as it was before rounding.
template <class T>
std::vector<double> exact_source(const Problem& problem, const Originals& originals, Block<T>& block,
                                 hc::Stream stream, const hc::Box<2>& box);

/// Sets the interior of array 0 to --initial.
template <class T>
void set_guess(const Problem& problem, const Inputs& inputs, Block<T>& block, hc::Stream stream);

/// Sets the boundary of array 0. Its corners may be of any size, so they are brought within `extent`.
template <class T>
void set_boundary(const Originals& originals, const Extent& extent, Block<T>& block, hc::Stream stream);

/// Writes the block's part of the solution, and the periodic images of its rows, to a .npy file.
template <class T>
void write_solution(const Problem& problem, const Originals& originals, Block<T>& block, hc::Stream stream,
                    int array, const common::File& file);

/// Evenly spaced cells of the grid, for a plot. Each block fills in its own; the others stay zero.
struct Samples {
  explicit Samples(const Problem& problem);

  template <class T>
  void take_from(Block<T>& block, hc::Stream stream, int array);

  hc::Index<2> cells;
  hc::Index<2> count;
  std::vector<double> values;
};

}  // namespace jacobi
