// Vectors whose ranks own ranges of ids, and keep their ghosts in an array of their own.
#include "random_layout.hpp"

namespace testing {

TEST_CASE("Ghosts of random ranges are filled, and summed into their owners", "[meshes]") {
  const hc::Transport transport = each_transport();
  const hc::OwnedStream stream(world().device());
  const auto ranks = static_cast<std::size_t>(world().size());
  const auto rank = static_cast<std::size_t>(world().rank());
  std::optional<hc::SparseHalo<double>> halo;
  for (unsigned seed = 0; seed < random_cases() / 5; ++seed) {
    INFO("seed " << seed);
    std::mt19937 random(seed);
    // Ranges may be empty, leave ids out, and come in any order.
    std::vector<hc::IdRange> ranges;
    std::vector<std::int64_t> ids;
    for (std::int64_t next = one_in(random, 3) ? INT64_MAX - 1000 : 0; ranges.size() < ranks;) {
      next += one_in(random, 3) ? pick(random, 1, 50) : 0;
      const std::int64_t begin = next;
      for (int left = one_in(random, 5) ? 0 : pick(random, 1, 40); left > 0; --left) ids.push_back(next++);
      ranges.push_back({begin, next});
    }
    std::shuffle(ranges.begin(), ranges.end(), random);
    std::vector<std::vector<std::int64_t>> wanted(ranks);
    for (std::vector<std::int64_t>& list : wanted) {
      for (int left = ids.empty() ? 0 : pick(random, 0, 30); left > 0; --left)
        list.push_back(ids[random() % ids.size()]);
    }
    const auto value_of = [&](std::int64_t id) { return static_cast<double>(mix(id, seed, 0) % 1000); };
    std::vector<double> values;
    for (std::int64_t id = ranges[rank].begin; id < ranges[rank].end; ++id) values.push_back(value_of(id));

    const auto map = hc::IndexMap::from_ranges(world(), ranges[rank], wanted[rank]);
    hc::Buffer<double> owned(world().device());
    hc::Buffer<double> ghosts(world().device(), wanted[rank].size());
    owned.assign(stream, values);
    if (halo) halo->replan(map, owned, ghosts);
    if (!halo) halo.emplace(map, owned, ghosts, hc::PlanOptions{.transport = transport, .reverse = true});
    halo->exchange(stream, owned, ghosts);
    world().synchronize(stream);
    std::vector<double> expected;
    for (const std::int64_t id : wanted[rank]) expected.push_back(value_of(id));
    REQUIRE(ghosts.to_host(stream) == expected);

    ghosts.assign(stream, pattern<double>(expected.size(), world().rank(), seed));
    halo->start_accumulate(stream, hc::Op::sum, owned, ghosts);
    halo->finish(stream);
    world().synchronize(stream);
    for (std::size_t other = 0; other < ranks; ++other) {
      const std::vector<double> terms = pattern<double>(wanted[other].size(), static_cast<int>(other), seed);
      for (std::size_t i = 0; i < terms.size(); ++i) {
        const auto place = static_cast<std::size_t>(wanted[other][i] - ranges[rank].begin);
        if (place < values.size()) values[place] += terms[i];
      }
    }
    REQUIRE(owned.to_host(stream) == values);
  }
}

TEST_CASE("Ranges cost nothing for their length, and those that cannot be meant are refused", "[meshes]") {
  constexpr std::int64_t length = std::int64_t{1} << 50;
  const std::int64_t first = world().rank() * length;
  const std::vector<std::int64_t> last{world().size() * length - 1};
  CHECK(hc::IndexMap::from_ranges(world(), hc::IdRange{first, first + length}, last).size() == length + 1);
  const auto error = [&](hc::IdRange range) {
    return setup_error([&] { hc::IndexMap::from_ranges(world(), range, last); });
  };
  CHECK_THAT(error({5, 4}), ContainsSubstring("cannot own the ids from 5 up to 4"));
  CHECK_THAT(error({first, first + 1}), ContainsSubstring("which no rank owns"));
  if (world().size() > 1) CHECK_THAT(error({first, first + length + 1}), ContainsSubstring("is owned twice"));

  hc::Buffer<double> one(world().device(), 1);
  hc::Buffer<double> two(world().device(), 2);
  const std::vector<hc::IndexList> sends{{.rank = world().rank(), .indices = {2}}};
  const std::vector<hc::IndexList> receives{{.rank = world().rank(), .indices = {0}}};
  const auto map = hc::IndexMap::from_lists(world(), sends, receives);
  CHECK_THAT(setup_error([&] { hc::SparseHalo<double>(map, one, two); }),
             ContainsSubstring("its arrays have 1 and 2"));
  CHECK_THAT(setup_error([&] { hc::SparseHalo<double>(map, two, one); }),
             ContainsSubstring("needs the ghosts last"));
}

}  // namespace testing
