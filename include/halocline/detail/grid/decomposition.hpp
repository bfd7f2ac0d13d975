// Which rank owns which cells. Pure arithmetic, so the blocks of any number of ranks can be examined in one
// process.
#pragma once

#include <halocline/detail/grid/any_axes.hpp>
#include <halocline/detail/grid/node_tiles.hpp>

#include <vector>

namespace halocline::detail {

// A block, or its image across a periodic edge.
struct Neighbour {
  int rank = 0;
  AnyIndex wraps{};  // -1, 0 or 1 lengths of the grid on each axis
  AnyBox box{};      // of the image
};

std::string describe(const AnyGridOptions& options);

class Decomposition {
 public:
  // A lattice of blocks whose sizes differ by one cell at most. Ranks count through it with the last axis
  // fastest, as those of MPI_Cart_create do.
  Decomposition(const AnyGridOptions& options, int ranks);
  // Any boxes that tile the grid, one for each rank.
  Decomposition(const AnyGridOptions& options, std::vector<AnyBox> boxes);

  // Gives the blocks of a lattice to other ranks; without tiles, to those of the row-major numbering.
  void renumber(std::optional<NodeTiles> tiles) { tiles_ = std::move(tiles); }

  [[nodiscard]] const AnyGridOptions& options() const { return options_; }
  [[nodiscard]] AnyBox box(int rank) const;
  [[nodiscard]] bool is_divided(int axis) const;

  // The blocks and images that lie within the halo's width of the block of `rank`. Where cuts do not line up,
  // a corner's ghosts may belong to a block that does not touch it.
  [[nodiscard]] std::vector<Neighbour> neighbours(int rank) const;

  // Throws unless the neighbours of `rank` can fill its ghosts.
  void check(int rank) const;

 private:
  [[nodiscard]] AnyBox whole() const { return {{}, options_.cells}; }
  [[nodiscard]] int blocks(int axis) const { return options_.ranks[static_cast<std::size_t>(axis)]; }
  [[nodiscard]] bool periodic(int axis) const { return options_.periodic[static_cast<std::size_t>(axis)]; }
  [[nodiscard]] AnyIndex coordinates(int rank) const;
  [[nodiscard]] int rank_at(const AnyIndex& block) const;
  [[nodiscard]] double traffic(const std::array<int, max_axes>& lattice) const;
  [[nodiscard]] std::array<int, max_axes> choose_lattice(int ranks) const;

  AnyGridOptions options_;
  std::vector<AnyBox> boxes_;  // empty for a lattice
  std::optional<NodeTiles> tiles_;
};

}  // namespace halocline::detail

#if HALOCLINE_DEFINITIONS
#include <halocline/detail/grid/decomposition_definitions.hpp>
#endif
