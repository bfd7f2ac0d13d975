// Code that takes any plan.
#include <halocline/exchange/plan.hpp>

#include "support/check.hpp"
#include "support/job.hpp"
#include "support/ring.hpp"

namespace hc = halocline;

namespace release {
namespace {

void run() {
  const Job& job = jobs().front();
  with_started_ring({.name = "ring", .tune = false}, [&](hc::Plan& plan) {
    plan.finish(job.streams);
    const hc::Communicator& comm = plan.comm();
    CHECK(comm.rank() == job.comm.rank() && comm.size() == job.comm.size());

    const hc::PlanInfo& info = plan.info();
    CHECK(info.name == "ring" && !info.reason.empty());
    CHECK(plan.transport() == info.transport && info.transport != hc::Transport::automatic);
    CHECK(info.between_nodes != hc::Transport::automatic);

    const hc::PlanCounters& counters = plan.counters();
    const std::uint64_t others = comm.size() > 1 ? 1 : 0;
    CHECK(counters.exchanges == 1 && counters.messages_sent == others);
    CHECK(counters.bytes_sent == others * ring_bytes && counters.bytes_received == others * ring_bytes);
  });
}

const Program program("exchange/plan.hpp", run);

}  // namespace
}  // namespace release
