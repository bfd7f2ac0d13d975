// Ranks, their processes, and what they agree on.
#include <halocline/comm/communicator.hpp>

#include "support/check.hpp"
#include "support/job.hpp"
#include "support/memory.hpp"

#include <optional>
#include <stdexcept>

namespace hc = halocline;

namespace release {
namespace {

void use_numbering(const hc::Communicator& comm, bool several) {
  int process = 0;
  int processes = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &process);
  MPI_Comm_size(comm.mpi(), &processes);
  CHECK(comm.process() == process && comm.processes() == processes);
  std::vector<int> owners;
  for (int other = 0; other < processes; ++other) {
    const int ranks = several && other % 2 == 0 ? 2 : 1;
    if (other == process)
      CHECK(comm.rank(0) == static_cast<int>(owners.size()) && comm.local_size() == ranks);
    for (int local = 0; local < ranks; ++local) owners.push_back(other);
  }
  const std::vector<hc::RankInfo> infos = comm.gather_rank_info();
  CHECK(comm.size() == static_cast<int>(owners.size()) && infos.size() == owners.size());
  for (int rank = 0; rank < comm.size(); ++rank) {
    const hc::RankInfo& info = infos[rank];
    CHECK(comm.process_of(rank) == owners[rank] && info.rank == rank && info.process == owners[rank]);
    CHECK(info.node <= info.process && !info.host.empty() && info.uuid.empty() != info.device.is_gpu());
  }
  const int last = comm.local_size() - 1;
  CHECK(comm.rank(last) == comm.rank(0) + last && comm.device(last) == chosen_device<hc::Device>());
  if (last > 0) CHECK(throws<hc::UsageError>([&] { static_cast<void>(comm.rank()); }));
}

void use_split(const hc::Communicator& world) {
  const int rank = world.rank(hc::only_rank);
  const std::optional<hc::Communicator> reversed = world.split(0, -rank);
  CHECK(reversed && reversed->rank() == world.size() - 1 - rank && reversed->device() == world.device());
  const auto even = world.split(rank % 2 == 0 ? 5 : -1);
  CHECK(even.has_value() == (rank % 2 == 0));
  if (even) CHECK(even->rank() == rank / 2 && even->size() == (world.size() + 1) / 2);
}

void use_agreement(const hc::Communicator& world) {
  const bool last = world.rank() == world.size() - 1;
  world.agree("");
  std::string text;
  try {
    world.agree(last ? "the user's reason" : "");
  } catch (const hc::SetupError& error) {
    text = error.what();
  }
  CHECK(text.find("the user's reason") != std::string::npos);
  int calls = 0;
  CHECK(throws<hc::SetupError>([&] {
    world.collectively([&] {
      if (last) throw std::runtime_error("no input");
    });
  }));
  world.collectively([&] { ++calls; });
  CHECK(calls == 1);
  world.barrier();
}

void use_libraries(const hc::Communicator& world) {
  const hc::Communicator host = world.on_host();
  CHECK(host.rank() == world.rank() && host.device() == hc::Device::cpu());
  CHECK(host.why_not(hc::Transport::mpi).empty());
  const hc::MpiProbe& probe = world.mpi_probe();
  CHECK(!probe.evidence.empty());
  if (world.why_not(hc::Transport::nccl).empty()) {
    ncclComm* handle = world.nccl();
    CHECK((handle != nullptr) == world.device().is_gpu() && handle == world.nccl(0));
  } else {
    CHECK(throws<hc::SetupError>([&] { static_cast<void>(world.nccl()); }));
  }
}

void run() {
  for (const Job& job : jobs()) use_numbering(job.comm, &job != &jobs().front());
  const hc::Communicator& world = jobs().front().comm;
  use_split(world);
  use_agreement(world);
  use_libraries(world);

  const hc::Communicator alone(MPI_COMM_SELF,
                               {.devices = {hc::Device::cpu(), hc::Device::cpu()}, .timeout = 60});
  CHECK(alone.size() == 2 && alone.processes() == 1 && alone.split({-1, 0})->size() == 1);
  alone.synchronize({hc::Stream(), hc::Stream()});
  const hc::Communicator apart(MPI_COMM_WORLD, {{hc::Device::cpu()},
                                                hc::Transport::staged,
                                                0.0,
                                                false,
                                                "node " + std::to_string(world.rank() / 2),
                                                {}});
  const std::vector<hc::RankInfo> infos = apart.gather_rank_info();
  if (world.size() > 2) CHECK(infos[2].node == 2);
}

const Program program("comm/communicator.hpp", run);

}  // namespace
}  // namespace release
