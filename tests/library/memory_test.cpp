// The kinds of GPU memory that users have, at both ends of a message.
#include "support.hpp"

#include <functional>
#include <set>

namespace testing {
namespace {

// A Buffer where there is no `kind`.
class Ints {
 public:
  Ints(std::size_t count, std::optional<Foreign> kind)
      : own_(world().device(), kind ? 0 : count), span(own_) {
    if (!kind) return;
    foreign_ = allocate_foreign(world().device(), count * sizeof(int), *kind);
    span = {reinterpret_cast<int*>(foreign_.get()), count};
  }

  void fill(hc::Stream stream, int who, int step) const {
    hc::copy(world().device(), stream, pattern<int>(span.size(), who, step), span);
    hc::synchronize(world().device(), stream);
  }

  [[nodiscard]] std::vector<int> read(hc::Stream stream) const {
    std::vector<int> values(span.size());
    world().synchronize(stream);
    hc::copy(world().device(), stream, span, values);
    world().synchronize(stream);
    return values;
  }

 private:
  hc::Buffer<int> own_;
  std::shared_ptr<std::byte> foreign_;

 public:
  hc::Span<int> span;
};

constexpr std::optional<Foreign> memory_kinds[] = {
    {}, Foreign::plain, Foreign::pool, Foreign::managed, Foreign::vmm};

int kind_number(std::optional<Foreign> kind) { return kind ? static_cast<int>(*kind) : -1; }

// Runs `exchange` directly, and then twice from a graph if it can be captured. Each round is a new step.
void eager_and_captured(hc::Stream stream, bool capturable, int& step, const std::function<void(int)>& fill,
                        const std::function<void()>& exchange, const std::function<bool(int)>& is_right) {
  std::optional<hc::Graph> graph;
  for (int round = 0; round < (capturable ? 3 : 1); ++round) {
    INFO((round == 0 ? "eager" : "captured"));
    if (round == 1) graph = hc::Graph::capture(world().device(), stream, exchange);
    fill(++step);
    graph ? graph->launch(stream) : exchange();
    REQUIRE(is_right(step));
  }
}

// Returns where the receiver's array lay.
const void* check_ring_of_kinds(hc::Transport transport, std::optional<Foreign> from_kind,
                                std::optional<Foreign> to_kind, std::size_t count, int& step) {
  INFO(to_string(transport) << ", kind " << kind_number(from_kind) << " to " << kind_number(to_kind) << ", "
                            << count);
  const int rank = world().rank();
  const int from = (rank + world().size() - 1) % world().size();
  const hc::OwnedStream stream(world().device());
  const Ints out(count, from_kind);
  const Ints in(count, to_kind);
  hc::Transfer ring(
      world(),
      {hc::send(out.span, {.to = (rank + 1) % world().size()}), hc::receive(in.span, {.from = from})},
      {.transport = transport});
  eager_and_captured(
      stream, ring.info().capturable, step, [&](int at) { out.fill(stream, rank, at); },
      [&] { ring.exchange(stream); },
      [&](int at) { return in.read(stream) == pattern<int>(count, from, at); });
  return in.span.data();
}

}  // namespace

TEST_CASE("Each pair of memory kinds gets the right bytes, also when made again at the same addresses",
          "[memory]") {
  needs_gpu();
  const hc::Transport transport = each_transport();
  int step = 0;
  // Memory that a neighbour has mapped is freed late, so an address need not come back in the very next plan.
  std::set<const void*> addresses;
  int reused = 0;
  for (const auto from_kind : memory_kinds) {
    for (const auto to_kind : memory_kinds) {
      check_ring_of_kinds(transport, from_kind, to_kind, 250, step);
      for (int again = 0; again < 2; ++again) {
        const void* address = check_ring_of_kinds(transport, from_kind, to_kind, 600'001, step);
        reused += addresses.insert(address).second ? 0 : 1;
      }
    }
  }
  CHECK(reused >= 5);
}

TEST_CASE("A collective takes another kind of memory on each rank, also when made again", "[memory]") {
  needs_gpu();
  const hc::Transport transport = each_transport();
  const hc::OwnedStream stream(world().device());
  const auto rank = static_cast<std::size_t>(world().rank());
  int step = 0;
  for (std::size_t turn = 0; turn < 2 * std::size(memory_kinds); ++turn) {
    INFO(to_string(transport) << ", turn " << turn);
    const std::size_t count = turn % 2 == 0 ? 300'001 : 7;
    const Ints in(count, memory_kinds[(turn + rank) % std::size(memory_kinds)]);
    const Ints out(count, memory_kinds[(turn + 2 * rank + 1) % std::size(memory_kinds)]);
    hc::AllReduce<int> sum(world(), count, hc::Op::sum, {.transport = transport});
    const auto is_sum = [&](int at) {
      std::vector<int> expected(count);
      for (int other = 0; other < world().size(); ++other) {
        const std::vector<int> theirs = pattern<int>(count, other, at);
        for (std::size_t i = 0; i < count; ++i) expected[i] += theirs[i];
      }
      return out.read(stream) == expected;
    };
    eager_and_captured(
        stream, sum.info().capturable, step, [&](int at) { in.fill(stream, world().rank(), at); },
        [&] { sum.run(stream, in.span, out.span); }, is_sum);
  }
}

TEST_CASE("Separate allocations that lie side by side are not sent as one", "[memory]") {
  needs_gpu();
  needs_ranks(2);
  const hc::Transport transport = each_transport();
  const std::optional<Foreign> kind = GENERATE(std::optional<Foreign>(), Foreign::plain);
  constexpr std::size_t count = 1024;
  const hc::OwnedStream stream(world().device());
  // Earlier tests have left holes, so allocate until two pairs are adjacent.
  std::vector<std::unique_ptr<Ints>> all;
  std::vector<const Ints*> pairs;
  while (pairs.size() < 4 && all.size() < 4096) {
    const Ints* last = all.empty() ? nullptr : all.back().get();
    const Ints* next = all.emplace_back(std::make_unique<Ints>(count, kind)).get();
    if (last != nullptr && last->span.data() + count == next->span.data() &&
        (pairs.empty() || pairs.back() != last))
      pairs.insert(pairs.end(), {last, next});
  }
  REQUIRE(pairs.size() == 4);
  const int to = (world().rank() + 1) % world().size();
  const int from = (world().rank() + world().size() - 1) % world().size();
  hc::Transfer transfer(
      world(),
      {hc::send(pairs[0]->span, {.to = to}), hc::send(pairs[1]->span, {.to = to}),
       hc::receive(pairs[2]->span, {.from = from}), hc::receive(pairs[3]->span, {.from = from})},
      {.transport = transport});
  pairs[0]->fill(stream, world().rank(), 0);
  pairs[1]->fill(stream, world().rank(), 1);
  transfer.exchange(stream);
  CHECK((pairs[2]->read(stream) == pattern<int>(count, from, 0)));
  CHECK((pairs[3]->read(stream) == pattern<int>(count, from, 1)));
}

}  // namespace testing
