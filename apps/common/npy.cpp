#include "common/npy.hpp"

#include <halocline/core/error.hpp>

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstring>

#include "common/text.hpp"

namespace common {
namespace {

constexpr std::string_view magic = "\x93NUMPY";
constexpr char native_order = std::endian::native == std::endian::little ? '<' : '>';

template <class T>
double decode(const char* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof value);
  return static_cast<double>(value);
}

double decode_half(const char* bytes) {
  const auto bits = static_cast<int>(decode<std::uint16_t>(bytes));
  const int exponent = (bits >> 10) & 31;
  const int fraction = bits & 1023;
  double size = exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(fraction + 1024, exponent - 25);
  if (exponent == 31) size = fraction == 0 ? HUGE_VAL : std::nan("");
  return bits >= 0x8000 ? -size : size;
}

// NumPy takes any byte but 0 for True, and saves the byte as it is.
double decode_bool(const char* bytes) { return *bytes == 0 ? 0 : 1; }

struct ItemType {
  std::string_view code;
  std::int64_t bytes;
  double (*decode)(const char*);
};

constexpr ItemType item_types[] = {
    {"f2", 2, decode_half},           {"f4", 4, decode<float>},
    {"f8", 8, decode<double>},        {sizeof(long double) == 16 ? "f16" : "f8", 16, decode<long double>},
    {"i1", 1, decode<std::int8_t>},   {"i2", 2, decode<std::int16_t>},
    {"i4", 4, decode<std::int32_t>},  {"i8", 8, decode<std::int64_t>},
    {"u1", 1, decode<std::uint8_t>},  {"u2", 2, decode<std::uint16_t>},
    {"u4", 4, decode<std::uint32_t>}, {"u8", 8, decode<std::uint64_t>},
    {"b1", 1, decode_bool},
};

std::string_view skip(std::string_view text, std::string_view characters) {
  return text.substr(std::min(text.find_first_not_of(characters), text.size()));
}

// The rest of the header from the value of `key` on; empty if the key is missing.
std::string_view value_of(std::string_view header, std::string_view key) {
  const std::size_t at = header.find(key);
  return at == std::string_view::npos ? "" : skip(skip(header.substr(at + key.size()), "'\""), ": ");
}

template <class T>
void write_whole(const std::string& path, const Shape& shape, std::span<const T> values) {
  std::string contents = npy_header(shape, sizeof(T));
  contents.append(reinterpret_cast<const char*>(values.data()), values.size_bytes());
  write_file(path, contents);
}

}  // namespace

std::string shape_text(const Shape& shape) { return cat("(", join(shape), shape.size() == 1 ? ",)" : ")"); }

NpyReader::NpyReader(const std::string& path) : file_(path, File::Mode::read) {
  std::string start(static_cast<std::size_t>(std::min<std::int64_t>(file_.size(), 12)), '\0');
  file_.read(0, start.data(), start.size());
  if (start.empty()) reject("is empty");
  if (start.starts_with("PK")) reject("is a .npz archive; save the array alone, with numpy.save");
  if (!start.starts_with(magic)) reject("is not a .npy file; write it with numpy.save");
  if (start.size() < 12) reject("is truncated: it ends inside its header");
  const int version = static_cast<unsigned char>(start[6]);
  if (version < 1 || version > 3) reject(cat("has .npy format version ", version, "; 1 to 3 are known"));

  const int length_bytes = version == 1 ? 2 : 4;
  std::int64_t length = 0;
  for (int i = length_bytes - 1; i >= 0; --i)
    length = length * 256 + static_cast<unsigned char>(start[8 + i]);
  data_offset_ = 8 + length_bytes + length;
  if (data_offset_ > file_.size()) reject("is truncated: it ends inside its header");
  if (length > (1 << 20)) reject("has a damaged header");
  std::string header(static_cast<std::size_t>(length), '\0');
  file_.read(8 + length_bytes, header.data(), header.size());
  parse_header(header);

  std::int64_t bytes = item_bytes_;
  for (const std::int64_t extent : shape_) {
    if (__builtin_mul_overflow(bytes, extent, &bytes)) reject("has a damaged header: its shape is too large");
  }
  const std::int64_t present = file_.size() - data_offset_;
  if (present != bytes) {
    reject(cat(present < bytes ? "is truncated" : "holds more than one array, or is damaged", ": the shape ",
               shape_text(shape_), " needs ", bytes, " bytes of data, and there are ", present));
  }
}

