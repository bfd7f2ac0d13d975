// The few collectives that the runtime and the MPI probe need, below any Communicator.
#pragma once

#include <halocline/detail/mpi/mpi.hpp>

#include <unistd.h>

#include <cstddef>
#include <string>
#include <vector>

namespace halocline::detail {

// Owns a private MPI communicator for the length of one set-up step.
class ProcessGroup {
 public:
  // Gives up after `timeout` seconds (0: never). The processes that arrive here go through the rest together.
  static ProcessGroup world(double timeout) {
    // MPI may still write the handle after we have given up.
    static MPI_Comm comm = MPI_COMM_NULL;
    MPI_Request request = MPI_REQUEST_NULL;
    HALOCLINE_MPI(MPI_Comm_idup(MPI_COMM_WORLD, &comm, &request));
    const double start = MPI_Wtime();
    for (int done = 0;; usleep(20)) {
      HALOCLINE_MPI(MPI_Test(&request, &done, MPI_STATUS_IGNORE));
      if (done != 0) return ProcessGroup(comm);
      if (timeout > 0 && MPI_Wtime() - start > timeout) {
        throw TimeoutError(cat("timeout on ", host_name(), ": after ", timeout,
                               " s, some process of MPI_COMM_WORLD has not made its Runtime; all must"));
      }
    }
  }

  static ProcessGroup split(MPI_Comm parent, int color) {
    MPI_Comm comm = MPI_COMM_NULL;
    HALOCLINE_MPI(MPI_Comm_split(parent, color, 0, &comm));
    return ProcessGroup(comm);
  }

  ProcessGroup(const ProcessGroup&) = delete;
  ProcessGroup& operator=(const ProcessGroup&) = delete;
  ~ProcessGroup() { MPI_Comm_free(&comm_); }

  ProcessGroup node() const {
    MPI_Comm comm = MPI_COMM_NULL;
    HALOCLINE_MPI(MPI_Comm_split_type(comm_, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &comm));
    return ProcessGroup(comm);
  }

  MPI_Comm mpi() const { return comm_; }
  int rank() const { return rank_; }
  int size() const { return size_; }

  int reduce(int value, MPI_Op op) const {
    HALOCLINE_MPI(MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, op, comm_));
    return value;
  }

  std::vector<std::string> gather(const std::string& text) const {
    const int longest = reduce(static_cast<int>(text.size()), MPI_MAX) + 1;
    const auto width = static_cast<std::size_t>(longest);
    std::string all(width * size_, '\0');
    all.replace(width * rank_, text.size(), text);
    HALOCLINE_MPI(MPI_Allgather(MPI_IN_PLACE, 0, MPI_CHAR, all.data(), longest, MPI_CHAR, comm_));
    std::vector<std::string> texts;
    for (std::size_t at = 0; at < all.size(); at += width) texts.emplace_back(&all[at]);
    return texts;
  }

  // The text of the first process that has one, on all; empty if none has.
  std::string first(std::string text) const {
    const int root = reduce(text.empty() ? size_ : rank_, MPI_MIN);
    if (root == size_) return {};
    const int length = reduce(root == rank_ ? static_cast<int>(text.size()) : 0, MPI_MAX);
    text.resize(static_cast<std::size_t>(length));
    HALOCLINE_MPI(MPI_Bcast(text.data(), length, MPI_CHAR, root, comm_));
    return text;
  }

  // All throw the first process's error, if any has one.
  void agree(const std::string& error) const {
    const int failures = reduce(error.empty() ? 0 : 1, MPI_SUM);
    if (failures == 0) return;
    const std::string where = cat(" (process ", rank_, " on ", host_name(),
                                  failures > 1 ? cat(", and ", failures - 1, " more)") : ")");
    throw SetupError(first(error.empty() ? error : error + where));
  }

 private:
  explicit ProcessGroup(MPI_Comm comm) : comm_(comm) {
    MPI_Comm_set_errhandler(comm_, MPI_ERRORS_RETURN);
    MPI_Comm_rank(comm_, &rank_);
    MPI_Comm_size(comm_, &size_);
  }

  MPI_Comm comm_;
  int rank_ = 0;
  int size_ = 0;
};

}  // namespace halocline::detail
