// A plan for the programs whose header cannot make one. Include it after the header under test, which must
// offer Plan. exchange/transfer.cpp defines it.
#pragma once

#include <functional>

namespace release {

inline constexpr int ring_bytes = 40;

// Starts a plan in which each rank of the first job sends `ring_bytes` to the next, calls `finish`, which
// must end the exchange, and checks what has arrived.
void with_started_ring(const halocline::PlanOptions& options,
                       const std::function<void(halocline::Plan&)>& finish);

}  // namespace release
