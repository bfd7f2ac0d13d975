#include "host.hpp"

#include <halocline/detail/core/variables.hpp>
#include <halocline/detail/mpi/ucx.hpp>
#include <halocline/detail/mpi/vendor.hpp>
#include <halocline/detail/placement/grant.hpp>
#include <halocline/detail/runtime/gpus.hpp>

#include <sched.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <iterator>

namespace doctor {
namespace {

using hc::detail::cat;

std::string read_all(const std::string& path) {
  std::ifstream file(path);
  return {std::istreambuf_iterator<char>(file), {}};
}

std::string allowed_cores() {
  constexpr std::string_view key = "Cpus_allowed_list:";
  for (const std::string& line : hc::detail::split_words(read_all("/proc/self/status"), "\n")) {
    if (line.starts_with(key))
      return std::string(hc::detail::trimmed(std::string_view(line).substr(key.size())));
  }
  return {};
}

// The numbers in a list of the kernel's, such as 0-3,8.
std::vector<int> expand(const std::string& list) {
  std::vector<int> numbers;
  for (const std::string& range : hc::detail::split_words(list, ",\n")) {
    const int last = hc::detail::parse_natural(range.substr(range.find('-') + 1));
    for (int n = hc::detail::parse_natural(range.substr(0, range.find('-'))); n >= 0 && n <= last; ++n)
      numbers.push_back(n);
  }
  return numbers;
}

std::vector<int> numa_nodes_of(const std::vector<int>& cores) {
  std::vector<int> nodes;
  for (const int node : expand(read_all("/sys/devices/system/node/online"))) {
    const std::vector<int> its = expand(read_all(cat("/sys/devices/system/node/node", node, "/cpulist")));
    if (std::find_first_of(its.begin(), its.end(), cores.begin(), cores.end()) != its.end())
      nodes.push_back(node);
  }
  return nodes;
}

void inspect_gpus(Rank& rank, const hc::detail::Environment& environment) {
  const auto visible = hc::detail::find_gpus(environment).gpus;
  for (const hc::detail::VisibleGpu& gpu : visible) {
    rank.visible_gpus.push_back(gpu.uuid);
    if (gpu.ordinal != rank.ordinal) continue;
    rank.uuid = gpu.uuid;
    rank.gpu_numa_node = hc::detail::parse_natural(hc::detail::pci_attribute(gpu.bus_id, "numa_node"));
  }
  for (const auto& gpu : hc::detail::usable_gpus(environment, visible).gpus)
    rank.usable_gpus.push_back(gpu.uuid);
#if HALOCLINE_HAS_CUDA
  const auto text = [](int version) { return cat(version / 1000, ".", version % 1000 / 10); };
  cudaDeviceProp properties{};
  int version = 0;
  if (cudaGetDeviceProperties(&properties, rank.ordinal) == cudaSuccess) rank.model = properties.name;
  if (cudaRuntimeGetVersion(&version) == cudaSuccess) rank.versions.cuda = text(version);
  if (cudaDriverGetVersion(&version) == cudaSuccess) rank.versions.driver = text(version);
#endif
  const std::string module(hc::detail::trimmed(read_all("/sys/module/nvidia/version")));
  if (!module.empty()) rank.versions.driver += cat(" (", module, ")");
}

}  // namespace

void inspect_host(Rank& rank) {
  const auto environment = hc::detail::Environment::of_process();
  rank.cores = allowed_cores();
  rank.numa_nodes = numa_nodes_of(expand(rank.cores));
  rank.versions.mpi = hc::detail::mpi_library_name();
  rank.versions.ucx = hc::detail::ucx_version();
  rank.ucx_tls = environment.get("UCX_TLS").value_or("");
  rank.ucx_lacks_threads = hc::detail::threads_would_disable_ucx(environment);
  int thread_level = MPI_THREAD_SINGLE;
  if (hc::detail::mpi_running()) MPI_Query_thread(&thread_level);
  rank.thread_multiple = thread_level == MPI_THREAD_MULTIPLE;
  // A coordinator must not wake the driver.
  if (rank.ordinal >= 0) inspect_gpus(rank, environment);
}

NcclLog::NcclLog() : path_(hc::detail::env("TMPDIR").value_or("/tmp") + "/halocline-nccl-XXXXXX") {
  const int file = mkstemp(path_.data());
  if (file < 0) {
    path_.clear();
    return;
  }
  close(file);
  user_wants_it_ = hc::detail::lower_case(hc::detail::env("NCCL_DEBUG").value_or("")) == "info";
  setenv("NCCL_DEBUG", "INFO", 1);
  setenv("NCCL_DEBUG_FILE", path_.c_str(), 1);
  if (!user_wants_it_) setenv("NCCL_DEBUG_SUBSYS", "INIT,P2P,NET,SHM", 1);
}

NcclLog::~NcclLog() {
  if (path_.empty()) return;
  if (user_wants_it_) std::fputs(read_all(path_).c_str(), stderr);
  unlink(path_.c_str());
}

std::vector<std::string> NcclLog::routes() const { return nccl_routes(read_all(path_)); }

std::vector<std::string> nccl_routes(const std::string& log) {
  constexpr std::string_view marker = " via ";
  std::vector<std::string> routes;
  for (const std::string& line : hc::detail::split_words(log, "\n")) {
    const std::size_t at = line.find(marker);
    if (at == std::string::npos || line.find("Channel ") == std::string::npos) continue;
    const auto parts = hc::detail::split_words(line.substr(at + marker.size()), "/ ");
    if (parts.empty()) continue;
    const std::string route = parts[0] == "NET" && parts.size() > 1 ? cat("NET/", parts[1]) : parts[0];
    if (std::find(routes.begin(), routes.end(), route) == routes.end()) routes.push_back(route);
  }
  return routes;
}

}  // namespace doctor
