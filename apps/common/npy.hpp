// NumPy's .npy files, read and written in pieces, so that no process needs the whole array.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "common/file.hpp"

namespace common {

using Shape = std::vector<std::int64_t>;

/// As Python prints it: "(3, 4)".
std::string shape_text(const Shape& shape);

/// A rectangle of a two-dimensional array.
struct Slab {
  std::int64_t row = 0;
  std::int64_t column = 0;
  std::int64_t rows = 0;
  std::int64_t columns = 0;
};

/// Reads real numbers, integers and booleans of any size and byte order, in C or Fortran order.
class NpyReader {
 public:
  /// Checks the header, and that the file is as long as the header says.
  explicit NpyReader(const std::string& path);

  [[nodiscard]] const Shape& shape() const { return shape_; }
  /// The values of `slab`, row by row. The array must have two dimensions.
  /// Throws if the file has been changed since the constructor.
  [[nodiscard]] std::vector<double> read(const Slab& slab) const;

 private:
  void parse_header(const std::string& header);
  [[noreturn]] void reject(const std::string& cause) const;

  File file_;
  Shape shape_;
  std::int64_t data_offset_ = 0;
  std::int64_t item_bytes_ = 0;
  double (*decode_)(const char*) = nullptr;
  bool swapped_ = false;
  bool fortran_order_ = false;
};

/// What precedes the values of a C-order array of floats (`item_bytes` 4) or doubles (8).
std::string npy_header(const Shape& shape, std::size_t item_bytes);

/// Writes a small array in one go, whole or not at all.
void write_npy(const std::string& path, const Shape& shape, std::span<const double> values);
void write_npy(const std::string& path, const Shape& shape, std::span<const float> values);

/// Writes the values of `slab`, given row by row, to their place in a file that starts with
/// npy_header(shape, sizeof(T)). Several processes may write different slabs of one file.
template <class T>
void write_npy_slab(const File& file, const Shape& shape, const Slab& slab, const T* values) {
  const auto start = static_cast<std::int64_t>(npy_header(shape, sizeof(T)).size());
  const std::int64_t rows_at_once = slab.columns == shape[1] ? slab.rows : 1;
  for (std::int64_t row = 0; row < slab.rows; row += rows_at_once) {
    const std::int64_t first = (slab.row + row) * shape[1] + slab.column;
    file.write(start + first * std::int64_t{sizeof(T)}, values + row * slab.columns,
               static_cast<std::size_t>(rows_at_once * slab.columns) * sizeof(T));
  }
}

}  // namespace common
