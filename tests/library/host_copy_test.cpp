// The CPU's copies between regions, against lists of the regions' bytes.
#include <halocline/detail/tasks/box_tasks.hpp>
#include <halocline/detail/tasks/executor.hpp>

#include <numeric>

#include "halo_case.hpp"

namespace testing {
namespace {

struct ListedRegion {
  hc::detail::Region region{};
  std::vector<std::int64_t> bytes;  // where each lies, from the region's offset
};

// Of `run` times all `counts` bytes. Kinds 1 to 3 are lattices with that many axes, and 4 is a list.
ListedRegion make_region(std::mt19937& random, int kind, int run, std::array<int, 3> counts,
                         std::vector<std::int64_t>& positions) {
  ListedRegion made;
  const int runs = counts[0] * counts[1] * counts[2];
  if (kind == 2) counts = {counts[0], counts[1] * counts[2], 1};
  if (kind != 2 && kind != 3) counts = {runs, 1, 1};
  std::array<std::int64_t, 3> strides{run + (kind == 0 ? 0 : pick(random, 0, 9))};
  for (std::size_t axis = 1; axis < 3; ++axis)
    strides[axis] = strides[axis - 1] * counts[axis - 1] + pick(random, 0, 9);
  positions.resize(static_cast<std::size_t>(counts[0]));
  std::iota(positions.begin(), positions.end(), 0);
  if (kind == 4) std::shuffle(positions.begin(), positions.end(), random);
  for (int plane = 0; plane < counts[2]; ++plane) {
    for (int row = 0; row < counts[1]; ++row) {
      for (const std::int64_t position : positions) {
        for (int byte = 0; byte < run; ++byte)
          made.bytes.push_back(plane * strides[2] + row * strides[1] + position * strides[0] + byte);
      }
    }
  }
  if (kind == 0) return made;
  made.region.dims = kind == 4 ? 1 : kind;
  made.region.positions = kind == 4 ? positions.data() : nullptr;
  made.region.run = hc::detail::Divisor::of(run);
  for (std::size_t axis = 0; axis < 2; ++axis)
    made.region.counts[axis] = hc::detail::Divisor::of(counts[axis]);
  std::copy_n(strides.begin(), made.region.dims, made.region.strides);
  return made;
}

}  // namespace

TEST_CASE("The CPU copies between any two regions, and touches nothing else", "[local]") {
  for (unsigned seed = 0; seed < 1500; ++seed) {
    INFO("seed " << seed);
    std::mt19937 random(seed);
    const int run = std::array{1, 3, 4, 8, 8, 16, 24, 100}[random() % 8];
    // Some are long enough to be cut into pieces, in the middle of a run too.
    std::array counts{pick(random, 1, 4), pick(random, 1, 5), pick(random, 1, seed % 10 == 0 ? 400 : 5)};
    std::array<std::vector<std::int64_t>, 2> positions;
    const ListedRegion from = make_region(random, pick(random, 0, 4), run, counts, positions[0]);
    const int merged = pick(random, 0, 5) == 0 ? std::exchange(counts[0], 1) : 1;
    if (pick(random, 0, 2) == 0) std::swap(counts[0], counts[1]);
    const ListedRegion to = make_region(random, pick(random, 0, 4), run * merged, counts, positions[1]);

    // Copies of one shape are done in pairs.
    const int twins = pick(random, 1, 3);
    const std::int64_t room = 1 + std::max(std::ranges::max(from.bytes), std::ranges::max(to.bytes));
    std::vector<std::uint8_t> source = pattern<std::uint8_t>(static_cast<std::size_t>(twins * room), seed, 0);
    std::vector<std::uint8_t> target = pattern<std::uint8_t>(source.size(), seed, 1);
    std::vector<std::uint8_t> expected = target;
    std::vector<hc::detail::Copy> copies;
    for (int twin = 0; twin < twins; ++twin) {
      hc::detail::Copy& copy =
          copies.emplace_back(hc::detail::whole_copy(from.region, to.region, std::ssize(from.bytes)));
      copy.from.offset = twin * room;
      copy.to.array = 1;
      copy.to.offset = (twins - 1 - twin) * room;
      for (std::size_t i = 0; i < from.bytes.size(); ++i)
        expected.data()[copy.to.offset + to.bytes[i]] = source.data()[copy.from.offset + from.bytes[i]];
    }
    hc::detail::CopyList list;
    list.assign(hc::Device::cpu(), {}, copies);
    list.run({},
             {{reinterpret_cast<std::byte*>(source.data()), reinterpret_cast<std::byte*>(target.data())}});
    REQUIRE((target == expected));
  }
}

TEST_CASE("Boxes whose strides or sizes pass 32 bits are cut into tasks that cover them", "[tasks]") {
  namespace lib = hc::detail;
  for (const std::int64_t length : {std::int64_t{3}, std::int64_t{5} << 28}) {
    const lib::WideShape shape{3, {length, 3, 2}, 8};
    const std::array ends{lib::WideEnd{.strides = {8, std::int64_t{1} << 34, -(std::int64_t{1} << 37)}},
                          lib::WideEnd::dense(shape, 1, 0)};
    lib::BoxTasks list;
    list.add(shape, ends);
    CHECK(list.bytes() == shape.bytes());
    for (const lib::BoxTask& task : list.tasks) {
      for (const std::uint32_t position : {0U, task.bytes() / 16 * 8, task.bytes() - 8}) {
        const lib::BoxPlace place(task, position);
        const std::int64_t element = (list.sources[std::size_t{task.first_source}].offset +
                                      place.in(list.sources[std::size_t{task.first_source}])) /
                                     8;
        CHECK(task.to.offset + place.in(task.to) == element % length * 8 +
                                                        element / length % 3 * ends[0].strides[1] +
                                                        element / length / 3 * ends[0].strides[2]);
      }
    }
  }
}

}  // namespace testing
