// Which rank owns which cells. Pure arithmetic, so the blocks of any number of ranks can be examined in one
// process.
#pragma once

#include <halocline/patterns/grid_options.hpp>

#include <algorithm>
#include <vector>

namespace halocline::detail {

// A block, or its image across a periodic edge.
template <int N>
struct Neighbour {
  int rank = 0;
  Index<N> wraps{};  // -1, 0 or 1 lengths of the grid on each axis
  Box<N> box{};      // of the image
};

// Calls `visit` with each of the 3^N combinations of -1, 0 and 1.
template <int N, class Visit>
void for_each_direction(Visit visit) {
  for (int code = 0; code < (N == 1 ? 3 : N == 2 ? 9 : 27); ++code) {
    Index<N> direction;
    for (int axis = 0, rest = code; axis < N; ++axis, rest /= 3) direction[axis] = rest % 3 - 1;
    visit(direction);
  }
}

template <int N>
class Decomposition {
 public:
  // A lattice of blocks whose sizes differ by one cell at most. Ranks count through it with the last axis
  // fastest, as those of MPI_Cart_create do.
  [[gnu::noinline]] Decomposition(const GridOptions<N>& options, int ranks) : options_(checked(options)) {
    options_.ranks = choose_lattice(ranks);
  }

  // Any boxes that tile the grid, one for each rank.
  [[gnu::noinline]] Decomposition(const GridOptions<N>& options, std::vector<Box<N>> boxes)
      : options_(checked(options)), boxes_(std::move(boxes)) {
    std::int64_t cells = 0;
    for (std::size_t rank = 0; rank < boxes_.size(); ++rank) {
      const Box<N>& box = boxes_[rank];
      if (box.empty()) misuse("rank ", rank, " owns no cell: its box is ", to_string(box));
      if (intersect(box, whole()) != box)
        misuse("rank ", rank, " owns ", to_string(box), ", which is not inside the grid's ",
               to_string(options_.cells), " cells");
      cells += box.size();
    }
    if (cells < whole().size())
      misuse("the ranks' boxes leave gaps: they hold ", cells, " of the grid's ", whole().size(), " cells");
  }

  [[nodiscard]] const GridOptions<N>& options() const { return options_; }
  [[nodiscard]] Box<N> whole() const { return {{}, options_.cells}; }

  [[nodiscard]] Box<N> box(int rank) const {
    if (!boxes_.empty()) return boxes_[static_cast<std::size_t>(rank)];
    const Index<N> at = coordinates(rank);
    Box<N> result;
    for (int axis = 0; axis < N; ++axis) {
      result.begin[axis] = cut(axis, at[axis]);
      result.end[axis] = cut(axis, at[axis] + 1);
    }
    return result;
  }

  [[nodiscard]] bool is_divided(int axis) const {
    if (boxes_.empty()) return blocks(axis) > 1;
    return std::any_of(boxes_.begin(), boxes_.end(), [&](const Box<N>& box) { return box.begin[axis] > 0; });
  }

  // The blocks and images that touch the block of `rank`, at a face, an edge or a corner.
  [[nodiscard]] std::vector<Neighbour<N>> neighbours(int rank) const {
    std::vector<Neighbour<N>> found;
    const Box<N> around = with_ghosts(box(rank), Widths<N>(1));
    const auto consider = [&](int other, const Index<N>& wraps) {
      Index<N> shift;
      for (int axis = 0; axis < N; ++axis) {
        if (wraps[axis] != 0 && !periodic(axis)) return;
        shift[axis] = wraps[axis] * options_.cells[axis];
      }
      const Box<N> image = box(other).shifted(shift);
      if ((other != rank || wraps != Index<N>{}) && !intersect(image, around).empty())
        found.push_back({other, wraps, image});
    };
    for_each_direction<N>([&](const Index<N>& direction) {
      for (int other = 0; other < static_cast<int>(boxes_.size()); ++other) consider(other, direction);
      if (!boxes_.empty()) return;
      const Index<N> at = coordinates(rank) + direction;
      Index<N> wraps;
      std::int64_t other = 0;
      for (int axis = 0; axis < N; ++axis) {
        wraps[axis] = at[axis] < 0 ? -1 : at[axis] / blocks(axis);
        other = other * blocks(axis) + at[axis] - wraps[axis] * blocks(axis);
      }
      consider(static_cast<int>(other), wraps);
    });
    return found;
  }

