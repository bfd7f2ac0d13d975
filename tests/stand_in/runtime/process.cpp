#include "process.hpp"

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

}  // namespace stand_in
