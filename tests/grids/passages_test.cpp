// Redistributions onto patches, with their ghosts, that copy or add in either direction, against a global
// array.
#include <map>
#include <numeric>

#include "test_field.hpp"

namespace testing {
namespace {

// Up to four boxes on each rank, anywhere in the grid.
template <int N>
hc::Grid<N> random_patches(const hc::Communicator& comm, hc::GridOptions<N> options, std::mt19937& random) {
  std::vector<std::vector<hc::Box<N>>> lists(static_cast<std::size_t>(comm.size()));
  for (std::vector<hc::Box<N>>& list : lists) {
    list.resize(static_cast<std::size_t>(pick(random, 0, 4)));
    for (hc::Box<N>& box : list) {
      for (int axis = 0; axis < N; ++axis) {
        box.begin[axis] = pick(random, 0, static_cast<int>(options.cells[axis]) - 1);
        box.end[axis] =
            pick(random, static_cast<int>(box.begin[axis]) + 1, static_cast<int>(options.cells[axis]));
      }
    }
  }
  options.gaps = true;
  return hc::Grid<N>::from_boxes(
      comm, options,
      std::vector(lists.begin() + comm.rank(0), lists.begin() + comm.rank(0) + comm.local_size()));
}

// A source and a target, of which every rank knows all values.
class Pair {
 public:
  template <int N>
  Pair(const hc::Grid<N>& from, const hc::Grid<N>& to, const std::array<int, std::size_t{N}>& axes,
       std::mt19937& random)
      : from_grid_(hc::detail::widen(from.options())),
        to_grid_(hc::detail::widen(to.options())),
        from_(from),
        to_(to),
        axes_(axes.begin(), axes.end()) {
    // The periods of the target do not count.
    for (std::size_t axis = 0; axis < axes_.size(); ++axis)
      to_grid_.periodic[axis] = from_grid_.periodic[static_cast<std::size_t>(axes_[axis])];
    const hc::FieldOptions options = random_field_options(random, N);
    hc::FieldOptions turned{
        .components = (one_in(random, 2) ? hc::planar : hc::interleaved)(options.components.count())};
    std::vector<std::int64_t> sides[2];
    for (int axis = 0; axis < N; ++axis) {
      turned.stagger[static_cast<std::size_t>(axis)] =
          options.stagger[static_cast<std::size_t>(axes_[static_cast<std::size_t>(axis)])];
      sides[0].push_back(layers_.lower[axis] = pick(random, 0, static_cast<int>(to_grid_.halo.lower[axis])));
      sides[1].push_back(layers_.upper[axis] = pick(random, 0, static_cast<int>(to_grid_.halo.upper[axis])));
    }
    ghosts.layers = {sides[0], sides[1]};
    const bool as_vectors = one_in(random, 3);
    source.emplace(from, options, as_vectors, static_cast<Storage>(pick(random, 0, 2)));
    target.emplace(to, turned, as_vectors, static_cast<Storage>(pick(random, 0, 2)));
  }

  [[nodiscard]] bool patches_overlap() const {
    for (const Points& one : to_.all) {
      if (std::ranges::count_if(to_.all,
                                [&](const Points& other) { return !intersect(one, other).empty(); }) > 1)
        return true;
    }
    return false;
  }

  // For a sum backwards, each target block has values of its own. Otherwise holders of a point agree.
  void fill(const OwnStreams& streams, const hc::Passage& passage, int salt) {
    salt_ = salt;
    differ_ = passage.op && passage.backwards;
    source->fill(streams, [&](int block, const Point& at, int which) {
      return in_source(from_.own(block), at, which);
    });
    target->fill(streams, [&](int block, const Point& at, int which) {
      return in_target(to_.first + static_cast<std::size_t>(block), at, which);
    });
  }

