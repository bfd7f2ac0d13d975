// The structures of a PmeChannel, by name and by position.
#include <halocline/patterns/pme_types.hpp>

#include "support/check.hpp"

namespace hc = halocline;

namespace release {
namespace {

void run() {
  CHECK(!hc::PmeChannelOptions().pipelined && hc::PmeResult().energy == 0 && hc::PmeSlice().count == 0);
  for (const auto& options : {hc::PmeChannelOptions{{"mesh", hc::Transport::mpi}, true},
                              hc::PmeChannelOptions{.plan = {.name = "mesh", .transport = hc::Transport::mpi},
                                                    .pipelined = true}}) {
    const hc::PlanOptions& plan = options.plan;
    CHECK(plan.name == "mesh" && plan.transport == hc::Transport::mpi && options.pipelined);
  }
  for (const auto& slice : {hc::PmeSlice{2, 30, 4}, hc::PmeSlice{.rank = 2, .first = 30, .count = 4}})
    CHECK(slice.rank == 2 && slice.first == 30 && slice.count == 4);

  hc::PmeResult sum{1.5, {1, 2, 3, 4, 5, 6, 7, 8, 9}};
  (sum += {.energy = 2, .virial = {10, 0, 0, 0, 20, 0, 0, 0, 30}}) += {0.25};
  CHECK(sum.energy == 3.75 && sum.virial == std::array<double, 9>{11, 2, 3, 4, 25, 6, 7, 8, 39});
}

const Program program("patterns/pme_types.hpp", run);

}  // namespace
}  // namespace release
