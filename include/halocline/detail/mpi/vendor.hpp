// The MPI library's name, and its own claim about GPU memory, which is wrong in both directions.
#pragma once

#include <halocline/core/settings.hpp>
#include <halocline/detail/core/shared_library.hpp>
#include <halocline/detail/core/text.hpp>
#include <halocline/detail/mpi/mpi.hpp>
#include <halocline/detail/placement/environment.hpp>

#include <string>

namespace halocline::detail {

// As "Open MPI v4.1.6" or "MPICH Version: 4.0.2".
inline std::string mpi_library_name() {
  std::string text(MPI_MAX_LIBRARY_VERSION_STRING, '\0');
  int length = 0;
  if (MPI_Get_library_version(text.data(), &length) != MPI_SUCCESS) return "an unknown MPI";
  text.resize(text.find_first_of(std::string_view(",\n\0", 3)));
  return join(split_words(text, blanks), " ");
}

struct VendorClaim {
  Answer answer = Answer::unknown;
  std::string source = "the library has no query";
};

// For the libraries that are switched by a variable; unknown for the others.
inline VendorClaim claim_from_variables(const std::string& library, const Environment& environment) {
  struct Switch {
    const char* library;
    const char* variable;
  };
  static constexpr Switch switches[] = {{"cray", "MPICH_GPU_SUPPORT_ENABLED"},
                                        {"intel", "I_MPI_OFFLOAD"},
                                        {"mvapich2", "MV2_USE_CUDA"},
                                        {"mvapich", "MVP_ENABLE_GPU"}};
  for (const Switch& known : switches) {
    if (lower_case(library).find(known.library) == std::string::npos) continue;
    const int value = environment.number(known.variable);
    if (value < 0) return {Answer::unknown, cat(known.variable, " is not set")};
    return {value > 0 ? Answer::yes : Answer::no, cat(known.variable, "=", value)};
  }
  return {};
}

// Looked up at run time, because the library that runs is not always the one that was linked.
inline VendorClaim vendor_claim(const Environment& environment) {
  VendorClaim claim = claim_from_variables(mpi_library_name(), environment);
  if (claim.answer != Answer::unknown) return claim;
  // MPICH has both queries, and the second aborts where the first fails.
  if (const auto query = find_function<int(int, int*)>(RTLD_DEFAULT, "MPIX_GPU_query_support")) {
    constexpr int cuda = 0;
    int supported = 0;
    const bool yes = query(cuda, &supported) == MPI_SUCCESS && supported != 0;
    return {yes ? Answer::yes : Answer::no, "MPIX_GPU_query_support"};
  }
  if (const auto query = find_function<int()>(RTLD_DEFAULT, "MPIX_Query_cuda_support")) {
    return {query() != 0 ? Answer::yes : Answer::no, "MPIX_Query_cuda_support"};
  }
  return claim;
}

}  // namespace halocline::detail
