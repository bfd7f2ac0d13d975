// What the MPI library's UCX says about GPU memory and about threads.
#pragma once

#include <halocline/core/settings.hpp>
#include <halocline/detail/core/shared_library.hpp>
#include <halocline/detail/mpi/vendor.hpp>
#include <halocline/detail/placement/environment.hpp>

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace halocline::detail {

// Whether a value of UCX_TLS leaves cuda_copy, without which UCX takes a device pointer for a host one.
inline bool ucx_tls_allows_cuda(std::string_view list) {
  list = trimmed(list);
  const bool excludes = list.starts_with('^');
  bool named = false;
  for (const std::string& word : split_words(list.substr(excludes ? 1 : 0), ", \\")) {
    named = named || word == "all" || word == "cuda" || word == "cuda_copy";
  }
  return list.empty() || named != excludes;
}

// The leading members of UCX's structures. It touches only those named in field_mask, by its own promise of
// binary compatibility, so its headers are not needed.
struct UcxParameters {
  static constexpr std::uint64_t features_field = 1;
  static constexpr std::uint64_t tag_feature = 1;
  std::uint64_t field_mask = features_field;
  std::uint64_t features = tag_feature;
  std::uint64_t rest[64] = {};
};

struct UcxAttributes {
  static constexpr std::uint64_t memory_types_field = 4;
  static constexpr std::uint64_t cuda_memory = 2;
  std::uint64_t field_mask = memory_types_field;
  std::size_t request_size = 0;
  int thread_mode = 0;
  std::uint64_t memory_types = 0;  // stays 0 before UCX 1.10
  std::uint64_t rest[64] = {};
};

struct UcxLibraryAttributes {
  static constexpr std::uint64_t thread_level_field = 1;
  static constexpr int multiple_threads = 2;
  std::uint64_t field_mask = thread_level_field;
  int thread_level = 0;
  std::uint64_t rest[64] = {};
};

// Null unless the MPI library has loaded it. The handle is kept, so that UCX cannot be unloaded under us.
inline void* loaded_ucx() { return dlopen("libucp.so.0", RTLD_LAZY | RTLD_NOLOAD); }

// Empty if UCX is not loaded.
inline std::string ucx_version() {
  void* const ucp = loaded_ucx();
  const auto version = ucp == nullptr ? nullptr : find_function<const char*()>(ucp, "ucp_get_version_string");
  return version == nullptr ? "" : version();
}

// Whether the UCX that `library` is or depends on was built for threads. Unknown before UCX 1.11.
inline Answer ucx_has_threads(void* library) {
  const auto query = find_function<signed char(UcxLibraryAttributes*)>(library, "ucp_lib_query");
  UcxLibraryAttributes attributes;
  if (query == nullptr || query(&attributes) != 0) return Answer::unknown;
  return attributes.thread_level == UcxLibraryAttributes::multiple_threads ? Answer::yes : Answer::no;
}

// Whether MPI_THREAD_MULTIPLE would cost this MPI its UCX. Open MPI drops pml/ucx if UCX was built without
// threads, which is its default, and then fails or falls back on TCP. It can be asked before MPI starts.
inline bool threads_would_disable_ucx(const Environment& environment) {
  if (!mpi_library_name().starts_with("Open MPI")) return false;
  const std::string pml = environment.get("OMPI_MCA_pml").value_or("");
  if (!pml.empty() && pml.starts_with('^') == (pml.find("ucx") != std::string::npos)) return false;
  if (const Answer linked = ucx_has_threads(RTLD_DEFAULT); linked != Answer::unknown)
    return linked == Answer::no;
  // Loading libucp by its name could find another than the plug-in's, and force that on the plug-in.
  Dl_info mpi{};
  if (dladdr(dlsym(RTLD_DEFAULT, "PMPI_Init_thread"), &mpi) == 0) return false;
  const std::string_view file = mpi.dli_fname;
  // Where Open MPI keeps its plug-ins, and where Debian does.
  for (const char* folder : {"openmpi", "openmpi/lib/openmpi3"}) {
    const std::string path = cat(file.substr(0, file.rfind('/') + 1), folder, "/mca_pml_ucx.so");
    void* const plug_in = dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL);
    if (plug_in == nullptr) continue;
    const Answer answer = ucx_has_threads(plug_in);
    dlclose(plug_in);
    return answer == Answer::no;
  }
  return false;
}

// Opens a context of our own, which reads the same UCX_* variables as the MPI library's. A yes does not
// prove that MPI sends through UCX.
inline Answer ucx_handles_cuda() {
  void* const ucp = loaded_ucx();
  if (ucp == nullptr) return Answer::unknown;
  using Status = signed char;
  const auto version = find_function<void(unsigned*, unsigned*, unsigned*)>(ucp, "ucp_get_version");
  const auto open = find_function<Status(unsigned, unsigned, const UcxParameters*, const void*, void**)>(
      ucp, "ucp_init_version");
  const auto query = find_function<Status(void*, UcxAttributes*)>(ucp, "ucp_context_query");
  const auto close = find_function<void(void*)>(ucp, "ucp_cleanup");
  if (version == nullptr || open == nullptr || query == nullptr || close == nullptr) return Answer::unknown;
  unsigned numbers[3] = {};
  version(&numbers[0], &numbers[1], &numbers[2]);
  const UcxParameters parameters{};
  void* context = nullptr;
  if (open(numbers[0], numbers[1], &parameters, nullptr, &context) != 0) return Answer::unknown;
  UcxAttributes attributes;
  const bool answered = query(context, &attributes) == 0 && attributes.memory_types != 0;
  close(context);
  if (!answered) return Answer::unknown;
  return (attributes.memory_types & UcxAttributes::cuda_memory) != 0 ? Answer::yes : Answer::no;
}

}  // namespace halocline::detail
