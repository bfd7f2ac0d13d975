#include "jacobi/outcome.hpp"

#include <algorithm>
#include <cstdio>

#include "common/report.hpp"
#include "common/text.hpp"

namespace halocline::jacobi {
namespace {

using examples::cat;

double ms_per_iteration(const Outcome& outcome) {
  const std::int64_t done = outcome.iterations - outcome.resumed_at;
  return done > 0 ? 1e3 * outcome.seconds / static_cast<double>(done) : 0;
}

std::string process_grid(const Outcome& outcome) { return cat(outcome.ranks[1], "x", outcome.ranks[0]); }

const char* rounding_advice(const Options& options) {
  return options.flags.precision == "float" ? "rounding has stalled the values: use --precision double"
                                            : "rounding has stalled the values: ask for a larger tolerance";
}

std::string ending(const Options& options, const Outcome& outcome) {
  if (outcome.interrupted) return "stopped by SIGTERM";
  if (outcome.converged) return "converged";
  if (!options.stop_rule().has_tolerance()) return "done";
  const char* more = options.multigrid() ? "raise --iters" : "raise --iters, or use --method multigrid";
  return cat("not converged (", outcome.stalled ? rounding_advice(options) : more, ")");
}

std::string warning(const Options& options, const Outcome& outcome) {
  if (outcome.interrupted) {
    return cat("SIGTERM stopped the run after ", outcome.iterations, " iterations; ",
               options.checkpoint.empty() ? "with --checkpoint it could go on"
                                          : "the same command goes on from there");
  }
  if (!outcome.converged) {
    if (!outcome.stalled || !options.stop_rule().has_tolerance()) return "";
    return cat("the tolerance cannot be met, and the residual stays at ", outcome.residual, "; ",
               rounding_advice(options));
  }
  const double asked = options.stop_rule().relative_tolerance;
  if (outcome.residual <= (asked > 0 ? asked : 1e-3)) {
    const double harmless = std::max(0.01, 10 * asked);
    if (outcome.rms_error > harmless * outcome.deviation) {
      return cat("the tolerance is met, but the error may still be ", outcome.rms_error,
                 " (RMS), and the field's standard deviation is only ", outcome.deviation,
                 "; subtract the offset from the boundary values, or ask for a smaller tolerance");
    }
    if (options.multigrid() || outcome.error <= harmless) return "";
    return cat("the tolerance is met, but the error may still be ", outcome.error,
               " of the field; ask for a smaller one, or use --method multigrid");
  }
  return cat("--tol stopped the run, but the residual is still ", outcome.residual,
             ", so the field may be far from the solution; ",
             outcome.stalled ? rounding_advice(options) : "use --rtol in place of --tol");
}

}  // namespace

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

void print_warning(const Options& options, const Outcome& outcome) {
  if (const std::string text = warning(options, outcome); !text.empty())
    std::fprintf(stderr, "halocline-jacobi: warning: %s\n", text.c_str());
}

void print_text(const Options& options, const Outcome& outcome) {
  std::printf("%s after %lld iterations, norm %.6g\n", ending(options, outcome).c_str(),
              static_cast<long long>(outcome.iterations), outcome.norm);
  std::printf("%.4g ms per iteration; a copy of the grid takes %.4g ms\n", ms_per_iteration(outcome),
              1e3 * outcome.copy_seconds);
  std::printf("residual %.6g\n", outcome.residual);
}

void print_json(const Options& options, const Outcome& outcome) {
  examples::Report report;
  report.set("problem", options.flags.equation);
  report.set("precision", options.flags.precision);
  report.set("nx", options.flags.nx);
  report.set("ny", options.flags.ny);
  report.set("method", options.method);
  report.set("iterations", outcome.iterations);
  report.set("resumed_at", outcome.resumed_at);
  report.set("norm", outcome.norm);
  report.set("residual", outcome.residual);
  report.set("converged", outcome.converged);
  report.set("interrupted", outcome.interrupted);
  report.set("ms_per_iteration", ms_per_iteration(outcome));
  report.set("copy_ms", 1e3 * outcome.copy_seconds);
  report.set("transport", to_string(outcome.plan.transport));
  report.set("transport_between_nodes", to_string(outcome.plan.between_nodes));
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

}  // namespace halocline::jacobi
