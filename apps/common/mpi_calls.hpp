// Checks the programs' own calls into MPI.
#pragma once

#include <mpi.h>
#include <halocline/core/error.hpp>

#include <array>

#include "common/text.hpp"

/// Makes the call, and throws MpiError if it fails.
#define CHECK_MPI(call) ::common::check_mpi((call), #call, __FILE__, __LINE__)

namespace common {

inline void check_mpi(int status, std::string_view call, const char* file, int line) {
  if (status == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> cause{};
  int length = 0;
  MPI_Error_string(status, cause.data(), &length);
  throw halocline::MpiError(
      cat(call.substr(0, call.find('(')), " failed: ", cause.data(), " at ", file, ":", line));
}

}  // namespace common
