// The settings that head every report.
#pragma once

#include "cases.hpp"

namespace halocline::bench {

/// Collective. Adds the job's layout, its libraries and what was skipped to Google Benchmark's context.
void describe_run(const Session& session, const CaseList& list);

}  // namespace halocline::bench
