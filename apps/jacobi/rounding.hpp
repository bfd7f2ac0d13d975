// Whole numbers, rounded up.
#pragma once

#include <cstdint>

namespace jacobi {

/// How many groups of `size` it takes to hold `count` items.
constexpr std::int64_t divide_up(std::int64_t count, std::int64_t size) { return (count + size - 1) / size; }

/// The first multiple of `step` that is at least `value`.
constexpr std::int64_t round_up(std::int64_t value, std::int64_t step) {
  return step * divide_up(value, step);
}

}  // namespace jacobi
