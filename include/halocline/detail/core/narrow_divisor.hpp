// Division by a number that is known before a kernel starts. A GPU has no instruction for it.
#pragma once

#include <halocline/core/config.hpp>

#include <cstdint>

namespace halocline::detail {

// Exact for every dividend below 2^31: Granlund and Montgomery (1994), theorem 4.2.
struct NarrowDivisor {
  std::uint32_t multiplier;
  std::uint32_t shift;

  static NarrowDivisor of(std::uint64_t value) {
    std::uint32_t shift = 31;
    while ((std::uint64_t{1} << (shift - 31)) < value) ++shift;
    return {static_cast<std::uint32_t>(((std::uint64_t{1} << shift) + value - 1) / value), shift};
  }

  [[nodiscard]] HALOCLINE_HOST_DEVICE std::uint32_t divide(std::uint32_t number) const {
    return static_cast<std::uint32_t>((std::uint64_t{number} * multiplier) >> shift);
  }
};

}  // namespace halocline::detail
