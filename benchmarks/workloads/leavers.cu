#include <halocline/core/for_each.hpp>

#include "workloads/leavers.hpp"

namespace halocline::bench {

void move_leavers(const Job& job, const ParticleCounts* counts, Span<const std::int64_t> ids,
                  Span<Position> x, float way, Span<std::int64_t> moves) {
  float* const numbers = x.data()->data();
  for_each(job.device, job.stream, std::ssize(ids), [=] HALOCLINE_HOST_DEVICE(std::int64_t i) {
    if (i == 0) ++moves[0];
    if (i < counts->owned && is_leaver(ids[i])) numbers[3 * i] += way;
  });
}

}  // namespace halocline::bench
