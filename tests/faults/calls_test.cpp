// Ranks that make different calls get an error in place of wrong data, and harmless differences get none.
#include <halocline/detail/group/call_predictor.hpp>

#include "../library/support.hpp"

#include <functional>

namespace testing {
namespace {

bool is_odd_one(const hc::Communicator& comm) { return comm.rank() == comm.size() - 1; }

std::string usage_error(const std::function<void()>& call) {
  try {
    call();
  } catch (const hc::UsageError& error) {
    return error.what();
  }
  return "no error";
}

// One number on a rank's device.
struct Number {
  void set(double value) {
    hc::copy(comm.device(), stream, hc::Span<const double>(&value, 1), buffer.span());
    hc::synchronize(comm.device(), stream);
  }
  double get() {
    double value = 0;
    hc::copy(comm.device(), stream, buffer.span(), hc::Span<double>(&value, 1));
    hc::synchronize(comm.device(), stream);
    return value;
  }

  const hc::Communicator& comm;
  hc::Stream stream;
  hc::Buffer<double> buffer{comm.device(), 1};
};

double value_of(int rank, int step) { return static_cast<double>(mix(rank, step, 0) % 1000); }

// A node that all ranks share, so that each is a neighbour of every other.
struct Node {
  explicit Node(hc::Transport transport) : options{.name = "node", .transport = transport} {}

  void accumulate(hc::Op op) {
    number.set(value_of(comm.rank(), ++steps));
    nodes.accumulate(stream, op, {number.buffer});
  }

  void check(hc::Op op) {
    accumulate(op);
    comm.synchronize(stream);
    double wanted = value_of(0, steps);
    for (int rank = 1; rank < comm.size(); ++rank) {
      const double value = value_of(rank, steps);
      wanted = op == hc::Op::sum   ? wanted + value
               : op == hc::Op::min ? std::min(wanted, value)
                                   : std::max(wanted, value);
    }
    CHECK(number.get() == wanted);
  }

  const hc::Communicator& comm = world();
  hc::PlanOptions options;
  hc::OwnedStream stream{comm.device()};
  Number number{comm, stream};
  std::vector<std::int64_t> ids{7};
  hc::SharedNodes nodes{comm, ids, {number.buffer}, options};
  int steps = 0;
};

// Every rank sends a number of its own to every other.
struct Gossip {
  Gossip(hc::Transport transport, const std::string& name, int salt)
      : step(salt), plan(comm, messages(), {.name = name, .transport = transport}) {
    out.set(value_of(comm.rank(), step));
  }

  std::vector<hc::Message> messages() {
    std::vector<hc::Message> all;
    for (int peer = 0; peer < comm.size(); ++peer) {
      all.push_back(hc::send(out.buffer, {.to = peer}));
      all.push_back(hc::receive(in.span().subspan(static_cast<std::size_t>(peer), 1), {.from = peer}));
    }
    return all;
  }

  void check() {
    std::vector<double> got(in.size());
    hc::copy(comm.device(), stream, in.span(), got);
    hc::synchronize(comm.device(), stream);
    for (int peer = 0; peer < comm.size(); ++peer)
      CHECK(got[static_cast<std::size_t>(peer)] == value_of(peer, step));
  }

