// A V-cycle. Each step computes a field and fills its ghosts in one call.
#pragma once

#include <halocline/halocline.hpp>

#include <algorithm>
#include <deque>
#include <memory>
#include <string>

#include "jacobi/multigrid/cells.hpp"
#include "jacobi/multigrid/meshes.hpp"

namespace jacobi {

/// `make(local)` for each rank of this process.
template <class Make>
auto for_each_rank(const hc::Communicator& comm, Make make) {
  std::vector<decltype(make(0))> all;
  all.reserve(comm.local_size());
  for (int local = 0; local < comm.local_size(); ++local) all.push_back(make(local));
  return all;
}

template <class T>
struct Level {
  /// Collective. Restrict reads two points before a block, and one after it.
  Level(const hc::Communicator& comm, const Mesh& shape, const std::vector<hc::Box<2>>& boxes,
        const std::string& name)
      : mesh(shape),
        grid(comm,
             {.cells = mesh.points(),
              .halo = {{2, 2}, {1, 1}},
              .periodic = {mesh.periodic, false},
              .corners = true},
             boxes),
        b(grid),
        x(grid),
        spare(grid),
        halo(grid, x, {.name = name}) {}

  [[nodiscard]] hc::Box<2> unknowns(int local) const {
    return mesh.unknowns().shifted(hc::Index<2>{} - grid.owned(local).begin);
  }

  template <class Real = T>
  [[nodiscard]] Stencil<Real> stencil(int local) const {
    return {unknowns(local), static_cast<Real>(mesh.weights[0]), static_cast<Real>(mesh.weights[1])};
  }

  Mesh mesh;
  hc::Grid<2> grid;
  hc::Field<T, 2> b;
  hc::Field<T, 2> x;
  hc::Field<T, 2> spare;
  hc::Halo halo;
  // Only where the next level is this one on fewer ranks.
  std::unique_ptr<hc::Redistribution> gather;
  std::unique_ptr<hc::Redistribution> scatter;
};

template <class T>
class Cycle {
 public:
  /// Collective. The finest level has the blocks of `grid`.
  Cycle(const Problem& problem, const hc::Grid<2>& grid, const hc::Streams& streams)
      : comm_(grid.comm()), streams_(streams) {
    for (const Mesh& mesh : meshes_for(problem, {grid.options().ranks[0], grid.options().ranks[1]})) {
      Level<T>* const finer = levels_.empty() ? nullptr : &levels_.back();
      const auto box = [&](int local) {
        return finer ? mesh.box_of(comm_.rank(local), finer->mesh, finer->grid.owned(local))
                     : grid.owned(local);
      };
      const std::string name = "level " + std::to_string(levels_.size());
      Level<T>& level = levels_.emplace_back(comm_, mesh, for_each_rank(comm_, box), name);
      if (!finer || finer->mesh.blocks == mesh.blocks) continue;
      finer->gather = redistribution(finer->grid, finer->b, level.grid, level.b, "to " + name);
      finer->scatter = redistribution(level.grid, level.x, finer->grid, finer->x, "from " + name);
    }
  }

  [[nodiscard]] Level<T>& finest() { return levels_.front(); }

  [[nodiscard]] bool capturable() const {
    return std::all_of(levels_.begin(), levels_.end(), [](const Level<T>& level) {
      return level.halo.info().capturable &&
             (!level.gather || (level.gather->info().capturable && level.scatter->info().capturable));
    });
  }

  /// Queues x = about A^-1 b on the finest level. b comes with its ghosts, and so does x.
  void queue() {
    for (std::size_t i = 1; i < levels_.size(); ++i) descend(levels_[i - 1], levels_[i]);
    Level<T>& last = levels_.back();
    sweep(last, last.x, last.b, 1, 0);  // A is 1
    for (std::size_t i = levels_.size() - 1; i > 0; --i) ascend(levels_[i - 1], levels_[i]);
  }

 private:
  // Chebyshev's two steps for the eigenvalues from 0.4 to 2, which a coarser mesh cannot represent.
  static constexpr double gentle = 0.566;
  static constexpr double strong = 1.577;

  static std::unique_ptr<hc::Redistribution> redistribution(const hc::Grid<2>& from_grid,
                                                            hc::Field<T, 2>& from, const hc::Grid<2>& to_grid,
                                                            hc::Field<T, 2>& to, const std::string& name) {
    return std::make_unique<hc::Redistribution>(from_grid, std::vector<hc::AnyField>{from}, to_grid,
                                                std::vector<hc::AnyField>{to}, hc::PlanOptions{.name = name});
  }

  static Interpolation interpolation(const Level<T>& fine, const Level<T>& coarse, int local, int axis) {
    const double ratio =
        static_cast<double>(coarse.mesh.intervals[axis]) / static_cast<double>(fine.mesh.intervals[axis]);
    return {fine.grid.owned(local).begin[axis], coarse.grid.owned(local).begin[axis], ratio,
            ratio < 1 ? 1 : 0};
  }

  template <class Make>
  void update(Level<T>& level, hc::Field<T, 2>& field, Make make) {
    level.halo.update(streams_, field, for_each_rank(comm_, make));
  }

  void descend(Level<T>& level, Level<T>& next) {
    if (level.gather) {
      level.gather->exchange(streams_, level.b, next.b);
      return next.halo.exchange(streams_, next.b);
    }
    // Two sweeps from zero at once, of which the first gives gentle * b.
    sweep(level, level.x, level.b, gentle + strong - gentle * strong, gentle * strong);
    sweep(level, level.spare, level.x, 0, 1);
    update(next, next.b, [&](int local) {
      const Interpolation down = interpolation(level, next, local, 0);
      const Interpolation across = interpolation(level, next, local, 1);
      return Restrict<T>{next.unknowns(local), down, across, level.spare.view(local),
                         next.mesh.scale * down.ratio * across.ratio};
    });
  }

  void ascend(Level<T>& level, Level<T>& next) {
    if (level.scatter) {
      level.scatter->exchange(streams_, next.x, level.x);
      return level.halo.exchange(streams_, level.x);
    }
    update(level, level.x, [&](int local) {
      return Correct<T>{level.unknowns(local), interpolation(level, next, local, 0),
                        interpolation(level, next, local, 1), next.x.view(local)};
    });
    sweep(level, level.spare, level.x, 1, gentle);
    sweep(level, level.x, level.spare, 1, strong);
  }

  void sweep(Level<T>& level, hc::Field<T, 2>& to, const hc::Field<T, 2>& from, double keep, double step) {
    update(level, to, [&](int local) {
      return Sweep<T>{level.stencil(local), from.view(local), level.b.view(local), static_cast<T>(keep),
                      static_cast<T>(step)};
    });
  }

  hc::Communicator comm_;
  hc::Streams streams_;
  std::deque<Level<T>> levels_;
};

}  // namespace jacobi
