// Shared memory in which the watchdogs of one node post how far their processes have come. It needs no
// MPI call, so it still tells who is late when the job hangs.
#pragma once

#include <halocline/detail/core/text.hpp>

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cstdint>
#include <ctime>

namespace halocline::detail {

// The same clock in every process of a node.
inline double seconds_now() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  return static_cast<double>(now.tv_sec) + 1e-9 * static_cast<double>(now.tv_nsec);
}

struct ProcessStatus {
  static constexpr std::uint64_t slots = 61;
  struct Count {
    std::atomic<std::uint64_t> watch;
    std::atomic<std::uint64_t> begun;
  };
  static constexpr double unwatched = 0;
  static constexpr double left = -1;
  std::atomic<double> heartbeat;  // a time, or one of the two above
  std::atomic<int> rank;
  std::atomic<std::uint64_t> stalled_in;  // a watch's number, or 0
  Count counts[slots];                    // by watch number, modulo slots
};

class NodeStatus {
 public:
  NodeStatus() = default;
  ~NodeStatus() {
    if (posts_ == nullptr) return;
    mine().heartbeat = ProcessStatus::left;
    munmap(posts_, bytes());
  }
  NodeStatus(const NodeStatus&) = delete;
  NodeStatus& operator=(const NodeStatus&) = delete;

  // Process 0 of the node opens first. A board that cannot be opened stays empty, and reports say less.
  void open(const std::string& path, int processes, int me, int rank, bool watched) {
    const int file =
        ::open(path.c_str(), O_RDWR | O_CLOEXEC | O_NOFOLLOW | (me == 0 ? O_CREAT | O_EXCL : 0), 0600);
    if (file < 0) return;
    size_ = processes;
    me_ = me;
    void* memory = posix_fallocate(file, 0, static_cast<off_t>(bytes())) == 0
                       ? mmap(nullptr, bytes(), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0)
                       : MAP_FAILED;
    close(file);
    if (memory == MAP_FAILED) return;
    static_cast<ProcessStatus*>(memory)[me].rank = rank;
    static_cast<ProcessStatus*>(memory)[me].heartbeat = watched ? seconds_now() : ProcessStatus::unwatched;
    posts_ = static_cast<ProcessStatus*>(memory);
  }

  [[nodiscard]] bool is_open() const { return posts_ != nullptr; }
  [[nodiscard]] ProcessStatus& mine() const { return posts_.load()[me_]; }
  [[nodiscard]] const ProcessStatus* begin() const { return posts_; }
  [[nodiscard]] const ProcessStatus* end() const { return is_open() ? begin() + size_ : nullptr; }

 private:
  [[nodiscard]] std::size_t bytes() const { return sizeof(ProcessStatus) * static_cast<std::size_t>(size_); }

  std::atomic<ProcessStatus*> posts_{nullptr};
  int size_ = 0;
  int me_ = 0;
};

}  // namespace halocline::detail
