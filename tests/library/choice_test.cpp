// What a plan is given: the order in which it tries the transports for each kind of traffic, and its MPI
// tags.
#include <halocline/detail/plan/route.hpp>

#include <list>

#include "support.hpp"

namespace testing {
namespace {

using Situation = hc::detail::TrafficSummary;

// The order of nccl-device depends on the build, and has a test of its own.
const hc::detail::TransportTable& usual_table() {
  static const hc::detail::TransportTable table = [] {
    hc::detail::TransportTable all = hc::detail::transport_table();
    all.erase_if([](const auto& entry) { return entry.id == hc::Transport::nccl_device; });
    return all;
  }();
  return table;
}

std::string order_for(const Situation& traffic, hc::Transport wanted,
                      const hc::detail::TransportTable& table = usual_table()) {
  std::vector<std::string> names;
  for (const auto& route : candidates(table, traffic, wanted)) names.push_back(route.name());
  return hc::detail::join(names);
}

constexpr std::int64_t kib = 1 << 10;
constexpr std::int64_t mib = 1 << 20;

}  // namespace

TEST_CASE("Auto tries the transports in the documented order", "[local]") {
  const std::pair<Situation, const char*> rows[] = {
      {{.cpu = true, .far = true}, "mpi, staged, nccl, proxy"},
      {{.cpu = true, .far = true, .largest = 8 * mib, .collective = true}, "mpi, staged, nccl, proxy"},
      {{.cpu = true, .far = true, .time_sliced = true}, "mpi, staged, nccl, proxy"},
      {{.gpu = true}, "peer, nccl, proxy, mpi, staged"},
      {{.gpu = true, .near = true, .largest = 256 * kib - 1}, "peer, nccl, proxy, mpi, staged"},
      {{.gpu = true, .near = true, .largest = 256 * kib}, "peer, mpi, nccl, proxy, staged"},
      {{.gpu = true, .far = true}, "nccl, proxy, mpi, staged"},
      {{.gpu = true, .far = true, .largest = 8 * mib}, "nccl, proxy, mpi, staged"},
      {{.gpu = true, .near = true, .far = true, .largest = 8 * mib},
       "peer + nccl, peer + proxy, peer + mpi, peer + staged, nccl, proxy, mpi, staged"},
      {{.gpu = true, .near = true, .largest = mib - 1, .time_sliced = true},
       "peer, staged, mpi, nccl, proxy"},
      {{.gpu = true, .near = true, .largest = mib, .time_sliced = true}, "peer, mpi, staged, nccl, proxy"},
      {{.gpu = true, .cpu = true, .far = true, .largest = mib - 1}, "staged, mpi, nccl, proxy"},
      {{.gpu = true, .cpu = true, .near = true, .far = true, .largest = mib},
       "peer + mpi, peer + staged, peer + nccl, peer + proxy, mpi, staged, nccl, proxy"},
      {{.gpu = true, .near = true, .largest = 8, .collective = true}, "peer, nccl, proxy, mpi, staged"},
      {{.gpu = true, .near = true, .largest = mib, .collective = true}, "peer, nccl, mpi, staged, proxy"},
      {{.gpu = true, .near = true, .largest = mib + 1, .collective = true}, "nccl, peer, mpi, staged, proxy"},
      {{.gpu = true, .far = true, .largest = 4 * kib, .collective = true}, "proxy, nccl, mpi, staged"},
      {{.gpu = true, .far = true, .largest = 4 * kib + 1, .collective = true}, "nccl, proxy, mpi, staged"},
      {{.gpu = true, .far = true, .largest = 8 * mib, .collective = true}, "nccl, mpi, staged, proxy"},
      {{.gpu = true, .near = true, .largest = 8 * mib, .collective = true, .time_sliced = true},
       "peer, staged, mpi, nccl, proxy"},
      {{.gpu = true, .cpu = true, .far = true, .largest = 8 * mib, .collective = true},
       "staged, mpi, nccl, proxy"},
  };
  for (const auto& row : rows) {
    INFO("row " << &row - rows);
    CHECK(order_for(row.first, hc::Transport::automatic) == row.second);
  }
}

TEST_CASE("A transport that is named has no rival, and peer takes a partner between nodes", "[local]") {
  using enum hc::Transport;
  for (const hc::Transport wanted : {nccl, mpi, staged, proxy}) {
    CHECK(order_for({.gpu = true, .near = true, .far = true}, wanted) == to_string(wanted));
    CHECK(order_for({.cpu = true, .far = true}, wanted) == to_string(wanted));
  }
  CHECK(order_for({.gpu = true, .near = true}, peer) == "peer");
  CHECK(order_for({.cpu = true, .far = true}, peer) == "peer");
  CHECK(order_for({.gpu = true, .near = true, .far = true}, peer) ==
        "peer + nccl, peer + proxy, peer + mpi, peer + staged");
  CHECK(order_for({.gpu = true, .far = true}, peer) ==
        "peer + nccl, peer + proxy, peer + mpi, peer + staged");
}

TEST_CASE("Where nccl-device is built, it is a rival between nodes, but takes collectives only by name",
          "[local]") {
  using enum hc::Transport;
  const auto& table = hc::detail::transport_table();
  CHECK(order_for({.gpu = true, .far = true}, automatic, table) ==
        (HALOCLINE_HAS_NCCL_DEVICE != 0 ? "nccl, nccl-device, proxy, mpi, staged"
                                        : "nccl, proxy, mpi, staged, nccl-device"));
  CHECK(order_for({.gpu = true, .near = true, .far = true}, nccl_device, table) == "nccl-device");
  const auto& entry = hc::detail::find_transport(nccl_device);
  const Situation sum{.gpu = true, .far = true, .largest = 8, .collective = true};
  CHECK_THAT(why_unfit(entry, sum, {}), ContainsSubstring("only by name"));
  CHECK(why_unfit(entry, sum, {.transport = nccl_device}).empty());
}

TEST_CASE("Auto times what no table can know", "[local]") {
  const auto timed = [](const Situation& traffic, std::size_t first = 0) {
    const auto routes = candidates(usual_table(), traffic, hc::Transport::automatic);
    std::vector<std::string> names;
    for (std::size_t i = first; needs_timing(traffic) && i < routes.size(); ++i) {
      if (is_rival(routes[first], routes[i], traffic)) names.push_back(routes[i].name());
    }
    return hc::detail::join(names);
  };
  CHECK(timed({.gpu = true, .far = true}) == "nccl, proxy, mpi, staged");
  CHECK(timed({.gpu = true, .far = true}, 2) == "mpi, staged");
  CHECK(timed({.gpu = true, .near = true, .far = true}) ==
        "peer + nccl, peer + proxy, peer + mpi, peer + staged");
  CHECK(timed({.gpu = true, .near = true, .far = true, .maybe_slow = true}) ==
        "peer + nccl, peer + proxy, peer + mpi, peer + staged, nccl, proxy, mpi, staged");
  CHECK(timed({.gpu = true, .near = true, .maybe_slow = true}) == "peer, nccl, proxy, mpi, staged");
  CHECK(timed({.gpu = true, .near = true, .far = true, .runs_once = true}) ==
        "peer + nccl, peer + proxy, peer + mpi, peer + staged, nccl, proxy, mpi, staged");
  CHECK(timed({.gpu = true, .near = true}).empty());
  CHECK(timed({.cpu = true, .far = true}).empty());
  CHECK(timed({.gpu = true, .far = true, .largest = 4 * kib, .collective = true}).empty());
  CHECK(timed({.gpu = true, .far = true, .largest = 5 * kib, .collective = true}) ==
        "nccl, proxy, mpi, staged");
  CHECK(timed({.gpu = true, .far = true, .time_sliced = true}).empty());
}

TEST_CASE("Plans share a timing only if their links and their ranks carry about as much", "[local]") {
  const auto links = [](std::int64_t count, std::int64_t bytes) {
    return Situation{.largest = bytes, .load = count * std::max(bytes, Situation::least_load)};
  };
  CHECK(class_of(links(2, 8)) == "up to 6 KiB a link and 12 KiB a rank");
  CHECK(class_of(links(2, 64 * kib + 64)) == class_of(links(2, 64 * kib)));
  CHECK(class_of(links(2, 64 * kib)) != class_of(links(1, 128 * kib)));
  for (const std::int64_t bytes : {std::int64_t{8}, 64 * kib, 64 * mib})
    CHECK(class_of(links(2, bytes)) != class_of(links(63, bytes)));
  CHECK(class_of(links(2, 64 * mib)) == class_of(links(2, 1024 * mib)));
  const auto mixed = [](std::int64_t far) {
    return Situation{.near = true, .far = true, .largest = mib, .load = 2 * mib, .far_load = far};
  };
  CHECK(class_of(mixed(kib)) != class_of(mixed(mib)));
  CHECK(shrinkage(links(2, 4 * mib)) == 1);
  CHECK(shrinkage(links(2, 64 * mib)) == 16);
  CHECK(shrinkage(links(1000, mib)) == 4);
}

TEST_CASE("In a near tie, a route that a kernel drives wins, and then one that leaves the host free",
          "[local]") {
  using enum hc::Transport;
  const auto time_of = [](hc::Transport id, double taken, std::int64_t bytes = 64 * kib) {
    const hc::detail::Route route{{&hc::detail::find_transport(peer), &hc::detail::find_transport(id)}};
    return weighted_time(route, Situation{.load = bytes}, taken);
  };
  CHECK(time_of(proxy, 1.05) < time_of(nccl, 1));
  CHECK(time_of(proxy, 1.05, mib) > time_of(nccl, 1, mib));
  CHECK(time_of(nccl, 1.05) < time_of(mpi, 1));
  for (const hc::Transport slower : {proxy, nccl}) CHECK(time_of(slower, 1.12) > time_of(mpi, 1));
}

TEST_CASE("A transport that does not fit a plan is passed over, with the reason", "[local]") {
  using enum hc::Transport;
  const auto why = [](hc::Transport id, const Situation& traffic, const hc::PlanOptions& options = {}) {
    return why_unfit(hc::detail::find_transport(id), traffic, options);
  };
  const Situation host{.cpu = true, .far = true};
  const Situation with_cpu_rank{.gpu = true, .cpu = true, .near = true, .far = true};
  const Situation between_nodes{.gpu = true, .far = true};
  for (const hc::Transport id : {nccl, peer, proxy})
    CHECK(why(id, host) == "it moves GPU memory, and these ranks run on the CPU");
  for (const hc::Transport id : {mpi, staged}) {
    CHECK(why(id, host, {.capturable = true}).empty());
    CHECK(why(id, with_cpu_rank).empty());
    CHECK_THAT(why(id, between_nodes, {.capturable = true}), ContainsSubstring("cannot be captured"));
  }
  CHECK(why(nccl, with_cpu_rank) == "a rank without a GPU takes part");
  CHECK(why(peer, with_cpu_rank).empty());
  CHECK(why(peer, with_cpu_rank, {.transport = peer}) == "a rank without a GPU takes part");
  CHECK(why(peer, between_nodes) == "the ranks that exchange are not on one node");
  CHECK(why(nccl, between_nodes, {.capturable = true}).empty());
}

TEST_CASE("A transport that is not in the table is an error", "[errors]") {
  CHECK_THAT(setup_error([] { hc::Transfer(world(), {}, {.transport = static_cast<hc::Transport>(41)}); }),
             ContainsSubstring("there is no transport 41"));
}

TEST_CASE("Tags that start again pass over those of plans that live on any process", "[errors]") {
  const hc::detail::ProcessGroup& group = hc::detail::context_of(world())->group;
  using Pair = hc::detail::PlanTags::Pair;
  hc::detail::PlanTags tags(14);
  const Pair kept(tags, group);
  // Only the last process still has this plan.
  auto lingering = std::make_unique<Pair>(tags, group);
  const int lingering_tag = lingering->forward();
  if (group.process() != group.processes() - 1) lingering.reset();
  for (int plan = 0; plan < 20; ++plan) {
    const Pair pair(tags, group);
    CHECK((pair.forward() != kept.forward() && pair.forward() != lingering_tag && pair.reverse() <= 14));
    CHECK(group.reduce(pair.forward(), MPI_MIN) == group.reduce(pair.forward(), MPI_MAX));
  }
  std::list<Pair> rest;
  for (int plan = 0; plan < 4; ++plan) rest.emplace_back(tags, group);
  CHECK_THAT(setup_error([&] { rest.emplace_back(tags, group); }),
             ContainsSubstring("only 6 plans at a time"));
}

}  // namespace testing
