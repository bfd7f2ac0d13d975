// The wave equation in 2D, with one launch for each time step: Halo::update, or a tuned kernel of the
// program's own that fills the ghosts through a DeviceHalo.
//
// The square is periodic and starts as a standing wave, so the program can check its own answer.
#include <halocline/halocline.hpp>

#include <cmath>
#include <cstdio>
#include <numbers>

#include "common/guarded_main.hpp"
#include "common/report.hpp"
#include "common/text.hpp"

namespace hc = halocline;

namespace {

constexpr double courant_squared = 0.25;  // stable up to 1/2

HALOCLINE_HOST_DEVICE double leap(double earlier, double now, double around) {
  return 2 * now - earlier + courant_squared * (around - 4 * now);
}

// Each step overwrites the field of the step before the last, whose value update passes as `earlier`.
struct Step {
  hc::View<const double, 2> u;

  HALOCLINE_HOST_DEVICE double operator()(std::int64_t y, std::int64_t x, double earlier) const {
    return leap(earlier, u(y, x), u(y - 1, x) + u(y + 1, x) + u(y, x - 1) + u(y, x + 1));
  }
};

struct StandingWave {
  hc::Index<2> first;  // the global index of the local cell (0, 0)
  double wave_number;
  double amplitude;

  HALOCLINE_HOST_DEVICE double operator()(std::int64_t y, std::int64_t x) const {
    return amplitude * sin(wave_number * static_cast<double>(first[0] + y + 2 * (first[1] + x)) + 1);
  }
};

// The last step also finds its largest error.
struct CheckedStep {
  Step step;
  StandingWave exact;

  HALOCLINE_HOST_DEVICE auto operator()(std::int64_t y, std::int64_t x, double earlier) const {
    const double value = step(y, x, earlier);
    return hc::values(value, fabs(value - exact(y, x)));
  }
};

#ifdef __CUDACC__

constexpr int strip_width = 128;
constexpr int strip_height = 16;

// A thread walks down a strip, and keeps the rows beside it in registers. The first and the last strips come
// first, so that their cells travel while the others are computed.
__global__ void walk_strips(hc::DeviceHalo<2, double> halo, hc::View<const double, 2> u,
                            hc::View<double, 2> next, hc::Index<2> cells) {
  const std::int64_t strip = blockIdx.y % 2 == 0 ? blockIdx.y / 2 : gridDim.y - 1 - blockIdx.y / 2;
  const std::int64_t x = blockIdx.x * strip_width + threadIdx.x;
  const std::int64_t begin = strip * strip_height;
  // No thread may return before signal() and wait().
  if (x < cells[1]) {
    double above = u(begin - 1, x);
    double here = u(begin, x);
    for (std::int64_t y = begin; y < begin + strip_height && y < cells[0]; ++y) {
      const double below = u(y + 1, x);
      const double value = leap(next(y, x), here, above + below + u(y, x - 1) + u(y, x + 1));
      next(y, x) = value;
      halo.deliver({y, x}, value);
      above = here;
      here = below;
    }
  }
  halo.signal();
  halo.wait();
}

#endif

using Field = hc::Field<double, 2>;

// Both leave the latest values in `u`.
void advance_with_update(hc::Halo& halo, hc::Stream stream, Field& earlier, Field& u, int steps) {
  for (int step = 0; step < steps; ++step) {
    halo.update(stream, earlier, Step{u.view()});
    std::swap(earlier, u);
  }
}

void advance_with_own_kernel([[maybe_unused]] const hc::Halo& halo, [[maybe_unused]] hc::Stream stream,
                             [[maybe_unused]] hc::Index<2> cells, [[maybe_unused]] Field& earlier,
                             [[maybe_unused]] Field& u, [[maybe_unused]] int steps) {
#ifdef __CUDACC__
  const dim3 blocks((cells[1] - 1) / strip_width + 1, (cells[0] - 1) / strip_height + 1);
  const hc::HaloKernel kernel(halo, walk_strips, {.blocks = blocks, .threads = strip_width});
  for (int step = 0; step < steps; ++step) {
    kernel.launch(stream, earlier, u.view(), earlier.view(), cells);
    std::swap(earlier, u);
  }
#else
  throw hc::SetupError("--own-kernel needs a GPU, and this program was built without CUDA");
#endif
}

int run(const common::CommandLine& line, int cells, int steps, bool own_kernel) {
  const hc::Communicator comm(MPI_COMM_WORLD, {.transport = hc::parse_transport(line.transport())});
  const hc::OwnedStream stream(comm.device());
  const hc::Grid<2> grid(comm, {.cells = {cells, cells}, .periodic = {true, true}});
  Field earlier(grid);
  Field u(grid);
  hc::Halo halo(grid, u);

  const double k = 2 * std::numbers::pi / cells;
  const double turn = 2 * std::asin(std::sqrt(courant_squared) * std::hypot(std::sin(k / 2), std::sin(k)));
  const auto exact = [&](int step) { return StandingWave{grid.owned().begin, k, std::cos(step * turn)}; };
  halo.update(stream, earlier, exact(-1));
  halo.update(stream, u, exact(0));

  if (own_kernel) {
    advance_with_own_kernel(halo, stream, grid.local_box().end, earlier, u, steps - 1);
  } else {
    advance_with_update(halo, stream, earlier, u, steps - 1);
  }

  hc::Buffer<double> largest(comm.device(), 1);
  hc::AllReduce<double> over_ranks(comm, 1, hc::Op::max);
  halo.update(stream, earlier, CheckedStep{{u.view()}, exact(steps)},
              hc::Reduction<double>{hc::Op::max, largest});
  over_ranks.run(stream, largest, largest);
  comm.synchronize(stream);
  const double error = largest.to_host(stream).front();
  // Leapfrog lets a constant offset grow with time, so rounding adds up faster than linearly.
  if (!(error <= 1e-15 * (steps + 4.0) * (steps + 4.0)))
    throw hc::Error(common::cat("the result is off by ", error));
  if (comm.process() != 0) return 0;
  if (line.json()) {
    common::Report report;
    report.set("error", error);
    report.set("transport", hc::to_string(halo.transport()));
    report.set("transport_between_nodes", hc::to_string(halo.info().between_nodes));
    report.print();
  } else {
    std::printf("%d steps on %s: largest error %.1e\n", steps, halo.info().route().c_str(), error);
  }
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  int cells = 512;
  int steps = 200;
  bool own_kernel = false;
  common::CommandLine line("halocline-wave", "Solves the wave equation in 2D, with one launch a step.");
  line.option("--cells", cells, "Cells along each axis", {1, 1 << 16});
  line.option("--steps", steps, "Time steps", {1, 1e6});
  line.flag("--own-kernel", own_kernel, "Step with the program's own kernel, which needs a GPU");
  return common::guarded_main(
      line, argc, argv, [&] { return hc::Runtime(argc, argv, line.runtime()); },
      [&](hc::Runtime&) { return run(line, cells, steps, own_kernel); });
}
