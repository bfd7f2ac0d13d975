#include "support.hpp"

namespace testing {
namespace {

int neighbour(const hc::Communicator& comm, int rank, int step) {
  return (rank + step + comm.size()) % comm.size();
}

// Each rank sends to both neighbours, with sizes that depend on the sender.
class Ring {
 public:
  Ring(const hc::Communicator& comm, std::size_t count) : comm_(comm), count_(count) {
    for (int local = 0; local < comm.local_size(); ++local) {
      for (const int step : {1, -1}) {
        const int rank = comm.rank(local);
        ways_.push_back({local, step, hc::Buffer<int>(comm.device(local), size_from(rank)),
                         hc::Buffer<int>(comm.device(local), size_from(neighbour(comm, rank, -step)))});
      }
    }
  }

  std::vector<hc::Message> messages() {
    std::vector<hc::Message> list;
    for (Way& way : ways_) {
      const int rank = comm_.rank(way.local);
      const std::uint64_t key = way.step == 1 ? 9 : 4;
      list.push_back(hc::send(way.out, {rank, neighbour(comm_, rank, way.step), key}));
      list.insert(list.begin(), hc::receive(way.in, {neighbour(comm_, rank, -way.step), rank, key}));
    }
    return list;
  }

  void fill(const OwnStreams& streams, int round) {
    for (Way& way : ways_) {
      hc::copy(way.out.device(), streams[way.local],
               pattern<int>(way.out.size(), 4 * comm_.rank(way.local) + way.step, round), way.out);
    }
  }

  [[nodiscard]] bool arrived(const OwnStreams& streams, int round) const {
    return std::all_of(ways_.begin(), ways_.end(), [&](const Way& way) {
      const int sender = neighbour(comm_, comm_.rank(way.local), -way.step);
      return way.in.to_host(streams[way.local]) == pattern<int>(way.in.size(), 4 * sender + way.step, round);
    });
  }

 private:
  struct Way {
    int local;
    int step;
    hc::Buffer<int> out;
    hc::Buffer<int> in;
  };

  // Rank 1 sends empty messages.
  [[nodiscard]] std::size_t size_from(int rank) const {
    return rank == 1 && count_ < 10 ? 0 : count_ + static_cast<std::size_t>(rank);
  }

