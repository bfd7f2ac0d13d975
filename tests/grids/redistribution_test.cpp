#include <list>
#include <numeric>

#include "global_array.hpp"

namespace testing {
namespace {

// On a periodic axis the last point is the first.
Point wrapped(Point at, const hc::detail::WideGridOptions& grid) {
  for (int axis = 0; axis < grid.axes; ++axis)
    at[axis] %= grid.cells[axis] + (grid.periodic[static_cast<std::size_t>(axis)] ? 0 : 1);
  return at;
}

// Axis k of the target is axis `axes[k]` of the source.
void check_target(const TestField& target, const hc::detail::WideGridOptions& from_grid, const Blocks& from,
                  const Blocks& to, const hc::FieldOptions& of_source, const std::vector<int>& axes,
                  const OwnStreams& streams, int salt) {
  const GlobalArray source(from_grid, from, of_source, {});
  target.expect(streams, [&](int block, const Point& at, int which) {
    const Point global = at + to.own(block).begin;
    Point in_source;
    for (std::size_t axis = 0; axis < axes.size(); ++axis)
      in_source[axes[axis]] = global[static_cast<int>(axis)];
    const bool is_copied =
        points_of(to.own(block), target.options).contains(global) && source.is_held(in_source);
    return is_copied ? number_at(wrapped(in_source, from_grid), which, salt) : -number_at(at, which, salt);
  });
}

template <int N>
void check_redistribution(const hc::Grid<N>& from, const hc::Grid<N>& to,
                          const std::array<int, std::size_t{N}>& axes, hc::Transport transport,
                          std::mt19937& random) {
  std::list<TestField> sources;
  std::list<TestField> targets;
  std::vector<hc::AnyField> read;
  std::vector<hc::AnyField> written;
  for (int left = pick(random, 1, 2); left > 0; --left) {
    const hc::FieldOptions options = random_field_options(random, N);
    hc::FieldOptions turned{
        .components = (one_in(random, 2) ? hc::planar : hc::interleaved)(options.components.count())};
    for (std::size_t axis = 0; axis < N; ++axis)
      turned.stagger[axis] = options.stagger[static_cast<std::size_t>(axes[axis])];
    const bool as_vectors = one_in(random, 3);
    read.push_back(
        sources.emplace_back(from, options, as_vectors, static_cast<Storage>(pick(random, 0, 2))).field());
    written.push_back(
        targets.emplace_back(to, turned, as_vectors, static_cast<Storage>(pick(random, 0, 2))).field());
  }
  hc::Redistribution plan(from, read, to, written, axes, {.transport = transport});
  const OwnStreams streams(from.comm());
  const Blocks blocks(from);
  const hc::detail::WideGridOptions from_grid = hc::detail::widen(from.options());
  for (int step = 0; step < 2; ++step) {
    for (const TestField& source : sources) {
      source.fill(streams, [&](int block, const Point& at, int which) {
        const Point global = at + blocks.own(block).begin;
        return points_of(blocks.own(block), source.options).contains(global)
                   ? number_at(wrapped(global, from_grid), which, step)
                   : 0.5;
      });
    }
    for (const TestField& target : targets)
      target.fill(streams, [&](int, const Point& at, int which) { return -number_at(at, which, step); });
    step == 0 ? plan.exchange(streams, read, written) : plan.start(streams, read, written);
    if (step == 1) plan.finish(streams);
    auto source = sources.begin();
    for (const TestField& target : targets)
      check_target(target, from_grid, blocks, Blocks(to), (source++)->options, {axes.begin(), axes.end()},
                   streams, step);
  }
}

}  // namespace

TEST_CASE("Random redistributions bring each cell to its new place", "[redistribution]") {
  const hc::Transport transport = each_transport();
  for_each_seed([&]<int N>(const hc::Communicator& comm, std::mt19937& random) {
    const hc::Grid<N> from = random_grid(comm, random_options<N>(random), random);
    std::array<int, N> axes{};
    std::iota(axes.begin(), axes.end(), 0);
    std::shuffle(axes.begin(), axes.end(), random);
    hc::GridOptions<N> options = random_options<N>(random);
    for (int axis = 0; axis < N; ++axis)
      options.cells[axis] = from.options().cells[axes[static_cast<std::size_t>(axis)]];
    check_redistribution(from, random_grid(comm, options, random), axes, transport, random);
  });
}

TEST_CASE("Large pencils are transposed, and gathered on one rank", "[redistribution]") {
  const hc::Transport transport = each_transport();
  std::mt19937 random(1);
  const hc::Grid<3> pencils(world(), {.cells = {48, 50, 64}, .halo = 0, .ranks = {0, 0, 1}});
  const hc::Grid<3> turned(world(), {.cells = {64, 48, 50}, .halo = 0, .ranks = {0, 0, 1}});
  check_redistribution(pencils, turned, {2, 0, 1}, transport, random);
  const hc::Box<3> all{{}, pencils.options().cells};
  check_redistribution(pencils,
                       hc::Grid<3>(world(), {.cells = all.end}, world().rank() == 0 ? all : hc::Box<3>{}),
                       {0, 1, 2}, transport, random);
}

}  // namespace testing