  void expect_forward(const OwnStreams& streams, const hc::Passage& passage) const {
    target->expect(streams, [&](int block, const Point& at, int which) {
      const double before = in_target(to_.first + static_cast<std::size_t>(block), at, which);
      const Point global = at + to_.own(block).begin;
      if (!wanted(to_.own(block)).contains(global) ||
          !is_held(from_, from_grid_, *source, for_source(global)))
        return before;
      return combined(passage, before, number_at(wrapped(for_source(global), from_grid_), which, salt_));
    });
    source->expect(streams, [&](int block, const Point& at, int which) {
      return in_source(from_.own(block), at, which);
    });
  }

  void expect_backward(const OwnStreams& streams, const hc::Passage& passage) const {
    std::map<std::string, std::vector<std::pair<std::size_t, Point>>> copies;  // of each point of the source
    for (std::size_t block = 0; block < to_.all.size(); ++block) {
      each_point(wanted(to_.all[block]), [&](const Point& global) {
        copies[to_string(wrapped(for_source(global), from_grid_))].emplace_back(
            block, global - to_.all[block].begin);
      });
    }
    source->expect(streams, [&](int block, const Point& at, int which) {
      double value = in_source(from_.own(block), at, which);
      const Point global = at + from_.own(block).begin;
      if (!points_of(from_.own(block), source->options).contains(global)) return value;
      if (!passage.op) {
        const Point there = for_target(global);
        return is_held(to_, to_grid_, *target, there) ? number_at(wrapped(there, to_grid_), which, salt_ + 1)
                                                      : value;
      }
      for (const auto& [holder, place] : copies[to_string(wrapped(global, from_grid_))])
        value = combined(passage, value, in_target(holder, place, which));
      return value;
    });
    target->expect(streams, [&](int block, const Point& at, int which) {
      return in_target(to_.first + static_cast<std::size_t>(block), at, which);
    });
  }

  std::optional<TestField> source;
  std::optional<TestField> target;
  hc::GhostOptions ghosts;

 private:
  static double combined(const hc::Passage& passage, double before, double value) {
    return !passage.op ? value : passage.op == hc::Op::sum ? before + value : std::max(before, value);
  }

  static Point wrapped(Point at, const hc::detail::WideGridOptions& grid) {
    for (int axis = 0; axis < grid.axes; ++axis) {
      if (grid.periodic[static_cast<std::size_t>(axis)])
        at[axis] = (at[axis] % grid.cells[axis] + grid.cells[axis]) % grid.cells[axis];
    }
    return at;
  }

  static bool is_held(const Blocks& blocks, const hc::detail::WideGridOptions& grid, const TestField& field,
                      Point at) {
    at = wrapped(at, grid);
    return std::ranges::any_of(blocks.all, [&](const Points& cells) {
      const Points held = points_of(cells, field.options);
      Point image = at;
      for (int axis = 0; axis < grid.axes; ++axis) {
        if (grid.periodic[static_cast<std::size_t>(axis)] && at[axis] < held.begin[axis])
          image[axis] += grid.cells[axis];
      }
      return held.contains(image);
    });
  }

  [[nodiscard]] Point for_source(const Point& at) const {
    Point turned;
    for (std::size_t axis = 0; axis < axes_.size(); ++axis) turned[axes_[axis]] = at[static_cast<int>(axis)];
    return turned;
  }
  [[nodiscard]] Point for_target(const Point& at) const {
    Point turned;
    for (std::size_t axis = 0; axis < axes_.size(); ++axis) turned[static_cast<int>(axis)] = at[axes_[axis]];
    return turned;
  }

  [[nodiscard]] Points wanted(const Points& cells) const {
    return cells.empty() ? cells : hc::detail::with_ghosts(points_of(cells, target->options), layers_);
  }

  [[nodiscard]] double in_source(const Points& cells, const Point& at, int which) const {
    return points_of(cells, source->options).contains(at + cells.begin)
               ? number_at(wrapped(at + cells.begin, from_grid_), which, salt_)
               : 0.5;
  }
  [[nodiscard]] double in_target(std::size_t block, const Point& at, int which) const {
    const Points& cells = to_.all[block];
    if (differ_ || !points_of(cells, target->options).contains(at + cells.begin))
      return number_at(at, which, salt_ + 10 * static_cast<int>(block + 1));
    return number_at(wrapped(at + cells.begin, to_grid_), which, salt_ + 1);
  }

