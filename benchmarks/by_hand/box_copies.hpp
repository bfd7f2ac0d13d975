// One kernel launch that copies many boxes of several fields: the pack or the unpack of a halo.
#pragma once

#include <halocline/core/stream.hpp>

#include <cstdint>
#include <vector>

namespace halocline::bench {

inline constexpr int max_fields = 4;
inline constexpr int max_boxes = 26;

/// Where a box starts in each field, and its strides in elements. Rows are contiguous.
struct BoxPlace {
  double* first[max_fields]{};
  std::int64_t plane_stride = 0;
  std::int64_t row_stride = 0;
};

struct BoxCopy {
  BoxPlace from;
  BoxPlace to;
  unsigned planes = 0;
  unsigned rows = 0;
  unsigned columns = 0;
};

/// It travels as the kernel's argument, which saves the kernel a trip to memory.
struct BoxTable {
  int boxes = 0;
  unsigned end_block[max_boxes]{};
  BoxCopy copies[max_boxes]{};
};

class BoxCopies {
 public:
  /// There are 1 or max_fields `fields`.
  BoxCopies(Device device, int fields, const std::vector<BoxCopy>& copies);
  void operator()(Stream stream) const;

 private:
  Device device_;
  int fields_;
  bool in_pairs_ = true;
  BoxTable table_;
};

}  // namespace halocline::bench
