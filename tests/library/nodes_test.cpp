// Plans that span nodes, which are pretended by giving the ranks of this host different labels.
#include <halocline/detail/transport/over_mpi/rounds.hpp>
#include <halocline/detail/transport/proxy/bundles.hpp>

#include <deque>
#include <functional>
#include <map>

#include "random_grids.hpp"

namespace testing {
namespace {

// A communicator that is made while a variable has `value`.
hc::Communicator made_with(const char* name, const std::string& value,
                           const hc::CommunicatorOptions& options) {
  const std::string before = hc::detail::env(name).value_or("");
  // NOLINTBEGIN(concurrency-mt-unsafe): the other threads read no variable
  setenv(name, value.c_str(), 1);
  hc::Communicator comm(MPI_COMM_WORLD, options);
  setenv(name, before.c_str(), 1);
  // NOLINTEND(concurrency-mt-unsafe)
  return comm;
}

// Nodes of two ranks, with only `peer` and `between` to choose from.
hc::Communicator pairs_joined_by(hc::Transport between) {
  std::vector<std::string> others;
  for (const hc::Transport other : hc::transports) {
    if (other != between && other != hc::Transport::peer) others.push_back(to_string(other));
  }
  return made_with("HALOCLINE_DISABLE", hc::detail::join(others, ","),
                   {.node = cat("node ", world().rank() / 2)});
}

// Calls `check` with such nodes for each transport that can join them. Skips the test without `peer`.
void with_each_mixed_route(const std::function<void(const hc::Communicator&, hc::Transport)>& check) {
  needs_ranks(3);
  if (const std::string reason = world().why_not(hc::Transport::peer); !reason.empty())
    SKIP("needs peer: " << reason);
  for (const hc::Transport between : transports_to_try()) {
    if (between == hc::Transport::automatic || between == hc::Transport::peer) continue;
    INFO(to_string(between));
    check(pairs_joined_by(between), between);
  }
}

// Every rank sends to every other: nothing, a few bytes, or more than is joined. Nobody waits between the
// steps, and one rank is late in each, so the others run ahead as far as they can.
void check_all_pairs(const hc::Communicator& comm, unsigned seed) {
  INFO("seed " << seed);
  constexpr int steps = 6;
  const auto count = [&](int from, int to) {
    std::mt19937 random(seed * 1000 + static_cast<unsigned>(from * 31 + to));
    return std::array<std::size_t, 6>{0, 1, 7, 301, 1024, 1025}[random() % 6];
  };
  const hc::OwnedStream stream(comm.device());
  const int rank = comm.rank();
  std::deque<hc::Buffer<int>> out;
  std::deque<hc::Buffer<int>> in;
  std::deque<hc::Buffer<int>> sources;  // by peer and step, like `results`
  std::deque<hc::Buffer<int>> results;
  std::vector<hc::Message> messages;
  for (int peer = 0; peer < comm.size(); ++peer) {
    messages.push_back(hc::send(out.emplace_back(comm.device(), count(rank, peer)), {.to = peer}));
    messages.push_back(hc::receive(in.emplace_back(comm.device(), count(peer, rank)), {.from = peer}));
    for (int step = 0; step < steps; ++step) {
      sources.emplace_back(comm.device())
          .assign(stream, pattern<int>(count(rank, peer), rank, step + 9 * peer));
      results.emplace_back(comm.device(), count(peer, rank));
    }
  }
  hc::Transfer transfer(comm, messages, {.transport = hc::Transport::proxy});
  for (int step = 0; step < steps; ++step) {
    if (step % comm.size() == rank) usleep(3000);
    for (std::size_t peer = 0; peer < out.size(); ++peer)
      hc::copy(comm.device(), stream, sources[peer * steps + step], out[peer]);
    transfer.exchange(stream);
    for (std::size_t peer = 0; peer < in.size(); ++peer)
      hc::copy(comm.device(), stream, in[peer], results[peer * steps + step]);
  }
  for (int i = 0; i < comm.size() * steps; ++i) {
    const int peer = i / steps;
    CHECK((results[i].to_host(stream) == pattern<int>(count(peer, rank), peer, i % steps + 9 * rank)));
  }
}

// Rank 0 talks to rank 1 on its own node and to rank 2 on another. Rank 1 does not come until rank 2 is done.
void check_late_neighbour(const hc::Communicator& comm, hc::Transport between, std::size_t count) {
  const hc::OwnedStream stream(comm.device());
  const std::vector<int> peers =
      comm.rank() == 0 ? std::vector{1, 2} : std::vector<int>(comm.rank() < 3 ? 1 : 0);
  hc::Buffer<int> out(comm.device());
  out.assign(stream, pattern<int>(count, comm.rank(), 0));
  hc::Buffer<int> in(comm.device(), count * peers.size());
  std::vector<hc::Message> messages;
  for (std::size_t i = 0; i < peers.size(); ++i) {
    messages.push_back(hc::send(out, {.to = peers[i]}));
    messages.push_back(hc::receive(hc::Span<int>(in.data() + i * count, count), {.from = peers[i]}));
  }
  hc::Transfer transfer(comm, messages);
  CHECK(transfer.info().route() == "peer + " + to_string(between));
  if (comm.rank() == 1) MPI_Recv(nullptr, 0, MPI_BYTE, 2, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  transfer.exchange(stream);
  comm.synchronize(stream);
  if (comm.rank() == 2) MPI_Send(nullptr, 0, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
  std::vector<int> expected;
  for (const int peer : peers) {
    for (const int value : pattern<int>(count, peer, 0)) expected.push_back(value);
  }
  CHECK((in.to_host(stream) == expected));
}

// Plays the rounds of all nodes, on values that record how they were combined.
std::vector<std::string> play(const std::vector<std::vector<hc::detail::Round>>& rounds) {
  const auto nodes = static_cast<int>(rounds.size());
  std::vector<std::string> values;
  std::map<std::pair<int, int>, std::deque<std::string>> in_flight;
  std::vector<std::size_t> halves(rounds.size());  // of rounds: a send, and then a receive
  for (int node = 0; node < nodes; ++node) values.push_back(cat("<", node, ">"));
  for (int turn = 0; turn < 64 * nodes; ++turn) {
    const int node = turn % nodes;
    std::size_t& half = halves[static_cast<std::size_t>(node)];
    std::string& value = values[static_cast<std::size_t>(node)];
    for (; half < 2 * rounds[static_cast<std::size_t>(node)].size(); ++half) {
      const auto [to, from, replaces] = rounds[static_cast<std::size_t>(node)][half / 2];
      if (half % 2 == 0 && to >= 0) in_flight[{node, to}].push_back(value);
      if (half % 2 == 0 || from < 0) continue;
      std::deque<std::string>& queue = in_flight[{from, node}];
      if (queue.empty()) break;
      value = replaces      ? queue.front()
              : from < node ? cat("(", queue.front(), value, ")")
                            : cat("(", value, queue.front(), ")");
      queue.pop_front();
    }
  }
  for (std::size_t node = 0; node < rounds.size(); ++node) REQUIRE(halves[node] == 2 * rounds[node].size());
  for (const auto& [ends, queue] : in_flight) REQUIRE(queue.empty());
  return values;
}

}  // namespace

TEST_CASE("The links between nodes do not wait for those inside one", "[mixed]") {
  with_each_mixed_route([](const hc::Communicator& comm, hc::Transport between) {
    check_late_neighbour(comm, between, 3);
    check_late_neighbour(comm, between, 100'000);
    check_random_grids(comm, {}, 9100, 6);
  });
}

// The faces are strided, so that the kernel inside a node takes all the blocks that it may.
TEST_CASE("Ranks that wait inside their nodes leave room for late ranks' links between them", "[mixed]") {
  with_each_mixed_route([](const hc::Communicator& comm, hc::Transport /*between*/) {
    const int ranks = comm.size();
    const hc::Grid<2> grid(
        comm, {.cells = {100'000, ranks}, .halo = {0, 1}, .periodic = {false, true}, .ranks = {1, ranks}});
    const OwnStreams streams(comm);
    CheckedField<double, 2> u(grid, Storage::library, 0);
    hc::Halo halo(grid, u.field);
    for (int step = 0; step < 2; ++step) {
      u.fill(streams, step);
      comm.barrier();
      if (comm.rank() % 2 == step) usleep(50'000);
      halo.start(streams, u.field);
      halo.finish(streams);
      u.expect_exchanged(streams, step);
    }
  });
}

TEST_CASE("Messages that are joined between two nodes reach their own ranks", "[nodes]") {
  needs_ranks(3);
  if (each_transport() != hc::Transport::proxy) return;
  const std::string node = cat(GENERATE(world().rank() / 2, world().rank() % 2));
  const hc::Communicator comm = made_with("HALOCLINE_PROXY_JOIN", "1", {.node = node});
  for (unsigned seed = 0; seed < 6; ++seed) check_all_pairs(comm, seed);
  check_random_grids(comm, {.transport = hc::Transport::proxy}, 9200, 5);
  check_random_grids(
      made_with("HALOCLINE_PROXY_JOIN", "1", {.devices = {world().device(), world().device()}, .node = node}),
      {.transport = hc::Transport::proxy}, 9300, 3);
}

TEST_CASE("Small messages between two nodes are joined where a rank has several", "[local]") {
  const auto bundles = [](const std::vector<hc::detail::Crossing>& crossings) {
    std::string text;
    for (const hc::detail::Bundle& bundle : hc::detail::find_bundles(crossings)) {
      text += cat(bundle.outgoing ? "out " : "in ", bundle.from, ">", bundle.to, ":");
      for (const hc::detail::Crossing& member : bundle.members) text += cat(" ", member.from, ">", member.to);
      text += ";";
    }
    return text;
  };
  // Two faces and two corners, as the sending and the receiving node see them.
  CHECK(bundles({{1, 1, 1, 3, 4097}, {1, 1, 1, 2, 8}, {1, 1, 0, 3, 4096}, {1, 1, 0, 2, 4097}}) ==
        "out 0>2: 0>3 1>2;");
  CHECK(bundles({{0, 0, 0, 2, 4097}, {0, 0, 1, 2, 8}, {0, 0, 0, 3, 4096}, {0, 0, 1, 3, 4097}}) ==
        "in 0>2: 0>3 1>2;");
  // One message for each rank; a single small one; an empty one; one for each of two nodes.
  CHECK(bundles({{1, 1, 0, 2, 8}, {1, 1, 1, 3, 8}}).empty());
  CHECK(bundles({{1, 1, 0, 2, 8}, {1, 1, 0, 3, 4097}}).empty());
  CHECK(bundles({{1, 1, 0, 2, 8}, {1, 1, 0, 3, 0}}).empty());
  CHECK(bundles({{1, 1, 0, 2, 8}, {2, 1, 0, 4, 8}}).empty());
}

TEST_CASE("A sum over nodes has the same bits on every rank and in every run", "[nodes]") {
  const hc::Transport transport = each_transport();
  if (transport == hc::Transport::peer) return;
  constexpr std::size_t count = 67;
  // Their sum depends on the order.
  const auto terms = [](int rank) {
    std::vector<double> values = pattern<double>(count, rank, 0);
    for (double& value : values) value = 1 / (value + 1);
    return values;
  };
  for (const int label : {world().rank(), world().rank() % 2}) {
    const hc::Communicator comm(MPI_COMM_WORLD, {.node = cat(label)});
    const hc::OwnedStream stream(comm.device());
    std::vector<double> first;
    for (int run = 0; run < 3; ++run) {
      hc::AllReduce<double> sum(comm, count, hc::Op::sum, {.transport = transport});
      hc::Buffer<double> values(comm.device());
      values.assign(stream, terms(comm.rank()));
      if (run == comm.rank()) usleep(5000);
      sum.run(stream, values, values);
      const std::vector<double> found = values.to_host(stream);
      if (run == 0) first = found;
      MPI_Bcast(first.data(), count, MPI_DOUBLE, 0, MPI_COMM_WORLD);
      CHECK((found == first));
    }
    for (int rank = 0; rank < comm.size(); ++rank)
      std::transform(first.begin(), first.end(), terms(rank).begin(), first.begin(), std::minus());
    CHECK(std::all_of(first.begin(), first.end(), [](double rest) { return std::abs(rest) < 1e-15; }));
  }
}

TEST_CASE("The rounds of a collective give every node the same expression", "[local]") {
  for (int nodes = 1; nodes <= 37; ++nodes) {
    INFO(nodes << " nodes");
    const auto on_all = [&](auto rounds_of) {
      std::vector<std::vector<hc::detail::Round>> rounds;
      for (int node = 0; node < nodes; ++node) rounds.push_back(rounds_of(node));
      const std::vector<std::string> values = play(rounds);
      REQUIRE(std::count(values.begin(), values.end(), values[0]) == nodes);
      return values[0];
    };
    const std::string sum = on_all([&](int node) { return hc::detail::all_reduce_rounds(node, nodes); });
    CHECK(std::count(sum.begin(), sum.end(), '<') == nodes);
    for (int root = 0; root < nodes; ++root) {
      CHECK_THAT(sum, ContainsSubstring(cat("<", root, ">")));
      CHECK(on_all([&](int node) { return hc::detail::broadcast_rounds(node, nodes, root); }) ==
            cat("<", root, ">"));
    }
  }
}

}  // namespace testing
