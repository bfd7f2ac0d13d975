// The functions that migration.hpp declares.
#pragma once

#include <halocline/detail/particles/index_routes.hpp>
#include <halocline/patterns/migration.hpp>

namespace halocline::detail {

// Lists those that leave in `own`, and returns those that stay.
inline std::vector<std::int64_t> sort_particles(int rank, int ranks, const std::vector<int>& destinations,
                                                IndexRoutes& own) {
  std::vector<std::int64_t> staying;
  staying.reserve(destinations.size());
  std::map<int, std::vector<std::int64_t>> leaving;
  for (std::size_t i = 0; i < destinations.size(); ++i) {
    const int to = destinations[i];
    if (to == discard) continue;
    if (to < 0 || to >= ranks) {
      misuse("particle ", i, " of rank ", rank, " is to go to rank ", to, ", but the ranks are 0 to ",
             ranks - 1);
    }
    (to == rank ? staying : leaving[to]).push_back(static_cast<std::int64_t>(i));
  }
  for (auto& [to, list] : leaving) own.sends.emplace_back(to, std::move(list));
  own.size = static_cast<std::int64_t>(staying.size());
  return staying;
}

HALOCLINE_DEFINE MigrationRoutes::MigrationRoutes(const Communicator& comm,
                                                  const PerRank<Span<const int>>& destinations) {
  std::vector<IndexRoutes> routes;
  std::vector<std::vector<std::int64_t>> staying;
  collectively(comm, "planning a Migration", [&] {
    expect_per_rank("a list of destinations", destinations.size(), comm.local_size());
    for (int local = 0; local < comm.local_size(); ++local) {
      staying.push_back(sort_particles(comm.rank(local), comm.size(),
                                       fetch_input(comm.device(local), destinations[local]),
                                       routes.emplace_back()));
    }
  });
  append_arrivals(comm, routes);
  for (int local = 0; local < comm.local_size(); ++local) {
    IndexRoutes& own = routes[static_cast<std::size_t>(local)];
    Counts& counts = counts_.emplace_back(Counts{.before = destinations[local].size(),
                                                 .arriving = static_cast<std::size_t>(own.received),
                                                 .after = static_cast<std::size_t>(own.size)});
    for (const SharedList& list : own.sends) counts.leaving += list.indices->size();
    std::vector<std::int64_t>& list = staying[static_cast<std::size_t>(local)];
    if (list.empty()) continue;
    own.arrivals.push_back({comm.rank(local), 0, static_cast<std::int64_t>(list.size())});
    own.sends.emplace_back(comm.rank(local), std::move(list));
  }
  routes_ = std::make_shared<const std::vector<IndexRoutes>>(std::move(routes));
}

HALOCLINE_DEFINE PlanSpec MigrationRoutes::describe(const std::vector<Array>& kinds) const {
  PlanSpec plan;
  const int count = static_cast<int>(kinds.size());
  for (const IndexRoutes& own : *routes_) {
    RankSpec& spec = plan.ranks.emplace_back(RankSpec{.arrays = kinds});
    spec.arrays.insert(spec.arrays.end(), kinds.begin(), kinds.end());
    for (int array = 0; array < count; ++array) own.add_parts(spec, array, count + array, false);
  }
  return plan;
}

HALOCLINE_DEFINE void refuse_aliases(const std::string& name, std::initializer_list<Array> read,
                                     std::initializer_list<Array> written) {
  const auto overlap = [](const Array& a, const Array& b) {
    const auto distance = reinterpret_cast<std::intptr_t>(b.data) - reinterpret_cast<std::intptr_t>(a.data);
    return &a != &b && a.bytes > 0 && b.bytes > 0 && distance < a.bytes && -distance < b.bytes;
  };
  for (const Array& to : written) {
    const auto clashes = [&](const Array& other) { return overlap(to, other); };
    if (std::any_of(read.begin(), read.end(), clashes) ||
        std::any_of(written.begin(), written.end(), clashes)) {
      misuse("plan '", name, "' cannot work in place: new array ", &to - written.begin(),
             " overlaps another array");
    }
  }
}

}  // namespace halocline::detail
