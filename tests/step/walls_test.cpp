// Steps on halos with walls, fewer layers and empty blocks. The tests of grids check the exchange itself.
#include "library/random_tiling.hpp"
#include "step_case.hpp"

#include <functional>

namespace testing {
namespace {

template <class T>
hc::Wall random_wall(int kind) {
  const hc::Wall walls[] = {{},
                            hc::Wall::mirror(),
                            hc::Wall::mirror_about_cell(),
                            hc::Wall::mirror(-1),
                            hc::Wall::constant(T{7}),
                            hc::Wall::own()};
  return walls[kind];
}

template <class T>
std::vector<T> all_of(const hc::Field<T, 2>& field, hc::Stream stream) {
  std::vector<T> values(field.span().size());
  world().synchronize(stream);
  hc::copy(world().device(), stream, field.span(), values);
  world().synchronize(stream);
  return values;
}

// `kinds` are those of the two axes.
void check_step_with_walls(const hc::Grid<2>& grid, hc::Transport transport, std::array<int, 2> kinds,
                           bool fewer) {
  using Kernels = TwoPlanes::Kernels;
  for (std::size_t axis = 0; axis < 2; ++axis) kinds[axis] = grid.options().periodic[axis] ? 0 : kinds[axis];
  INFO(hc::detail::describe(hc::detail::widen(grid.options()))
       << ", walls " << kinds[0] << " and " << kinds[1]);
  const hc::OwnedStream stream(world().device());
  hc::Field<float, 2> u(grid);
  hc::Field<float, 2> next(grid);
  hc::Field<double, 2> other(grid);
  hc::Buffer<float> total(world().device(), 1);
  hc::Halo halo(grid,
                {{next, {.walls = {random_wall<float>(kinds[0]), random_wall<float>(kinds[1])}}},
                 {other,
                  {.layers = {fewer ? 0 : hc::every_layer, hc::every_layer},
                   .walls = {random_wall<double>(kinds[0]), random_wall<double>(kinds[1])}}}},
                {.transport = transport});
  const Reach<2> reach = GlobalSteps<2>(grid.options()).reach;
  const Kernels::Arrays arrays{u, next, {other}};
  const auto after = [&](const std::function<void()>& step) {
    hc::copy(world().device(), stream, pattern<float>(u.span().size(), world().rank(), 0), u.span());
    hc::copy(world().device(), stream, pattern<float>(u.span().size(), world().rank(), 1), next.span());
    hc::copy(world().device(), stream, pattern<double>(u.span().size(), world().rank(), 2), other.span());
    step();
    return std::pair(all_of(next, stream), all_of(other, stream));
  };
  const auto expected = after([&] { Kernels::for_each_and_exchange(halo, grid, stream, reach, arrays); });
  REQUIRE(
      (after([&] { Kernels::update(halo, stream, reach, arrays, {hc::Op::sum, total}, 1); }) == expected));
  if (grid.owned().empty()) REQUIRE(total.to_host(stream)[0] == 0);
  if (!takes_own_kernels(world())) return;
  const Kernels::OwnKernel kernel = Kernels::own_kernel(halo, grid, reach, {{3, 1, 1}, {32, 1, 1}});
  REQUIRE((after([&] { kernel(stream, arrays, u); }) == expected));
}

}  // namespace

TEST_CASE("A step fills the walls as for_each and an exchange do", "[update]") {
  const hc::Transport transport = each_transport();
  for (int seed = 0; seed < 12; ++seed) {
    std::mt19937 random(static_cast<unsigned>(seed));
    const int owners = seed % 4 == 3 ? std::max(1, world().size() - 1) : world().size();
    Tiling<2> tiling(random, owners);
    tiling.boxes.emplace_back();
    tiling.options.walls = true;
    // One layer behind a plain mirror is what a kernel delivers itself.
    if (seed % 6 < 3) tiling.options.halo = 1;
    check_step_with_walls(
        hc::Grid<2>(world(), tiling.options, tiling.boxes[static_cast<std::size_t>(world().rank())]),
        transport, {seed % 6, seed < 6 ? seed : pick(random, 0, 5)}, seed == 7);
  }
  // Large enough for the interior to be computed beside the exchange.
  check_step_with_walls(
      hc::Grid<2>(world(),
                  {.cells = {600 * world().size(), 290}, .corners = true, .ranks = {0, 1}, .walls = true}),
      transport, {4, 3}, false);
}

}  // namespace testing
