// The list of what is timed: every pattern, at every size, in every variant and mode that can run.
#pragma once

#include "workloads/workload.hpp"

#include <functional>

namespace halocline::bench {

enum class Mode : std::uint8_t { eager, graph, overlap };

struct Pattern {
  std::string name;
  std::vector<std::int64_t> sizes;
  std::function<std::unique_ptr<Workload>(Rig, std::int64_t)> make;
  int least_ranks = 1;
  int legs = 1;              ///< How many exchanges one run counts as.
  bool overlaps = false;     ///< Whether it comes in two halves.
  bool contiguous = false;   ///< Whether the data is sent from where it lies, so that it can be registered.
  bool plans_again = false;  ///< Whether each run does, so that it cannot be captured.
  std::vector<Twist> hand_twists{Twist::none, Twist::registered, Twist::persistent};
  std::vector<Twist> particular_twists{};
};

struct Case {
  std::shared_ptr<const Pattern> pattern;
  std::int64_t size = 0;
  Variant variant;
  Mode mode = Mode::eager;
  bool may_not_fit = false;  ///< Whether a refusal to set it up is a skip, not a failure.

  /// PATTERN/SIZE/VARIANT/MODE.
  [[nodiscard]] std::string name() const;
};

struct CaseList {
  std::vector<Case> cases;
  std::vector<std::pair<std::string, std::string>> skipped;  ///< What was left out, and why.
};

/// Collective, and the same on all ranks. With `only`, Halocline runs on that transport alone, and it is a
/// SetupError if it cannot.
CaseList list_cases(Session& session, std::optional<Transport> only);

}  // namespace halocline::bench
