// halocline-jacobi: Poisson's and Laplace's equation in two dimensions, by Jacobi's method or multigrid.
#include <halocline/halocline.hpp>

#include <list>

#include "common/claim.hpp"
#include "common/distinct_files.hpp"
#include "common/guarded_main.hpp"
#include "common/host_memory.hpp"
#include "common/text.hpp"
#include "jacobi/multigrid/meshes.hpp"
#include "jacobi/solver.hpp"

namespace jacobi {
namespace {

// Refuses what would otherwise fail after the run, or lose a file.
// Returns the claims on the files that the run goes on from.
std::list<common::Claim> claim_outputs(const Options& options) {
  std::vector<common::FileFlag> inputs;
  for (std::size_t input = 0; input < input_count; ++input) {
    if (input != initial_input || !options.continues_in_place())
      inputs.push_back({input_flags[input], options.inputs[input]});
  }
  common::check_distinct(inputs, {{"--output", options.output},
                                  {"--norms", options.norms},
                                  {"--plot", options.plot},
                                  {"--checkpoint", options.checkpoint}});
  std::list<common::Claim> claims;
  claims.emplace_back(options.checkpoint);
  if (options.continues_in_place()) claims.emplace_back(options.output);
  common::check_writable(options.checkpoint);
  common::check_writable(options.output);
  common::check_writable(options.norms);
  common::check_plottable(options.plot);
  return claims;
}

// Three fields on each level, and the direction. Their ghosts are left out.
std::int64_t multigrid_cells(const Problem& problem, const hc::Grid<2>& grid, int local) {
  const std::vector<Mesh> meshes = meshes_for(problem, {grid.options().ranks[0], grid.options().ranks[1]});
  hc::Box<2> box = grid.owned(local);
  std::int64_t cells = 4 * box.size();
  for (std::size_t level = 1; level < meshes.size(); ++level) {
    box = meshes[level].box_of(grid.comm().rank(local), meshes[level - 1], box);
    cells += 3 * box.size();
  }
  return cells;
}

// The bytes of this process's arrays. Throws if the ranks of its host cannot all have as many.
std::int64_t check_memory(const Options& options, const hc::Grid<2>& grid) {
  const hc::Communicator& comm = grid.comm();
  const Problem problem = options.problem();
  MPI_Comm host = MPI_COMM_NULL;
  MPI_Comm_split_type(comm.mpi(), MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
  int neighbours = 0;
  MPI_Comm_size(host, &neighbours);
  MPI_Comm_free(&host);
  std::int64_t bytes = 0;
  comm.collectively([&] {
    for (int local = 0; local < comm.local_size(); ++local) {
      const Layout layout(grid.owned(local), grid.options().halo.lower, problem.item_bytes);
      bytes += problem.item_bytes * (layout.size * problem.arrays() +
                                     (options.multigrid() ? multigrid_cells(problem, grid, local) : 0));
    }
    std::int64_t on_host = comm.device(0).is_gpu() ? 0 : bytes;
    for (int local = 0; local < comm.local_size(); ++local)
      on_host += Originals::bytes(problem, grid.owned(local));
    constexpr double gib = 1 << 30;
    const double needed = static_cast<double>(on_host) * neighbours / gib;
    const double available = common::available_host_bytes() / gib;
    if (needed > available)
      throw hc::MemoryError(
          common::cat("out of memory: this host needs ", needed, " GiB and has ", available, " GiB"));
  });
  return bytes;
}

// Rank 0's. Other GPUs are taken for an H200: the best depth changes little with their rates.
Processor processor_of(const hc::Communicator& comm) {
  const std::vector<hc::RankInfo> ranks = comm.gather_rank_info();
  if (!ranks[0].device.is_gpu()) return Processor::cpu_core();
  return Processor::h200().shared_by(
      static_cast<int>(std::ranges::count(ranks, ranks[0].uuid, &hc::RankInfo::uuid)));
}

int solve(const common::CommandLine& line, Options& options) {
  const hc::Communicator comm(MPI_COMM_WORLD, {.transport = hc::parse_transport(line.transport())});
  Outcome outcome;
  std::list<common::Claim> claims;
  comm.collectively([&] {
    options.check(line);
    options.fit_to_inputs(line);
    outcome.ranks = options.split(comm.size());
    if (comm.process() == 0) claims = claim_outputs(options);
  });
  const Problem problem = options.problem();
  outcome.device = comm.device(0).is_gpu() ? "gpu" : "cpu";

  outcome.depth = options.multigrid() ? 1 : options.depth;
  if (outcome.depth == 0) {
    if (comm.size() > 1) outcome.link = measure_link(comm, problem, outcome.ranks);
    outcome.depth = best_depth(problem, outcome.ranks, processor_of(comm), outcome.link.value_or(Link{}));
  }
  hc::Index<2> ghosts;
  for (int axis = 0; axis < 2; ++axis)
    ghosts[axis] = has_ghosts(problem, outcome.ranks, axis) ? outcome.depth : 0;
  const hc::Grid<2> grid(comm,
                         {.cells = problem.cells(),
                          .halo = {ghosts, ghosts},
                          .periodic = {problem.periodic(), false},
                          .corners = outcome.depth > 1,
                          .ranks = {static_cast<int>(outcome.ranks[0]), static_cast<int>(outcome.ranks[1])}});
  outcome.memory_bytes = check_memory(options, grid);

  if (problem.is_float()) {
    Solver<float>(options, grid).run(outcome);
  } else {
    Solver<double>(options, grid).run(outcome);
  }
  MPI_Allreduce(MPI_IN_PLACE, &outcome.memory_bytes, 1, MPI_INT64_T, MPI_SUM, comm.mpi());
  comm.collectively([&] {
    if (comm.process() != 0) return;
    print_shortfall(options, outcome);
    (line.json() ? print_json : print_text)(options, outcome);
  });
  return exit_status(outcome);
}

}  // namespace
}  // namespace jacobi

int main(int argc, char** argv) {
  namespace hc = halocline;
  common::CommandLine line("halocline-jacobi",
                           "Solves Poisson's or Laplace's equation in 2D, by Jacobi's method or multigrid.");
  jacobi::Options options;
  options.add_to(line);
  const auto start = [&] {
    return hc::Runtime(argc, argv, line.runtime({.gpus_per_process = options.gpus_per_process}));
  };
  return common::guarded_main(line, argc, argv, start,
                              [&](hc::Runtime&) { return jacobi::solve(line, options); });
}
