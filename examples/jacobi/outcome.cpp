#include "jacobi/outcome.hpp"

#include <cstdio>

#include "common/report.hpp"
#include "common/text.hpp"

namespace halocline::jacobi {
namespace {

using examples::cat;

double ms_per_iteration(const Outcome& outcome) {
  return 1e3 * outcome.seconds / static_cast<double>(outcome.iterations);
}

std::string process_grid(const Outcome& outcome) { return cat(outcome.ranks[1], "x", outcome.ranks[0]); }

const char* rounding_advice(const Options& options) {
  return options.flags.precision == "float" ? "rounding has stalled the values: use --precision double"
                                            : "rounding has stalled the values: ask for a larger residual";
}

std::string ending(const Options& options, const Outcome& outcome) {
  if (outcome.converged) return "converged";
  const StopRule rule = options.stop_rule();
  if (rule.tolerance == 0 && rule.relative_tolerance == 0) return "done";
  return cat("not converged (", outcome.stalled ? rounding_advice(options) : "raise --iters", ")");
}

}  // namespace

void print_set_up(const Options& options, const Outcome& outcome) {
  const ProblemFlags& flags = options.flags;
  const std::string text =
      cat(flags.equation, ", ", flags.nx, " x ", flags.ny, " in ", flags.precision, ", on the ",
          outcome.device == "gpu" ? "GPU" : "CPU", " with ", process_grid(outcome), " ranks, depth ",
          outcome.depth, "\ntransport ", outcome.plan.route(), ": ", outcome.plan.reason, "\n");
  std::fputs(text.c_str(), stderr);
}

void warn_of_large_residual(const Options& options, const Outcome& outcome) {
  const double asked = options.stop_rule().relative_tolerance;
  const double large = asked > 0 ? asked : 1e-3;
  if (!outcome.converged || outcome.residual <= large) return;
  const std::string text =
      cat("halocline-jacobi: warning: --tol stopped the run, but the residual is still ", outcome.residual,
          ", so the field may be far from the solution; ",
          outcome.stalled ? rounding_advice(options) : "use --rtol in place of --tol", "\n");
  std::fputs(text.c_str(), stderr);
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
  report.set("iterations", outcome.iterations);
  report.set("norm", outcome.norm);
  report.set("residual", outcome.residual);
  report.set("converged", outcome.converged);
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
