#include "jacobi/outcome.hpp"

#include <array>
#include <cstdio>

#include "common/report.hpp"
#include "common/termination.hpp"
#include "common/text.hpp"

namespace jacobi {
namespace {

using common::cat;

double ms_per_iteration(const Outcome& outcome) {
  const std::int64_t done = outcome.iterations - outcome.resumed_at;
  return done > 0 ? 1e3 * outcome.seconds / static_cast<double>(done) : 0;
}

std::string process_grid(const Outcome& outcome) { return cat(outcome.ranks[1], "x", outcome.ranks[0]); }

const char* name_of(Reason reason) {
  constexpr std::array names{"converged", "done", "iterations", "stalled", "interrupted"};
  return names.at(static_cast<std::size_t>(reason));
}

// For a run that has not converged.
std::string advice(const Options& options, const Outcome& outcome) {
  if (outcome.reason == Reason::iterations)
    return options.multigrid() ? "raise --iters" : "raise --iters, or use --method multigrid";
  const Quality& quality = outcome.quality;
  const bool too_coarse = !quality.is_accurate() && quality.rounding > quality.distance;
  const char* remedy = too_coarse              ? "shift or scale the problem"
                       : quality.is_accurate() ? "ask for a larger tolerance"
                                               : "use a coarser grid";
  return cat(too_coarse ? "the type has too few digits for the field's range: "
                        : "rounding has stalled the values: ",
             options.flags.precision == "float" ? "use --precision double" : remedy);
}

std::string ending(const Options& options, const Outcome& outcome) {
  if (outcome.reason == Reason::interrupted) return "stopped by " + common::signal_name(outcome.signal);
  if (exit_status(outcome) == 0) return name_of(outcome.reason);
  return cat("not converged (", advice(options, outcome), ")");
}

std::string shortfall(const Options& options, const Outcome& outcome) {
  if (outcome.reason == Reason::interrupted) {
    return cat(common::signal_name(outcome.signal), " stopped the run after ", outcome.iterations,
               " iterations; ",
               options.checkpoint.empty() ? "with --checkpoint it could go on"
                                          : "the same command goes on from there");
  }
  return cat(outcome.reason == Reason::stalled ? "the tolerance cannot be met" : "the run has not converged",
             ": the residual is ", outcome.quality.residual, ", and the error may be ",
             outcome.quality.error(), " of the field's range; ", advice(options, outcome));
}

}  // namespace

int exit_status(const Outcome& outcome) {
  if (outcome.reason == Reason::interrupted) return common::status_after(outcome.signal);
  return outcome.reason == Reason::converged || outcome.reason == Reason::done ? 0 : 2;
}

void print_set_up(const Options& options, const Outcome& outcome) {
  const ProblemFlags& flags = options.flags;
  const std::string text =
      cat(flags.equation, ", ", flags.nx, " x ", flags.ny, " in ", flags.precision, ", on the ",
          outcome.device == "gpu" ? "GPU" : "CPU", " with ", process_grid(outcome), " ranks, ",
          options.multigrid() ? "multigrid" : cat("depth ", outcome.depth), "\ntransport ",
          outcome.plan.route(), ": ", outcome.plan.reason, "\n",
          outcome.resumed_at > 0
              ? cat("going on from iteration ", outcome.resumed_at, " in ", options.checkpoint, "\n")
              : "");
  std::fputs(text.c_str(), stderr);
  if (!options.inputs[boundary_input].empty() && options.inputs[rhs_input].empty())
    std::fputs(
        "note: f is the default product of sines; for Laplace's equation give --rhs an array of zeros\n",
        stderr);
}

void print_shortfall(const Options& options, const Outcome& outcome) {
  if (exit_status(outcome) != 0)
    std::fprintf(stderr, "halocline-jacobi: %s\n", shortfall(options, outcome).c_str());
}

void print_text(const Options& options, const Outcome& outcome) {
  std::printf("%s after %lld iterations, norm %.6g\n", ending(options, outcome).c_str(),
              static_cast<long long>(outcome.iterations), outcome.norm);
  std::printf("%.4g ms per iteration; a copy of the grid takes %.4g ms\n", ms_per_iteration(outcome),
              1e3 * outcome.copy_seconds);
  std::printf("residual %.6g, estimated error %.3g of the field's range\n", outcome.quality.residual,
              outcome.quality.error());
  // A launcher may kill this process as soon as another has ended with a status other than 0.
  std::fflush(stdout);
}

void print_json(const Options& options, const Outcome& outcome) {
  common::Report report;
  report.set("problem", options.flags.equation);
  report.set("precision", options.flags.precision);
  report.set("nx", options.flags.nx);
  report.set("ny", options.flags.ny);
  report.set("method", options.method);
  report.set("iterations", outcome.iterations);
  report.set("resumed_at", outcome.resumed_at);
  report.set("norm", outcome.norm);
  report.set("residual", outcome.quality.residual);
  report.set("error_estimate", outcome.quality.error());
  report.set("reason", name_of(outcome.reason));
  report.set("converged", outcome.reason == Reason::converged);
  report.set("interrupted", outcome.reason == Reason::interrupted);
  report.set("ms_per_iteration", ms_per_iteration(outcome));
  report.set("copy_ms", 1e3 * outcome.copy_seconds);
  report.set("transport", hc::to_string(outcome.plan.transport));
  report.set("transport_between_nodes", hc::to_string(outcome.plan.between_nodes));
  report.set("device", outcome.device);
  report.set("ranks", outcome.ranks[0] * outcome.ranks[1]);
  report.set("process_grid", process_grid(outcome));
  report.set("depth", outcome.depth);
  report.set("graphs", outcome.graphs);
  report.set("memory_bytes", outcome.memory_bytes);
  if (outcome.link) {
    report.set("link_latency_us", 1e6 * outcome.link->latency);
    report.set("link_gb_per_s", 1e-9 * outcome.link->bandwidth);
  }
  report.print();
}

}  // namespace jacobi
