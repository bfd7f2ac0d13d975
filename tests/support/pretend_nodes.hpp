// Chooses the tiles of a whole job in one process. Loops stand for the collectives of a real job.
#pragma once

#include <halocline/detail/decomposition/decomposition.hpp>
#include <halocline/detail/decomposition/node_tiles.hpp>

#include <map>
#include <set>

namespace testing {

// The ranks of each node, rising.
inline std::map<int, std::vector<int>> ranks_by_node(const std::vector<int>& node_of_rank) {
  std::map<int, std::vector<int>> nodes;
  int rank = 0;
  for (const int node : node_of_rank) nodes[node].push_back(rank++);
  return nodes;
}

// The run in which all nodes take turns; 0 if the job needs a table.
inline int common_run(const std::vector<int>& node_of_rank) {
  std::set<std::pair<int, std::size_t>> kinds;
  for (const auto& [node, ranks] : ranks_by_node(node_of_rank))
    kinds.emplace(halocline::detail::NodeOrder::run_of(ranks, static_cast<int>(node_of_rank.size())),
                  ranks.size());
  return kinds.size() == 1 ? kinds.begin()->first : 0;
}

inline std::optional<halocline::detail::NodeTiles> tiles_of_job(
    const halocline::detail::WideGridOptions& options, const std::vector<int>& node_of_rank) {
  using halocline::detail::NodeOrder;
  const auto size = static_cast<int>(node_of_rank.size());
  const auto nodes = ranks_by_node(node_of_rank);
  int largest = 0;
  for (const auto& [node, ranks] : nodes) largest = std::max(largest, static_cast<int>(ranks.size()));
  const int run = common_run(node_of_rank);
  halocline::detail::TileChoice choice(halocline::detail::Decomposition(options, size).options(),
                                       run == 0 ? NodeOrder(node_of_rank) : NodeOrder(size, largest, run),
                                       largest);
  for (const auto& [node, ranks] : nodes) {
    for (const int rank : ranks) choice.count(rank, ranks);
  }
  return choice.best();
}

}  // namespace testing
