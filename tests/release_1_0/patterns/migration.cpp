// Moving particles to their new owners.
#include <halocline/patterns/migration.hpp>

#include "support/check.hpp"
#include "support/job.hpp"
#include "support/memory.hpp"

namespace hc = halocline;

namespace release {
namespace {

using Migration = hc::Migration<int, double>;

std::vector<int> destinations_of(int rank, int ranks, int step) {
  std::vector<int> destinations;
  for (int i = 0; i < 6 + rank; ++i)
    destinations.push_back(i == 2 ? hc::discard : (rank + i * (step + 1)) % ranks);
  return destinations;
}

// The particles that a rank should end with: those that stayed, and then the others by their sender.
struct Outcome {
  std::vector<int> ids;
  std::vector<double> masses;
  std::size_t arriving = 0;
  std::size_t leaving = 0;

  Outcome(int rank, int ranks, int step) {
    take(rank, rank, ranks, step);
    const std::size_t stayed = ids.size();
    for (int from = 0; from < ranks; ++from) {
      if (from != rank) take(from, rank, ranks, step);
    }
    arriving = ids.size() - stayed;
    leaving = destinations_of(rank, ranks, step).size() - stayed - 1;
  }

  void take(int from, int to, int ranks, int step) {
    int i = 0;
    for (const int destination : destinations_of(from, ranks, step)) {
      if (destination == to) {
        ids.push_back(datum(from, i, step));
        masses.push_back(datum(from, i, step + 1));
      }
      ++i;
    }
  }
};

std::vector<std::vector<int>> local_destinations(const hc::Communicator& comm, int step) {
  std::vector<std::vector<int>> all;
  for (int local = 0; local < comm.local_size(); ++local)
    all.push_back(destinations_of(comm.rank(local), comm.size(), step));
  return all;
}

enum class Call { copying, split, in_place };

void migrate(const Job& job, Migration& migration, Call call, int step) {
  const hc::Communicator& comm = job.comm;
  std::vector<hc::Buffer<int>> ids;
  std::vector<hc::Buffer<int>> new_ids;
  std::vector<hc::Buffer<double>> masses;
  std::vector<hc::Buffer<double>> new_masses;
  for (int local = 0; local < comm.local_size(); ++local) {
    const int rank = comm.rank(local);
    ids.emplace_back(comm.device(local)).assign(job.streams[local], data_of<int>(rank, 6 + rank, step));
    masses.emplace_back(comm.device(local))
        .assign(job.streams[local], data_of<double>(rank, 6 + rank, step + 1));
    new_ids.emplace_back(comm.device(local), migration.size(local));
    new_masses.emplace_back(comm.device(local), migration.size(local));
  }
  if (call == Call::copying) {
    migration.exchange(job.streams, ids, masses, new_ids, new_masses);
  } else if (call == Call::split) {
    migration.start(job.streams, ids, masses, new_ids, new_masses);
    migration.finish(job.streams);
  } else if (&job == &jobs().front()) {
    migration.exchange(job.streams, ids[0], masses[0]);
    CHECK(migration.size() == ids[0].size() && migration.arriving() == migration.arriving(0));
    CHECK(migration.leaving() == migration.leaving(0));
  } else {
    migration.exchange(job.streams, ids, masses);
  }
  job.wait();
  for (int local = 0; local < comm.local_size(); ++local) {
    const Outcome right(comm.rank(local), comm.size(), step);
    CHECK(migration.arriving(local) == right.arriving && migration.leaving(local) == right.leaving);
    CHECK((call == Call::in_place ? ids : new_ids)[local].to_host(job.streams[local]) == right.ids);
    CHECK((call == Call::in_place ? masses : new_masses)[local].to_host(job.streams[local]) == right.masses);
  }
}

void run() {
  for (const Job& job : jobs()) {
    Migration migration(job.comm, local_destinations(job.comm, 0));
    migrate(job, migration, Call::copying, 0);
    DeviceArrays<int> on_device;
    for (const std::vector<int>& destinations : local_destinations(job.comm, 1))
      on_device.emplace_back(destinations);
    migration.replan(on_device);
    migrate(job, migration, Call::split, 1);
    Migration named(job.comm, local_destinations(job.comm, 2), {.name = "atoms"});
    migrate(job, named, Call::in_place, 2);
  }
}

const Program program("patterns/migration.hpp", run);

}  // namespace
}  // namespace release
