// Coordinates from PP ranks to their PME ranks, and forces back.
#include <halocline/patterns/pme_channel.hpp>

#include "support/check.hpp"
#include "support/job.hpp"
#include "support/memory.hpp"

#include <optional>

namespace hc = halocline;

namespace release {
namespace {

struct Header {
  int step;
};
using Vector = std::array<float, 3>;
using Channel = hc::PmeChannel<Header>;
static_assert(std::is_same_v<Channel, hc::PmeChannel<Header, Vector, float>>);

// The atoms are repartitioned before every second step.
constexpr int steps = 4;
std::size_t atoms_of(int rank, int step) { return static_cast<std::size_t>((rank + 1 + step / 2) % 4) * 2; }

std::vector<float> charges_of(int rank, int step) {
  return data_of<float>(rank, atoms_of(rank, step), step / 2);
}

// Coordinates with the sign 1, and forces with -1.
std::vector<Vector> vectors_of(int rank, int step, float sign) {
  std::vector<Vector> vectors;
  for (const float x : data_of<float>(rank, atoms_of(rank, step), step))
    vectors.push_back({sign * x, x + 1, sign});
  return vectors;
}

// One process's part, whichever roles its ranks have.
class Simulation {
 public:
  Simulation(const Job& job, const hc::RoleLayout& layout, bool pipelined)
      : job_(job),
        layout_(layout),
        pipelined_(pipelined),
        channel_(pipelined ? Channel(job.comm, layout, {.plan = {.name = "mesh"}, .pipelined = true})
                           : Channel(job.comm, layout)) {
    for (int local = 0; local < job.comm.local_size(); ++local)
      (layout.role(job.comm.rank(local)) == hc::Role::pp ? pp_ : pme_).push_back(local);
  }

  void run() {
    int step = 0;
    if (pp_.empty()) {
      while (const std::optional<Header> header = channel_.next(job_.streams)) {
        CHECK(header->step == step);
        advance(step++);
      }
    } else {
      for (; step < steps; ++step) {
        if (step % 2 == 0) repartition(step);
        channel_.announce({step});
        advance(step);
      }
      channel_.stop();
    }
    const hc::PlanInfo& info = channel_.info();
    CHECK(step == steps && channel_.replans() == steps / 2 && channel_.transport() == info.transport);
  }

 private:
  void repartition(int step) {
    std::vector<Channel::Atoms> atoms(job_.comm.local_size());
    for (const int local : pp_) {
      const int rank = job_.comm.rank(local);
      const hc::Span<Vector> coordinates = vectors_.emplace_back(std::vector<Vector>(atoms_of(rank, step)));
      const hc::Span<Vector> forces = vectors_.emplace_back(std::vector<Vector>(atoms_of(rank, step)));
      const DeviceArray<float>& charges = charges_.emplace_back(charges_of(rank, step));
      atoms[local] = step == 0
                         ? Channel::Atoms{coordinates, charges, forces}
                         : Channel::Atoms{.coordinates = coordinates, .charges = charges, .forces = forces};
      coordinates_[local] = coordinates.data();
    }
    if (atoms.size() == 1) {
      channel_.replan(job_.streams, atoms[0]);
      CHECK(channel_.atoms().forces.data() == atoms[0].forces.data() && channel_.slices().empty());
    } else {
      channel_.replan(job_.streams, atoms);
    }
  }

  void advance(int step) {
    for (const int local : pp_) upload(vectors_of(job_.comm.rank(local), step, 1), coordinates_[local]);
    if (step % 2 == 0) {
      channel_.exchange_coordinates(job_.streams);
    } else {
      channel_.start_coordinates(job_.streams);
      if (pipelined_ && !pme_.empty()) channel_.finish_slice(0, job_.streams);
      channel_.finish_coordinates(job_.streams);
    }
    job_.wait();
    for (const int local : pme_) serve(local, step);
    if (step % 2 == 0) {
      channel_.exchange_forces(job_.streams);
    } else {
      channel_.start_forces(job_.streams);
      channel_.finish_forces(job_.streams);
    }
    job_.wait();
    for (const int local : pp_) {
      const hc::Span<Vector> forces = channel_.atoms(local).forces;
      CHECK(download(forces.data(), forces.size()) == vectors_of(job_.comm.rank(local), step, -1));
    }
    report(step);
  }

  void serve(int local, int step) {
    const Channel::Atoms atoms = channel_.atoms(local);
    std::vector<int> clients;
    std::size_t total = 0;
    for (const hc::PmeSlice& slice : channel_.slices(local)) {
      CHECK(slice.first == total && slice.count == atoms_of(slice.rank, step));
      CHECK(download(atoms.coordinates.data() + slice.first, slice.count) == vectors_of(slice.rank, step, 1));
      CHECK(download(atoms.charges.data() + slice.first, slice.count) == charges_of(slice.rank, step));
      upload(vectors_of(slice.rank, step, -1), atoms.forces.data() + slice.first);
      clients.push_back(slice.rank);
      total += slice.count;
    }
    CHECK(clients == layout_.clients(job_.comm.rank(local)) && atoms.forces.size() == total);
  }

  void report(int step) {
    hc::PmeResult own;
    for (const int local : pme_) own.energy += datum(job_.comm.rank(local), 0, step);
    own.virial[8] = -own.energy;
    const hc::PmeResult got = pme_.empty() ? channel_.exchange_result() : channel_.exchange_result(own);
    double energy = got.energy;
    MPI_Allreduce(MPI_IN_PLACE, &energy, 1, MPI_DOUBLE, MPI_SUM, job_.comm.mpi());
    double right = 0;
    for (int index = 0; index < layout_.count(hc::Role::pme); ++index)
      right += datum(layout_.rank(hc::Role::pme, index), 0, step);
    CHECK(energy == right && got.virial[8] == -got.energy);
  }

  const Job& job_;
  hc::RoleLayout layout_;
  bool pipelined_;
  std::vector<int> pp_;
  std::vector<int> pme_;
  DeviceArrays<Vector> vectors_;
  DeviceArrays<float> charges_;
  std::array<Vector*, 2> coordinates_{};
  Channel channel_;
};

void run() {
  const Channel::Atoms none;
  CHECK(none.coordinates.size() + none.charges.size() + none.forces.size() == 0);
  for (const Job& job : jobs()) {
    // A channel needs two ranks. The second job has them even in one process.
    const int ranks = job.comm.size();
    if (ranks < 2) continue;
    Simulation(job, hc::RoleLayout::pp_pme(ranks, ranks / 2, hc::RoleOrder::pme_last), false).run();
    Simulation(job, hc::RoleLayout::pp_pme(ranks, (ranks + 3) / 4), true).run();
  }
}

const Program program("patterns/pme_channel.hpp", run);

}  // namespace
}  // namespace release
