// The sizes, stencils and blocks of the levels of multigrid.
#pragma once

#include <halocline/core/box.hpp>

#include <array>
#include <vector>

#include "jacobi/problem.hpp"

namespace jacobi {

/// Evenly spaced points on the whole domain. The next mesh is either coarser, or the same on fewer ranks.
struct Mesh {
  bool periodic = false;  ///< along y
  hc::Index<2> intervals;
  std::array<double, 2> weights{};  ///< of a neighbour along y and x, where the middle cell has 1
  double scale = 1;                 ///< the middle coefficient of the mesh before, over this one's
  hc::Index<2> blocks;

  [[nodiscard]] hc::Index<2> points() const { return intervals + hc::Index<2>{periodic ? 0 : 1, 1}; }
  [[nodiscard]] hc::Box<2> unknowns() const { return {{periodic ? 0 : 1, 1}, intervals}; }

  /// The points of `rank`, which has the points `before` of the mesh `finer`. May be empty.
  [[nodiscard]] hc::Box<2> box_of(int rank, const Mesh& finer, const hc::Box<2>& before) const;
};

/// From the problem's grid, in `blocks` blocks, down to one unknown on one rank.
std::vector<Mesh> meshes_for(const Problem& problem, const hc::Index<2>& blocks);

}  // namespace jacobi
