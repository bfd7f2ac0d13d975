// The passes of a stable counting sort of particles by destination. Each item of a pass is one thread's work
// and needs no other's, so the CPU runs the same code. CUB is not used, because its sort would add seconds to
// the compilation of each file that includes the library.
#pragma once

#include <halocline/detail/tasks/kernel_slot.hpp>

#include <climits>
#include <cstdint>

namespace halocline::detail {

inline constexpr int discarded = INT_MIN;

// The particles are cut into chunks. A bucket is a destination that occurs, and bucket 0 is the rank's own.
// Each bucket has a row of counters, one for each chunk, and a row is made of whole groups.
struct SortingPass {
  enum class Kind {
    mark,     // a chunk sets buckets[d] for each destination d, or buckets[ranks] if d is no rank
    count,    // a chunk adds its particles to its counters
    scan,     // a group replaces each counter by the sum of those before it, and stores the total
    scatter,  // a chunk lists its particles, once `groups` says where each group begins
    look_up,  // an entry of `groups`, which is a place in the list, is replaced by what stands there
  };
  static constexpr std::int64_t group_size = 128;

  Kind kind;
  std::int64_t items;
  const int* destinations;
  std::int64_t particles;
  std::int64_t chunk_size;
  int rank;
  int ranks;
  int* buckets;  // by destination
  std::int64_t* counters;
  std::int64_t row_size;
  std::int64_t* groups;
  std::int64_t* list;
};

HALOCLINE_HOST_DEVICE inline void sort_chunk(const SortingPass& pass, std::int64_t chunk) {
  using Kind = SortingPass::Kind;
  const std::int64_t begin = chunk * pass.chunk_size;
  const std::int64_t end =
      pass.particles - begin < pass.chunk_size ? pass.particles : begin + pass.chunk_size;
  const bool lists = pass.kind == Kind::scatter;
  // Most particles stay, so their counter is kept in a register.
  std::int64_t staying = lists ? pass.groups[chunk / SortingPass::group_size] + pass.counters[chunk] : 0;
  for (std::int64_t i = begin; i < end; ++i) {
    const int to = pass.destinations[i];
    if (to == pass.rank) {
      if (lists) pass.list[staying] = i;
      ++staying;
    } else if (to != discarded && pass.kind == Kind::mark) {
      pass.buckets[to >= 0 && to < pass.ranks ? to : pass.ranks] = 1;
    } else if (to != discarded) {
      const std::int64_t counter = pass.buckets[to] * pass.row_size + chunk;
      const std::int64_t before = pass.counters[counter]++;
      if (lists) pass.list[pass.groups[counter / SortingPass::group_size] + before] = i;
    }
  }
  if (pass.kind == Kind::count) pass.counters[chunk] = staying;
}

HALOCLINE_HOST_DEVICE inline void scan_group(const SortingPass& pass, std::int64_t group) {
  std::int64_t* counters = pass.counters + group * SortingPass::group_size;
  std::int64_t total = 0;
  for (std::int64_t i = 0; i < SortingPass::group_size; ++i) {
    const std::int64_t count = counters[i];
    counters[i] = total;
    total += count;
  }
  pass.groups[group] = total;
}

// Does the items first, first + step, ...
HALOCLINE_HOST_DEVICE inline void run_sorting_pass(const SortingPass& pass, std::int64_t first,
                                                   std::int64_t step) {
  for (std::int64_t item = first; item < pass.items; item += step) {
    if (pass.kind == SortingPass::Kind::scan) {
      scan_group(pass, item);
    } else if (pass.kind == SortingPass::Kind::look_up) {
      pass.groups[item] = pass.list[pass.groups[item]];
    } else {
      sort_chunk(pass, item);
    }
  }
}

inline constinit KernelSlot sorting_kernel_slot("sorting kernel");

}  // namespace halocline::detail
