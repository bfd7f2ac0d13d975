#include "nccl_groups.hpp"

#include "nccl_messages.hpp"

#include <algorithm>
#include <list>
#include <utility>

namespace stand_in {
namespace {

// One communicator's part of a group. Without a stream, it is the start of that communicator.
struct Part {
  Communicator* comm;
  Stream* stream = nullptr;
  std::vector<Request> requests{};
};

struct Group {
  std::vector<Part> parts;
  ncclResult_t error = ncclSuccess;  // of a call in it, which spoils all of it
};

thread_local int depth = 0;
thread_local Group open_group;

bool meet_peers(const Part& part) {
  return part.stream == nullptr ? all_have_come(*part.comm) : connect(*part.comm, part.requests);
}

// Queues the group's work once every peer is there.
bool try_to_launch(const std::vector<Part>& parts) {
  bool ready = true;
  for (const Part& part : parts) {
    if (part.comm->state != Communicator::State::alive) throw NcclRefusal{ncclRemoteError, "it was aborted"};
    ready = meet_peers(part) && ready;
  }
  for (const Part& part : parts) {
    if (!ready || part.stream == nullptr) continue;
    const bool captured = part.stream->capture != nullptr;
    enqueue(*part.stream, slowed("nccl", message_step(*part.comm, part.requests, captured)),
            &part.comm->last_work);
  }
  return ready;
}

// The real NCCL hands such a group to a thread, so it is never done at once.
void leave_as_job(const std::vector<Part>& parts) {
  constexpr double least_seconds = 200e-6;
  const auto job = std::make_shared<std::function<ncclResult_t()>>(
      [parts, due = seconds_now() + least_seconds, outcome = ncclInProgress]() mutable {
        if (outcome != ncclInProgress || seconds_now() < due) return outcome;
        bool launched = false;
        const ncclResult_t status = nccl_status_of([&] { launched = try_to_launch(parts); });
        if (launched || status != ncclSuccess) outcome = status;
        return outcome;
      });
  for (const Part& part : parts) {
    part.comm->job = job;
    // Peers need not wait for this rank's next poll. An error shows in that poll.
    nccl_status_of([&] { meet_peers(part); });
  }
}

// Returns whether the group has finished.
bool run(const char* call, const Group& group) {
  if (group.error != ncclSuccess) throw NcclRefusal{group.error, "a call in the group failed"};
  std::list<Visit> visits;
  for (const Part& part : group.parts) visits.emplace_back(*part.comm, call);
  if (group.parts.empty()) return true;
  if (!group.parts.front().comm->blocking) {
    leave_as_job(group.parts);
    return false;
  }
  wait_until([&] { return try_to_launch(group.parts); });
  go_there_and_back(group.parts.front().comm->gpu);
  return true;
}

// Makes a call that may add to the group or end it. A group that is ended is gone, even if the call fails.
ncclResult_t group_call(const char* call, const std::function<void()>& add) {
  bool finished = true;
  const ncclResult_t status = nccl_call(call, [&] {
    add();
    if (depth == 0) finished = run(call, open_group);
  });
  if (status != ncclSuccess) open_group.error = status;
  if (depth == 0) open_group = {};
  return finished ? status : ncclInProgress;
}

ncclResult_t post(const char* call, ncclComm_t handle, cudaStream_t on, const Request& request) {
  return group_call(call, [&] {
    Communicator& comm = communicator_of(handle);
    const Visit visit(comm, call);
    if (poll_job(comm) != ncclSuccess)
      throw NcclRefusal{ncclInvalidArgument, "the communicator is not ready"};
    if (request.peer < 0 || request.peer >= comm.size) throw NcclRefusal{ncclInvalidArgument, "no such rank"};
    Stream& stream = stream_of(on, comm.gpu);
    if (stream.gpu != comm.gpu)
      fault("wrong device: ", call, " for GPU ", comm.gpu, " on a stream of GPU ", stream.gpu);
    std::vector<Part>& parts = open_group.parts;
    auto part =
        std::find_if(parts.begin(), parts.end(), [&](const Part& other) { return other.comm == &comm; });
    if (part == parts.end()) part = parts.insert(part, {&comm, &stream});
    if (part->stream != &stream) fault("the stand-in takes one stream for each communicator in a group");
    part->requests.push_back(request);
  });
}

}  // namespace

ncclResult_t grouped_start(const char* call, const std::function<Communicator&()>& make) {
  return group_call(call, [&] { open_group.parts.push_back({&make()}); });
}

ncclResult_t poll_job(Communicator& comm) {
  if (comm.job) comm.status = (*comm.job)();
  if (comm.status != ncclInProgress) comm.job = nullptr;
  return comm.status;
}

extern "C" {

ncclResult_t ncclGroupStart() {
  return nccl_call(__func__, [] { ++depth; });
}

ncclResult_t ncclGroupEnd() {
  if (depth == 0) return ncclInvalidUsage;
  --depth;
  return group_call(__func__, [] {});
}

ncclResult_t ncclSend(const void* from, std::size_t count, ncclDataType_t element, int peer, ncclComm_t comm,
                      cudaStream_t stream) {
  return post(__func__, comm, stream, {Request::Type::send, from, nullptr, count, element, peer});
}

ncclResult_t ncclRecv(void* to, std::size_t count, ncclDataType_t element, int peer, ncclComm_t comm,
                      cudaStream_t stream) {
  return post(__func__, comm, stream, {Request::Type::receive, nullptr, to, count, element, peer});
}

ncclResult_t ncclAllReduce(const void* from, void* to, std::size_t count, ncclDataType_t element,
                           ncclRedOp_t op, ncclComm_t comm, cudaStream_t stream) {
  return post(__func__, comm, stream, {Request::Type::all_reduce, from, to, count, element, 0, op});
}

ncclResult_t ncclBroadcast(const void* from, void* to, std::size_t count, ncclDataType_t element, int root,
                           ncclComm_t comm, cudaStream_t stream) {
  return post(__func__, comm, stream, {Request::Type::broadcast, from, to, count, element, root});
}

}  // extern "C"
}  // namespace stand_in
