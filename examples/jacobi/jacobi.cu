// Jacobi's method for Poisson's equation -Δu = f on the unit square, with u = 0 on the boundary:
//
//   mpiexec -n 4 halocline-example-jacobi
//
// It runs on any number of ranks, on their GPUs or else on the CPU. One call of Halo::update is a whole
// iteration: it computes the rank's cells and fills their ghosts on the neighbours.
#include <halocline/halocline.hpp>

#include <cmath>
#include <cstdio>
#include <utility>

namespace hc = halocline;

constexpr std::int64_t side = 32;  // the unknowns along each axis; the boundary lies in the ghosts
constexpr double h = 1.0 / (side + 1);
constexpr double tolerance = 1e-6;  // of the largest residual
constexpr int check_every = 100;    // the host waits for the GPU only this often
constexpr std::int64_t max_iterations = 10 * side * side;

// The problem, in terms of a rank's local indices. The five-point stencil has no truncation error for this
// cubic solution, so the iteration converges to the solution itself. If you change f, change the solution
// too, or drop the check at the end.
struct Problem {
  hc::Index<2> first;  // the global index of the local cell (0, 0)

  HALOCLINE_HOST_DEVICE double position(int axis, std::int64_t index) const {
    return h * static_cast<double>(first[axis] + index + 1);
  }
  HALOCLINE_HOST_DEVICE double solution(std::int64_t row, std::int64_t column) const {
    const double y = position(0, row);
    const double x = position(1, column);
    return (x - x * x * x) * (y - y * y);
  }
  HALOCLINE_HOST_DEVICE double f(std::int64_t row, std::int64_t column) const {
    const double y = position(0, row);
    const double x = position(1, column);
    return 6 * x * (y - y * y) + 2 * (x - x * x * x);
  }
};

// The new value of one cell. At the edge of the rank's block, u(y - 1, x) and the like are ghosts.
struct Iterate {
  Problem problem;
  hc::View<const double, 2> u;

  HALOCLINE_HOST_DEVICE double operator()(std::int64_t y, std::int64_t x) const {
    return 0.25 * (u(y - 1, x) + u(y + 1, x) + u(y, x - 1) + u(y, x + 1) + h * h * problem.f(y, x));
  }
};

// The new value, and a second one for a Reduction: the residual |f + Δu| of the cell before the iteration.
struct IterateWithResidual {
  Iterate iterate;

  HALOCLINE_HOST_DEVICE auto operator()(std::int64_t y, std::int64_t x) const {
    const double value = iterate(y, x);
    return hc::values(value, 4 * fabs(value - iterate.u(y, x)) / (h * h));
  }
};

// Keeps the value of a cell, and gives its distance from the solution to a Reduction.
struct Compare {
  Problem problem;

  HALOCLINE_HOST_DEVICE auto operator()(std::int64_t y, std::int64_t x, double value) const {
    return hc::values(value, fabs(value - problem.solution(y, x)));
  }
};

int main(int argc, char** argv) try {
  const hc::Runtime runtime(argc, argv);  // starts MPI, and picks this rank's GPU
  const hc::Communicator comm(MPI_COMM_WORLD);
  const hc::OwnedStream stream(comm.device());

  // New fields are zero. No exchange touches the ghosts beyond the square, so they hold the boundary values.
  // Other values than zero must go into both fields.
  const hc::Grid<2> grid(comm, {.cells = {side, side}, .halo = 1});
  hc::Field<double, 2> u(grid);
  hc::Field<double, 2> next(grid);
  hc::Halo halo(grid, u);  // also takes `next`, which has the same shape
  const Problem problem{grid.owned().begin};

  // A Reduction leaves the maximum over this rank's cells in `largest`, and an AllReduce finds the job's.
  hc::Buffer<double> largest(comm.device(), 1);
  const hc::Reduction<double> over_cells{hc::Op::max, largest};
  hc::AllReduce<double> over_ranks(comm, 1, hc::Op::max);
  const auto largest_of_job = [&] {
    over_ranks.run(stream, largest, largest);
    comm.synchronize(stream);
    return largest.to_host(stream).front();
  };

  halo.exchange(stream, u);  // for a first guess other than zero; from here on update() fills the ghosts
  std::int64_t iterations = 0;
  double residual = HUGE_VAL;
  while (residual > tolerance && iterations < max_iterations) {
    const Iterate iterate{problem, u.view()};  // made anew, because a view does not follow std::swap
    if (++iterations % check_every == 0) {
      halo.update(stream, next, IterateWithResidual{iterate}, over_cells);
      residual = largest_of_job();
    } else {
      halo.update(stream, next, iterate);
    }
    std::swap(u, next);
  }

  // By the maximum principle, the error on the unit square is at most an eighth of the residual.
  halo.update(stream, u, Compare{problem}, over_cells);
  const double error = largest_of_job();
  const bool right = error <= tolerance / 8;
  if (comm.rank() == 0) {
    std::printf("rank 0 of %d, transport %s, %lld iterations, residual %.1e, largest error %.1e: %s\n",
                comm.size(), halo.info().route().c_str(), static_cast<long long>(iterations), residual, error,
                right ? "right" : "WRONG");
  }
  return right ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
