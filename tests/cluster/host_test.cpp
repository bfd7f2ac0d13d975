// What the runtime reads from the host, and does to it.
#include <halocline/detail/runtime/affinity.hpp>
#include <halocline/detail/runtime/gpus.hpp>

#include <catch2/catch_test_macros.hpp>

#include <sched.h>

#include <filesystem>
#include <fstream>

#if __has_include(<hwloc.h>)
#include <hwloc.h>

#if HWLOC_API_VERSION >= 0x20000
namespace halocline::detail {
static_assert(Hwloc::cpubind_process == HWLOC_CPUBIND_PROCESS &&
              Hwloc::membind_thread == HWLOC_MEMBIND_THREAD);
static_assert(Hwloc::membind_first_touch == HWLOC_MEMBIND_FIRSTTOUCH &&
              Hwloc::membind_bind == HWLOC_MEMBIND_BIND);
}  // namespace halocline::detail
#endif
#endif

namespace halocline::detail {
namespace {

std::vector<int> current_cores() {
  cpu_set_t set;
  sched_getaffinity(0, sizeof set, &set);
  std::vector<int> cores;
  for (int core = 0; core < CPU_SETSIZE; ++core) {
    if (CPU_ISSET(core, &set)) cores.push_back(core);
  }
  return cores;
}

}  // namespace

TEST_CASE("the driver's files give a GPU's place on the host and its device file") {
  const auto folder = std::filesystem::temp_directory_path() / cat("halocline-gpus-", getpid());
  int minor = 5;
  for (const char* bus_id : {"0000:1b:00.0", "0000:9d:00.0", "0001:05:00.0"}) {
    std::filesystem::create_directories(folder / bus_id);
    std::ofstream(folder / bus_id / "information")
        << "Model: \t\t H200\nDevice Minor: \t " << minor-- << "\n";
  }
  VisibleGpu listed{.bus_id = "0000:9d:00.0"};
  VisibleGpu unlisted{.bus_id = "0000:aa:00.0"};
  add_host_numbers(listed, folder);
  add_host_numbers(unlisted, folder);
  std::filesystem::remove_all(folder);
  CHECK(listed.host_index == 1);
  CHECK(listed.minor == 4);
  CHECK(unlisted.host_index == -1);
  CHECK(unlisted.minor == -1);
}

// Last, because the process stays pinned.
TEST_CASE("pinning takes the GPU's cores, but respects a binding that is already set") {
  const std::vector<int> cores = current_cores();
  if (Hwloc().library == nullptr) SKIP("hwloc 2 is not installed");
  if (cores.size() < 2 || !pin_to_cores("").failed) SKIP("this process is bound already");
  CHECK(pin_to_cores("100000").failed);
  CHECK(current_cores() == cores);

  CHECK(pin_to_cores(cat(cores[1], ",100000")).outcome == cat("pinned to cores ", cores[1]));
  CHECK(current_cores() == std::vector{cores[1]});

  CHECK(pin_to_cores(cat(cores[0])).outcome.starts_with("left on cores"));
  CHECK(current_cores() == std::vector{cores[1]});
}

}  // namespace halocline::detail
