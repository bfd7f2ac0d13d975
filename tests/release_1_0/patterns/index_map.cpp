// The three ways to say which elements are ghosts.
#include <halocline/patterns/index_map.hpp>

#include "support/check.hpp"
#include "support/job.hpp"

namespace hc = halocline;

namespace release {
namespace {

void use(const hc::Communicator& comm) {
  const int ranks = comm.size();
  std::vector<std::vector<std::int64_t>> owned;
  std::vector<std::vector<std::int64_t>> ghosts;
  std::vector<std::size_t> counts;
  std::vector<std::vector<hc::IndexList>> sends;
  std::vector<std::vector<hc::IndexList>> receives;
  for (int local = 0; local < comm.local_size(); ++local) {
    const int rank = comm.rank(local);
    const int next = (rank + 1) % ranks;
    owned.push_back({10 * rank + 4, 10 * rank, 10 * rank + 7});
    ghosts.emplace_back(rank + 1, 10 * next + 7);
    counts.push_back(rank + 3);
    sends.push_back({{.rank = next, .indices = {2, 0}}});
    receives.push_back({{(rank + ranks - 1) % ranks, {9, 5}}});
  }
  const hc::IndexMap by_ids = hc::IndexMap::from_ids(comm, owned, ghosts);
  const hc::IndexMap by_sends = hc::IndexMap::from_sends(comm, counts, sends);
  hc::IndexMap by_lists = by_ids;
  by_lists = hc::IndexMap::from_lists(comm, sends, receives);
  CHECK(by_ids.comm().size() == ranks);
  for (int local = 0; local < comm.local_size(); ++local) {
    const auto rank = static_cast<std::size_t>(comm.rank(local));
    CHECK(by_ids.size(local) == rank + 4 && by_ids.ghosts(local) == rank + 1);
    CHECK(by_sends.size(local) == rank + 5 && by_sends.ghosts(local) == 2);
    CHECK(by_lists.size(local) == 10 && by_lists.ghosts(local) == 2);
  }
}

void run() {
  for (const Job& job : jobs()) use(job.comm);

  const hc::Communicator& comm = jobs().front().comm;
  const hc::IndexList listed{comm.rank(), {1}, {0.5, 0, -2}};
  const hc::IndexList named{.rank = comm.rank(), .indices = {0, 3}, .shift = hc::Shift{1, 2, 3}};
  const std::array<double, 3>& shift = listed.shift;
  CHECK(shift[2] == -2 && named.indices[1] == 3 && hc::IndexList().shift == hc::Shift{});
  const auto own = hc::IndexMap::from_sends(comm, 4, std::vector{listed, named});
  CHECK(own.size() == 7 && own.ghosts() == 3);
  const std::vector<std::int64_t> ids{comm.rank()};
  const auto shifted =
      hc::IndexMap::from_ids(comm, ids, std::vector<std::int64_t>{0, 0}, std::vector<hc::Shift>(2));
  CHECK(shifted.size() == 3 && shifted.ghosts() == 2);
}

const Program program("patterns/index_map.hpp", run);

}  // namespace
}  // namespace release