  // Throws unless the neighbours of `rank` can fill its ghosts.
  [[gnu::noinline]] void check(int rank) const {
    const Box<N> own = box(rank);
    for (const auto& [other, wraps, image] : neighbours(rank)) {
      if (!intersect(own, image).empty()) {
        misuse("the boxes of rank ", rank, ", ", to_string(own), ", and rank ", other, ", ", to_string(image),
               ", overlap");
      }
      for (int axis = 0; axis < N; ++axis) {
        const std::int64_t width = image.end[axis] == own.begin[axis]   ? options_.halo.lower[axis]
                                   : image.begin[axis] == own.end[axis] ? options_.halo.upper[axis]
                                                                        : 0;
        if (width <= image.extent(axis)) continue;
        misuse("the halo of rank ", rank, " is ", width, " cells wide on axis ", axis,
               ", wider than the block of its neighbour, rank ", other, ", which has ", image.extent(axis),
               ": use fewer ranks on that axis, or a narrower halo");
      }
    }
  }

  // The place of `rank` in the lattice.
  [[nodiscard]] Index<N> coordinates(int rank) const {
    Index<N> at;
    for (int axis = N - 1; axis >= 0; --axis) {
      at[axis] = rank % blocks(axis);
      rank /= blocks(axis);
    }
    return at;
  }

 private:
  static GridOptions<N> checked(const GridOptions<N>& options) {
    std::int64_t cells = 1;
    for (int axis = 0; axis < N; ++axis) {
      if (options.cells[axis] < 1)
        misuse("a grid needs at least one cell on each axis, but has ", to_string(options.cells));
      if (options.halo.lower[axis] < 0 || options.halo.upper[axis] < 0 ||
          options.ranks[static_cast<std::size_t>(axis)] < 0) {
        misuse("a grid's halo and ranks cannot be negative: ", describe(options));
      }
      cells = checked_product(cells, options.cells[axis]);
    }
    return options;
  }

  [[nodiscard]] int blocks(int axis) const { return options_.ranks[static_cast<std::size_t>(axis)]; }
  [[nodiscard]] bool periodic(int axis) const { return options_.periodic[static_cast<std::size_t>(axis)]; }

  // The first blocks take the cells that are left over.
  [[nodiscard]] std::int64_t cut(int axis, std::int64_t block) const {
    return block * (options_.cells[axis] / blocks(axis)) +
           std::min(block, options_.cells[axis] % blocks(axis));
  }

  // Ghost cells that a block gets from other ranks, or a negative number for a lattice that cannot be.
  [[nodiscard]] double traffic(const std::array<int, N>& lattice) const {
    // Faces across the contiguous axis are slower to pack, which breaks ties.
    constexpr double strided = 1.01;
    constexpr double too_thin = 1e30;
    double total = 0;
    for (int axis = 0; axis < N; ++axis) {
      const int count = lattice[static_cast<std::size_t>(axis)];
      if ((blocks(axis) != 0 && blocks(axis) != count) || count > options_.cells[axis]) return -1;
      if (count == 1) continue;
      if (options_.cells[axis] / count < std::max(options_.halo.lower[axis], options_.halo.upper[axis]))
        total += too_thin;
      const auto layers = static_cast<double>(options_.halo.lower[axis] + options_.halo.upper[axis]);
      total += layers * (count - (periodic(axis) ? 0 : 1)) / static_cast<double>(options_.cells[axis]) *
               (axis == axis_by_speed<N>(options_.order, 0) ? strided : 1);
    }
    return total;
  }

  [[nodiscard]] std::array<int, N> choose_lattice(int ranks) const {
    std::vector<int> divisors;
    for (int divisor = 1; divisor <= ranks / divisor; ++divisor) {
      if (ranks % divisor == 0) divisors.insert(divisors.end(), {ranks / divisor, divisor});
    }
    std::array<int, N> best{};
    double least = -1;
    for (const int first : divisors) {
      for (const int second : divisors) {
        if (ranks / first % second != 0) continue;
        const std::array<int, 3> factors{first, second, ranks / first / second};
        if (std::any_of(factors.begin() + N, factors.end(), [](int factor) { return factor != 1; })) continue;
        std::array<int, N> lattice{};
        std::copy_n(factors.begin(), N, lattice.begin());
        const double cost = traffic(lattice);
        if (cost >= 0 && (least < 0 || cost < least)) {
          least = cost;
          best = lattice;
        }
      }
    }
    if (least < 0) {
      misuse("cannot divide ", to_string(options_.cells), " cells among ", ranks, " ranks as (",
             join(options_.ranks), ") blocks, 0 meaning any: the blocks must multiply to ", ranks,
             ", and each needs a cell");
    }
    return best;
  }

  GridOptions<N> options_;
  std::vector<Box<N>> boxes_;  // empty for a lattice
};

}  // namespace halocline::detail
