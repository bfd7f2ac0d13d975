#include "by_hand/box_copies.hpp"

#include <algorithm>

namespace halocline::bench {
namespace {

constexpr unsigned box_threads = 256;

HALOCLINE_HOST_DEVICE std::int64_t row_offset(const BoxPlace& place, unsigned plane, unsigned row) {
  return plane * place.plane_stride + row * place.row_stride;
}

bool is_16_byte_aligned(const BoxPlace& place) {
  return place.plane_stride % 2 == 0 && place.row_stride % 2 == 0 &&
         std::all_of(place.first, place.first + max_fields,
                     [](const double* first) { return reinterpret_cast<std::uintptr_t>(first) % 16 == 0; });
}

void copy_on_host(const BoxCopy& copy, int field) {
  for (unsigned plane = 0; plane < copy.planes; ++plane) {
    for (unsigned row = 0; row < copy.rows; ++row) {
      const double* from = copy.from.first[field] + row_offset(copy.from, plane, row);
      double* to = copy.to.first[field] + row_offset(copy.to, plane, row);
      for (unsigned column = 0; column < copy.columns; ++column) to[column] = from[column];
    }
  }
}

#ifdef __CUDACC__
// A thread moves one word of every field, so that the fields share the index arithmetic and their loads
// are in flight together.
template <class Word, int fields>
__global__ void __launch_bounds__(box_threads) copy_boxes(const __grid_constant__ BoxTable table) {
  int box = 0;
#pragma unroll
  for (const unsigned end : table.end_block) box += blockIdx.x >= end;
  const BoxCopy& copy = table.copies[box];
  const unsigned word = (blockIdx.x - (box == 0 ? 0 : table.end_block[box - 1])) * box_threads + threadIdx.x;
  const unsigned words_in_row = std::is_same_v<Word, double2> ? copy.columns / 2 : copy.columns;
  const unsigned line = word / words_in_row;
  const unsigned plane = line / copy.rows;
  if (plane >= copy.planes) return;
  const unsigned column = word - line * words_in_row;
  const std::int64_t from = row_offset(copy.from, plane, line - plane * copy.rows);
  const std::int64_t to = row_offset(copy.to, plane, line - plane * copy.rows);
  Word values[fields];
#pragma unroll
  for (int f = 0; f < fields; ++f)
    values[f] = reinterpret_cast<const Word*>(copy.from.first[f] + from)[column];
#pragma unroll
  for (int f = 0; f < fields; ++f) reinterpret_cast<Word*>(copy.to.first[f] + to)[column] = values[f];
}
#endif

}  // namespace

BoxCopies::BoxCopies(Device device, int fields, const std::vector<BoxCopy>& copies)
    : device_(device), fields_(fields) {
  if (copies.empty() || copies.size() > max_boxes || (fields != 1 && fields != max_fields)) {
    detail::misuse("one launch cannot copy ", copies.size(), " boxes of ", fields, " fields");
  }
  for (const BoxCopy& copy : copies) {
    in_pairs_ =
        in_pairs_ && copy.columns % 2 == 0 && is_16_byte_aligned(copy.from) && is_16_byte_aligned(copy.to);
  }
  unsigned blocks = 0;
  for (const BoxCopy& copy : copies) {
    const unsigned words = copy.planes * copy.rows * copy.columns / (in_pairs_ ? 2 : 1);
    blocks += (words + box_threads - 1) / box_threads;
    table_.end_block[table_.boxes] = blocks;
    table_.copies[table_.boxes++] = copy;
  }
  std::fill(table_.end_block + table_.boxes, table_.end_block + max_boxes, blocks);
}

void BoxCopies::operator()([[maybe_unused]] Stream stream) const {
  if (!device_.is_gpu()) {
    for (int box = 0; box < table_.boxes; ++box) {
      for (int field = 0; field < fields_; ++field) copy_on_host(table_.copies[box], field);
    }
    return;
  }
#ifdef __CUDACC__
  const auto kernel = fields_ == 1
                          ? (in_pairs_ ? copy_boxes<double2, 1> : copy_boxes<double, 1>)
                          : (in_pairs_ ? copy_boxes<double2, max_fields> : copy_boxes<double, max_fields>);
  kernel<<<table_.end_block[max_boxes - 1], box_threads, 0, stream.get()>>>(table_);
  HALOCLINE_CUDA(cudaGetLastError());
#endif
}

}  // namespace halocline::bench
