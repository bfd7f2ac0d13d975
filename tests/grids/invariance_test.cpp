// Whole computations on random decompositions, against serial loops that know nothing of blocks or ghosts.
#include <cmath>
#include <unordered_map>

#include "random_ghosts.hpp"

namespace testing {
namespace {

using GridOptions = hc::detail::WideGridOptions;

// Numbers by point, and by their place in the cell.
class Sparse {
 public:
  double& operator()(const Point& at, int which) { return numbers_[key(at, which)]; }
  [[nodiscard]] double operator()(const Point& at, int which) const {
    const auto found = numbers_.find(key(at, which));
    return found == numbers_.end() ? 0 : found->second;
  }

 private:
  static std::int64_t key(const Point& at, int which) {
    std::int64_t key = which;
    for (int axis = 0; axis < hc::max_axes; ++axis) key = key * 256 + at[axis] + 64;
    return key;
  }

  std::unordered_map<std::int64_t, double> numbers_;
};

// A field's world as a serial code sees it.
struct World {
  template <int N>
  World(const hc::Grid<N>& of, const TestField& field, GhostChoices ghosts)
      : grid(hc::detail::widen(of.options())),
        blocks(of),
        own_blocks(of.blocks()),
        options(field.options),
        choices(std::move(ghosts)),
        global(grid, blocks, options, choices) {}

  struct Folded {
    Point at;
    int sign = 1;
    int beyond = -1;  // a side without a mirror, and a constant or no wall before an own one
  };

  [[nodiscard]] Edge edge(int side) const { return choices.edges[static_cast<std::size_t>(side)]; }

  // Takes a point back into the grid, through its periods and mirrors.
  [[nodiscard]] Folded fold(const Point& at, int which) const {
    Folded folded{at};
    for (int axis = 0; axis < grid.axes; ++axis) {
      const std::int64_t cells = grid.cells[axis];
      const bool staggered = options.stagger[static_cast<std::size_t>(axis)];
      const std::int64_t last = staggered ? cells : cells - 1;
      std::int64_t& x = folded.at[axis];
      if (grid.periodic[static_cast<std::size_t>(axis)]) x = (x % cells + cells) % cells;
      while (x < 0 || x > last) {
        const int side = 2 * axis + (x < 0 ? 0 : 1);
        if (edge(side) < Edge::mirror) {
          if (folded.beyond < 0 || edge(side) != Edge::own) folded.beyond = side;
          break;
        }
        const std::int64_t between = staggered || edge(side) == Edge::mirror_about_cell ? 0 : 1;
        x = x < 0 ? -x - between : 2 * last - x + between;
        folded.sign *= choices.signs[static_cast<std::size_t>(side)][static_cast<std::size_t>(which)];
      }
    }
    return folded;
  }

