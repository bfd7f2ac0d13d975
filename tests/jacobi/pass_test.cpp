// Every kernel against a plain loop, on random blocks. It runs on the device that the Runtime chose.
#include <halocline/comm/communicator.hpp>
#include <halocline/core/buffer.hpp>

#include <catch2/catch_template_test_macros.hpp>
#include <catch2/matchers/catch_matchers_floating_point.hpp>

#include <algorithm>
#include <random>

#include "jacobi/block.hpp"

namespace jacobi {
namespace {

struct Geometry {
  hc::Box<2> owned;
  hc::Index<2> ghosts;
  hc::Box<2> moving;
  hc::Box<2> written;
  std::vector<hc::Box<2>> regions;
};

// Each side is either a physical boundary, or has a neighbour and is written some way into its ghost cells.
Geometry random_geometry(std::mt19937& random, int iterations) {
  const auto between = [&](std::int64_t low, std::int64_t high) {
    return std::uniform_int_distribution(low, high)(random);
  };
  Geometry geometry;
  const bool large = between(0, 1) == 0;
  geometry.owned.end = {between(1, large ? 290 : 12), between(1, large ? 420 : 12)};
  hc::Index<2> cut;
  for (int axis = 0; axis < 2; ++axis) {
    const std::int64_t spare = between(0, 9);
    const bool wall_before = between(0, 1) == 0;
    const bool wall_after = between(0, 1) == 0;
    const std::int64_t end = geometry.owned.end[axis];
    geometry.ghosts[axis] = wall_before && wall_after ? 0 : iterations + spare;
    geometry.moving.begin[axis] = wall_before ? 1 : -1000;
    geometry.moving.end[axis] = wall_after ? end - 1 : 1000;
    geometry.written.begin[axis] = wall_before ? 0 : -spare;
    geometry.written.end[axis] = wall_after ? end : end + spare;
    cut[axis] = between(geometry.written.begin[axis], geometry.written.end[axis]);
  }
  const auto& [begin, end] = geometry.written;
  geometry.regions = {{begin, cut},
                      {{begin[0], cut[1]}, {cut[0], end[1]}},
                      {{cut[0], begin[1]}, {end[0], cut[1]}},
                      {cut, end}};
  return geometry;
}

// Iterates all stored cells but the outermost, and returns each iteration's sum over the owned cells.
template <class T>
std::vector<double> iterate_plainly(const Geometry& geometry, const Layout& layout, const Pass<T>& pass,
                                    const std::vector<T>& source, std::vector<T>& u) {
  std::vector<double> sums(max_pass_depth);
  const hc::Box<2> cells = hc::intersect(
      geometry.moving, {layout.stored.begin + hc::Index<2>{1, 1}, layout.stored.end - hc::Index<2>{1, 1}});
  for (int iteration = 0; iteration < pass.iterations; ++iteration) {
    const std::vector<T> old = u;
    for (std::int64_t y = cells.begin[0]; y < cells.end[0]; ++y) {
      for (std::int64_t x = cells.begin[1]; x < cells.end[1]; ++x) {
        const std::int64_t i = layout.origin + y * layout.pitch + x;
        const T above = old[i - layout.pitch];
        const T below = old[i + layout.pitch];
        u[i] = pass.source != nullptr
                   ? pass.weight_x * (old[i - 1] + old[i + 1]) + source[i] + pass.weight_y * (above + below)
                   : (old[i + 1] + old[i - 1] + below + above) / 4;
        const double change = u[i] - old[i];
        if (geometry.owned.contains({y, x})) sums[iteration] += change * change;
      }
    }
  }
  return sums;
}

template <class T>
void check_random_pass(hc::Device device, std::mt19937& random, int iterations, bool poisson,
                       bool pipelines) {
  const Geometry geometry = random_geometry(random, iterations);
  const Layout layout(geometry.owned, geometry.ghosts, sizeof(T));
  std::vector<T> host[3];
  std::vector<hc::Buffer<T>> arrays;
  for (std::vector<T>& values : host) {
    values.resize(layout.size);
    for (T& value : values) value = static_cast<T>(random()) / static_cast<T>(std::mt19937::max());
    arrays.emplace_back(device).assign({}, values);
  }
  hc::Buffer<double> sums(device, max_pass_depth);
  const Pass<T> pass{.from = arrays[0].data() + layout.origin,
                     .to = arrays[1].data() + layout.origin,
                     .source = poisson ? arrays[2].data() + layout.origin : nullptr,
                     .pitch = static_cast<int>(layout.pitch),
                     .weight_x = T{3} / 10,
                     .weight_y = T{2} / 10,
                     .stored = Rect::of(layout.stored),
                     .moving = Rect::of(geometry.moving),
                     .owned = Rect::of(geometry.owned),
                     .iterations = iterations,
                     .sums = sums.data(),
                     .least_pipelines = pipelines ? 0 : 1000};
  run_pass(device, {}, pass, geometry.regions);

  const std::vector<double> expected_sums = iterate_plainly(geometry, layout, pass, host[2], host[0]);
  for (std::int64_t y = geometry.written.begin[0]; y < geometry.written.end[0]; ++y) {
    const std::int64_t first = layout.origin + y * layout.pitch + geometry.written.begin[1];
    std::copy_n(host[0].begin() + first, geometry.written.extent(1), host[1].begin() + first);
  }
  INFO("iterations " << iterations << ", poisson " << poisson << ", written "
                     << hc::to_string(geometry.written));
  // The whole array, so that a write outside the regions shows too.
  const bool same_bits = arrays[1].to_host({}) == host[1];
  REQUIRE(same_bits);
  const std::vector<double> found_sums = sums.to_host({});
  const double tolerance = sizeof(T) == sizeof(double) || iterations == 1 ? 1e-13 : 1e-5;
  for (int i = 0; i < max_pass_depth; ++i)
    REQUIRE_THAT(found_sums[i], Catch::Matchers::WithinRel(expected_sums[i], tolerance));
}

TEMPLATE_TEST_CASE("a pass equals that many plain iterations, bit for bit", "[pass]", float, double) {
  const hc::Device device = hc::Communicator(MPI_COMM_WORLD).device(0);
  std::mt19937 random(7);
  for (int iterations = 1; iterations <= max_pass_depth; ++iterations) {
    for (int trial = 0; trial < (iterations == max_pass_depth ? 100 : 24); ++trial) {
      check_random_pass<TestType>(device, random, iterations, trial % 2 == 0, trial >= 30);
    }
  }
}

}  // namespace
}  // namespace jacobi
