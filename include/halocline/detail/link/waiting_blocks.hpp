// How many blocks of one kernel may wait for other ranks.
#pragma once

#include <halocline/detail/tasks/tasks.hpp>

#include <algorithm>

namespace halocline::detail {

// A kernel of at most this share of a rank's blocks lets the next one start beside it.
inline constexpr std::int64_t admitting_share = 4;

// A kernel that waits must leave room for the kernels it waits for, so all ranks on a GPU together take half
// of the blocks that it can hold. A late rank's own kernels may need whole multiprocessors, and blocks are
// spread one to each, so the other ranks together must also have fewer blocks than there are of those.
inline std::int64_t most_waiting_blocks(int multiprocessors, int ranks_per_gpu,
                                        int blocks_on_each = blocks_per_multiprocessor) {
  std::int64_t most = std::int64_t{blocks_on_each} * multiprocessors / 2 / ranks_per_gpu;
  if (ranks_per_gpu > 1) {
    const std::int64_t usable = multiprocessors - std::max(1, multiprocessors / 16);
    most = std::min(most, usable * admitting_share / (admitting_share + 1) / (ranks_per_gpu - 1));
  }
  return std::max<std::int64_t>(1, most);
}

}  // namespace halocline::detail