  GridOptions grid;
  Blocks blocks;
  int own_blocks;
  hc::FieldOptions options;
  GhostChoices choices;
  GlobalArray global;
};

// A charge in a cell that goes to a point nearby.
struct Charge {
  std::size_t block;
  Point to;
  double amount;
};

std::vector<Charge> random_charges(const World& world, std::int64_t most_layers, std::mt19937& random) {
  std::vector<Charge> charges;
  for (int left = 400; left > 0; --left) {
    Point cell;
    Point to;
    const int only = pick(random, 0, world.grid.axes - 1);
    for (int axis = 0; axis < world.grid.axes; ++axis) {
      const std::int64_t reach = axis == only || (world.grid.corners && one_in(random, 2)) ? most_layers : 0;
      const auto below = static_cast<int>(std::min(world.choices.layers.lower[axis], reach));
      const auto above = static_cast<int>(std::min(world.choices.layers.upper[axis], reach));
      cell[axis] = pick(random, 0, static_cast<int>(world.grid.cells[axis]) - 1);
      to[axis] = cell[axis] + pick(random, -below,
                                   above + (world.options.stagger[static_cast<std::size_t>(axis)] ? 1 : 0));
    }
    const double amount = pick(random, 1, 999);
    for (std::size_t block = 0; block < world.blocks.all.size(); ++block) {
      if (world.blocks.all[block].contains(cell)) charges.push_back({block, to, amount});
    }
  }
  return charges;
}

// Amounts that are not whole make sums whose bits depend on their order. Those are only compared among the
// holders of each point.
void check_deposit(const World& world, const TestField& field, hc::Halo& halo, std::mt19937& random) {
  const OwnStreams streams(halo.comm());
  hc::Selection selection;
  if (one_in(random, 3))
    selection.layers = pick(random, 0, static_cast<int>(std::min<std::int64_t>(world.grid.halo.lower[0], 1)));
  const std::vector<Charge> charges = random_charges(world, selection.layers.value_or(9), random);
  const hc::Op extreme = one_in(random, 2) ? hc::Op::min : hc::Op::max;
  for (const auto& turn : {std::pair(hc::Op::sum, 1.0), std::pair(hc::Op::sum, 0.1),
                           std::pair(extreme, extreme == hc::Op::min ? -1.0 : 1.0)}) {
    const hc::Op op = turn.first;
    const double unit = turn.second;
    const auto add = [&](double& to, double more) {
      to = op == hc::Op::sum ? to + more : op == hc::Op::min ? std::min(to, more) : std::max(to, more);
    };
    Sparse serial;
    std::vector<Sparse> by_block(world.blocks.all.size());
    for (const auto& [block, to, amount] : charges) {
      for (int which = 0; which < field.numbers(); ++which) {
        add(by_block[block](to, which), unit * (amount + which));
        const World::Folded folded = world.fold(to, which);
        if (folded.beyond < 0 || world.edge(folded.beyond) == Edge::own)
          add(serial(folded.at, which), folded.sign * unit * (amount + which));
      }
    }
    const TestField::Contents deposited = [&](int block, const Point& at, int which) {
      const Sparse& own = by_block[world.blocks.first + static_cast<std::size_t>(block)];
      return own(at + world.blocks.own(block).begin, which);
    };
    field.fill(streams, deposited);
    halo.accumulate(streams, op, {field.field()}, selection);

    // The largest value of each number, and of its negative.
    std::vector<double> extremes(2 * world.global.size() * static_cast<std::size_t>(field.numbers()), -1e300);
    field.read(streams, [&](int block, const Point& at, int which, double got) {
      const Point global = at + world.blocks.own(block).begin;
      const bool is_held = world.global.held_by(world.blocks.own(block)).contains(global);
      const double wanted = is_held ? std::as_const(serial)(world.global.canonical(global), which)
                                    : deposited(block, at, which);
      if (std::abs(got - wanted) > (unit == 0.1 ? 0.05 : 0))
        FAIL("block " << block << " has " << got << " for " << wanted << " at " << to_string(at));
      if (!is_held) return;
      const std::size_t i = 2 * (static_cast<std::size_t>(which) * world.global.size() +
                                 world.global.position(world.global.canonical(global)));
      extremes[i] = std::max(extremes[i], got);
      extremes[i + 1] = std::max(extremes[i + 1], -got);
    });
    MPI_Allreduce(MPI_IN_PLACE, extremes.data(), static_cast<int>(extremes.size()), MPI_DOUBLE, MPI_MAX,
                  MPI_COMM_WORLD);
    for (std::size_t i = 0; i < extremes.size(); i += 2) {
      if (extremes[i] > -extremes[i + 1])
        FAIL("the holders of a point differ by " << extremes[i] + extremes[i + 1]);
    }
  }
}

// Steps of a star of whole weights, which is lopsided unless the mirror images are to be computed.
class DeepRun {
 public:
  DeepRun(const World& world, int numbers, int radius, bool refills)
      : world_(world), numbers_(numbers), radius_(radius), refills_(refills) {}

  void check(hc::Halo& halo, const TestField* u, const TestField* next, int depth) const {
    const OwnStreams streams(halo.comm());
    const TestField::Contents start = [&](int block, const Point& at, int which) {
      const Points& cells = world_.blocks.own(block);
      const Point global = at + cells.begin;
      return world_.global.held_by(cells).contains(global)
                 ? number_at(world_.global.canonical(global), which, 0)
                 : kept;
    };
    u->fill(streams, start);
    next->fill(streams, start);
    const int steps = depth + 2;
    for (int step = 0; step < steps; ++step) {
      const int substep = step % depth;
      if (substep == 0 || refills_) halo.exchange(streams, {u->field()}, {.walls_only = substep > 0});
      const std::vector<Sparse> old = fetch(*u, streams);
      const std::vector<Sparse> stale = fetch(*next, streams);
      std::vector<Points> valid;
      for (int block = 0; block < world_.own_blocks; ++block)
        valid.push_back(u->valid(substep, radius_, block));
      next->fill(streams, [&](int block, const Point& at, int which) {
        const auto b = static_cast<std::size_t>(block);
        return valid[b].contains(at) ? star(at, [&](const Point& near) { return old[b](near, which); })
                                     : stale[b](at, which);
      });
      std::swap(u, next);
    }
    const Sparse serial = serial_run(steps);
    u->read(streams, [&](int block, const Point& at, int which, double got) {
      if (!u->boxes(block).local.contains(at)) return;
      const double wanted = serial(at + world_.blocks.own(block).begin, which);
      if (got != wanted)
        FAIL("block " << block << " has " << got << " for " << wanted << " at " << to_string(at));
    });
  }

