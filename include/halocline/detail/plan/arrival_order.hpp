// Sorts what arrives for an array by element. There can be millions, so it takes linear time unless they
// cluster.
#pragma once

#include <halocline/detail/plan/lowering.hpp>

#include <bit>

namespace halocline::detail {

// Two offsets in bytes: of an element in its array, and of another place that belongs to it.
struct OffsetPair {
  std::int64_t element;
  std::int64_t other;

  friend bool operator<(const OffsetPair& a, const OffsetPair& b) {
    return a.element != b.element ? a.element < b.element : a.other < b.other;
  }
};

// Calls `visit` with each element of the contributions, and its place in the buffer.
template <class Visit>
void for_each_arrival(const Vector<Contribution>& contributions, std::int64_t element_size, Visit visit) {
  for (const auto& [part, offset] : contributions) {
    const Region region = part->region;
    const std::int64_t count = part->bytes / element_size;
    const bool is_listed = region.positions != nullptr && part->run_bytes() == element_size;
    for (std::int64_t i = 0; i < count; ++i) {
      visit(region.offset +
                (is_listed ? region.positions[i] * region.strides[0] : region.locate(i * element_size)),
            offset + i * element_size);
    }
  }
}

// The elements with their places in the buffer, in rising order. They are dealt into buckets by their leading
// bits, and few share one.
inline Vector<OffsetPair> sorted_arrivals(const Vector<Contribution>& contributions,
                                          std::int64_t element_size) {
  std::int64_t count = 0;
  std::int64_t least = INT64_MAX;
  std::int64_t most = INT64_MIN;
  for_each_arrival(contributions, element_size, [&](std::int64_t element, std::int64_t) {
    ++count;
    least = std::min(least, element);
    most = std::max(most, element);
  });
  if (count == 0) return {};
  const auto shift = std::bit_width(static_cast<std::uint64_t>((most - least) / count / 2));
  const auto bucket_of = [=](std::int64_t element) {
    return static_cast<std::size_t>((element - least) >> shift);
  };
  Vector<std::size_t> begins(bucket_of(most) + 2);
  for_each_arrival(contributions, element_size,
                   [&](std::int64_t element, std::int64_t) { ++begins[bucket_of(element) + 1]; });
  for (std::size_t bucket = 1; bucket < begins.size(); ++bucket) begins[bucket] += begins[bucket - 1];
  Vector<OffsetPair> sorted(static_cast<std::size_t>(count));
  for_each_arrival(contributions, element_size, [&](std::int64_t element, std::int64_t place) {
    sorted[begins[bucket_of(element)]++] = {element, place};
  });
  // Each entry of `begins` is now the end of its bucket.
  for (std::size_t i = 1; i < sorted.size(); ++i) {
    if (!(sorted[i] < sorted[i - 1])) continue;
    const std::size_t bucket = bucket_of(sorted[i].element);
    std::sort(sorted.begin() + (bucket == 0 ? 0 : begins[bucket - 1]), sorted.begin() + begins[bucket]);
  }
  return sorted;
}

}  // namespace halocline::detail
