// Keeps the ranks in step. Google Benchmark runs on rank 0 alone and tells the others what to time next,
// so that none of its flags or decisions can set the ranks apart.
#pragma once

#include "cases.hpp"

namespace halocline::bench {

/// Collective. Times the cases that the filter selects, and returns how many failed. Throws SetupError if it
/// selects none.
int run_cases(Session& session, const std::vector<Case>& cases, bool same_counters);

}  // namespace halocline::bench
