// NCCL's groups. A call outside one is a group of its own.
#pragma once

#include "nccl_calls.hpp"

namespace stand_in {

// A call that makes a communicator, which is ready once `all_have_come` says so.
ncclResult_t grouped_start(const char* call, const std::function<Communicator&()>& make);

// In nccl_communicators.cpp. It throws if NCCL would refuse these ranks.
bool all_have_come(const Communicator& comm);

// Moves the unfinished group of a non-blocking communicator on. Returns what ncclCommGetAsyncError reports.
ncclResult_t poll_job(Communicator& comm);

}  // namespace stand_in
