// The ways to give one value for each rank of a process.
#include <halocline/core/per_rank.hpp>

#include "support/check.hpp"
#include "support/memory.hpp"

namespace hc = halocline;

namespace release {
namespace {

static_assert(hc::max_local_ranks >= 16 && hc::only_rank < 0);

std::vector<int> listed(const hc::PerRank<int>& values) { return {values.begin(), values.end()}; }

void run() {
  CHECK(listed({}).empty() && listed(7) == std::vector{7} && listed({4, 5}) == std::vector{4, 5});
  CHECK(listed(std::vector{1, 2, 3}) == std::vector{1, 2, 3});
  hc::PerRank<int> full;
  for (int local = 0; local < hc::max_local_ranks; ++local) full.push_back(local * local);
  CHECK(full.size() == hc::max_local_ranks && full[3] == 9);

  std::vector<std::vector<int>> arrays{{1, 2}, {3, 4, 5}};
  const hc::PerRank<hc::Span<int>> each = arrays;
  const hc::PerRank<hc::Span<const int>> readable = std::as_const(arrays);
  const hc::PerRank<hc::Span<int>> one = arrays[1];
  const hc::PerRank<hc::Span<int>> braced{arrays[1], arrays[0]};
  each[1][2] = 9;
  CHECK(each.size() == 2 && readable[1][2] == 9 && one.size() == 1 && one[0].size() == 3 &&
        braced[1][0] == 1);

  std::vector<hc::OwnedStream> owned;
  owned.emplace_back(chosen_device<hc::Device>());
  owned.emplace_back(chosen_device<hc::Device>());
  const hc::Streams all = owned;
  const hc::Streams single = owned[1];
  const hc::Streams of_handle = owned[0].get();
  const hc::Streams pair = {owned[1], hc::Stream()};
  CHECK(all.size() == 2 && single.size() == 1 && all[1].get() == single[0].get());
  CHECK(of_handle[0].get() == owned[0].get() && pair.size() == 2 && pair[1].get() == nullptr);
}

const Program program("core/per_rank.hpp", run);

}  // namespace
}  // namespace release