 private:
  // In gaps, and beyond edges without a wall.
  static constexpr double kept = 7;

  template <class Read>
  [[nodiscard]] double star(const Point& at, const Read& read) const {
    double sum = -read(at);
    for (int axis = 0; axis < world_.grid.axes; ++axis) {
      Point offset;
      offset[axis] = radius_;
      sum += read(at - offset) + (refills_ ? 2 : 1) * read(at + offset);
    }
    return sum;
  }

  [[nodiscard]] std::vector<Sparse> fetch(const TestField& field, const OwnStreams& streams) const {
    std::vector<Sparse> blocks(static_cast<std::size_t>(world_.own_blocks));
    field.read(streams, [&](int block, const Point& at, int which, double got) {
      blocks[static_cast<std::size_t>(block)](at, which) = got;
    });
    return blocks;
  }

  [[nodiscard]] double read_serial(const Sparse& field, const Point& at, int which) const {
    const auto [inside, sign, beyond] = world_.fold(at, which);
    if (beyond < 0) return world_.global.is_held(inside) ? sign * field(inside, which) : kept;
    if (world_.edge(beyond) == Edge::none) return kept;
    if (world_.edge(beyond) == Edge::own) return number_at(inside, which, 0);
    return sign * world_.choices.constants[static_cast<std::size_t>(beyond)][static_cast<std::size_t>(which)];
  }

  [[nodiscard]] Sparse serial_run(int steps) const {
    Sparse field;
    for (int step = 0; step <= steps; ++step) {
      const Sparse old = field;
      each_point(points_of({{}, world_.grid.cells}, world_.options), [&](const Point& at) {
        for (int which = 0; which < numbers_; ++which) {
          field(at, which) = step == 0
                                 ? number_at(world_.global.canonical(at), which, 0)
                                 : star(at, [&](const Point& near) { return read_serial(old, near, which); });
        }
      });
    }
    return field;
  }

  const World& world_;
  int numbers_;
  int radius_;
  bool refills_;
};

// Mirrors on all sides, of the kinds whose images a symmetric stencil computes.
void keep_only_mirrors(GhostChoices& choices, const GridOptions& grid, const hc::FieldOptions& field) {
  for (std::size_t side = 0; side < 2 * static_cast<std::size_t>(grid.axes); ++side) {
    if (grid.periodic[side / 2]) continue;
    choices.edges[side] = std::max(choices.edges[side], Edge::mirror);
    if (field.stagger[side / 2] || choices.edges[side] == Edge::mirror_about_cell)
      std::ranges::fill(choices.signs[side], 1);
  }
}

// A regrid, and then the exchange that gives the new blocks their ghosts.
void check_regrid(const World& from, const TestField& source, const World& to, const TestField& target,
                  hc::Redistribution& regrid, hc::Halo& halo) {
  const OwnStreams streams(halo.comm());
  const auto numbered = [](const World& world, int salt) {
    return [&world, salt](int block, const Point& at, int which) {
      const Point global = at + world.blocks.own(block).begin;
      return world.global.held_by(world.blocks.own(block)).contains(global)
                 ? number_at(world.global.canonical(global), which, salt)
                 : 0.5;
    };
  };
  source.fill(streams, numbered(from, 1));
  target.fill(streams, numbered(to, 2));
  regrid.exchange(streams, {source.field()}, {target.field()});
  halo.exchange(streams, {target.field()});
  const Points inside = points_of({{}, to.grid.cells}, to.options);
  const auto serial = [&](const Point& at, int which) {
    return number_at(to.global.canonical(at), which, inside.contains(at) && from.global.is_held(at) ? 1 : 2);
  };
  target.expect(streams, [&](int block, const Point& at, int which) {
    const Points& cells = to.blocks.own(block);
    if (to.global.held_by(cells).contains(at + cells.begin)) return serial(at + cells.begin, which);
    const GlobalArray::Entry* ghost =
        to.global.source_of(cells, at + cells.begin, which / target.in_element, 9);
    if (ghost == nullptr) return 0.5;
    return to.global.sign_of(*ghost, which) *
           (ghost->constant < 0
                ? serial(ghost->origin, which)
                : to.choices
                      .constants[static_cast<std::size_t>(ghost->constant)][static_cast<std::size_t>(which)]);
  });
}

struct Walker {
  std::int64_t id;
  Point cell;

