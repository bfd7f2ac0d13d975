// halocline-doctor: launched like the application, it says what the job got and what is wrong with it.
#include <halocline/comm/runtime.hpp>
#include <halocline/detail/context/context.hpp>
#include <halocline/detail/mpi/vendor.hpp>
#include <halocline/detail/placement/launcher.hpp>
#include <halocline/detail/runtime/binder.hpp>
#include <halocline/detail/runtime/foreign_variables.hpp>
#include <halocline/detail/transport/nccl/library.hpp>

#include <algorithm>
#include <cstdio>

#include "common/guarded_main.hpp"
#include "host.hpp"
#include "report.hpp"
#include "trial.hpp"

namespace doctor {
namespace {

std::vector<Rank> gather_ranks(const hc::Runtime& runtime, const hc::Communicator& comm, const NcclLog& log) {
  const std::vector<hc::RankInfo> infos = comm.gather_rank_info();
  std::vector<Rank> mine;
  for (int local = 0; local < comm.local_size(); ++local) {
    const hc::RankInfo& info = infos[comm.rank(local)];
    mine.push_back({.rank = info.rank,
                    .process = info.process,
                    .node = info.node,
                    .host = info.host,
                    .ordinal = info.device.ordinal(),
                    .mps = info.mps,
                    .placement = runtime.reason(),
                    .warnings = local == 0 ? runtime.warnings() : std::vector<std::string>(),
                    .versions = {.nccl = info.device.is_gpu() ? hc::detail::nccl_version_text() : ""},
                    .nccl_routes = log.routes(),
                    .variables_set = hc::detail::process_wide<hc::detail::ForeignVariables>().set});
    inspect_host(mine.back());
  }
  std::vector<Rank> all;
  for (const std::string& text : hc::detail::context_of(comm)->group.all_gather(encode(mine))) {
    for (Rank& rank : decode(text)) all.push_back(std::move(rank));
  }
  return all;
}

// Says which ways NCCL took, as far as its log tells.
void add_nccl_routes(Survey& survey) {
  std::vector<std::string> routes;
  for (const Rank& rank : survey.ranks) {
    for (const std::string& route : rank.nccl_routes) {
      if (std::find(routes.begin(), routes.end(), route) == routes.end()) routes.push_back(route);
    }
  }
  for (Trial& trial : survey.trials) {
    if (trial.transport != hc::Transport::nccl || trial.outcome != Outcome::works || routes.empty()) continue;
    trial.detail = "through " + hc::detail::join(routes, " and ");
  }
}

Survey examine(const hc::Runtime& runtime, const NcclLog& log, hc::Transport transport) {
  const hc::Communicator comm(MPI_COMM_WORLD, {.transport = transport});
  const hc::MpiProbe& probe = comm.mpi_probe();
  Survey survey{.mpi = {probe.gpu_aware, probe.vendor_claim, probe.evidence},
                .demanded = hc::detail::context_of(comm)->settings.transport};
  std::vector<hc::Transport> chosen{survey.demanded};
  if (survey.demanded == hc::Transport::automatic)
    chosen.insert(chosen.begin(), hc::transports.begin(), hc::transports.end());
  for (const hc::Transport each : chosen) {
    // If a broken transport takes the job down, this line tells which.
    if (comm.process() == 0) std::fprintf(stderr, "trying %s\n", hc::to_string(each).c_str());
    survey.trials.push_back(try_transport(comm, each));
  }
  survey.ranks = gather_ranks(runtime, comm, log);
  add_nccl_routes(survey);
  return survey;
}

int run(int argc, char** argv) {
  common::CommandLine line(
      "halocline-doctor",
      "Shows where each rank runs, tries every transport, and says what to fix. Launch it as "
      "you launch the application. Its status is 1 if it finds a fault.");
  // A mismatch is a finding here, and the rest of the report is still of use.
  hc::RuntimeOptions options{.check_launcher = false};
  line.option("--gpus-per-process", options.gpus_per_process, "Ranks that each process owns",
              {1, hc::max_local_ranks});
  line.flag("--coordinator", options.coordinator, "Process 0 takes no GPU");
  const hc::detail::Launch launch = hc::detail::find_launch(hc::detail::Environment::of_process());
  const NcclLog log;
  const auto start = [&] {
    options = line.runtime(options);
    return hc::Runtime(argc, argv, options);
  };
  return common::guarded_main(line, argc, argv, start, [&](const hc::Runtime& runtime) {
    int process = 0;
    int processes = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &process);
    MPI_Comm_size(MPI_COMM_WORLD, &processes);
    const std::string mismatch =
        hc::detail::launcher_mismatch(launch, processes, hc::detail::mpi_library_name());
    // The others would repeat the report, and by failing first could get this one killed.
    if (!mismatch.empty() && launch.rank > 0) return 0;

    Survey survey = examine(runtime, log, hc::parse_transport(line.transport()));
    survey.launcher_mismatch = mismatch;
    survey.cpu_demanded = hc::detail::with_variables(options).device == hc::DeviceKind::cpu;
    const std::vector<Finding> findings = diagnose(survey);
    if (process != 0) return 0;
    common::print_result(line.json() ? as_json(survey, findings) : as_text(survey, findings));
    return !findings.empty() && findings.front().severity == Severity::fault ? 1 : 0;
  });
}

}  // namespace
}  // namespace doctor

// NOLINTNEXTLINE(bugprone-exception-escape): guarded_main catches all
int main(int argc, char** argv) { return doctor::run(argc, argv); }
