#include <halocline/detail/particles/destination_sorter.hpp>
#include <halocline/particles/migration.hpp>

#include "job.hpp"

#include <map>

namespace {

template <class T>
Table<T> migrated(const Table<T>& table, const Table<int>& destinations) {
  Table<T> result(table.size());
  for (const bool staying : {true, false}) {
    for (int rank = 0; rank < std::ssize(table); ++rank) {
      for (std::size_t i = 0; i < table[rank].size(); ++i) {
        const int to = destinations[rank][i];
        if (to != hc::discard && (to == rank) == staying) result[to].push_back(table[rank][i]);
      }
    }
  }
  return result;
}

enum class Wind { gentle, wild, to_last_rank, calm, lossy };

template <class T>
Table<int> blow(Dice& dice, Wind wind, const Table<T>& particles) {
  const int ranks = static_cast<int>(particles.size());
  Table<int> destinations(particles.size());
  for (int rank = 0; rank < ranks; ++rank) {
    for (int& to : destinations[rank] = std::vector<int>(particles[rank].size(), rank)) {
      if (wind == Wind::gentle && dice.below(20) == 0) to = (rank + 1) % ranks;
      if (wind == Wind::wild || wind == Wind::lossy) to = dice.below(ranks);
      if (wind == Wind::to_last_rank) to = ranks - 1;
      if (wind == Wind::lossy && dice.below(3) == 0) to = hc::discard;
    }
  }
  return destinations;
}

using Swarm = hc::Migration<std::int64_t, Float3, char>;

}  // namespace

TEST_CASE("particles reach their owners in the promised order, through empty and crowded ranks") {
  const Job& job = Job::get(GENERATE(false, true));
  Dice dice(4);
  const auto sizes = dice.sizes(job.comm.size(), 5000, 1);
  auto ids = dice.table<std::int64_t>(sizes);
  auto xs = dice.table<Float3>(sizes);
  auto kinds = dice.table<char>(sizes);
  auto id = job.upload(ids);
  auto x = job.upload(xs);
  auto kind = job.upload(kinds);
  std::optional<Swarm> migration;
  for (const Wind wind :
       {Wind::calm, Wind::gentle, Wind::wild, Wind::to_last_rank, Wind::calm, Wind::lossy, Wind::gentle}) {
    CAPTURE(wind);
    const Table<int> destinations = blow(dice, wind, ids);
    if (migration) {
      migration->replan(job.upload(destinations));
    } else {
      migration.emplace(job.comm, job.own(destinations));
    }
    migration->exchange(job.streams, id, x, kind);
    ids = migrated(ids, destinations);
    xs = migrated(xs, destinations);
    kinds = migrated(kinds, destinations);
    REQUIRE(job.holds(id, ids));
    REQUIRE(job.holds(x, xs));
    REQUIRE(job.holds(kind, kinds));
    const int rank = job.comm.rank(0);
    const auto with = [&](int to) {
      return static_cast<std::size_t>(std::count(destinations[rank].begin(), destinations[rank].end(), to));
    };
    REQUIRE(migration->leaving(0) == destinations[rank].size() - with(rank) - with(hc::discard));
    REQUIRE(migration->arriving(0) == ids[rank].size() - with(rank));
  }
}

TEST_CASE("the sort by destination is stable, for any number of ranks and of particles") {
  const hc::Device device = Job::get().comm.device();
  Dice dice(6);
  for (const int ranks : {1, 3, 700}) {
    const int own = ranks / 2;
    hc::detail::DestinationSorter sorter(device, own, ranks);
    for (const std::size_t size : {1, 63, 64, 65, 8192, 8193, 400000, 0, 100}) {
      CAPTURE(ranks, size);
      const std::size_t one_in = 1 + dice.below(4);
      std::vector<int> destinations(size, own);
      std::map<int, std::vector<std::int64_t>> expected;
      for (std::size_t i = 0; i < size; ++i) {
        if (dice.below(one_in) == 0) destinations[i] = dice.below(5) == 0 ? hc::discard : dice.below(ranks);
        if (destinations[i] != hc::discard) expected[destinations[i]].push_back(static_cast<std::int64_t>(i));
      }
      std::map<int, std::vector<std::int64_t>> found;
      bool ends_agree = true;
      for (const hc::detail::SharedList& list : sorter.sort(destinations)) {
        const auto& indices = found[list.rank] =
            hc::detail::download(device, list.on_device.indices, list.size());
        ends_agree =
            ends_agree && list.on_device.first == indices.front() && list.on_device.last == indices.back();
      }
      REQUIRE((found == expected));
      REQUIRE(ends_agree);
    }
  }
}

TEST_CASE("replanning a migration keeps its buffers, and one plan moves many arrays") {
  const Job& job = Job::get();
  Dice dice(5);
  std::optional<hc::Migration<double>> migration;
  std::size_t bytes = 0;
  for (const std::size_t most : {9000, 2000, 4000}) {
    const auto sizes = dice.sizes(job.comm.size(), most, -1);
    const Table<int> destinations = blow(dice, Wind::lossy, dice.table<char>(sizes));
    if (migration) {
      migration->replan(job.own(destinations));
      REQUIRE(migration->info().buffer_bytes == bytes);
    } else {
      bytes = migration.emplace(job.comm, job.own(destinations)).info().buffer_bytes;
    }
    for (int array = 0; array < 2; ++array) {
      const auto values = dice.table<double>(sizes);
      const auto from = job.upload(values);
      std::vector<hc::Buffer<double>> to;
      to.emplace_back(job.comm.device(), migration->size());
      migration->start(job.streams, from, to);
      migration->finish(job.streams);
      REQUIRE(job.holds(to, migrated(values, destinations)));
    }
  }
}

TEST_CASE("a wrong migration is refused, and leaves the plan as it was") {
  const Job& job = Job::get();
  const hc::Communicator& comm = job.comm;
  const int next = (comm.rank() + 1) % comm.size();
  hc::Migration<double> migration(comm, std::vector{next, hc::discard, next});
  // The other ranks sort theirs before they hear of the error.
  for (const int wrong : {-1, comm.size()}) {
    REQUIRE_REFUSED(migration.replan(std::vector{0, comm.rank() == 0 ? wrong : 0}), SetupError,
                    "particle 1 of rank 0 is to go to rank " + std::to_string(wrong));
  }
  hc::Buffer<double> values(comm.device(), 4);
  REQUIRE_REFUSED(migration.exchange(job.streams, values), UsageError, "destinations for 3 particles");
  REQUIRE_REFUSED(migration.exchange(job.streams, values.span().subspan(0, 3), values.span().subspan(1, 2)),
                  UsageError, "in place");
  values.assign(job.streams[0], std::vector{1.0 * next, 7.0, -1.0});
  migration.exchange(job.streams, values);
  comm.synchronize(job.streams);
  REQUIRE(values.to_host(job.streams[0]) == std::vector{1.0 * comm.rank(), -1.0});
}
