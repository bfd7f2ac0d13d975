// Long runs and a huge message. HALOCLINE_TEST_EXCHANGES sets the length of the runs.
#include "stress_kernels.hpp"
#include "support.hpp"

#include <malloc.h>

namespace testing {
namespace {

class Traffic {
 public:
  explicit Traffic(std::int64_t threads)
      : steps_(world().device(), static_cast<std::size_t>(threads)),
        wrong_(world().device(), static_cast<std::size_t>(threads)) {
    lanes_ = {.lanes = {},
              .rank = world().rank(),
              .steps = steps_.data(),
              .wrong = wrong_.data(),
              .threads = threads};
  }

  // Sends to the rank `distance` further on. Without `wrap` the last ranks only receive, so the first can run
  // ahead.
  void add(int distance, std::size_t count, bool foreign, bool wrap) {
    const int ranks = world().size();
    const int to = world().rank() + distance;
    const int from = world().rank() - distance;
    const hc::Span<std::uint32_t> out = allocate(wrap || to < ranks ? count : 0, foreign);
    const hc::Span<std::uint32_t> in = allocate(wrap || from >= 0 ? count : 0, foreign);
    const int sender = (from + 3 * ranks) % ranks;
    const auto key = static_cast<std::uint64_t>(distance);
    messages.push_back(hc::send(out, {.to = to % ranks, .key = key}));
    messages.push_back(hc::receive(in, {.from = sender, .key = key}));
    lanes_.lanes[used_++] = {out.data(), static_cast<std::int64_t>(out.size()), in.data(),
                             static_cast<std::int64_t>(in.size()), sender};
  }

  void advance(hc::Stream stream) const { testing::advance(world().device(), stream, lanes_); }

  void expect_right(hc::Stream stream, std::size_t exchanges) const {
    advance(stream);
    world().synchronize(stream);
    const std::vector<std::uint32_t> wrong = wrong_.to_host(stream);
    CHECK(*std::max_element(wrong.begin(), wrong.end()) == 0);
    CHECK(steps_.to_host(stream).back() == exchanges + 1);
  }

  std::vector<hc::Message> messages;

 private:
  hc::Span<std::uint32_t> allocate(std::size_t count, bool foreign) {
    if (!foreign) return own_.emplace_back(world().device(), count);
    return {reinterpret_cast<std::uint32_t*>(
                foreign_.emplace_back(allocate_foreign(world().device(), 4 * count)).get()),
            count};
  }

  hc::Buffer<std::uint32_t> steps_;
  hc::Buffer<std::uint32_t> wrong_;
  std::vector<hc::Buffer<std::uint32_t>> own_;
  std::vector<std::shared_ptr<std::byte>> foreign_;
  Lanes lanes_;
  int used_ = 0;
};

// The heap of this process, and all that is taken on its GPU.
std::int64_t memory_in_use() {
  world().barrier();
  std::size_t available = 0;
  std::size_t total = 0;
  if (world().device().is_gpu()) HALOCLINE_CUDA(cudaMemGetInfo(&available, &total));
  world().barrier();
  return static_cast<std::int64_t>(mallinfo2().uordblks + mallinfo2().hblkhd + total - available);
}

void soak(const hc::Communicator& comm, hc::Transport transport, bool wrap, bool in_graph,
          std::size_t exchanges) {
  INFO(to_string(transport) << (wrap ? ", ring" : ", chain") << (in_graph ? ", graph" : ", eager"));
  constexpr std::size_t batch = 50;
  const hc::OwnedStream stream(world().device());
  // On the peer transport these go in packets, directly and through the inbox.
  Traffic traffic(world().device().is_gpu() ? 8192 : 1);
  traffic.add(1, 301, false, wrap);
  traffic.add(2, 27'000, false, wrap);
  traffic.add(3, 27'003, true, wrap);
  hc::Transfer transfer(comm, traffic.messages, {.transport = transport});
  const auto steps = [&] {
    for (std::size_t i = 0; i < batch; ++i) {
      traffic.advance(stream);
      transfer.exchange(stream);
    }
  };
  std::optional<hc::Graph> graph;
  if (in_graph && transfer.info().capturable) graph = hc::Graph::capture(world().device(), stream, steps);
  std::mt19937 random(static_cast<unsigned>(world().rank()));
  std::int64_t before = 0;
  for (std::size_t done = 0; done < exchanges; done += batch) {
    if (done == exchanges / batch / 5 * batch) {
      world().synchronize(stream);
      before = memory_in_use();
    }
    if (random() % 16 == 0) usleep(static_cast<unsigned>(random() % 500));
    graph ? graph->launch(stream) : steps();
  }
  traffic.expect_right(stream, exchanges);
  // MPI keeps what a rank that runs ahead has sent, and reuses that memory.
  if (wrap) CHECK(memory_in_use() - before < 256 << 10);
  if (!wrap) memory_in_use();
}

}  // namespace

TEST_CASE("Exchanges with changing data and random delays give no wrong word", "[soak]") {
  const hc::Transport transport = each_transport();
  const auto exchanges = std::stoul(hc::detail::env("HALOCLINE_TEST_EXCHANGES").value_or("1000"));
  // Half with the fences that separate GPUs need, and half with those that the ranks' GPUs call for.
  for (const bool separate : {true, false}) {
    const hc::Communicator comm(MPI_COMM_WORLD, {.assume_separate_gpus = separate});
    for (const bool in_graph : {false, true}) {
      soak(comm, transport, true, in_graph, exchanges / 2);
      soak(comm, transport, false, in_graph, exchanges / 20);
    }
  }
}

TEST_CASE("Ranks that wait leave room for the kernels of a late rank on their GPU", "[crowd]") {
  needs_gpu();
  needs_ranks(2);
  const hc::Transport transport = each_transport();
  const hc::OwnedStream stream(world().device());
  Traffic traffic(1 << 16);
  traffic.add(1, 2'000'000, false, true);
  traffic.add(world().size() + 1, 2'000'000, true, true);
  hc::Transfer transfer(world(), traffic.messages, {.transport = transport});
  // Loads the kernels while nothing waits.
  take_whole_multiprocessors(stream);
  traffic.advance(stream);
  world().synchronize(stream);
  world().barrier();
  if (world().rank() == 0) {
    usleep(50'000);
    take_whole_multiprocessors(stream);
  }
  transfer.exchange(stream);
  traffic.expect_right(stream, 1);
}

TEST_CASE("A message above 2 GiB arrives whole", "[huge]") {
  const hc::Transport transport = each_transport();
  const hc::Stream stream;
  Traffic traffic(world().device().is_gpu() ? 1 << 20 : 1);
  // From the first rank to the last.
  traffic.add(world().size() - 1, (std::size_t{1} << 29) + 12'345, false, false);
  hc::Transfer transfer(world(), traffic.messages, {.transport = transport});
  traffic.advance(stream);
  transfer.exchange(stream);
  traffic.expect_right(stream, 1);
}

}  // namespace testing
