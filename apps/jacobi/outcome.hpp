// What a run found, and how it is printed.
#pragma once

#include <halocline/plan/options.hpp>

#include <optional>
#include <string>

#include "jacobi/model.hpp"
#include "jacobi/options.hpp"

namespace jacobi {

/// Why a run has ended.
enum class Reason : std::uint8_t {
  converged,
  done,         ///< it had no tolerance, and has made all its iterations
  iterations,   ///< it has not converged within --iters
  stalled,      ///< rounding keeps the field from getting better
  interrupted,  ///< by a signal
};

struct Outcome {
  std::string device;
  hc::PlanInfo plan;
  hc::Index<2> ranks;
  int depth = 1;
  bool graphs = false;
  std::optional<Link> link;  ///< measured if the depth was chosen, with more than one rank
  std::int64_t iterations = 0;
  std::int64_t resumed_at = 0;  ///< the iterations that the checkpoint had
  double norm = 0;
  Quality quality;
  Reason reason = Reason::done;
  int signal = 0;  ///< the one that has interrupted the run
  double seconds = 0;
  double copy_seconds = 0;
  std::int64_t memory_bytes = 0;  ///< the arrays and the exchange's buffers, of all ranks
};

/// The status that the program ends with.
int exit_status(const Outcome& outcome);

/// On standard error, before the run.
void print_set_up(const Options& options, const Outcome& outcome);
/// On standard error, if the run has not done what it was asked to.
void print_shortfall(const Options& options, const Outcome& outcome);
void print_text(const Options& options, const Outcome& outcome);
void print_json(const Options& options, const Outcome& outcome);

}  // namespace jacobi
