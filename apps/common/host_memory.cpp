#include "common/host_memory.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <fstream>
#include <string>

namespace common {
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

}  // namespace

double available_host_bytes() {
  double bytes = std::min(limit_in("/proc/meminfo", "MemAvailable:") * 1024,
                          limit_in("/sys/fs/cgroup/memory/memory.limit_in_bytes"));
  for (std::string group = line_after("/proc/self/cgroup", "0::");; group.resize(group.rfind('/'))) {
    bytes = std::min(bytes, limit_in("/sys/fs/cgroup" + group + "/memory.max"));
    if (group.find('/') == std::string::npos) return bytes;
  }
}

}  // namespace common
