// The messages of a halo with corners: one pack launch, one message a peer, one unpack launch.
#pragma once

#include <halocline/core/view.hpp>

#include "by_hand/traffic.hpp"
#include "job.hpp"

#include <functional>

namespace halocline::bench {

/// This rank's part of a grid in which all ranks hold the same number of cells. A 2D grid has one plane.
struct Subdomain {
  std::vector<View<double, 3>> fields;  ///< Row-major, with equal strides. Index 0 is the first owned cell.
  Index<3> cells;
  Index<3> width;
  Index<3> origin;  ///< The global index of the first owned cell.
  Index<3> global_cells;
  bool periodic = true;

  /// The owned cells, and the ghosts that an exchange fills.
  [[nodiscard]] Box<3> filled() const {
    const Box<3> ghosted{Index<3>{} - width, cells + width};
    return periodic ? ghosted : intersect(ghosted, {Index<3>{} - origin, global_cells - origin});
  }
};

/// Collective. `allocate` gives memory that outlives the result.
Traffic halo_traffic(const Job& job, const Subdomain& domain,
                     const std::function<void*(std::size_t)>& allocate);

}  // namespace halocline::bench