void NpyReader::parse_header(const std::string& header) {
  const std::string_view type = value_of(header, "descr");
  const std::string_view order = value_of(header, "fortran_order");
  std::string_view extents = value_of(header, "shape");
  fortran_order_ = order.starts_with("True");
  if (type.starts_with('[')) reject("holds records; save one plain array of real numbers");
  if (type.size() < 4 || !extents.starts_with('(') || !(fortran_order_ || order.starts_with("False"))) {
    reject("has a damaged header");
  }

  const std::string_view name = type.substr(1, type.find(type[0], 1) - 1);
  const auto* found = std::ranges::find(item_types, skip(name, "<>|="), &ItemType::code);
  if (found == std::end(item_types)) {
    reject(cat("holds values of type '", name.substr(0, 16), "'; it must hold real numbers or integers"));
  }
  item_bytes_ = found->bytes;
  decode_ = found->decode;
  swapped_ = (name[0] == '<' || name[0] == '>') && name[0] != native_order;

  // Python 2 wrote an L after each extent.
  for (extents = skip(extents.substr(1), " "); !extents.starts_with(')'); extents = skip(extents, "L, ")) {
    std::int64_t extent = 0;
    const auto [end, error] = std::from_chars(extents.data(), extents.data() + extents.size(), extent);
    if (error != std::errc() || extent < 0) reject("has a damaged header");
    shape_.push_back(extent);
    extents.remove_prefix(static_cast<std::size_t>(end - extents.data()));
  }
}

std::vector<double> NpyReader::read(const Slab& slab) const {
  if (shape_.size() != 2 || slab.row < 0 || slab.column < 0 || slab.row + slab.rows > shape_[0] ||
      slab.column + slab.columns > shape_[1]) {
    reject(cat("has the shape ", shape_text(shape_), ", which does not contain the part asked for"));
  }
  // A line is contiguous in the file: a row in C order, a column in Fortran order.
  const Slab stored = fortran_order_ ? Slab{slab.column, slab.row, slab.columns, slab.rows} : slab;
  const std::int64_t line_length = shape_[fortran_order_ ? 0 : 1];
  std::vector<double> values(static_cast<std::size_t>(slab.rows * slab.columns));
  std::vector<char> line(static_cast<std::size_t>(stored.columns * item_bytes_));
  for (std::int64_t i = 0; i < stored.rows; ++i) {
    const std::int64_t first = (stored.row + i) * line_length + stored.column;
    file_.read(data_offset_ + first * item_bytes_, line.data(), line.size());
    for (std::int64_t j = 0; j < stored.columns; ++j) {
      char* item = line.data() + j * item_bytes_;
      if (swapped_) std::reverse(item, item + item_bytes_);
      values[fortran_order_ ? j * slab.columns + i : i * slab.columns + j] = decode_(item);
    }
  }
  file_.check_unchanged();
  return values;
}

void NpyReader::reject(const std::string& cause) const {
  throw halocline::Error(cat(file_.name(), " ", cause));
}

std::string npy_header(const Shape& shape, std::size_t item_bytes) {
  std::string text = cat("{'descr': '", std::string(1, native_order), "f", item_bytes,
                         "', 'fortran_order': False, 'shape': ", shape_text(shape), ", }");
  // The format wants the values to start at a multiple of 64 bytes.
  text.append(63 - (10 + text.size()) % 64, ' ');
  text += '\n';
  std::string header(magic);
  header += {'\1', '\0', static_cast<char>(text.size() % 256), static_cast<char>(text.size() / 256)};
  return header + text;
}

void write_npy(const std::string& path, const Shape& shape, std::span<const double> values) {
  write_whole(path, shape, values);
}

void write_npy(const std::string& path, const Shape& shape, std::span<const float> values) {
  write_whole(path, shape, values);
}

}  // namespace common
