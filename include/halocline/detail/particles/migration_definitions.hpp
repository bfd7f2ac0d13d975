// The functions that migration.hpp declares.
#pragma once

#include <halocline/detail/particles/destination_sorter.hpp>
#include <halocline/patterns/migration.hpp>

namespace halocline::detail {

static_assert(discard == discarded);

HALOCLINE_DEFINE MigrationRoutes::MigrationRoutes(const Communicator& comm,
                                                  const PerRank<Span<const int>>& destinations,
                                                  const MigrationRoutes* earlier)
    : sorters_(earlier != nullptr ? earlier->sorters_ : std::make_shared<std::vector<DestinationSorter>>()) {
  std::vector<IndexRoutes> routes(static_cast<std::size_t>(comm.local_size()));
  std::vector<std::optional<SharedList>> staying(routes.size());
  collectively(comm, "planning a Migration", [&] {
    expect_per_rank("a list of destinations", destinations.size(), comm.local_size());
    for (int local = 0; local < comm.local_size(); ++local) {
      const auto index = static_cast<std::size_t>(local);
      if (earlier == nullptr) sorters_->emplace_back(comm.device(local), comm.rank(local), comm.size());
      for (SharedList& list : (*sorters_)[index].sort(destinations[local])) {
        if (list.rank == comm.rank(local)) {
          routes[index].size = staying[index].emplace(std::move(list)).size();
        } else {
          routes[index].sends.push_back(std::move(list));
        }
      }
    }
  });
  append_arrivals(comm, routes);
  for (int local = 0; local < comm.local_size(); ++local) {
    IndexRoutes& own = routes[static_cast<std::size_t>(local)];
    Counts& counts = counts_.emplace_back(Counts{.before = destinations[local].size(),
                                                 .arriving = static_cast<std::size_t>(own.received),
                                                 .after = static_cast<std::size_t>(own.size)});
    for (const SharedList& list : own.sends) counts.leaving += static_cast<std::size_t>(list.size());
    if (std::optional<SharedList>& list = staying[static_cast<std::size_t>(local)]) {
      own.arrivals.push_back({list->rank, 0, list->size()});
      own.sends.push_back(std::move(*list));
    }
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
