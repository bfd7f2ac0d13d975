// The doctor's findings, from surveys of clusters that we do not have.
#include <catch2/catch_test_macros.hpp>

#include <functional>

#include "doctor/host.hpp"
#include "doctor/report.hpp"

namespace doctor {
namespace {

// Two nodes with two GPUs each, and nothing wrong.
Survey healthy() {
  Survey survey{.mpi = {hc::Answer::yes, hc::Answer::yes},
                .trials = {{hc::Transport::nccl}, {hc::Transport::peer, Outcome::unavailable}}};
  for (int rank = 0; rank < 4; ++rank) {
    const std::string host = hc::detail::cat("node", rank / 2);
    const std::vector<std::string> gpus{host + "-a", host + "-b"};
    survey.ranks.push_back({.rank = rank,
                            .process = rank,
                            .host = host,
                            .ordinal = rank % 2,
                            .uuid = gpus[rank % 2],
                            .gpu_numa_node = rank % 2,
                            .numa_nodes = {0, 1},
                            .visible_gpus = gpus,
                            .usable_gpus = gpus,
                            .versions = {"13.0", "13.0", "2.28.9", "Open MPI v5", "1.20.0"},
                            .nccl_routes = {"P2P", "NET/IB"}});
  }
  return survey;
}

std::string findings_after(const std::function<void(Survey&)>& change) {
  Survey survey = healthy();
  change(survey);
  std::vector<std::string> found;
  for (const Finding& finding : diagnose(survey)) {
    CHECK_FALSE(finding.fix.empty());
    found.push_back(hc::detail::cat(name_of(finding.severity), " ", finding.id));
  }
  return hc::detail::join(found);
}

void share(Survey& survey) { survey.ranks[1].uuid = survey.ranks[0].uuid; }

}  // namespace

TEST_CASE("each defect gives its finding, and no other") {
  const std::pair<std::function<void(Survey&)>, const char*> rows[] = {
      {[](Survey&) {}, ""},
      {[](Survey& s) { s.mpi = {hc::Answer::no, hc::Answer::yes}; }, "fault mpi-false-claim"},
      {[](Survey& s) { s.mpi = {hc::Answer::no, hc::Answer::no}; }, "note mpi-not-gpu-aware"},
      {[](Survey& s) { s.mpi = {hc::Answer::unknown, hc::Answer::yes}; }, "note mpi-unknown"},
      {[](Survey& s) { s.mpi = {hc::Answer::yes, hc::Answer::no}; }, ""},
      {[](Survey& s) { s.ranks[2].ucx_tls = "rc,sm"; }, "fault ucx-tls-without-cuda"},
      {[](Survey& s) { s.ranks[2].ucx_lacks_threads = true; }, "note ucx-without-threads"},
      {[](Survey& s) { s.ranks[2].ucx_lacks_threads = s.ranks[2].thread_multiple = true; },
       "warning ucx-without-threads"},
      {[](Survey& s) { s.ranks[2].thread_multiple = true; }, ""},
      {[](Survey& s) { s.ranks[3].nccl_routes = {"NET/Socket"}; }, "warning nccl-on-sockets"},
      {share, "warning shared-without-mps, warning idle-gpus"},
      {[](Survey& s) { share(s), s.ranks[0].mps = s.ranks[1].mps = true; }, "warning idle-gpus"},
      {[](Survey& s) { share(s), s.ranks[1].process = 0; }, "warning idle-gpus"},
      {[](Survey& s) { s.ranks[0].visible_gpus.pop_back(); }, "warning peers-hidden"},
      {[](Survey& s) { s.ranks[3].versions.nccl = "2.27.3"; }, "fault nccl-versions-differ"},
      {[](Survey& s) { s.ranks[3].versions.mpi = "Open MPI v4"; }, "fault mpi-versions-differ"},
      {[](Survey& s) { s.ranks[3].versions.driver = "13.1"; }, "warning driver-versions-differ"},
      {[](Survey& s) { s.ranks[0].versions.nccl = ""; }, ""},
      {[](Survey& s) { s.ranks[1].numa_nodes = {0}; }, "warning far-from-gpu"},
      {[](Survey& s) { s.ranks[1].warnings = {"odd"}; }, "warning placement"},
      {[](Survey& s) { s.trials[0].outcome = Outcome::fails; }, "fault nccl-fails"},
      {[](Survey& s) { s.demanded = hc::Transport::peer; }, "fault peer-unavailable"},
      {[](Survey& s) { s.launcher_mismatch = "4 jobs"; }, "fault launcher-mismatch"},
      {[](Survey& s) { s.ranks = {{}}; }, "warning no-gpu"},
      {[](Survey& s) { s.ranks = {{}}, s.cpu_demanded = true; }, ""},
  };
  for (const auto& [change, expected] : rows) CHECK(findings_after(change) == expected);
}

TEST_CASE("a defect of many ranks is reported once") {
  Survey survey = healthy();
  for (Rank& rank : survey.ranks) rank.ucx_tls = "rc";
  const std::vector<Finding> findings = diagnose(survey);
  REQUIRE(findings.size() == 1);
  CHECK(findings[0].problem.ends_with("rank 0 on node0 (and 3 more like it)"));
}

TEST_CASE("NCCL's routes are read from its log") {
  CHECK(nccl_routes("h:1:2 [0] NCCL INFO NET/Socket : Using [0]eth0\n"
                    "h:1:2 [0] NCCL INFO Channel 00/1 : 0[0] -> 1[1] via P2P/CUMEM\n"
                    "h:1:2 [0] NCCL INFO Channel 01/1 : 0[0] -> 1[1] via P2P/CUMEM\n"
                    "h:1:2 [0] NCCL INFO Channel 02/1 : 0[0] -> 3[1] [send] via NET/IB/0/GDRDMA/Shared\n") ==
        std::vector<std::string>{"P2P", "NET/IB"});
}

}  // namespace doctor
