#include "process.hpp"

#include <dlfcn.h>
#include <sched.h>
#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>

namespace stand_in {

void nap(int microseconds) {
  state_mutex.unlock();
  usleep(microseconds);
  state_mutex.lock();
}

double seconds_now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

std::vector<std::string> entries(const char* name) {
  std::istringstream list(variable(name));
  std::vector<std::string> found;
  for (std::string entry; std::getline(list, entry, ',');) found.push_back(entry);
  return found;
}

int process_rank() {
  for (const char* name : {"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK"}) {
    if (!variable(name).empty()) return std::stoi(variable(name));
  }
  return 0;
}

void fail_run(const std::string& reason) {
  constexpr int status = 86;
  std::fflush(stdout);
  std::fprintf(stderr, "stand-in fault: process %d: %s\n", process_rank(), reason.c_str());
  _exit(status);
}

// With STAND_IN_CORES, the process is told that it has that many.
extern "C" int sched_getaffinity(pid_t pid, std::size_t bytes, cpu_set_t* set) noexcept {
  const std::string cores = variable("STAND_IN_CORES");
  if (cores.empty() || bytes != sizeof *set)
    return reinterpret_cast<decltype(&sched_getaffinity)>(dlsym(RTLD_NEXT, __func__))(pid, bytes, set);
  CPU_ZERO(set);
  for (int core = 0; core < std::stoi(cores); ++core) CPU_SET(core, set);
  return 0;
}

}  // namespace stand_in
