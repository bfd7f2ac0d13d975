#include "support.hpp"

#include <functional>

namespace testing {
namespace {

template <class T>
std::vector<hc::Buffer<T>> buffers(const hc::Communicator& comm, const OwnStreams& streams,
                                   const std::function<std::vector<T>(int)>& of_rank) {
  std::vector<hc::Buffer<T>> list;
  for (int local = 0; local < comm.local_size(); ++local)
    list.emplace_back(comm.device(local)).assign(streams[local], of_rank(comm.rank(local)));
  return list;
}

template <class T>
void check_all_reduce(const hc::Communicator& comm, const hc::PlanOptions& options, std::size_t count,
                      hc::Op op) {
  INFO(to_string(options.transport) << ", " << to_string(op) << " of " << count);
  const OwnStreams streams(comm);
  hc::AllReduce<T> reduce(comm, count, op, options);
  for (int round = 0; round < 2; ++round) {
    auto in = buffers<T>(comm, streams, [&](int rank) { return pattern<T>(count, rank, round); });
    auto separate = buffers<T>(comm, streams, [&](int) { return std::vector<T>(count); });
    auto& out = round == 0 ? separate : in;
    if (round == 0) {
      reduce.run(streams, in, out);
    } else {
      reduce.start(streams, in, out);
      reduce.finish(streams);
    }
    std::vector<T> expected = pattern<T>(count, 0, round);
    for (int rank = 1; rank < comm.size(); ++rank) {
      const std::vector<T> theirs = pattern<T>(count, rank, round);
      for (std::size_t i = 0; i < count; ++i) {
        expected[i] = op == hc::Op::sum   ? expected[i] + theirs[i]
                      : op == hc::Op::min ? std::min(expected[i], theirs[i])
                                          : std::max(expected[i], theirs[i]);
      }
    }
    for (int local = 0; local < comm.local_size(); ++local)
      REQUIRE((out[static_cast<std::size_t>(local)].to_host(streams[local]) == expected));
  }
}

void check_collectives(const hc::Communicator& comm, const hc::PlanOptions& options) {
  check_all_reduce<double>(comm, options, 1, hc::Op::sum);
  check_all_reduce<float>(comm, options, 0, hc::Op::sum);
  check_all_reduce<std::int64_t>(comm, options, 33, hc::Op::min);
  check_all_reduce<float>(comm, options, 70'001, hc::Op::max);

  const OwnStreams streams(comm);
  const int root = comm.size() - 1;
  auto data = buffers<short>(comm, streams, [](int rank) { return pattern<short>(30'001, rank, 0); });
  hc::Broadcast<short> broadcast(comm, 30'001, root, options);
  broadcast.start(streams, data);
  broadcast.finish(streams);
  for (int local = 0; local < comm.local_size(); ++local) {
    CHECK((data[static_cast<std::size_t>(local)].to_host(streams[local]) == pattern<short>(30'001, root, 0)));
  }

  const auto share = [](int rank) {
    return pattern<int>(rank == 1 ? 0 : 5 + 7000 * static_cast<std::size_t>(rank), rank, 1);
  };
  auto in = buffers<int>(comm, streams, share);
  hc::PerRank<std::size_t> counts;
  for (const hc::Buffer<int>& buffer : in) counts.push_back(buffer.size());
  hc::Gather<int> gather(comm, counts, root, options);
  const int last = comm.local_size() - 1;
  hc::Buffer<int> out(comm.device(last), gather.total());
  hc::Buffer<int> again(comm.device(last), gather.total());
  gather.run(streams, in, out);
  gather.start(streams, in, again);
  gather.finish(streams);
  comm.synchronize(streams);
  std::vector<int> expected;
  for (int rank = 0; comm.rank(last) == root && rank < comm.size(); ++rank) {
    CHECK(gather.counts().at(static_cast<std::size_t>(rank)) == share(rank).size());
    for (const int value : share(rank)) expected.push_back(value);
  }
  CHECK((out.to_host(streams[last]) == expected));
  CHECK((again.to_host(streams[last]) == expected));
}

}  // namespace

TEST_CASE("Collectives give what a loop over the ranks gives", "[collective]") {
  check_collectives(world(), {.transport = each_transport()});
}

TEST_CASE("A process may own several ranks of a collective", "[several]") {
  check_collectives(several_per_process(), {.transport = each_transport(several_per_process())});
}

TEST_CASE("Collectives can be tuned, and can span nodes", "[mixed]") {
  check_collectives(world(), {.tune = true});
  const hc::Communicator pairs(MPI_COMM_WORLD, {.node = cat("node ", world().rank() / 2)});
  check_collectives(pairs, {});
  if (pairs.why_not(hc::Transport::proxy).empty())
    check_collectives(pairs, {.transport = hc::Transport::proxy});
}

TEST_CASE("A small all-reduce replays in a graph", "[graph]") {
  const hc::Transport transport = each_transport();
  hc::AllReduce<double> sum(world(), 1, hc::Op::sum, {.transport = transport});
  needs_graphs(sum.info());
  const hc::OwnedStream stream(world().device());
  hc::Buffer<double> value(world().device());
  value.assign(stream, std::vector{world().rank() + 1.0});
  const hc::Graph graph =
      hc::Graph::capture(world().device(), stream, [&] { sum.run(stream, value, value); });
  for (int round = 0; round < 3; ++round) graph.launch(stream);
  const double ranks = world().size();
  CHECK(value.to_host(stream)[0] == ranks * (ranks + 1) / 2 * ranks * ranks);
}

}  // namespace testing
