// What a run found, and how it is printed.
#pragma once

#include <halocline/exchange/options.hpp>

#include <optional>
#include <string>

#include "jacobi/model.hpp"
#include "jacobi/options.hpp"

namespace halocline::jacobi {

struct Outcome {
  std::string device;
  PlanInfo plan;
  Index<2> ranks;
  int depth = 1;
  bool graphs = false;
  std::optional<Link> link;  ///< measured if the depth was chosen, with more than one rank
  std::int64_t iterations = 0;
  std::int64_t resumed_at = 0;  ///< the iterations that the checkpoint had
  double norm = 0;
  double residual = 0;
  double error = 0;      ///< as in Quality
  double rms_error = 0;  ///< an estimate, if the field has an offset
  double deviation = 0;  ///< the field's standard deviation, likewise
  bool converged = false;
  bool stalled = false;      ///< rounding keeps the field from getting better
  bool interrupted = false;  ///< by SIGTERM
  double seconds = 0;
  double copy_seconds = 0;
  std::int64_t memory_bytes = 0;  ///< the arrays and the exchange's buffers, of all ranks
};

/// On standard error, before the run.
void print_set_up(const Options& options, const Outcome& outcome);
/// On standard error, if the field may be worse than the user thinks.
void print_warning(const Options& options, const Outcome& outcome);
void print_text(const Options& options, const Outcome& outcome);
void print_json(const Options& options, const Outcome& outcome);

}  // namespace halocline::jacobi