  friend bool operator==(const Walker&, const Walker&) = default;
};

// Walkers wrap at periods, bounce off walls, and are lost in gaps. `boxes` go by rank.
void check_walk(const hc::Communicator& comm, const GridOptions& grid,
                const std::vector<std::vector<Points>>& boxes, hc::Transport transport,
                std::mt19937& random) {
  const auto owner_of = [&](const Walker& walker) {
    const auto holds = [&](const Points& box) { return box.contains(walker.cell); };
    const auto found =
        std::ranges::find_if(boxes, [&](const auto& list) { return std::ranges::any_of(list, holds); });
    return found == boxes.end() ? hc::discard : static_cast<int>(found - boxes.begin());
  };
  const auto walk = [&](Walker& walker, int step) {
    for (int axis = 0; axis < grid.axes; ++axis) {
      const std::int64_t cells = grid.cells[axis];
      const std::int64_t x =
          (walker.cell[axis] + static_cast<std::int64_t>(mix(walker.id, step, axis) % 7) + 6 * cells - 3) %
          (2 * cells);
      walker.cell[axis] = x < cells                                       ? x
                          : grid.periodic[static_cast<std::size_t>(axis)] ? x - cells
                                                                          : 2 * cells - 1 - x;
    }
  };
  std::vector<Walker> serial(static_cast<std::size_t>(pick(random, 0, 60)));
  const auto ranks = static_cast<std::size_t>(comm.local_size());
  std::vector<std::vector<Walker>> own(ranks);
  for (std::size_t id = 0; id < serial.size(); ++id) {
    serial[id].id = static_cast<std::int64_t>(id);
    for (int axis = 0; axis < grid.axes; ++axis)
      serial[id].cell[axis] = pick(random, 0, static_cast<int>(grid.cells[axis]) - 1);
    const int local = pick(random, 0, comm.size() - 1) - comm.rank(0);
    if (local >= 0 && local < comm.local_size()) own[static_cast<std::size_t>(local)].push_back(serial[id]);
  }
  const OwnStreams streams(comm);
  std::optional<hc::Migration<Walker>> migration;
  for (int step = 0; step < 3; ++step) {
    for (Walker& walker : serial) walk(walker, step);
    std::erase_if(serial, [&](const Walker& walker) { return owner_of(walker) == hc::discard; });
    std::vector<std::vector<int>> destinations(ranks);
    std::vector<hc::Buffer<Walker>> buffers;
    for (std::size_t local = 0; local < ranks; ++local) {
      for (Walker& walker : own[local]) {
        walk(walker, step);
        destinations[local].push_back(owner_of(walker));
      }
      buffers.emplace_back(comm.device(static_cast<int>(local)))
          .assign(streams[static_cast<int>(local)], own[local]);
    }
    if (migration) migration->replan(destinations);
    if (!migration) migration.emplace(comm, destinations, hc::PlanOptions{.transport = transport});
    migration->exchange(streams, buffers);
    comm.synchronize(streams);
    for (int local = 0; local < comm.local_size(); ++local) {
      std::vector<Walker>& arrived = own[static_cast<std::size_t>(local)];
      arrived = buffers[static_cast<std::size_t>(local)].to_host(streams[local]);
      std::vector<Walker> wanted = serial;
      std::erase_if(wanted, [&](const Walker& walker) { return owner_of(walker) != comm.rank(local); });
      REQUIRE(std::ranges::is_permutation(arrived, wanted));
    }
  }
}

}  // namespace

TEST_CASE("A deposit is that of a serial loop, with the same bits on each holder of a point",
          "[invariance]") {
  const hc::Transport transport = each_transport();
  for_each_seed([&]<int N>(const hc::Communicator& comm, std::mt19937& random) {
    if constexpr (N <= 4) {
      const hc::Grid<N> grid = random_grid(comm, random_options<N>(random), random);
      hc::FieldOptions options = random_field_options(random, N);
      options.stagger[0] = options.stagger[0] || one_in(random, 2);
      const bool as_vectors = one_in(random, 5);
      const TestField field(grid, options, as_vectors, static_cast<Storage>(pick(random, 0, 2)));
      GhostChoices choices = random_choices(random, hc::detail::widen(grid.options()), field);
      choices.velocities.clear();
      hc::Halo halo(grid, {field.with(ghost_options_of(choices, N, field))},
                    {.transport = transport, .reverse = true});
      check_deposit(World(grid, field, choices), field, halo, random);
    }
  });
}

TEST_CASE("A deep-halo run is that of a serial loop", "[invariance]") {
  const hc::Transport transport = each_transport();
  for_each_seed([&]<int N>(const hc::Communicator& comm, std::mt19937& random) {
    if constexpr (N <= 3) {
      hc::GridOptions<N> options = random_options<N>(random);
      options.corners = true;
      options.walls = !one_in(random, 5);
      for (int axis = 0; axis < N; ++axis) {
        options.halo.lower[axis] = pick(random, 2, N == 3 ? 2 : 5);
        options.halo.upper[axis] = pick(random, 2, N == 3 ? 3 : 5);
      }
      const hc::Grid<N> grid = random_grid(comm, options, random);
      hc::FieldOptions field_options = random_field_options(random, N);
      if (N == 3) field_options.components = {};
      const TestField u(grid, field_options, false, Storage::library);
      const TestField next(grid, field_options, false, Storage::library);
      GhostChoices choices = random_choices(random, hc::detail::widen(options), u, true);
      const bool refills = options.walls && !one_in(random, 3);
      if (!refills) keep_only_mirrors(choices, hc::detail::widen(options), field_options);
      if (!options.walls) choices.edges = {};
      hc::Halo halo(grid, {u.with(ghost_options_of(choices, N, u))}, {.transport = transport});
      const int radius = !grid.options().gaps && one_in(random, 4) ? 2 : 1;
      const World world(grid, u, choices);
      DeepRun(world, u.numbers(), radius, refills).check(halo, &u, &next, std::min(grid.depth(radius), 5));
    }
  });
}

TEST_CASE("A regrid and an exchange give the points and ghosts of a serial array", "[invariance]") {
  const hc::Transport transport = each_transport();
  for_each_seed([&]<int N>(const hc::Communicator& comm, std::mt19937& random) {
    if constexpr (N <= 3) {
      const hc::GridOptions<N> options = random_options<N>(random);
      const hc::Grid<N> from = random_grid(comm, options, random);
      const hc::Grid<N> to = random_grid(comm, options, random);
      const hc::FieldOptions field_options = random_field_options(random, N);
      const TestField source(from, field_options, false, Storage::library);
      const TestField target(to, field_options, false, Storage::library);
      const GhostChoices choices = random_choices(random, hc::detail::widen(options), target);
      hc::Redistribution regrid(from, {source.field()}, to, {target.field()}, {.transport = transport});
      hc::Halo halo(to, {target.with(ghost_options_of(choices, N, target))}, {.transport = transport});
      check_regrid(World(from, source, {}), source, World(to, target, choices), target, regrid, halo);
    }
  });
}

TEST_CASE("Migrations among the blocks of a grid keep the particles of a serial loop", "[invariance]") {
  const hc::Transport transport = each_transport();
  for_each_seed([&]<int N>(const hc::Communicator& comm, std::mt19937& random) {
    if constexpr (N <= 2) {
      const hc::Grid<N> grid = random_grid(comm, random_options<N>(random), random);
      std::vector<std::vector<Points>> boxes(static_cast<std::size_t>(comm.size()));
      for (int rank = 0; rank < comm.size(); ++rank) {
        for (const hc::Box<N>& box : grid.boxes_of(rank))
          boxes[static_cast<std::size_t>(rank)].push_back(hc::detail::widen(box));
      }
      check_walk(comm, hc::detail::widen(grid.options()), boxes, transport, random);
    }
  });
}

}  // namespace testing
