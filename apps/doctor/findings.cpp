#include "findings.hpp"

#include <halocline/detail/mpi/ucx.hpp>

#include <algorithm>
#include <map>
#include <set>

namespace doctor {
namespace {

using hc::detail::cat;

// Keeps the first of each kind, since a large job would repeat it for every rank.
class Findings {
 public:
  void add(const std::string& id, Severity severity, const std::string& problem, const std::string& fix) {
    if (counts_[id]++ == 0) list_.push_back({id, severity, problem, fix});
  }

  std::vector<Finding> sorted() {
    std::vector<Finding> out;
    for (const Severity severity : {Severity::fault, Severity::warning, Severity::note}) {
      for (Finding finding : list_) {
        if (counts_[finding.id] > 1)
          finding.problem += cat(" (and ", counts_[finding.id] - 1, " more like it)");
        if (finding.severity == severity) out.push_back(finding);
      }
    }
    return out;
  }

 private:
  std::vector<Finding> list_;
  std::map<std::string, int> counts_;
};

template <class T>
bool contains(const std::vector<T>& items, const T& item) {
  return std::find(items.begin(), items.end(), item) != items.end();
}

bool has_gpu(const Rank& rank) { return !rank.uuid.empty(); }
std::string name_of(const Rank& rank) { return cat("rank ", rank.rank, " on ", rank.host); }

void check_trials(const Survey& survey, Findings& findings) {
  for (const Trial& trial : survey.trials) {
    const std::string name = hc::to_string(trial.transport);
    if (trial.outcome == Outcome::fails) {
      findings.add(
          name + "-fails", Severity::fault, cat("the ", name, " transport fails: ", trial.detail),
          "look the message up in docs/troubleshooting.md; HALOCLINE_DISABLE keeps auto off a transport");
    } else if (trial.outcome == Outcome::unavailable && trial.transport == survey.demanded) {
      findings.add(name + "-unavailable", Severity::fault,
                   cat("the ", name, " transport was asked for, but cannot run: ", trial.detail),
                   "remove that cause, or leave the choice to auto");
    }
  }
}

void check_mpi(const Survey& survey, Findings& findings) {
  const MpiVerdict& mpi = survey.mpi;
  if (mpi.gpu_aware == hc::Answer::no && mpi.claim == hc::Answer::yes) {
    findings.add("mpi-false-claim", Severity::fault,
                 "MPI says that it is GPU-aware, but takes GPU memory for host memory; Halocline stages its "
                 "messages, and code that trusts the claim will crash",
                 "give UCX its CUDA transports, or load an MPI and a UCX that were built with CUDA");
  } else if (mpi.gpu_aware == hc::Answer::no) {
    findings.add(
        "mpi-not-gpu-aware", Severity::note, "MPI is not GPU-aware, so the mpi transport is not used",
        "none is needed where nccl or peer works; otherwise load a GPU-aware MPI (Open MPI: --mca pml "
        "ucx; Cray: MPICH_GPU_SUPPORT_ENABLED=1; Intel: I_MPI_OFFLOAD=1)");
  } else if (mpi.gpu_aware == hc::Answer::unknown) {
    findings.add("mpi-unknown", Severity::note,
                 "whether MPI is GPU-aware cannot be told, so it is taken not to be",
                 "if you know that it is, set HALOCLINE_GPU_AWARE_MPI=1 and run the doctor again");
  }
}

void check_versions(const std::vector<Rank>& ranks, Findings& findings) {
  struct Library {
    const char* id;
    const char* name;
    std::string Versions::* version;
    Severity severity;
  };
  for (const auto& [id, name, version, severity] :
       {Library{"mpi", "MPI", &Versions::mpi, Severity::fault},
        Library{"ucx", "UCX", &Versions::ucx, Severity::fault},
        Library{"nccl", "NCCL", &Versions::nccl, Severity::fault},
        Library{"cuda", "the CUDA runtime", &Versions::cuda, Severity::warning},
        Library{"driver", "the driver", &Versions::driver, Severity::warning}}) {
    const Rank* first = nullptr;
    for (const Rank& rank : ranks) {
      if ((rank.versions.*version).empty()) continue;
      if (first == nullptr) first = &rank;
      if (rank.versions.*version == first->versions.*version) continue;
      findings.add(
          cat(id, "-versions-differ"), severity,
          cat("the version of ", name, " is ", first->versions.*version, " for ", name_of(*first), ", but ",
              rank.versions.*version, " for ", name_of(rank)),
          "load the same modules on every node, and pass LD_LIBRARY_PATH on (mpirun -x LD_LIBRARY_PATH)");
    }
  }
}

void check_rank(const Rank& rank, Findings& findings) {
  for (const std::string& warning : rank.warnings) {
    findings.add("placement", Severity::warning, cat(name_of(rank), ": ", warning),
                 "see \"Which GPU a process gets\" in docs/clusters.md");
  }
  if (rank.ucx_lacks_threads && (rank.thread_multiple || has_gpu(rank))) {
    findings.add(
        "ucx-without-threads", rank.thread_multiple ? Severity::warning : Severity::note,
        cat("the UCX of ", name_of(rank), " was built without threads, so ",
            rank.thread_multiple ? "Open MPI does not use it at MPI_THREAD_MULTIPLE, and may send over TCP"
                                 : "MPI was started without them, and the proxy transport cannot run"),
        cat(rank.thread_multiple ? "unset HALOCLINE_THREAD_MULTIPLE, or " : "",
            "load a UCX that was configured with --enable-mt"));
  }
  if (!has_gpu(rank)) return;
  if (!rank.versions.ucx.empty() && !hc::detail::ucx_tls_allows_cuda(rank.ucx_tls)) {
    findings.add("ucx-tls-without-cuda", Severity::fault,
                 cat("UCX_TLS=", rank.ucx_tls, " leaves UCX without CUDA for ", name_of(rank)),
                 "unset UCX_TLS, or let it include cuda_copy and cuda_ipc");
  }
  if (contains<std::string>(rank.nccl_routes, "NET/Socket")) {
    findings.add(
        "nccl-on-sockets", Severity::warning, cat("NCCL sends through TCP sockets from ", name_of(rank)),
        "if there is a faster network, unset NCCL_IB_DISABLE and NCCL_NET, check NCCL_IB_HCA, or load the "
        "site's NCCL network plug-in");
  }
  if (rank.gpu_numa_node >= 0 && !rank.numa_nodes.empty() && !contains(rank.numa_nodes, rank.gpu_numa_node)) {
    findings.add(
        "far-from-gpu", Severity::warning,
        cat(name_of(rank), " is bound to cores ", rank.cores, ", but its GPU is on NUMA node ",
            rank.gpu_numa_node),
        "launch without a binding (--bind-to none, --cpu-bind=none) and set HALOCLINE_PIN_TO_NUMA=1");
  }
}

void check_host(const std::vector<const Rank*>& ranks, Findings& findings) {
  std::set<std::string> idle;
  for (const Rank* rank : ranks) idle.insert(rank->usable_gpus.begin(), rank->usable_gpus.end());
  for (const Rank* rank : ranks) {
    idle.erase(rank->uuid);
    const auto shares = std::find_if(ranks.begin(), ranks.end(), [&](const Rank* other) {
      return other->uuid == rank->uuid && other->process < rank->process && !(other->mps && rank->mps);
    });
    if (shares != ranks.end()) {
      findings.add("shared-without-mps", Severity::warning,
                   cat(name_of(*rank), " shares its GPU with rank ", (*shares)->rank,
                       " without MPS, so they take turns"),
                   "start one rank a GPU, or run nvidia-cuda-mps-control -d on each node first");
    }
    const auto hidden = std::find_if(ranks.begin(), ranks.end(), [&](const Rank* other) {
      return !contains(rank->visible_gpus, other->uuid);
    });
    if (hidden != ranks.end()) {
      findings.add("peers-hidden", Severity::warning,
                   cat(name_of(*rank), " cannot see the GPU of rank ", (*hidden)->rank,
                       ", which can stop direct copies between them in MPI, NCCL and the peer transport"),
                   "use --gpus-per-node instead of --gpus-per-task, or add --gpu-bind=none or "
                   "--gres-flags=allow-task-sharing; do not set CUDA_VISIBLE_DEVICES for each rank");
    }
  }
  if (idle.empty()) return;
  findings.add("idle-gpus", Severity::warning,
               cat(idle.size(), " of the job's GPUs on ", ranks.front()->host,
                   idle.size() == 1 ? " has" : " have", " no rank"),
               "start one process a GPU, or give each process several (--gpus-per-process)");
}

}  // namespace

std::vector<Finding> diagnose(const Survey& survey) {
  Findings findings;
  if (!survey.launcher_mismatch.empty()) {
    findings.add("launcher-mismatch", Severity::fault, survey.launcher_mismatch,
                 "compare the MPI in `ldd` of the program with `which mpirun`");
  }
  check_trials(survey, findings);
  check_versions(survey.ranks, findings);
  std::map<std::string, std::vector<const Rank*>> gpu_ranks_by_host;
  for (const Rank& rank : survey.ranks) {
    check_rank(rank, findings);
    if (has_gpu(rank)) gpu_ranks_by_host[rank.host].push_back(&rank);
  }
  for (const auto& [host, ranks] : gpu_ranks_by_host) check_host(ranks, findings);
  if (!gpu_ranks_by_host.empty()) {
    check_mpi(survey, findings);
  } else if (!survey.cpu_demanded && !survey.ranks.empty()) {
    findings.add(
        "no-gpu", Severity::warning, "no rank has a GPU, so only host memory was tried",
        cat("run the doctor where the application will run (here: ", survey.ranks.back().placement, ")"));
  }
  return findings.sorted();
}

}  // namespace doctor
