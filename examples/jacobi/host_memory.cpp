#include "jacobi/host_memory.hpp"

#include <halocline/core/error.hpp>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <string>

namespace halocline::jacobi {
namespace {

// The rest of the first line that starts with `prefix`.
std::string line_after(const std::string& path, const std::string& prefix) {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with(prefix)) return line.substr(prefix.size());
  }
  return "";
}

// What is missing, or says "max", sets no limit.
double limit_in(const std::string& path, const std::string& prefix = "") {
  const double value = std::strtod(line_after(path, prefix).c_str(), nullptr);
  return value > 0 ? value : HUGE_VAL;
}

double available_bytes() {
  double bytes = std::min(limit_in("/proc/meminfo", "MemAvailable:") * 1024,
                          limit_in("/sys/fs/cgroup/memory/memory.limit_in_bytes"));
  for (std::string group = line_after("/proc/self/cgroup", "0::");; group.resize(group.rfind('/'))) {
    bytes = std::min(bytes, limit_in("/sys/fs/cgroup" + group + "/memory.max"));
    if (group.find('/') == std::string::npos) return bytes;
  }
}

}  // namespace

void require_host_memory(double bytes) {
  const double available = available_bytes();
  if (bytes <= available) return;
  constexpr double gib = 1 << 30;
  throw MemoryError(
      detail::cat("out of memory: this host needs ", bytes / gib, " GiB and has ", available / gib, " GiB"));
}

}  // namespace halocline::jacobi
