// MPI's header, and checked calls into it.
#pragma once

#include <halocline/core/error.hpp>
#include <halocline/detail/core/process_state.hpp>

#include <mpi.h>
#include <unistd.h>

#include <utility>

#define HALOCLINE_MPI(call) ::halocline::detail::check_mpi((call), #call, __FILE__, __LINE__)

namespace halocline::detail {

[[gnu::noinline]] inline void check_mpi(int status, const char* call, const char* file, int line) {
  if (status == MPI_SUCCESS) return;
  char text[MPI_MAX_ERROR_STRING] = "";
  int length = 0;
  MPI_Error_string(status, text, &length);
  throw MpiError(
      cat(std::string_view(call, std::strcspn(call, "(")), " failed: ", text, " at ", file, ":", line));
}

inline std::string host_name() {
  char name[256] = "";
  gethostname(name, sizeof name - 1);
  return name;
}

inline bool mpi_running() {
  int started = 0;
  int ended = 0;
  MPI_Initialized(&started);
  MPI_Finalized(&ended);
  return started != 0 && ended == 0;
}

inline const char* thread_level_name(int level) {
  if (level == MPI_THREAD_MULTIPLE) return "MPI_THREAD_MULTIPLE";
  if (level == MPI_THREAD_SERIALIZED) return "MPI_THREAD_SERIALIZED";
  return level == MPI_THREAD_FUNNELED ? "MPI_THREAD_FUNNELED" : "MPI_THREAD_SINGLE";
}

// For a communicator that the application passes in to make `what`.
inline void check_user_communicator(MPI_Comm comm, const char* what) {
  if (!mpi_running())
    misuse("MPI is not running: make a halocline::Runtime, or call MPI_Init, before ", what);
  if (comm == MPI_COMM_NULL) misuse(what, " cannot be made from MPI_COMM_NULL");
  int is_inter = 0;
  HALOCLINE_MPI(MPI_Comm_test_inter(comm, &is_inter));
  if (is_inter != 0) misuse(what, " cannot be made from an inter-communicator: use MPI_Intercomm_merge");
}

// mpi_running() for code that has seen MPI run, and cheap enough for every exchange.
inline bool mpi_still_running() { return !process_state.mpi_finalize_called || mpi_running(); }

inline void expect_mpi(std::string_view who) {
  if (!mpi_still_running()) misuse(who, " needs MPI, but MPI_Finalize has been called");
}

// The number in `to` of a process of `from`, or MPI_UNDEFINED.
inline int translate_process(MPI_Comm from, int process, MPI_Comm to) {
  MPI_Group groups[2];
  int result = MPI_UNDEFINED;
  HALOCLINE_MPI(MPI_Comm_group(from, &groups[0]));
  HALOCLINE_MPI(MPI_Comm_group(to, &groups[1]));
  HALOCLINE_MPI(MPI_Group_translate_ranks(groups[0], 1, &process, groups[1], &result));
  for (MPI_Group& group : groups) MPI_Group_free(&group);
  return result;
}

class OwnedMpiComm {
 public:
  OwnedMpiComm() = default;
  OwnedMpiComm(OwnedMpiComm&& other) noexcept : comm_(std::exchange(other.comm_, MPI_COMM_NULL)) {}
  OwnedMpiComm& operator=(OwnedMpiComm&&) = delete;
  ~OwnedMpiComm() { reset(MPI_COMM_NULL); }

  void reset(MPI_Comm comm) {
    if (comm_ != MPI_COMM_NULL && !job_has_failed() && mpi_running()) MPI_Comm_free(&comm_);
    comm_ = comm;
  }
  [[nodiscard]] MPI_Comm get() const { return comm_; }

 private:
  MPI_Comm comm_ = MPI_COMM_NULL;
};

// MPI_Finalize starts by deleting MPI_COMM_SELF's attributes, the newest first, while MPI still works.
inline void at_finalize(MPI_Comm_delete_attr_function* hook) {
  int key = MPI_KEYVAL_INVALID;
  HALOCLINE_MPI(MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, hook, &key, nullptr));
  HALOCLINE_MPI(MPI_Comm_set_attr(MPI_COMM_SELF, key, nullptr));
  HALOCLINE_MPI(MPI_Comm_free_keyval(&key));
}

// Ends the library's thread that calls MPI. MPICH turns its locks off before it runs the hooks of
// at_finalize(), so this comes before MPI_Finalize where the library calls that, and else before any other
// MPI call of its hooks.
struct BeforeFinalize {
  std::atomic<void (*)()> stop_thread{nullptr};

  static void run() {
    if (const auto stop = process_wide<BeforeFinalize>().stop_thread.load()) stop();
  }
};

}  // namespace halocline::detail
