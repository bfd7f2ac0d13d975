// The fields of PlanOptions, PlanInfo and PlanCounters, by name and by position.
#include <halocline/exchange/options.hpp>

#include "support/check.hpp"

namespace hc = halocline;

namespace release {
namespace {

using hc::Transport;

void expect_options(const hc::PlanOptions& options) {
  CHECK(options.name == "u" && options.transport == Transport::mpi && options.tune == false);
  CHECK(options.reverse && !options.capturable);
}

void expect_info(const hc::PlanInfo& info) {
  CHECK(info.name == "u" && info.transport == Transport::peer && info.between_nodes == Transport::nccl);
  CHECK(info.reason == "why" && !info.blocks_host && info.capturable && info.buffer_bytes == 64);
}

void expect_counters(const hc::PlanCounters& counters) {
  CHECK(counters.exchanges == 1 && counters.messages_sent == 2);
  CHECK(counters.bytes_sent == 3 && counters.bytes_received == 4);
}

void run() {
  const hc::PlanOptions plain;
  CHECK(plain.name.empty() && plain.transport == Transport::automatic && !plain.tune.has_value());
  CHECK(!plain.reverse && !plain.capturable && hc::PlanCounters().exchanges == 0);
  expect_options({"u", Transport::mpi, false, true, false});
  expect_options(
      {.name = "u", .transport = Transport::mpi, .tune = false, .reverse = true, .capturable = false});
  expect_info({"u", Transport::peer, Transport::nccl, "why", false, true, 64});
  expect_info({.name = "u",
               .transport = Transport::peer,
               .between_nodes = Transport::nccl,
               .reason = "why",
               .blocks_host = false,
               .capturable = true,
               .buffer_bytes = 64});
  expect_counters({1, 2, 3, 4});
  expect_counters({.exchanges = 1, .messages_sent = 2, .bytes_sent = 3, .bytes_received = 4});
}

const Program program("exchange/options.hpp", run);

}  // namespace
}  // namespace release
