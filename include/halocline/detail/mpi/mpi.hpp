// MPI's header, and checked calls into it.
#pragma once

#include <halocline/core/error.hpp>

// The C++ bindings left the standard long ago, and would need one more library.
#ifndef OMPI_SKIP_MPICXX
#define OMPI_SKIP_MPICXX 1
#endif
#ifndef MPICH_SKIP_MPICXX
#define MPICH_SKIP_MPICXX 1
#endif
#include <mpi.h>
#include <unistd.h>

#define HALOCLINE_MPI(call) ::halocline::detail::check_mpi((call), #call, __FILE__, __LINE__)

namespace halocline::detail {

[[noreturn, gnu::noinline]] inline void fail_mpi(int status, std::string_view call, const char* file,
                                                 int line) {
  char text[MPI_MAX_ERROR_STRING] = "";
  int length = 0;
  MPI_Error_string(status, text, &length);
  throw MpiError(cat(call.substr(0, call.find('(')), " failed: ", text, " at ", file, ":", line));
}

inline void check_mpi(int status, const char* call, const char* file, int line) {
  if (status != MPI_SUCCESS) fail_mpi(status, call, file, line);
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

// MPI_Finalize starts by deleting MPI_COMM_SELF's attributes, the newest first, while MPI still works.
inline void at_finalize(MPI_Comm_delete_attr_function* hook) {
  int key = MPI_KEYVAL_INVALID;
  HALOCLINE_MPI(MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, hook, &key, nullptr));
  HALOCLINE_MPI(MPI_Comm_set_attr(MPI_COMM_SELF, key, nullptr));
  HALOCLINE_MPI(MPI_Comm_free_keyval(&key));
}

}  // namespace halocline::detail
