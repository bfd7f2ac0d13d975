// Arrays of one call that share memory.
#include <halocline/detail/plan/overlap.hpp>

#include <set>

#include "ring.hpp"

namespace testing {
namespace {

struct RandomLattice {
  std::int64_t first;
  std::int64_t element_size;
  std::vector<hc::detail::Axis> axes;

  // Strides are mostly multiples of those of one array, as they are in use, and may be 0 or negative.
  explicit RandomLattice(std::mt19937& random)
      : first(2000 + random() % 40), element_size(1 << random() % 3) {
    const std::int64_t units[] = {1, 2, 3, 6, 7, 24};
    for (auto axis = random() % 4; axis > 0; --axis)
      axes.push_back({1 + static_cast<std::int64_t>(random() % 4),
                      units[random() % 6] * (static_cast<int>(random() % 4) - 1)});
  }

  [[nodiscard]] std::multiset<std::int64_t> bytes() const {
    std::multiset<std::int64_t> all;
    for (std::int64_t byte = 0; byte < element_size; ++byte) all.insert(first + byte);
    for (const auto& [count, stride] : axes) {
      for (const std::int64_t byte : std::exchange(all, {})) {
        for (std::int64_t i = 0; i < count; ++i) all.insert(byte + i * stride * element_size);
      }
    }
    return all;
  }
};

}  // namespace

TEST_CASE("Lattices overlap just when a list of their bytes says so", "[overlap]") {
  std::mt19937 random(25);
  const std::vector<std::byte> memory(5000);
  const auto footprint = [&](const RandomLattice& of) {
    return hc::detail::Footprint(memory.data() + of.first, of.element_size, of.axes);
  };
  int overlapping = 0;
  int wrong = 0;
  for (int round = 0; round < 4000; ++round) {
    const RandomLattice a(random);
    const RandomLattice b(random);
    const std::multiset<std::int64_t> ours = a.bytes();
    const std::multiset<std::int64_t> theirs = b.bytes();
    const bool shares =
        std::any_of(ours.begin(), ours.end(), [&](std::int64_t at) { return theirs.contains(at); });
    const bool repeats = std::adjacent_find(ours.begin(), ours.end()) != ours.end();
    overlapping += shares ? 1 : 0;
    wrong +=
        footprint(a).overlaps(footprint(b)) != shares || footprint(a).overlaps_itself() != repeats ? 1 : 0;
  }
  CHECK(wrong == 0);
  CHECK(overlapping > 300);
}

TEST_CASE("An accumulation refuses fields that share cells, and takes interleaved ones", "[overlap]") {
  const hc::OwnedStream stream(world().device());
  const hc::Grid<1> grid = line();
  hc::Buffer<double> memory(world().device(), 3 * (line_cells + 2));
  hc::Field<double, 1> all(grid, memory, {.components = hc::interleaved(3)});
  hc::Field<double, 1> pairs(grid, memory.data(), {3}, {.components = hc::interleaved(2)});
  hc::Field<double, 1> third(grid, memory.data() + 2, {3});
  hc::Halo twice(grid, all, third, hc::PlanOptions{.reverse = true});
  CHECK_THROWS_WITH(twice.accumulate(stream, hc::Op::sum, all, third),
                    ContainsSubstring("accumulated twice"));

  stamp(stream, memory, 1);
  hc::Halo(grid, pairs, third, hc::PlanOptions{.reverse = true})
      .accumulate(stream, hc::Op::sum, pairs, third);
  Doubles wanted = pattern<double>(memory.size(), world().rank(), 1);
  for (std::size_t i = 0; i < 3; ++i) {
    wanted[3 + i] += pattern<double>(memory.size(), left(), 1)[3 * (line_cells + 1) + i];
    wanted[3 * line_cells + i] += pattern<double>(memory.size(), right(), 1)[i];
  }
  CHECK(get(stream, memory) == wanted);
}

TEST_CASE("Dense arrays that overlap in part are refused", "[overlap]") {
  const hc::OwnedStream stream(world().device());
  hc::Buffer<double> memory(world().device(), 12);
  const hc::Span<double> first = memory.span().subspan(0, 8);
  const hc::Span<double> last = memory.span().subspan(4, 8);
  const auto overlaps = ContainsSubstring("overlaps");
  hc::IndexHalo<double, double> typed(ring_map(4), first, last, {.reverse = true});
  CHECK_THROWS_WITH(typed.accumulate(stream, hc::Op::sum, first, last), overlaps);
  CHECK_THROWS_WITH(hc::AnyIndexHalo(ring_map(4), {first, last}).exchange(stream, {first, last}), overlaps);
  CHECK_THROWS_WITH(hc::AllReduce<double>(world(), 8).run(stream, first, last), overlaps);
}

TEST_CASE("A large transposed message is planned without a list of its elements", "[overlap]") {
  constexpr std::int64_t side = 2048;
  const hc::Box<2> all{{0, 0}, {side, side}};
  hc::Buffer<float> from(world().device(), side * side);
  hc::Buffer<float> to(world().device(), side * side);
  const hc::Address self{.from = world().rank(), .to = world().rank()};
  const long before = peak_kibibytes();
  const hc::Transfer transpose(
      world(), {hc::send(hc::View<float, 2>(from.data(), all, {side, 1}), all, self, {.axes = {1, 0}}),
                hc::receive(hc::View<float, 2>(to.data(), all, {side, 1}), all, self)});
  // A list would take 56 bytes for each of the four million.
  CHECK(peak_kibibytes() - before < 50'000);
}

}  // namespace testing