  hc::Communicator comm_;
  std::size_t count_;
  std::vector<Way> ways_;
};

void check_rings(const hc::Communicator& comm, hc::Transport transport) {
  const OwnStreams streams(comm);
  const OwnStreams others(comm);
  hc::Transfer transfer(comm, {}, {.transport = transport});
  transfer.exchange(streams);
  for (const std::size_t count : {0U, 3U, 1000U, 300'001U, 20'000U}) {
    INFO(to_string(transport) << ", " << count << " elements");
    Ring ring(comm, count);
    transfer.replan(ring.messages());
    for (int round = 0; round < 3; ++round) {
      const OwnStreams& on = round == 2 ? others : streams;
      ring.fill(on, round);
      if (round == 1) {
        transfer.start(on);
        transfer.finish(on);
      } else {
        transfer.exchange(on);
      }
      REQUIRE(ring.arrived(on, round));
    }
  }
}

}  // namespace

TEST_CASE("Messages of any size meet by key, also after planning again", "[transfer]") {
  check_rings(world(), each_transport());
}

// Between separate GPUs, peer's launch is narrower in start() than in exchange().
TEST_CASE("Overlapped and plain exchanges take turns on the path of separate GPUs", "[transfer]") {
  needs_gpu();
  const hc::Communicator comm(MPI_COMM_WORLD, {.assume_separate_gpus = true});
  check_rings(comm, each_transport(comm));
}

TEST_CASE("A process may own several ranks of a transfer", "[several]") {
  check_rings(several_per_process(), each_transport(several_per_process()));
}

TEST_CASE("A rank without a GPU can exchange with those that have one", "[transfer]") {
  needs_gpu();
  needs_ranks(2);
  const hc::Communicator comm(MPI_COMM_WORLD,
                              {.devices = {world().rank() == 0 ? hc::Device::cpu() : world().device()}});
  check_rings(comm, hc::Transport::automatic);
}

// cudaFree waits for the whole GPU, and holds up the CUDA calls of the process's other threads meanwhile.
TEST_CASE("An exchange goes on while its caller is freeing GPU memory", "[transfer][free]") {
  needs_gpu();
  const hc::Transport transport = each_transport();
  const hc::OwnedStream stream(world().device());
  const int from = (world().rank() + world().size() - 1) % world().size();
  for (const std::size_t count : {5, 300'000}) {
    hc::Buffer<int> out(world().device());
    out.assign(stream, pattern<int>(count, world().rank(), 0));
    hc::Buffer<int> in(world().device(), count);
    auto spare = allocate_foreign(world().device(), 4 << 20);
    hc::Transfer transfer(
        world(),
        {hc::send(out, {.to = (world().rank() + 1) % world().size()}), hc::receive(in, {.from = from})},
        {.transport = transport});
    if (world().rank() == 1) usleep(20'000);
    transfer.exchange(stream);
    spare.reset();
    CHECK((in.to_host(stream) == pattern<int>(count, from, 0)));
  }
}

TEST_CASE("A plan counts what it exchanges with other ranks", "[transfer]") {
  needs_ranks(2);
  const int rank = world().rank();
  const int previous = (rank + world().size() - 1) % world().size();
  const hc::Buffer<int> out(world().device(), 10 + static_cast<std::size_t>(rank));
  hc::Buffer<int> in(world().device(), 10 + static_cast<std::size_t>(previous));
  hc::Transfer ring(world(),
                    {hc::send(out, {.to = (rank + 1) % world().size()}), hc::receive(in, {.from = previous})},
                    {.name = "ring", .transport = each_transport(), .tune = false});
  ring.exchange(hc::Stream());
  ring.exchange(hc::Stream());
  world().synchronize(hc::Stream());
  const hc::PlanCounters& counters = ring.counters();
  CHECK(ring.info().name == "ring");
  CHECK((counters.exchanges == 2 && counters.messages_sent == 2));
  CHECK(counters.bytes_sent == 2 * sizeof(int) * out.size());
  CHECK(counters.bytes_received == 2 * sizeof(int) * in.size());
}

TEST_CASE("Two plans can be in flight together", "[transfer]") {
  const hc::Transport transport = each_transport();
  const OwnStreams streams(world());
  Ring small(world(), 50);
  Ring large(world(), 40'000);
  hc::Transfer first(world(), small.messages(), {.transport = transport});
  hc::Transfer second(world(), large.messages());
  small.fill(streams, 1);
  large.fill(streams, 2);
  first.start(streams);
  second.start(streams);
  CHECK_THROWS_WITH(first.exchange(streams), ContainsSubstring("call finish() first"));
  first.finish(streams);
  second.finish(streams);
  CHECK_THROWS_WITH(first.finish(streams), ContainsSubstring("has not been started"));
  CHECK(small.arrived(streams, 1));
  CHECK(large.arrived(streams, 2));
}

TEST_CASE("Parts that lie side by side share a message, and many small ones are packed", "[transfer]") {
  needs_ranks(2);
  const hc::Transport transport = each_transport();
  const std::size_t gap = GENERATE(0U, 1U);
  constexpr std::size_t parts = 40;
  const hc::Stream stream;
  hc::Buffer<short> out(world().device());
  hc::Buffer<short> in(world().device(), parts * 7);
  out.assign(stream, pattern<short>(parts * (7 + gap), world().rank(), 0));
  const int from = neighbour(world(), world().rank(), -1);
  std::vector<hc::Message> messages;
  std::vector<short> expected;
  const std::vector<short> theirs = pattern<short>(out.size(), from, 0);
  for (std::size_t i = 0; i < parts; ++i) {
    messages.push_back(
        hc::send(out.span().subspan(i * (7 + gap), 7), {.to = neighbour(world(), world().rank(), 1)}));
    messages.push_back(hc::receive(in.span().subspan(i * 7, 7), {.from = from}));
    expected.insert(expected.end(), &theirs[i * (7 + gap)], &theirs[i * (7 + gap)] + 7);
  }
  hc::Transfer transfer(world(), messages, {.transport = transport});
  transfer.exchange(stream);
  CHECK(in.to_host(stream) == expected);
  CHECK(transfer.counters().messages_sent == 1);
}

TEST_CASE("A graph replays an exchange, or is refused by name", "[graph]") {
  const hc::Transport transport = each_transport();
  const std::size_t count = GENERATE(100U, 50'000U);
  const OwnStreams streams(world());
  Ring ring(world(), count);
  auto transfer =
      std::make_unique<hc::Transfer>(world(), ring.messages(), hc::PlanOptions{.transport = transport});
  const auto capture = [&] {
    return hc::Graph::capture(world().device(), streams[0], [&] {
      transfer->exchange(streams);
      transfer->start(streams);
      transfer->finish(streams);
      transfer->exchange(streams);
    });
  };
  if (!transfer->info().capturable) {
    CHECK_THROWS_WITH(capture(), ContainsSubstring("cannot be captured") &&
                                     ContainsSubstring(to_string(transfer->transport())));
    return;
  }
  const hc::Graph graph = capture();
  for (int round = 0; round < 4; ++round) {
    // The graph keeps alive what it needs of the plan.
    if (round == 3 && world().device().is_gpu()) transfer.reset();
    ring.fill(streams, round);
    round == 1 ? transfer->exchange(streams) : graph.launch(streams[0]);
    REQUIRE(ring.arrived(streams, round));
  }
}

}  // namespace testing
