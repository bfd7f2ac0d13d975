#include <algorithm>
#include <set>

#include "report.hpp"

namespace doctor {
namespace {

using hc::detail::cat;
using Row = std::vector<std::string>;

// The last cell of a row may be long, and does not widen its column.
std::string table(const std::vector<Row>& rows) {
  std::vector<std::size_t> widths;
  for (const Row& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t i = 0; i + 1 < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const Row& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      text += "  " + row[i];
      if (i + 1 < row.size()) text.append(widths[i] - row[i].size(), ' ');
    }
    text.erase(text.find_last_not_of(' ') + 1);
    text += "\n";
  }
  return text;
}

std::string or_dash(const std::string& text) { return text.empty() ? "-" : text; }

std::string ranks_table(const std::vector<Rank>& ranks) {
  constexpr std::size_t short_uuid = sizeof("GPU-01234567") - 1;
  std::vector<Row> rows{{"rank", "host", "GPU", "UUID", "GPU's NUMA", "cores", "their NUMA", "placement"}};
  for (const Rank& rank : ranks) {
    rows.push_back({cat(rank.rank), rank.host,
                    rank.ordinal < 0 ? "-" : cat(rank.ordinal, " ", rank.model, rank.mps ? " (MPS)" : ""),
                    or_dash(rank.uuid.substr(0, short_uuid)),
                    rank.gpu_numa_node < 0 ? "-" : cat(rank.gpu_numa_node), or_dash(rank.cores),
                    or_dash(hc::detail::join(rank.numa_nodes, ",")), rank.placement});
  }
  return table(rows);
}

std::string versions_table(const Survey& survey) {
  const auto distinct = [&](std::string Versions::* version) {
    std::vector<std::string> seen;
    for (const Rank& rank : survey.ranks) {
      const std::string& text = rank.versions.*version;
      if (!text.empty() && std::find(seen.begin(), seen.end(), text) == seen.end()) seen.push_back(text);
    }
    return seen.empty() ? "not in use" : hc::detail::join(seen, " and ");
  };
  return table({{"CUDA", distinct(&Versions::cuda)},
                {"driver", distinct(&Versions::driver)},
                {"NCCL", distinct(&Versions::nccl)},
                {"MPI", distinct(&Versions::mpi)},
                {"UCX", distinct(&Versions::ucx)}});
}

std::string variables_line(const std::vector<Rank>& ranks) {
  std::set<std::string> all;
  for (const Rank& rank : ranks) all.insert(rank.variables_set.begin(), rank.variables_set.end());
  return all.empty() ? "" : cat("\nSet by the Runtime: ", hc::detail::join(all), "\n");
}

std::string size_text(std::int64_t bytes) {
  if (bytes >= 1 << 20) return cat(bytes >> 20, " MiB");
  return bytes >= 1 << 10 ? cat(bytes >> 10, " KiB") : cat(bytes, " B");
}

std::string trials_table(const std::vector<Trial>& trials) {
  std::vector<Row> rows;
  for (const Trial& trial : trials) {
    Row& row = rows.emplace_back(Row{hc::to_string(trial.transport), name_of(trial.outcome)});
    for (const Timing& timing : trial.timings) {
      char time[32];
      std::snprintf(time, sizeof time, "%.1f", timing.microseconds);
      row.push_back(cat(size_text(timing.bytes), ": ", time, " us"));
    }
    row.push_back(trial.detail);
  }
  return table(rows);
}

}  // namespace

const char* name_of(Outcome outcome) {
  if (outcome == Outcome::works) return "works";
  return outcome == Outcome::fails ? "fails" : "unavailable";
}

const char* name_of(Severity severity) {
  if (severity == Severity::fault) return "fault";
  return severity == Severity::warning ? "warning" : "note";
}

std::string as_text(const Survey& survey, const std::vector<Finding>& findings) {
  std::string text =
      cat("Ranks\n", ranks_table(survey.ranks), "\nVersions\n", versions_table(survey),
          variables_line(survey.ranks), "\nGPU-aware MPI: ", hc::to_string(survey.mpi.gpu_aware), "\n  ",
          survey.mpi.evidence,
          "\n\nTransports (each rank sends to both neighbours in a ring; the data are checked)\n",
          trials_table(survey.trials), "\nFindings\n", findings.empty() ? "  none\n" : "");
  for (const Finding& finding : findings) {
    text += cat("  ", name_of(finding.severity), ": ", finding.problem, "\n    fix: ", finding.fix, "\n");
  }
  return text;
}

}  // namespace doctor
