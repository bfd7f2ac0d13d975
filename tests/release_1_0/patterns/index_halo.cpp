// Ghosts of particles, with periodic shifts, forward and in reverse.
#include <halocline/patterns/index_halo.hpp>

#include "support/check.hpp"
#include "support/job.hpp"
#include "support/memory.hpp"

#include <algorithm>

namespace hc = halocline;

namespace release {
namespace {

using Position = std::array<double, 3>;
using Halo = hc::IndexHalo<hc::Shifted<Position>, int>;

// Each rank owns 4 elements. Its 2 ghosts mirror the elements 3 and 1 of the rank before it.
constexpr std::size_t size = 6;
constexpr hc::Shift shift{0.5, 0, -8};

int before(const hc::Communicator& comm, int rank) { return (rank + comm.size() - 1) % comm.size(); }
int after(const hc::Communicator& comm, int rank) { return (rank + 1) % comm.size(); }

// The same ghosts, described in each of the three ways.
std::vector<hc::IndexMap> maps(const hc::Communicator& comm) {
  std::vector<std::vector<std::int64_t>> owned;
  std::vector<std::vector<std::int64_t>> ghosts;
  std::vector<std::vector<hc::IndexList>> sends;
  std::vector<std::vector<hc::IndexList>> receives;
  for (int local = 0; local < comm.local_size(); ++local) {
    const int rank = comm.rank(local);
    const int from = before(comm, rank);
    owned.push_back({9 * rank, 9 * rank + 1, 9 * rank + 2, 9 * rank + 3});
    ghosts.push_back({9 * from + 3, 9 * from + 1});
    sends.push_back({{after(comm, rank), {3, 1}, shift}});
    receives.push_back({{from, {4, 5}}});
  }
  const std::vector<std::vector<hc::Shift>> shifts(owned.size(), {shift, shift});
  return {hc::IndexMap::from_ids(comm, owned, ghosts, shifts),
          hc::IndexMap::from_sends(comm, std::vector<std::size_t>(owned.size(), 4), sends),
          hc::IndexMap::from_lists(comm, sends, receives)};
}

std::vector<Position> positions_of(int rank, int step) {
  std::vector<Position> positions;
  for (const double x : data_of<double>(rank, size, step)) positions.push_back({x, 2 * x, 3 * x});
  return positions;
}

struct Particles {
  DeviceArrays<Position> positions;
  DeviceArrays<int> tags;

  Particles(const hc::Communicator& comm, int step) {
    for (int local = 0; local < comm.local_size(); ++local) {
      positions.emplace_back(positions_of(comm.rank(local), step));
      tags.emplace_back(data_of<int>(comm.rank(local), size, step));
    }
  }
};

void expect_ghosts(const Job& job, const Particles& particles, int step) {
  job.wait();
  for (int local = 0; local < job.comm.local_size(); ++local) {
    const int rank = job.comm.rank(local);
    std::vector<Position> positions = positions_of(rank, step);
    std::vector<int> tags = data_of<int>(rank, size, step);
    for (const int ghost : {4, 5}) {
      tags[ghost] = datum(before(job.comm, rank), ghost == 4 ? 3 : 1, step);
      positions[ghost] = {tags[ghost] + shift[0], 2.0 * tags[ghost] + shift[1], 3.0 * tags[ghost] + shift[2]};
    }
    CHECK(particles.positions[local].read() == positions && particles.tags[local].read() == tags);
  }
}

void expect_combined(const Job& job, const Particles& particles, hc::Op op, int step) {
  job.wait();
  for (int local = 0; local < job.comm.local_size(); ++local) {
    const int rank = job.comm.rank(local);
    std::vector<Position> positions = positions_of(rank, step);
    std::vector<int> tags = data_of<int>(rank, size, step);
    for (const int owned : {3, 1}) {
      const int ghost = datum(after(job.comm, rank), owned == 3 ? 4 : 5, step);
      tags[owned] = op == hc::Op::sum ? tags[owned] + ghost : std::min(tags[owned], ghost);
      positions[owned] = {1.0 * tags[owned], 2.0 * tags[owned], 3.0 * tags[owned]};
    }
    CHECK(particles.positions[local].read() == positions && particles.tags[local].read() == tags);
  }
}

void use(const Job& job) {
  const std::vector<hc::IndexMap> map = maps(job.comm);
  std::vector<Particles> at;
  for (int step = 0; step < 5; ++step) at.emplace_back(job.comm, step);
  Halo halo(map[0], at[0].positions, at[0].tags, {.reverse = true});
  halo.exchange(job.streams, at[0].positions, at[0].tags);
  expect_ghosts(job, at[0], 0);
  halo.accumulate(job.streams, hc::Op::sum, at[1].positions, at[1].tags);
  expect_combined(job, at[1], hc::Op::sum, 1);

  const Halo::Arrays<hc::Shifted<Position>> positions = at[2].positions;
  halo.replan(map[1], positions, at[2].tags);
  halo.start(job.streams, positions, at[2].tags);
  halo.finish(job.streams);
  expect_ghosts(job, at[2], 2);
  halo.start_accumulate(job.streams, hc::Op::min, at[3].positions, at[3].tags);
  halo.finish(job.streams);
  expect_combined(job, at[3], hc::Op::min, 3);

  Halo forward(map[2], at[4].positions, at[4].tags);
  forward.exchange(job.streams, at[4].positions, at[4].tags);
  expect_ghosts(job, at[4], 4);
}

void run() {
  for (const Job& job : jobs()) use(job);
}

const Program program("patterns/index_halo.hpp", run);

}  // namespace
}  // namespace release
