#include "jacobi/options.hpp"

#include <halocline/core/per_rank.hpp>

#include <algorithm>
#include <charconv>

#include "common/npy.hpp"
#include "common/text.hpp"
#include "jacobi/model.hpp"

namespace halocline::jacobi {
namespace {

using examples::misuse;

constexpr examples::Limits points{3, max_points};
constexpr examples::Limits counts{1, 1e15};

Index<2> parse_split(const std::string& text) {
  const char* const end = text.data() + text.size();
  int across = 0;
  int down = 0;
  const char* rest = std::from_chars(text.data(), end, across).ptr;
  if (rest != end && (*rest == 'x' || *rest == 'X')) rest = std::from_chars(rest + 1, end, down).ptr;
  if (rest != end || across < 1 || down < 1)
    misuse("--ranks takes the form PXxPY, such as 2x3, not '", text, "'");
  return {down, across};
}

}  // namespace

void ProblemFlags::add_to(examples::CommandLine& line) {
  line.option("--nx", nx, "Points along x, boundary included", points);
  line.option("--ny", ny, "Points along y, boundary included", points);
  line.choice("--problem", equation, {"poisson", "laplace-strip"}, "The equation");
  line.choice("--precision", precision, {"float", "double"}, "The type of the values");
}

Problem ProblemFlags::problem() const {
  return {.equation = equation == "poisson" ? Equation::poisson : Equation::laplace_strip,
          .nx = nx,
          .ny = ny,
          .item_bytes = precision == "float" ? 4 : 8};
}

void Options::add_to(examples::CommandLine& line) {
  flags.add_to(line);
  line.text("--rhs", rhs, "F.npy", "The right-hand side of poisson, of shape (ny, nx)");
  line.option("--iters", iterations, "The most iterations", counts);
  line.option("--rtol", relative_tolerance,
              "Stop when the residual is at most this; 0 never does. For poisson without --tol the default "
              "is 1e-6, or 1e-4 in float",
              {.min = 0, .max = 1});
  line.option("--tol", tolerance,
              "Stop when the norm of the change is at most this; 0 never does. For laplace-strip without "
              "--rtol the default is 1e-8",
              {.min = 0});
  line.option("--check-every", check_every, "Stop only at a multiple of this many iterations", counts);
  line.text("--ranks", ranks, "PXxPY", "Blocks along x and y; chosen by default");
  line.option("--gpus-per-process", gpus_per_process, "Ranks that each process drives", {1, max_local_ranks});
  line.option("--depth", depth, "Iterations for each exchange; chosen by default", {1, max_depth});
  line.text("--output", output, "F.npy", "Save the solution");
  line.text("--plot", plot, "F.png", "Draw the solution");
  line.text("--norms", norms, "F.npy", "Save the norm of every iteration");
}

void Options::fit_to_rhs(const examples::CommandLine& line) {
  if (rhs.empty()) return;
  if (!flags.problem().has_source())
    misuse("--rhs needs --problem poisson: laplace-strip has no right-hand side");
  const examples::Shape shape = examples::NpyReader(rhs).shape();
  const std::string has_shape = rhs + " has the shape " + examples::shape_text(shape);
  if (shape.size() != 2) misuse(has_shape, ", but it needs two dimensions: (ny, nx)");
  if (std::min(shape[0], shape[1]) < 3 || std::max(shape[0], shape[1]) > max_points) {
    misuse(has_shape, ", but each axis needs from 3 to ", max_points, " points, boundary included");
  }
  if (!line.given("--ny")) flags.ny = shape[0];
  if (!line.given("--nx")) flags.nx = shape[1];
  if (shape[0] != flags.ny || shape[1] != flags.nx) {
    misuse(has_shape, ", but --ny and --nx ask for ", examples::shape_text({flags.ny, flags.nx}));
  }
}

StopRule Options::stop_rule() const {
  StopRule rule{.iterations = iterations,
                .tolerance = std::max(tolerance, 0.0),
                .relative_tolerance = std::max(relative_tolerance, 0.0),
                .check_every = check_every};
  if (tolerance >= 0 || relative_tolerance >= 0) return rule;
  const Problem problem = flags.problem();
  if (problem.has_source()) {
    // Rounding keeps the residual of a float field above 1e-6 on all but the smallest grids.
    rule.relative_tolerance = problem.item_bytes == sizeof(float) ? 1e-4 : 1e-6;
  } else {
    rule.tolerance = 1e-8;
  }
  return rule;
}

Index<2> Options::split(int count) const {
  const Problem problem = flags.problem();
  const Index<2> blocks = ranks.empty() ? choose_ranks(problem, count) : parse_split(ranks);
  if (blocks[0] * blocks[1] != count) {
    misuse("--ranks ", ranks, " needs ", blocks[0] * blocks[1], " ranks, but the job has ", count);
  }
  const int limit = depth_limit(problem, blocks);
  if (limit == 0)
    misuse("a grid of ", problem.nx, " x ", problem.ny, " points is too small for --ranks ", ranks);
  if (depth > limit) {
    misuse("--depth ", depth, " is more than the narrowest of the ", blocks[1], "x", blocks[0],
           " blocks can supply: the most is ", limit);
  }
  return blocks;
}

}  // namespace halocline::jacobi
