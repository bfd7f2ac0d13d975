#include <nlohmann/json.hpp>

#include "report.hpp"

namespace doctor {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Versions, cuda, driver, nccl, mpi, ucx)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Rank, rank, process, node, host, ordinal, uuid, model, mps, gpu_numa_node,
                                   cores, numa_nodes, placement, warnings, visible_gpus, usable_gpus,
                                   versions, ucx_tls, ucx_lacks_threads, thread_multiple, nccl_routes,
                                   variables_set)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Timing, bytes, microseconds, transport, transport_between_nodes)

namespace {

using nlohmann::json;

// A variable may hold any bytes.
std::string dump(const json& value) { return value.dump(-1, ' ', false, json::error_handler_t::replace); }

}  // namespace

std::string encode(const std::vector<Rank>& ranks) { return dump(ranks); }

std::vector<Rank> decode(const std::string& text) { return json::parse(text).get<std::vector<Rank>>(); }

std::string as_json(const Survey& survey, const std::vector<Finding>& findings) {
  json all = {{"ranks", survey.ranks}, {"transports", json::array()}, {"findings", json::array()}};
  all["mpi"] = {{"gpu_aware", hc::to_string(survey.mpi.gpu_aware)},
                {"claim", hc::to_string(survey.mpi.claim)},
                {"evidence", survey.mpi.evidence}};
  for (const Trial& trial : survey.trials) {
    all["transports"].push_back({{"name", hc::to_string(trial.transport)},
                                 {"outcome", name_of(trial.outcome)},
                                 {"detail", trial.detail},
                                 {"timings", trial.timings}});
  }
  for (const Finding& finding : findings) {
    all["findings"].push_back({{"id", finding.id},
                               {"severity", name_of(finding.severity)},
                               {"problem", finding.problem},
                               {"fix", finding.fix}});
  }
  return dump(all) + "\n";
}

}  // namespace doctor
