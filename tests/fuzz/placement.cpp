// The input is an environment, one variable a line.
#include <halocline/detail/core/text_definitions.hpp>
#include <halocline/detail/mpi/ucx.hpp>
#include <halocline/detail/placement/assign.hpp>
#include <halocline/detail/placement/grant.hpp>
#include <halocline/detail/placement/launcher.hpp>

#include <cstdint>
#include <cstdlib>

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace halocline::detail;
  const Environment environment(split_words({reinterpret_cast<const char*>(data), size}, "\n"));
  const std::vector<VisibleGpu> visible = {{0, "GPU-00000000-aa", "b", 1, 0}, {1, "GPU-11111111-bb", "a"}};
  const Launch launch = find_launch(environment);
  const UsableGpus usable = usable_gpus(environment, visible);
  if (usable.source.empty() || usable.gpus.size() > visible.size()) std::abort();
  if (launcher_mismatch(launch, 1, "MPI").empty() != (launch.size <= 1)) std::abort();
  if (why_no_gpu(environment, "").empty()) std::abort();
  ucx_tls_allows_cuda(environment.get("UCX_TLS").value_or(""));
  if (launch.local_rank < 0) return 0;
  for (const int pick : deal_gpus(launch.local_rank, 16, 3)) {
    if (pick < 0 || pick >= 3) std::abort();
  }
  return 0;
}
