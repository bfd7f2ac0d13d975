// Carries the notices of CallLedgers between processes. Its MPI communicator lasts until MPI_Finalize, so a
// notice can still arrive after the Communicator that it is about has been destroyed.
#pragma once

#include <halocline/detail/core/map.hpp>
#include <halocline/detail/mpi/mpi.hpp>

#include <atomic>
#include <mutex>

namespace halocline::detail {

// A call that was not the expected one, or the news that two ranks have made different calls.
struct Notice {
  std::uint64_t communicator = 0;
  std::uint64_t sequence = 0;
  std::uint64_t position = 0;  // in that sequence, from 1; 0 for the news of a mismatch
  std::uint32_t restarts = 0;  // of the sender's ledger
  std::int32_t rank = 0;       // the first of the sender's process
  std::int64_t address = 0;    // that process in the post's MPI communicator
  std::uint32_t made = 0;      // the sender's call
  std::uint32_t other = 0;     // the expected call, or in a mismatch the receiver's
};

// Communicators on different threads may share one.
class NoticePost {
 public:
  NoticePost(MPI_Comm comm, int tag) : comm_(comm), tag_(tag) {
    arrived_.reserve(room);
    for (std::size_t i = 0; i < room; ++i) outgoing_[i] = {};
  }

  [[nodiscard]] MPI_Comm mpi() const { return comm_; }
  [[nodiscard]] bool is_open() const { return is_open_; }

  // Never blocks. Returns false if MPI may hold the notice back until a later call.
  bool send(const Notice& notice, int process) {
    const std::lock_guard lock(mutex_);
    Outgoing& place = free_place();
    place.notice = notice;
    HALOCLINE_MPI(MPI_Isend(&place.notice, sizeof notice, MPI_BYTE, process, tag_, comm_, &place.request));
    return is_free(place);
  }

  // Moves what has arrived for `communicator` to the end of `notices`.
  void collect(std::uint64_t communicator, Vector<Notice>& notices) {
    const std::lock_guard lock(mutex_);
    // Open MPI's probe looks first and makes progress afterwards, so one miss proves nothing.
    for (int misses = 0; misses < 2;) misses = receive() ? 0 : misses + 1;
    arrived_.erase_if([&](const Notice& notice) {
      if (notice.communicator == communicator) notices.push_back(notice);
      return notice.communicator == communicator;
    });
  }

  // Once every notice has been received.
  void close() {
    is_open_ = false;
    for (auto& [number, place] : outgoing_) HALOCLINE_MPI(MPI_Wait(&place.request, MPI_STATUS_IGNORE));
  }

  static constexpr std::size_t room = 64;  // notices that can be on their way without an allocation

 private:
  struct Outgoing {
    Notice notice;
    MPI_Request request = MPI_REQUEST_NULL;
  };

  // The places are used in turn, so the next one is the likeliest to be free.
  Outgoing& free_place() {
    next_ = (next_ + 1) % outgoing_.size();
    return is_free(outgoing_[next_]) ? outgoing_[next_] : outgoing_[outgoing_.size()];
  }

  static bool is_free(Outgoing& place) {
    int done = 0;
    HALOCLINE_MPI(MPI_Test(&place.request, &done, MPI_STATUS_IGNORE));
    return done != 0;
  }

  bool receive() {
    int waiting = 0;
    MPI_Status status;
    HALOCLINE_MPI(MPI_Iprobe(MPI_ANY_SOURCE, tag_, comm_, &waiting, &status));
    if (waiting == 0) return false;
    HALOCLINE_MPI(MPI_Recv(&arrived_.emplace_back(), sizeof(Notice), MPI_BYTE, status.MPI_SOURCE, tag_, comm_,
                           MPI_STATUS_IGNORE));
    return true;
  }

  MPI_Comm comm_;
  int tag_;
  std::atomic<bool> is_open_{true};
  std::mutex mutex_;                     // guards the rest
  Map<std::size_t, Outgoing> outgoing_;  // by their number; MPI holds their addresses
  std::size_t next_ = 0;
  Vector<Notice> arrived_;
};

}  // namespace halocline::detail
