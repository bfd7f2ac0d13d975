// A checksum that does not depend on how an array is divided: the checksums of its parts add up to it.
#pragma once

#include <halocline/core/box.hpp>

#include <bit>
#include <cstdint>
#include <vector>

namespace hc = halocline;

namespace jacobi {

/// The term of the 64 bits at `position`. Checkpoints hold such sums, so it cannot change.
constexpr std::uint64_t checksum_term(std::int64_t position, std::uint64_t bits) {
  constexpr std::uint64_t odd = 0x9e3779b97f4a7c15;
  bits += odd * static_cast<std::uint64_t>(position + 1);
  for (int round = 0; round < 3; ++round) bits = (bits ^ (bits >> 32U)) * odd;
  return bits;
}

/// Of the cells of `box`, given row by row, in an array with `columns` columns.
template <class T>
std::uint64_t checksum_of(const std::vector<T>& values, const hc::Box<2>& box, std::int64_t columns) {
  std::uint64_t sum = 0;
  auto value = values.begin();
  for (std::int64_t y = box.begin[0]; y < box.end[0]; ++y) {
    for (std::int64_t x = box.begin[1]; x < box.end[1]; ++x)
      sum += checksum_term(y * columns + x, std::bit_cast<std::uint64_t>(static_cast<double>(*value++)));
  }
  return sum;
}

}  // namespace jacobi
