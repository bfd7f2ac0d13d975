// The start and the end of NCCL's communicators, and their memory.
#include "devices.hpp"
#include "leaks.hpp"
#include "memory.hpp"
#include "nccl_groups.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

namespace stand_in {
namespace {

// The start of a unique id: where the file with the shared memory is open. It stays open until exit.
struct Origin {
  int pid;
  int file;
};

Communicator& make_communicator(ncclComm_t* handle, int size, const ncclUniqueId& id, int rank,
                                bool blocking) {
  if (size > most_ranks) fault("the stand-in takes at most ", most_ranks, " ranks in an NCCL communicator");
  if (rank < 0 || rank >= size) throw NcclRefusal{ncclInvalidArgument, "no such rank"};
  need_context();
  Origin origin{};
  std::memcpy(&origin, id.internal, sizeof origin);
  const int file = open_file_of(origin.pid, origin.file);
  auto* shared = reinterpret_cast<Shared*>(map_file(file, sizeof(Shared)));
  close(file);
  if (shared == nullptr) throw NcclRefusal{ncclSystemError, "the process that made the unique id is gone"};
  // As in NCCL, the variable overrides the configuration.
  if (!variable("NCCL_COMM_BLOCKING").empty()) blocking = variable("NCCL_COMM_BLOCKING") != "0";
  auto* comm = new Communicator{
      .rank = rank, .size = size, .gpu = current_gpu(), .blocking = blocking, .shared = shared};
  *handle = reinterpret_cast<ncclComm_t>(comm);
  note_use(comm->gpu);
  count_held("NCCL communicators", 1);
  return *comm;
}

bool all_members(const Communicator& comm, std::atomic<bool> Shared::Member::* flag) {
  const Shared::Member* members = comm.shared->members;
  return std::all_of(members, members + comm.size,
                     [&](const Shared::Member& member) { return (member.*flag).load(); });
}

void end(Communicator& comm, Communicator::State state) {
  if (comm.state != Communicator::State::alive) return;
  comm.shared->members[comm.rank].left = true;
  comm.state = state;
  munmap(comm.shared, sizeof(Shared));
  count_held("NCCL communicators", -1);
  go_there_and_back(comm.gpu);
}

}  // namespace

bool all_have_come(const Communicator& comm) {
  Shared::Member* members = comm.shared->members;
  Shared::Member& own = members[comm.rank];
  if (!own.arrived) {
    own.gpu = comm.gpu;
    own.host = std::hash<std::string>()(variable("NCCL_HOSTID"));
    own.arrived = true;
  }
  if (!all_members(comm, &Shared::Member::arrived)) return false;
  for (int a = 0; a < comm.size && variable("NCCL_MULTI_RANK_GPU_ENABLE") != "1"; ++a) {
    for (int b = a + 1; b < comm.size; ++b) {
      if (members[a].gpu != members[b].gpu || members[a].host != members[b].host) continue;
      throw NcclRefusal{ncclInvalidUsage, text("Duplicate GPU detected: rank ", a, " and rank ", b)};
    }
  }
  return true;
}

extern "C" {

ncclResult_t ncclGetUniqueId(ncclUniqueId* id) {
  return nccl_call(__func__, [&] {
    const Origin origin{getpid(), memfd_create("stand-in-nccl", MFD_CLOEXEC)};
    if (ftruncate(origin.file, sizeof(Shared)) != 0) fault("the stand-in cannot make NCCL's shared memory");
    *id = {};
    std::memcpy(id->internal, &origin, sizeof origin);
  });
}

ncclResult_t ncclCommInitRank(ncclComm_t* handle, int size, ncclUniqueId id, int rank) {
  return grouped_start(__func__,
                       [&]() -> Communicator& { return make_communicator(handle, size, id, rank, true); });
}

ncclResult_t ncclCommInitRankConfig(ncclComm_t* handle, int size, ncclUniqueId id, int rank,
                                    ncclConfig_t* config) {
  const bool blocking = config == nullptr || config->blocking != 0;
  return grouped_start(
      __func__, [&]() -> Communicator& { return make_communicator(handle, size, id, rank, blocking); });
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t handle, ncclResult_t* status) {
  return nccl_call(__func__, [&] {
    Communicator& comm = communicator_of(handle);
    const Visit visit(comm, "ncclCommGetAsyncError");
    // Here the real one joins the group's thread. Staying for a while lets a second caller be seen.
    if (comm.job) nap(200);
    *status = poll_job(comm);
  });
}

ncclResult_t ncclCommDestroy(ncclComm_t handle) {
  return nccl_call(__func__, [&] {
    if (handle == nullptr) return;
    Communicator& comm = communicator_of(handle);
    const Visit visit(comm, "ncclCommDestroy");
    const bool waits = variable("STAND_IN_DESTROY_WAITS") == "1";
    wait_until([&] {
      if (comm.state != Communicator::State::alive) return true;
      if (!reached(comm.last_work)) return false;
      comm.shared->members[comm.rank].left = true;
      return !waits || all_members(comm, &Shared::Member::left);
    });
    end(comm, Communicator::State::destroyed);
  });
}

// The one call that may meet another thread in the communicator, since it is how a stuck call is ended.
ncclResult_t ncclCommAbort(ncclComm_t handle) {
  return nccl_call(__func__, [&] {
    if (handle != nullptr) end(communicator_of(handle), Communicator::State::aborted);
  });
}

ncclResult_t ncclCommCount(ncclComm_t handle, int* size) {
  return nccl_call(__func__, [&] { *size = communicator_of(handle).size; });
}

ncclResult_t ncclCommUserRank(ncclComm_t handle, int* rank) {
  return nccl_call(__func__, [&] { *rank = communicator_of(handle).rank; });
}

ncclResult_t ncclCommCuDevice(ncclComm_t handle, int* ordinal) {
  return nccl_call(__func__, [&] { *ordinal = ordinal_of(communicator_of(handle).gpu); });
}

ncclResult_t ncclMemAlloc(void** address, std::size_t bytes) {
  return nccl_call(__func__, [&] {
    need_context();
    *address = allocate(Kind::vmm, bytes).address;
  });
}

ncclResult_t ncclMemFree(void* address) {
  return nccl_call(__func__, [&] {
    if (address == nullptr) return;
    const Block* block = block_at(address);
    if (block == nullptr || block->kind != Kind::vmm)
      fault("ncclMemFree of memory that is not from ncclMemAlloc");
    go_there_and_back(block->gpu);
    release(address);
  });
}

ncclResult_t ncclCommRegister(ncclComm_t handle, void* address, std::size_t bytes, void** registration) {
  return nccl_call(__func__, [&] {
    Communicator& comm = communicator_of(handle);
    const Visit visit(comm, "ncclCommRegister");
    reachable_block(comm.gpu, address, "ncclCommRegister").content_of(address, bytes, "ncclCommRegister");
    *registration = address;
    count_held("NCCL registrations", 1);
  });
}

ncclResult_t ncclCommDeregister(ncclComm_t handle, void* registration) {
  return nccl_call(__func__, [&] {
    Communicator& comm = communicator_of(handle);
    const Visit visit(comm, "ncclCommDeregister");
    if (registration != nullptr) count_held("NCCL registrations", -1);
    go_there_and_back(comm.gpu);
  });
}

}  // extern "C"
}  // namespace stand_in
