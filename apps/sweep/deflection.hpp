// The deflection of light by a point mass, on a grid of masses by impact parameters.
#pragma once

#include <halocline/core/stream.hpp>

#include <cstdint>

namespace sweep {

// Evenly spaced values, both ends included.
struct Range {
  double first;
  double last;
  std::int64_t count;

  HALOCLINE_HOST_DEVICE double step() const {
    return count > 1 ? (last - first) / static_cast<double>(count - 1) : 0;
  }
};

struct Table {
  Range masses{1e30, 1e33, 10000};  // kg; the rows
  Range impacts{1e9, 1e12, 10000};  // m; the columns
};

// Fills whole rows, from `first_row` on, with 4GM / (c^2 b) in radians.
void compute_rows(halocline::Device device, halocline::Stream stream, const Table& table,
                  std::int64_t first_row, halocline::Span<double> angles);

}  // namespace sweep
