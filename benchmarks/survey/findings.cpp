// What follows from the times.
#include "survey/survey.hpp"

#include "common/text.hpp"

#include <halocline/core/settings.hpp>

#include <algorithm>
#include <cmath>

namespace halocline::bench::survey {
namespace {

using common::cat;

// NCCL's time over MPI's.
std::optional<double> ratio_of(const Row& row) {
  const std::optional<Timing> nccl = row.best(columns()[0].names);
  const std::optional<Timing> mpi = row.best(columns()[1].names);
  return nccl && mpi ? std::optional(nccl->microseconds / mpi->microseconds) : std::nullopt;
}

std::string times(double ratio) { return cat(std::round(10 * ratio) / 10, " times"); }

// With long messages, both should get the whole of the link.
void judge_network(const Section& section, std::vector<std::string>& found) {
  constexpr std::int64_t long_message = 1 << 20;
  const Row& row = section.rows.back();
  const double ratio = row.size >= long_message ? ratio_of(row).value_or(1) : 1;
  const std::string size = bytes_text(static_cast<double>(row.size));
  if (section.scope == Scope::inside_node) {
    if (ratio < 0.25) {
      found.push_back(cat("Inside a node, MPI takes ", times(1 / ratio), " as long as NCCL for ", size,
                          ", so it may not be using CUDA IPC. That slows down your own calls of MPI. "
                          "halocline-doctor checks its settings."));
    }
  } else if (ratio > 2) {
    found.push_back(
        cat("Between nodes, NCCL takes ", times(ratio), " as long as MPI for ", size,
            ", so it may be sending over TCP. NCCL_DEBUG=INFO names its network. Slingshot and EFA need "
            "the plug-in aws-ofi-nccl, which most sites have as a module."));
  } else if (ratio < 0.5) {
    found.push_back(
        cat("Between nodes, MPI takes ", times(1 / ratio), " as long as NCCL for ", size,
            ", so it may lack GPUDirect RDMA or be sending over TCP. halocline-doctor checks its settings."));
  }
}

// One row is within the noise of a shared machine, so a transport must be ahead in two.
void judge_choice(const Section& section, std::vector<std::string>& found) {
  constexpr double clear_lead = 1.25;
  for (const Transport transport : transports) {
    const std::string name = to_string(transport);
    int leads = 0;
    double most = 0;
    for (const Row& row : section.rows) {
      const std::optional<Timing> chosen = row.best({"auto/eager"});
      const std::optional<Timing> named = row.best({name + "/eager"});
      if (!chosen || !named || named->path == chosen->path ||
          chosen->microseconds < clear_lead * named->microseconds)
        continue;
      ++leads;
      most = std::max(most, chosen->microseconds / named->microseconds);
    }
    if (leads < 2) continue;
    found.push_back(cat(title_of(section), ", ", name, " is up to ", times(most),
                        " as fast as the choice of auto. ",
                        name == "proxy" && !section.proxy_passed_over.empty()
                            ? "Naming it takes a core from the application."
                            : "HALOCLINE_TUNE=1 times all transports on each plan."));
  }
}

}  // namespace

std::vector<std::string> crossovers(const Section& section) {
  std::vector<std::string> found;
  double last_size = 0;
  double last_gap = 0;
  for (const Row& row : section.rows) {
    const std::optional<double> ratio = ratio_of(row);
    if (!ratio || row.pattern != "ring") continue;
    const auto size = static_cast<double>(row.size);
    const double gap = std::log(*ratio);
    if (last_size > 0 && (gap < 0) != (last_gap < 0)) {
      found.push_back(cat(gap < 0 ? "NCCL overtakes MPI" : "MPI overtakes NCCL", " at about ",
                          bytes_text(last_size * std::pow(size / last_size, last_gap / (last_gap - gap))),
                          "."));
    }
    last_size = size;
    last_gap = gap;
  }
  if (found.empty() && last_size > 0)
    found.push_back(cat(last_gap < 0 ? "NCCL is ahead of MPI" : "MPI is ahead of NCCL", " at every size."));
  return found;
}

std::vector<std::string> advice(const std::vector<Section>& sections) {
  std::vector<std::string> found;
  const Section& whole = sections.back();
  if (!whole.on_gpus) return {"Not all ranks have a GPU, so these are the times of host memory."};
  for (const auto& [name, reason] : whole.obstacles) found.push_back(cat(name, " cannot run: ", reason, "."));
  for (const Section& section : sections) {
    if (section.scope == Scope::between_nodes && !whole.proxy_passed_over.empty()) {
      found.push_back(
          cat("auto leaves proxy out: ", whole.proxy_passed_over,
              ". Give each process two, as with srun --cpus-per-task=2 or mpirun --map-by slot:PE=2."));
    }
    if (section.scope != Scope::whole_job) judge_network(section, found);
    judge_choice(section, found);
  }
  return found;
}

}  // namespace halocline::bench::survey
