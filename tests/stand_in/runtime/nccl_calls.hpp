// NCCL's communicators, and the frame round each of its calls.
#pragma once

#include "calls.hpp"
#include "streams.hpp"

#include <nccl.h>

#include <atomic>

namespace stand_in {

inline constexpr int most_ranks = 16;

// Bytes on their way from one rank to another.
struct Channel {
  static constexpr std::size_t capacity = 256 << 10;
  std::atomic<bool> has_sender;
  std::atomic<bool> has_receiver;
  std::atomic<std::size_t> written;
  std::atomic<std::size_t> read;
  std::byte ring[capacity];
};

// The memory that the ranks of a communicator share. A unique id names it.
struct Shared {
  struct Member {
    int gpu;
    std::size_t host;
    std::atomic<bool> arrived;
    std::atomic<bool> left;
  };
  Member members[most_ranks];
  Channel channels[2][most_ranks][most_ranks];  // messages or collectives, sender, receiver
};

// An allocation that a captured call has registered.
struct Registration {
  const std::byte* address;
  std::size_t bytes;
  std::uint64_t serial;
};

// It is never deleted, so that a use after its end can be reported.
struct Communicator {
  int rank = 0;
  int size = 0;
  int gpu = 0;
  bool blocking = true;
  Shared* shared = nullptr;
  enum class State { alive, aborted, destroyed } state = State::alive;
  Mark last_work{};
  std::vector<Registration> captured{};
  // Without blocking: the group that has not finished yet, and the outcome of the last one.
  std::shared_ptr<std::function<ncclResult_t()>> job{};
  ncclResult_t status = ncclSuccess;
  const char* occupied_by = nullptr;  // the call in which some thread is
};

struct NcclRefusal {
  ncclResult_t status;
  std::string reason;
};

ncclResult_t nccl_status_of(const std::function<void()>& body);
ncclResult_t nccl_call(const char* call, const std::function<void()>& body);
void check_that_nccl_is_left();

Communicator& communicator_of(ncclComm_t handle);

// Marks a thread as inside a communicator, which is a fault if another one is.
class Visit {
 public:
  Visit(Communicator& comm, const char* call);
  ~Visit() { comm_.occupied_by = nullptr; }
  Visit(const Visit&) = delete;
  Visit& operator=(const Visit&) = delete;

 private:
  Communicator& comm_;
};

// NCCL goes to a GPU and back with cudaSetDevice, and so makes a context on the one that was current.
void go_there_and_back(int gpu);

}  // namespace stand_in
