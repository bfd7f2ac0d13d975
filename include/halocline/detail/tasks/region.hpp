// Scattered bytes of an array, read or written as one sequence.
#pragma once

#include <halocline/detail/core/narrow_divisor.hpp>

#include <cstddef>
#include <cstdint>

namespace halocline::detail {

// The most arrays that one exchange can be given. Their addresses travel as kernel arguments.
inline constexpr int max_arrays = 32;

// In place of an array's position: the region's offset is an address.
inline constexpr int fixed_address = -1;

// The arrays of one rank in one exchange.
struct Bases {
  std::byte* of[max_arrays];

  [[nodiscard]] HALOCLINE_HOST_DEVICE std::byte* address(int array, std::int64_t offset) const {
    const std::uintptr_t base = array == fixed_address ? 0 : reinterpret_cast<std::uintptr_t>(of[array]);
    // NOLINTNEXTLINE(performance-no-int-to-ptr): an offset from no array is an address
    return reinterpret_cast<std::byte*>(base + static_cast<std::uintptr_t>(offset));
  }
};

// A GPU has no integer division, and packing needs up to three for each word.
struct Divisor {
  std::uint64_t value;
  std::uint64_t reciprocal;

  static Divisor of(std::int64_t value) {
    const auto positive = static_cast<std::uint64_t>(value);
    return {positive, UINT64_MAX / positive};
  }

  // Returns the quotient, and leaves the remainder in `number`.
  HALOCLINE_HOST_DEVICE std::uint64_t divide(std::uint64_t& number) const {
#ifdef __CUDA_ARCH__
    std::uint64_t quotient = __umul64hi(number, reciprocal);
#else
    __extension__ using Wide = unsigned __int128;
    auto quotient = static_cast<std::uint64_t>((Wide{number} * reciprocal) >> 64U);
#endif
    number -= quotient * value;
    // The rounded reciprocal leaves the quotient at most one short.
    if (number >= value) {
      number -= value;
      ++quotient;
    }
    return quotient;
  }
};

// One axis of a lattice, for sequences below 2 GiB. It takes three instructions, and a Divisor about twenty.
struct NarrowAxis {
  NarrowDivisor length;  // zeros for an axis that is not there
  std::int32_t jump;     // the gap that follows every `length` steps of the axis before
};

HALOCLINE_HOST_DEVICE inline std::int64_t locate_on(const NarrowAxis (&axes)[3], std::uint32_t position) {
  std::int64_t distance = position;
  // NOLINTNEXTLINE(modernize-loop-convert): nvcc cannot always count the turns of a loop over a range
  for (int axis = 0; axis < 3; ++axis) {
    position = axes[axis].length.divide(position);
    distance += std::int64_t{static_cast<std::int32_t>(position)} * axes[axis].jump;
  }
  return distance;
}

// Runs of `run` contiguous bytes, which lie on a lattice of `dims` axes, fastest first, or at listed
// positions. With no axis it is a single run. All lengths are in bytes.
struct Region {
  std::int32_t array;
  std::int32_t dims;
  std::int64_t offset;
  const std::int64_t* positions;  // with one axis: run i is at positions[i] * strides[0]
  Divisor run;
  Divisor counts[2];  // the slowest axis needs none
  std::int64_t strides[3];
  NarrowAxis narrow[3];  // the same lattice again, or zeros

  static HALOCLINE_HOST_DEVICE Region contiguous(int array, std::int64_t offset) {
    Region region{};
    region.array = array;
    region.offset = offset;
    return region;
  }
  static HALOCLINE_HOST_DEVICE Region at(const void* address) {
    return contiguous(fixed_address, static_cast<std::int64_t>(reinterpret_cast<std::uintptr_t>(address)));
  }

  // Speeds up locate() for the first `bytes` of the sequence, if the numbers fit in 32 bits.
  void prepare(std::int64_t bytes) {
    if (positions != nullptr || bytes > INT32_MAX) return;
    NarrowAxis axes[3]{};
    for (int axis = 0; axis < dims; ++axis) {
      const std::uint64_t length = axis == 0 ? run.value : counts[axis - 1].value;
      const std::int64_t step = axis == 0 ? 1 : strides[axis - 1];
      if (length > INT32_MAX || step < INT32_MIN || step > INT32_MAX) return;
      const std::int64_t jump = strides[axis] - static_cast<std::int64_t>(length) * step;
      if (jump < INT32_MIN || jump > INT32_MAX) return;
      axes[axis] = {NarrowDivisor::of(length), static_cast<std::int32_t>(jump)};
    }
    for (int axis = 0; axis < 3; ++axis) narrow[axis] = axes[axis];
  }

  [[nodiscard]] HALOCLINE_HOST_DEVICE bool is_narrow() const { return narrow[0].length.multiplier != 0; }

  // locate() without a branch, for a region that is narrow or contiguous.
  [[nodiscard]] HALOCLINE_HOST_DEVICE std::int64_t locate_narrow(std::uint32_t position) const {
    return locate_on(narrow, position);
  }

  // How far past `offset` the sequence's byte `position` lies.
  [[nodiscard]] HALOCLINE_HOST_DEVICE std::int64_t locate(std::int64_t position) const {
    if (dims == 0) return position;
    if (is_narrow()) return locate_narrow(static_cast<std::uint32_t>(position));
    auto within = static_cast<std::uint64_t>(position);
    std::uint64_t row = run.divide(within);
    auto distance = static_cast<std::int64_t>(within);
    if (positions != nullptr) return distance + positions[row] * strides[0];
    if (dims > 1) {
      std::uint64_t plane = counts[0].divide(row);
      if (dims > 2) distance += static_cast<std::int64_t>(counts[1].divide(plane)) * strides[2];
      distance += static_cast<std::int64_t>(plane) * strides[1];
    }
    return distance + static_cast<std::int64_t>(row) * strides[0];
  }

  // Has a bit set wherever some distance or length inside the region has.
  [[nodiscard]] HALOCLINE_HOST_DEVICE std::uint64_t misalignment() const {
    return run.value | static_cast<std::uint64_t>(strides[0] | strides[1] | strides[2]);
  }
};

}  // namespace halocline::detail
