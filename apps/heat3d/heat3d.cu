// The heat equation in 3D with deep halos: one exchange of `depth` cells for every `depth` steps.
//
// The box is periodic along z and held at zero on its other faces. It starts as a single mode of the
// stencil, which shrinks by a known factor in each step, so the program can check its own answer.
#include <halocline/halocline.hpp>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <numbers>

#include "common/guarded_main.hpp"
#include "common/report.hpp"
#include "common/text.hpp"

namespace hc = halocline;

namespace {

constexpr double rate = 0.125;  // dt / h^2; stable up to 1/6

struct Step {
  hc::View<const double, 3> u;
  hc::View<double, 3> next;

  HALOCLINE_HOST_DEVICE void operator()(std::int64_t z, std::int64_t y, std::int64_t x) const {
    const double around =
        u(z - 1, y, x) + u(z + 1, y, x) + u(z, y - 1, x) + u(z, y + 1, x) + u(z, y, x - 1) + u(z, y, x + 1);
    next(z, y, x) = u(z, y, x) + rate * (around - 6 * u(z, y, x));
  }
};

// Adds `amplitude` times the mode to u.
struct AddMode {
  hc::View<double, 3> u;
  hc::Index<3> first;  // the global index of the local cell (0, 0, 0)
  double wave_z;
  double wave_xy;
  double amplitude;

  HALOCLINE_HOST_DEVICE void operator()(std::int64_t z, std::int64_t y, std::int64_t x) const {
    u(z, y, x) += amplitude * cos(wave_z * static_cast<double>(first[0] + z)) *
                  sin(wave_xy * static_cast<double>(first[1] + y + 1)) *
                  sin(wave_xy * static_cast<double>(first[2] + x + 1));
  }
};

double largest_magnitude(const hc::Communicator& comm, hc::Stream stream, hc::View<const double, 3> u,
                         const hc::Box<3>& cells) {
  std::vector<double> values(u.span_size());
  hc::copy(comm.device(), stream, hc::Span(u.data(), values.size()), values);
  comm.synchronize(stream);
  double largest = 0;
  for (std::int64_t z = 0; z < cells.end[0]; ++z) {
    for (std::int64_t y = 0; y < cells.end[1]; ++y) {
      for (std::int64_t x = 0; x < cells.end[2]; ++x) {
        const double value = values[u.offset({z, y, x})];
        largest = std::max(largest, std::isnan(value) ? HUGE_VAL : std::abs(value));
      }
    }
  }
  MPI_Allreduce(MPI_IN_PLACE, &largest, 1, MPI_DOUBLE, MPI_MAX, comm.mpi());
  return largest;
}

int run(const common::CommandLine& line, int cells, int steps, int depth) {
  const hc::Communicator comm(MPI_COMM_WORLD, {.transport = hc::parse_transport(line.transport())});
  const hc::OwnedStream stream(comm.device());
  // Two steps of a seven-point stencil already reach diagonal neighbours.
  const hc::Grid<3> grid(comm, {.cells = {cells, cells, cells},
                                .halo = depth,
                                .periodic = {true, false, false},
                                .corners = depth > 1});
  hc::Field<double, 3> u(grid);
  hc::Field<double, 3> next(grid);
  hc::Halo halo(grid, u);

  const double wave_z = 2 * std::numbers::pi / cells;
  const double wave_xy = std::numbers::pi / (cells + 1);
  hc::for_each(comm.device(), stream, grid.local_box(),
               AddMode{u.view(), grid.owned().begin, wave_z, wave_xy, 1});

  int exchanges = 0;
  for (int step = 0; step < steps; ++step) {
    if (step % depth == 0) {
      halo.exchange(stream, u);
      ++exchanges;
    }
    hc::for_each(comm.device(), stream, grid.valid(step % depth), Step{u.view(), next.view()});
    std::swap(u, next);
  }

  const double amplitude = std::pow(1 + rate * (2 * std::cos(wave_z) + 4 * std::cos(wave_xy) - 6), steps);
  hc::for_each(comm.device(), stream, grid.local_box(),
               AddMode{u.view(), grid.owned().begin, wave_z, wave_xy, -amplitude});
  const double error = largest_magnitude(comm, stream, u.view(), grid.local_box());
  if (error > 1e-14 * steps) throw hc::Error(common::cat("the result is off by ", error));
  if (comm.process() != 0) return 0;
  if (line.json()) {
    common::Report report;
    report.set("exchanges", exchanges);
    report.set("amplitude", amplitude);
    report.set("error", error);
    report.set("transport", hc::to_string(halo.transport()));
    report.set("transport_between_nodes", hc::to_string(halo.info().between_nodes));
    report.print();
  } else {
    std::printf("%d steps with %d exchanges: amplitude %.6f, largest error %.1e\n", steps, exchanges,
                amplitude, error);
  }
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  int cells = 64;
  int steps = 100;
  int depth = 4;
  common::CommandLine line("halocline-heat3d", "Solves the heat equation in 3D with deep halos.");
  line.option("--cells", cells, "Cells along each axis", {1, 1 << 16});
  line.option("--steps", steps, "Time steps", {.min = 1});
  line.option("--depth", depth, "Steps for each exchange", {1, 64});
  return common::guarded_main(
      line, argc, argv, [&] { return hc::Runtime(argc, argv, line.runtime()); },
      [&](hc::Runtime&) { return run(line, cells, steps, depth); });
}
