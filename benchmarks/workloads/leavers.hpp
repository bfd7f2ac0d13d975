// The motion between two rebuilds of the pattern `rebuild`.
#pragma once

#include <halocline/core/buffer.hpp>
#include <halocline/particles/particle_options.hpp>

#include "job.hpp"

namespace halocline::bench {

using Position = std::array<float, 3>;

HALOCLINE_HOST_DEVICE inline bool is_leaver(std::int64_t id) { return id % 100 == 0; }

/// Moves the owned leavers by `way` along x, and adds 1 to `moves`.
void move_leavers(const Job& job, const ParticleCounts* counts, Span<const std::int64_t> ids,
                  Span<Position> x, float way, Span<std::int64_t> moves);

}  // namespace halocline::bench
