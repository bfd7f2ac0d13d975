// The order in which a plan tries the transports, for each kind of traffic.
#include <halocline/detail/exchange/route.hpp>

#include "support.hpp"

namespace testing {
namespace {

struct Situation {
  bool gpu = true;
  bool cpu = false;
  bool near = false;
  bool far = false;
  std::int64_t largest = 1024;
  bool collective = false;
  bool time_sliced = false;
};

std::string order_for(const Situation& is, hc::Transport wanted) {
  const hc::Communicator comm(MPI_COMM_SELF);
  hc::detail::Context& context = *hc::detail::context_of(comm);
  context.time_sliced = is.time_sliced ? "yes" : "";
  std::vector<std::string> names;
  for (const auto& route :
       candidates(context, {is.gpu, is.cpu, is.near, is.far, is.largest}, is.collective, wanted)) {
    names.push_back(route.name());
  }
  return hc::detail::join(names);
}

constexpr std::int64_t kib = 1 << 10;
constexpr std::int64_t mib = 1 << 20;

}  // namespace

TEST_CASE("Auto tries the transports in the documented order", "[local]") {
  const std::pair<Situation, const char*> rows[] = {
      {{.gpu = false, .cpu = true, .far = true}, "mpi, staged, nccl"},
      {{.gpu = false, .cpu = true, .far = true, .largest = 8 * mib, .collective = true}, "mpi, staged, nccl"},
      {{.gpu = false, .cpu = true, .far = true, .time_sliced = true}, "mpi, staged, nccl"},
      {{}, "peer, nccl, mpi, staged"},
      {{.near = true, .largest = 256 * kib - 1}, "peer, nccl, mpi, staged"},
      {{.near = true, .largest = 256 * kib}, "peer, mpi, nccl, staged"},
      {{.far = true}, "nccl, mpi, staged"},
      {{.far = true, .largest = 8 * mib}, "nccl, mpi, staged"},
      {{.near = true, .far = true, .largest = 8 * mib},
       "peer + nccl, peer + mpi, peer + staged, nccl, mpi, staged"},
      {{.near = true, .largest = mib - 1, .time_sliced = true}, "peer, staged, mpi, nccl"},
      {{.near = true, .largest = mib, .time_sliced = true}, "peer, mpi, staged, nccl"},
      {{.cpu = true, .far = true, .largest = mib - 1}, "staged, mpi, nccl"},
      {{.cpu = true, .near = true, .far = true, .largest = mib},
       "peer + mpi, peer + staged, peer + nccl, mpi, staged, nccl"},
      {{.near = true, .largest = mib, .collective = true}, "peer, nccl, mpi, staged"},
      {{.near = true, .largest = mib + 1, .collective = true}, "nccl, peer, mpi, staged"},
      {{.far = true, .largest = 8 * mib, .collective = true}, "nccl, mpi, staged"},
      {{.near = true, .largest = 8 * mib, .collective = true, .time_sliced = true},
       "peer, staged, mpi, nccl"},
      {{.cpu = true, .far = true, .largest = 8 * mib, .collective = true}, "staged, mpi, nccl"},
  };
  for (const auto& row : rows) {
    INFO("row " << &row - rows);
    CHECK(order_for(row.first, hc::Transport::automatic) == row.second);
  }
}

TEST_CASE("A transport that is named has no rival, and peer takes a partner between nodes", "[local]") {
  using enum hc::Transport;
  for (const hc::Transport wanted : {nccl, mpi, staged}) {
    CHECK(order_for({.near = true, .far = true}, wanted) == to_string(wanted));
    CHECK(order_for({.gpu = false, .cpu = true, .far = true}, wanted) == to_string(wanted));
  }
  CHECK(order_for({.near = true}, peer) == "peer");
  CHECK(order_for({.gpu = false, .cpu = true, .far = true}, peer) == "peer");
  CHECK(order_for({.near = true, .far = true}, peer) == "peer + nccl, peer + mpi, peer + staged");
  CHECK(order_for({.far = true}, peer) == "peer + nccl, peer + mpi, peer + staged");
}

}  // namespace testing