  hc::detail::WideGridOptions from_grid_;
  hc::detail::WideGridOptions to_grid_;
  Blocks from_;
  Blocks to_;
  std::vector<int> axes_;
  hc::Widths<hc::max_axes> layers_ = 0;
  int salt_ = 0;
  bool differ_ = false;
};

}  // namespace

TEST_CASE("Random patches and their ghosts are copied and combined in both directions", "[redistribution]") {
  const hc::Transport transport = each_transport();
  for_each_seed([&]<int N>(const hc::Communicator& comm, std::mt19937& random) {
    if (N > 3 && !one_in(random, 5)) return;
    const hc::Grid<N> from = random_grid(comm, random_options<N>(random), random);
    std::array<int, N> axes{};
    std::iota(axes.begin(), axes.end(), 0);
    std::shuffle(axes.begin(), axes.end(), random);
    hc::GridOptions<N> options = random_options<N>(random);
    for (int axis = 0; axis < N; ++axis)
      options.cells[axis] = from.options().cells[axes[static_cast<std::size_t>(axis)]];
    const hc::Grid<N> to =
        one_in(random, 2) ? random_patches(comm, options, random) : random_grid(comm, options, random);
    Pair pair(from, to, axes, random);
    const std::vector sources{pair.source->field()};
    const std::vector targets{pair.target->with(pair.ghosts)};
    hc::Redistribution plan(from, sources, to, targets, axes,
                            {.transport = transport, .reverse = one_in(random, 2)});
    const OwnStreams streams(comm);
    const hc::Op op = one_in(random, 4) ? hc::Op::max : hc::Op::sum;
    for (int turn = 0; turn < 4; ++turn) {
      INFO("turn " << turn);
      const hc::Passage passage{turn % 2 == 0 ? std::optional(op) : std::nullopt, turn >= 2};
      if (turn == 3 && pair.patches_overlap()) {
        CHECK_THAT(setup_error([&] { plan.exchange(streams, sources, targets, passage); }),
                   ContainsSubstring("can only combine backwards"));
        continue;
      }
      pair.fill(streams, passage, 100 * turn);
      const bool is_split = one_in(random, 2);
      is_split ? plan.start(streams, sources, targets, passage)
               : plan.exchange(streams, sources, targets, passage);
      if (is_split) plan.finish(streams);
      passage.backwards ? pair.expect_backward(streams, passage) : pair.expect_forward(streams, passage);
    }
  });
}

TEST_CASE("Boxes that overlap serve only as targets, and ranks agree on a Passage", "[redistribution]") {
  const hc::Grid<1> line(world(), {.cells = 8 * world().size()});
  const std::vector<hc::Box<1>> boxes{{0, 5}, {3, 8}};
  const auto patches = hc::Grid<1>::from_boxes(world(), {.cells = 8 * world().size(), .gaps = true},
                                               world().rank() == 0 ? boxes : std::vector<hc::Box<1>>{});
  hc::Field<double, 1> u(line);
  hc::Field<double, 1> p(patches);
  CHECK_THAT(setup_error([&] { hc::Halo(patches, p); }),
             ContainsSubstring("box 0 of rank 0, (0) to (5), and box 1"));
  CHECK_THAT(setup_error([&] { hc::Redistribution(patches, {p}, line, {u}); }),
             ContainsSubstring("make them the target"));
  CHECK_THAT(setup_error([&] { hc::Redistribution(line, {u}, patches, {{p, {.layers = 2}}}); }),
             ContainsSubstring("target 0: it asks for 2 layers"));
  hc::Redistribution plan(line, {u}, patches, {p});
  CHECK_THROWS_WITH(plan.exchange(hc::Stream(), std::as_const(u), p, {.backwards = true}),
                    ContainsSubstring("const Field"));
  if (world().size() == 1) return;
  CHECK_THAT(setup_error([&] {
               plan.exchange(hc::Stream(), u, p, {.op = hc::Op::sum, .backwards = world().rank() == 0});
             }),
             ContainsSubstring("ranks disagree on the Passage"));
}

}  // namespace testing
