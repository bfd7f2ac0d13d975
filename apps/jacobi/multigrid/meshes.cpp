#include "jacobi/multigrid/meshes.hpp"

#include <algorithm>

#include "jacobi/rounding.hpp"

namespace jacobi {
namespace {

// The exchanges of narrower blocks take longer than their points do on fewer ranks.
constexpr std::int64_t least_width = 64;
// Wide enough for a few levels, before the next gathering.
constexpr std::int64_t gathered_width = 256;

Mesh gathered(Mesh mesh) {
  for (int axis = 0; axis < 2; ++axis) {
    if (mesh.intervals[axis] < least_width * mesh.blocks[axis])
      mesh.blocks[axis] = std::max<std::int64_t>(mesh.intervals[axis] / gathered_width, 1);
  }
  return mesh;
}

// Jacobi's method smooths the error only along an axis that is coupled strongly, so only those are halved.
// An odd number of intervals is rounded up, and the coarse points then lie between the fine ones.
Mesh coarsened(const Mesh& fine) {
  const hc::Box<2> unknowns = fine.unknowns();
  const auto strength = [&](int axis) { return unknowns.extent(axis) > 1 ? fine.weights[axis] : 0; };
  Mesh mesh = fine;
  for (int axis = 0; axis < 2; ++axis) {
    if (unknowns.extent(axis) == 1 || 2 * strength(axis) < strength(1 - axis)) continue;
    mesh.intervals[axis] = divide_up(fine.intervals[axis], 2);
    const double ratio =
        static_cast<double>(mesh.intervals[axis]) / static_cast<double>(fine.intervals[axis]);
    mesh.weights[axis] *= ratio * ratio;
  }
  return mesh;
}

Mesh normalised(Mesh mesh) {
  if (mesh.intervals[0] == 1) mesh.weights[0] = 0;  // a periodic row is its own neighbour
  mesh.scale = 0.5 / (mesh.weights[0] + mesh.weights[1]);
  for (double& weight : mesh.weights) weight *= mesh.scale;
  return mesh;
}

}  // namespace

hc::Box<2> Mesh::box_of(int rank, const Mesh& finer, const hc::Box<2>& before) const {
  if (rank >= blocks[0] * blocks[1]) return {};
  const hc::Index<2> place{rank / blocks[1], rank % blocks[1]};
  hc::Box<2> box = before;
  for (int axis = 0; axis < 2; ++axis) {
    if (blocks != finer.blocks) {
      box.begin[axis] = points()[axis] * place[axis] / blocks[axis];
      box.end[axis] = points()[axis] * (place[axis] + 1) / blocks[axis];
    } else if (intervals[axis] != finer.intervals[axis]) {
      box.begin[axis] = divide_up(before.begin[axis], 2);
      box.end[axis] = place[axis] + 1 == blocks[axis] ? points()[axis] : divide_up(before.end[axis], 2);
    }
  }
  return box;
}

std::vector<Mesh> meshes_for(const Problem& problem, const hc::Index<2>& blocks) {
  std::vector meshes{normalised({.periodic = problem.periodic(),
                                 .intervals = problem.interior().end,
                                 .weights = {problem.weight(0), problem.weight(1)},
                                 .blocks = blocks})};
  for (;;) {
    const Mesh last = meshes.back();
    if (gathered(last).blocks != last.blocks) {
      meshes.push_back(gathered(last));
    } else if (last.unknowns().size() > 1) {
      meshes.push_back(normalised(coarsened(last)));
    } else {
      return meshes;
    }
  }
}

}  // namespace jacobi
