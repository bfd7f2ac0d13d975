#include "jacobi/options.hpp"

#include <halocline/core/per_rank.hpp>

#include <algorithm>
#include <charconv>

#include "common/distinct_files.hpp"
#include "common/npy.hpp"
#include "common/text.hpp"
#include "jacobi/model.hpp"

namespace jacobi {
namespace {

using common::misuse;

constexpr common::Limits points{3, max_points};
constexpr common::Limits counts{1, 1e15};

hc::Index<2> parse_split(const std::string& text) {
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

void ProblemFlags::add_to(common::CommandLine& line) {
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

void Options::add_to(common::CommandLine& line) {
  flags.add_to(line);
  line.option("--size", size, 2, "The sides of the domain of poisson along x and y; 1 1 by default",
              {1e-30, 1e30});
  line.text("--rhs", inputs[rhs_input], "F.npy",
            "The right-hand side of poisson, of shape (ny, nx); by default a product of sines");
  line.text("--boundary", inputs[boundary_input], "G.npy", "u on the rim of an (ny, nx) array, for poisson");
  line.text("--initial", inputs[initial_input], "U.npy", "The first guess, of shape (ny, nx)");
  line.choice("--method", method, {"jacobi", "multigrid"},
              "multigrid needs about ten iterations at any size");
  line.option("--iters", iterations, "The most iterations", counts);
  line.option("--rtol", relative_tolerance,
              "Stop when the residual is at most this, and the error small; 0 never does. For poisson "
              "without --tol the default is 1e-6, or 1e-4 in float",
              {.min = 0, .max = 1});
  line.option("--tol", tolerance,
              "Stop when the norm of the change is at most this, and the error small; 0 never does. For "
              "laplace-strip without --rtol the default is 1e-8",
              {.min = 0});
  line.option("--check-every", check_every, "Stop only at a multiple of this many iterations", counts);
  line.text("--ranks", ranks, "PXxPY", "Blocks along x and y; chosen by default");
  line.option("--gpus-per-process", gpus_per_process, "Ranks that each process drives",
              {1, hc::max_local_ranks});
  line.option("--depth", depth, "Iterations for each exchange; chosen by default", {1, max_depth});
  line.text("--output", output, "F.npy", "Save the solution");
  line.text("--plot", plot, "F.png", "Draw the solution");
  line.text("--norms", norms, "F.npy", "Save the norm of every iteration");
  line.text("--checkpoint", checkpoint, "F",
            "Go on from this file if it exists; write it now and then, at the end and on a signal");
  line.option("--checkpoint-seconds", checkpoint_seconds, "The time from one checkpoint to the next",
              {.min = 0.001});
  line.option("--checkpoint-every", checkpoint_every,
              "Also write it at each multiple of this many iterations", counts);
}

void Options::check(const common::CommandLine& line) const {
  for (const char* flag : {"--rhs", "--boundary", "--size"}) {
    if (line.given(flag) && !flags.problem().has_source())
      misuse(flag, " needs --problem poisson: laplace-strip has no right-hand side, and a domain of its own");
  }
  for (const char* flag : {"--checkpoint-every", "--checkpoint-seconds"}) {
    if (line.given(flag) && checkpoint.empty()) misuse(flag, " needs --checkpoint");
  }
  if (multigrid() && depth > 1) misuse("--depth is for --method jacobi");
}

void Options::fit_to_inputs(const common::CommandLine& line) {
  std::string first_has_shape;
  for (const std::string& path : inputs) {
    if (path.empty()) continue;
    const common::Shape shape = common::NpyReader(path).shape();
    const std::string has_shape = path + " has the shape " + common::shape_text(shape);
    if (shape.size() != 2) misuse(has_shape, ", but it needs two dimensions: (ny, nx)");
    if (std::min(shape[0], shape[1]) < 3 || std::max(shape[0], shape[1]) > max_points) {
      misuse(has_shape, ", but each axis needs from 3 to ", max_points, " points, boundary included");
    }
    if (first_has_shape.empty() && !line.given("--ny")) flags.ny = shape[0];
    if (first_has_shape.empty() && !line.given("--nx")) flags.nx = shape[1];
    if (shape[0] != flags.ny || shape[1] != flags.nx) {
      if (!first_has_shape.empty()) misuse(has_shape, ", but ", first_has_shape);
      misuse(has_shape, ", but --ny and --nx ask for ", common::shape_text({flags.ny, flags.nx}));
    }
    if (first_has_shape.empty()) first_has_shape = has_shape;
  }
}

Problem Options::problem() const {
  Problem problem = flags.problem();
  problem.sides = {size[1], size[0]};
  return problem;
}

bool Options::continues_in_place() const { return common::same_file(inputs[initial_input], output); }

StopRule Options::stop_rule() const {
  StopRule rule{.iterations = iterations,
                .tolerance = std::max(tolerance, 0.0),
                .relative_tolerance = std::max(relative_tolerance, 0.0),
                .check_every = check_every};
  if (tolerance >= 0 || relative_tolerance >= 0) return rule;
  const Problem problem = flags.problem();
  if (problem.has_source()) {
    // Rounding keeps the residual of a float field above 1e-6 on all but the smallest grids.
    rule.relative_tolerance = problem.is_float() ? 1e-4 : 1e-6;
  } else {
    rule.tolerance = 1e-8;
  }
  return rule;
}

hc::Index<2> Options::split(int count) const {
  const Problem problem = flags.problem();
  const hc::Index<2> blocks = ranks.empty() ? choose_ranks(problem, count) : parse_split(ranks);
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

}  // namespace jacobi