  const hc::Communicator& comm = world();
  hc::OwnedStream stream{comm.device()};
  Number out{comm, stream};
  hc::Buffer<double> in{comm.device(), static_cast<std::size_t>(comm.size())};
  int step;
  hc::Transfer plan;
};

bool is_on_nccl(const hc::Plan& plan) { return plan.info().between_nodes == hc::Transport::nccl; }

}  // namespace

TEST_CASE("A loop of calls is learnt, so that it needs no notices") {
  std::mt19937 random(1);
  for (int trial = 0; trial < 300; ++trial) {
    std::vector<std::uint32_t> loop;
    for (auto runs = 1 + random() % hc::detail::CallPredictor::longest_period; runs > 0; --runs)
      loop.insert(loop.end(), random() % 4 == 0 ? 1 + random() % 100 : 1,
                  static_cast<std::uint32_t>(1 + random() % 3));
    hc::detail::CallPredictor predictor;
    for (auto before = random() % 50; before > 0; --before)
      predictor.follow(static_cast<std::uint32_t>(1 + random() % 5));
    int late_misses = 0;
    for (int round = 0; round < 8; ++round) {
      for (const std::uint32_t call : loop)
        late_misses += predictor.follow(call) != call && round >= 4 ? 1 : 0;
    }
    CAPTURE(trial);
    CHECK(late_misses == 0);
  }
}

TEST_CASE("Different Ops are an error at the next synchronize, whatever came before") {
  needs_ranks(2);
  Node node(each_transport());
  std::mt19937 random(2);
  const auto any_op = [&] { return static_cast<hc::Op>(random() % 3); };
  for (int trial = 0; trial < 12; ++trial) {
    CAPTURE(trial);
    // After a steady loop, only one side of the slip is a surprise.
    const std::array loop{any_op(), any_op()};
    for (int step = 0; step < trial; ++step) node.check(trial % 3 == 0 ? any_op() : loop.at(step % 2 == 0));
    const hc::Op usual = any_op();
    const auto other = static_cast<hc::Op>((static_cast<unsigned>(usual) + 1 + random() % 2) % 3);
    node.accumulate(is_odd_one(node.comm) ? other : usual);
    CHECK_THAT(usage_error([&] { node.comm.synchronize(node.stream); }),
               ContainsSubstring(cat("Op::", to_string(usual), " on plan 'node'")) &&
                   ContainsSubstring(cat("Op::", to_string(other), " on plan 'node'")));
    CHECK_THAT(usage_error([&] { node.accumulate(usual); }), ContainsSubstring("call Communicator::barrier"));
    node.comm.barrier();
  }
  node.check(hc::Op::sum);
}

TEST_CASE("Ranks that do not synchronise learn of different Ops at the next barrier or plan") {
  needs_ranks(2);
  const hc::Transport transport = each_transport();
  Node node(transport);
  const std::function<void()> collectives[] = {[&] { node.comm.barrier(); },
                                               [&] { const Node next(transport); }};
  for (const auto& collective : collectives) {
    for (int step = 0; step < 3; ++step) node.check(hc::Op::sum);
    node.accumulate(is_odd_one(node.comm) ? hc::Op::max : hc::Op::sum);
    if (is_odd_one(node.comm))
      CHECK_THAT(usage_error([&] { node.comm.synchronize(node.stream); }), ContainsSubstring("Op::sum"));
    CHECK_THAT(setup_error(collective), ContainsSubstring("Op::sum") && ContainsSubstring("Op::max"));
  }
  node.check(hc::Op::min);
}

TEST_CASE("Plans that start in different orders deliver their own data, or an error") {
  needs_ranks(2);
  const hc::Transport transport = each_transport();
  Gossip a(transport, "a", 1);
  Gossip b(transport, "b", 2);
  (is_odd_one(a.comm) ? b : a).plan.start(a.stream);
  (is_odd_one(a.comm) ? a : b).plan.start(a.stream);
  a.plan.finish(a.stream);
  b.plan.finish(a.stream);
  const std::string error = usage_error([&] { a.comm.synchronize(a.stream); });
  a.comm.barrier();
  if (is_on_nccl(a.plan)) {
    CHECK_THAT(error, ContainsSubstring("exchange on plan 'a'") && ContainsSubstring("exchange on plan 'b'"));
    return;
  }
  CHECK(error == "no error");
  a.check();
  b.check();
}

TEST_CASE("The launches of Graphs are compared, and not their captures") {
  needs_ranks(2);
  Node node(each_transport());
  if (node.comm.device().is_gpu()) needs_graphs(node.nodes.info());
  const auto capture = [&](hc::Op op) {
    return hc::Graph::capture(node.comm.device(), node.stream,
                              [&node, op] { node.nodes.accumulate(node.stream, op, {node.number.buffer}); });
  };
  const bool is_odd = is_odd_one(node.comm);
  const hc::Graph first = capture(is_odd ? hc::Op::min : hc::Op::max);
  const hc::Graph second = capture(is_odd ? hc::Op::max : hc::Op::min);
  node.number.set(node.comm.rank());
  for (int step = 0; step < 3; ++step) (is_odd ? second : first).launch(node.stream);
  node.comm.synchronize(node.stream);
  CHECK(node.number.get() == node.comm.size() - 1);
  first.launch(node.stream);
  CHECK_THAT(usage_error([&] { node.comm.synchronize(node.stream); }),
             ContainsSubstring("Op::min") && ContainsSubstring("Op::max"));
  node.comm.barrier();
}

TEST_CASE("Calls without a pattern pass, also where a rank skips a plan that it has no part in") {
  needs_ranks(2);
  const hc::Transport transport = each_transport();
  Node node(transport);
  Gossip gossip(transport, "gossip", 3);
  const hc::Communicator& comm = node.comm;
  Number passed{comm, node.stream};
  std::vector<hc::Message> one_way;
  if (comm.rank() == 0) one_way.push_back(hc::send(passed.buffer, {.to = 1}));
  if (comm.rank() == 1) one_way.push_back(hc::receive(passed.buffer, {.from = 0}));
  hc::Transfer pass(comm, one_way, {.transport = transport});
  std::mt19937 random(3);
  for (int step = 0; step < 100; ++step) {
    const auto choice = random() % 5;
    if (choice < 3) node.check(static_cast<hc::Op>(choice));
    if (choice == 3) {
      gossip.plan.exchange(gossip.stream);
      gossip.check();
    }
    if (choice == 4 && comm.rank() < 2) {
      passed.set(value_of(comm.rank(), step));
      pass.exchange(node.stream);
      comm.synchronize(node.stream);
      CHECK(passed.get() == value_of(0, step));
    }
  }
  comm.barrier();
}

}  // namespace testing
