// Links all that arrives for one element of an array into a *chain*, in the order of the arrivals. There can
// be millions, so this is done on the device that will combine them, in two passes over a hash table.
#pragma once

#include <halocline/detail/tasks/kernel_slot.hpp>
#include <halocline/detail/tasks/region.hpp>

namespace halocline::detail {

// Each load that depends on another costs a GPU dearly, so an entry also has the sources of the next few.
struct alignas(16) ChainEntry {
  enum class Kind : std::int8_t {
    arrival,
    old_value,  // an arrival that takes the place of the element's own value: see PartUse
    twin,       // no arrival, but another element that gets the result
  };
  static constexpr int most_sources = 4;
  static constexpr std::int64_t unit = 4;  // bytes

  std::int64_t element;                 // its offset in the array
  std::uint32_t sources[most_sources];  // offsets in the plan's buffer, in units. A twin has twin() here
  std::int32_t next;  // how many entries further the chain goes on after those; 0 at its end
  std::int8_t count;  // of the sources
  Kind kind;
  bool is_first;
  bool replaces;  // in the first entry: the chain has an old_value

  // Its offset in the array.
  [[nodiscard]] HALOCLINE_HOST_DEVICE std::int64_t twin() const {
    return static_cast<std::int64_t>(std::uint64_t{sources[1]} << 32U | sources[0]);
  }
};

// The entries of one part.
struct ChainRun {
  Region region;  // for twins, `positions` has the pairs
  std::int64_t element_size;
  std::int64_t source;
  std::int32_t first;
  // The entries of the whole array, which has the buckets with the same numbers.
  std::int32_t first_of_array;
  std::int32_t in_array;
  std::int16_t size_bits;  // the logarithm of element_size, rounded down
  ChainEntry::Kind kind;
};

struct ChainingPass {
  bool links;  // the second pass
  // The first pass goes from the last entry to the first, so each bucket is sorted and a search can stop
  // early.
  bool is_serial;
  std::int32_t run_count;
  std::int32_t entry_count;
  const ChainRun* runs;
  ChainEntry* entries;
  // Both hold an entry's number plus one, and the buckets begin as zeros.
  std::int32_t* buckets;
  std::int32_t* next_in_bucket;
};

// Leaves the entry's bucket in its `next`.
HALOCLINE_HOST_DEVICE inline void enter_in_bucket(const ChainingPass& pass, std::int32_t number) {
  const ChainRun* run = pass.runs;
  for (std::int32_t left = pass.run_count; left > 1; left -= left / 2) {
    if (run[left / 2].first <= number) run += left / 2;
  }
  const Region& region = run->region;
  const std::int64_t i = number - run->first;
  const std::int64_t size = run->element_size;
  const bool is_twin = run->kind == ChainEntry::Kind::twin;
  const std::int64_t element =
      region.offset + (is_twin ? region.positions[2 * i] * size : region.locate(i * size));
  const auto source = static_cast<std::uint64_t>(is_twin ? region.offset + region.positions[2 * i + 1] * size
                                                         : (run->source + i * size) / ChainEntry::unit);
  // Near elements get near buckets, for the sake of the caches.
  const auto key = static_cast<std::uint64_t>(element) >> static_cast<unsigned>(run->size_bits);
  const auto hash = static_cast<std::uint32_t>(key % 64 + (key / 64 * 0x9e3779b97f4a7c15 >> 32U));
  const std::int32_t bucket =
      run->first_of_array + static_cast<std::int32_t>(hash % static_cast<std::uint32_t>(run->in_array));
  pass.entries[number] = {
      element,   {static_cast<std::uint32_t>(source), static_cast<std::uint32_t>(source >> 32U)},
      bucket,    1,
      run->kind, false,
      false};
#ifdef __CUDA_ARCH__
  pass.next_in_bucket[number] = atomicExch(pass.buckets + bucket, number + 1);
#else
  pass.next_in_bucket[number] = pass.buckets[bucket];
  pass.buckets[bucket] = number + 1;
#endif
}

// The least of the entries for `element` that lie in a bucket from `link` on and come after `after`, or
// INT32_MAX.
HALOCLINE_HOST_DEVICE inline std::int32_t least_entry(const ChainingPass& pass, std::int32_t link,
                                                      std::int64_t element, std::int32_t after) {
  std::int32_t least = INT32_MAX;
  for (std::int32_t other = link - 1; other >= 0; other = pass.next_in_bucket[other] - 1) {
    if (other <= after || other > least || pass.entries[other].element != element) continue;
    least = other;
    if (pass.is_serial) break;
  }
  return least;
}

HALOCLINE_HOST_DEVICE inline void link_entry(const ChainingPass& pass, std::int32_t number) {
  using Kind = ChainEntry::Kind;
  ChainEntry& entry = pass.entries[number];
  const std::int32_t head = pass.buckets[entry.next];
  const std::int32_t first = least_entry(pass, head, entry.element, -1);
  entry.is_first = first == number;
  if (entry.kind == Kind::old_value) pass.entries[first].replaces = true;
  std::int32_t next = number;
  while (true) {
    next = least_entry(pass, pass.is_serial ? pass.next_in_bucket[next] : head, entry.element, next);
    if (next == INT32_MAX || entry.count == ChainEntry::most_sources || pass.entries[next].kind == Kind::twin)
      break;
    entry.sources[entry.count++] = pass.entries[next].sources[0];
  }
  entry.next = next == INT32_MAX ? 0 : next - number;
}

// Does the items first, first + step, ...
HALOCLINE_HOST_DEVICE inline void run_chaining_pass(const ChainingPass& pass, std::int64_t first,
                                                    std::int64_t step) {
  for (std::int64_t item = first; item < pass.entry_count; item += step) {
    const auto number = static_cast<std::int32_t>(pass.entry_count - 1 - item);
    pass.links ? link_entry(pass, number) : enter_in_bucket(pass, number);
  }
}

inline constinit KernelSlot chaining_kernel_slot("chaining kernel");

}  // namespace halocline::detail
