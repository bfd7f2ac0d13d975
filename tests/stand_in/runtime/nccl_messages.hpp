// How NCCL's sends, receives and collectives move their bytes.
#pragma once

#include "nccl_calls.hpp"

namespace stand_in {

struct Request {
  enum class Type { send, receive, all_reduce, broadcast } type;
  const void* from;
  void* to;
  std::size_t count;
  ncclDataType_t element;
  int peer = 0;  // or the root
  ncclRedOp_t op = ncclSum;
};

// Tells the peers of the requests that this rank has come, and returns whether they all have too.
bool connect(const Communicator& comm, const std::vector<Request>& requests);

// The kernel of one communicator's part of a group.
Step message_step(Communicator& comm, const std::vector<Request>& requests, bool captured);

}  // namespace stand_in
