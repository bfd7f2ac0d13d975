#include "gro.hpp"

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <charconv>
#include <cstdio>
#include <cstring>
#include <memory>
#include <optional>

#include "common/text.hpp"

namespace md {
namespace {

using common::cat;

constexpr std::size_t label_column = 5;
constexpr std::size_t first_number_column = 20;
constexpr std::size_t longest_line = 4096;
constexpr std::string_view blanks = " \t";

std::string_view trim(std::string_view text) {
  const auto first = text.find_first_not_of(blanks);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(blanks) - first + 1);
}

std::vector<std::string_view> words(std::string_view text) {
  std::vector<std::string_view> found;
  for (text = trim(text); !text.empty(); text = trim(text.substr(found.back().size()))) {
    found.push_back(text.substr(0, text.find_first_of(blanks)));
  }
  return found;
}

std::string excerpt(std::string_view text) {
  std::string shown(trim(text).substr(0, 50));
  std::replace_if(shown.begin(), shown.end(), [](char c) { return c < ' ' || c > '~'; }, '?');
  return "'" + shown + "'";
}

template <class T>
std::optional<T> to_number(std::string_view text) {
  text = trim(text);
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  if (text.empty()) return std::nullopt;
  T value{};
  const char* const first = &text.front();
  const auto [end, error] = std::from_chars(first, first + text.size(), value);
  if (error != std::errc{} || end != first + text.size() || !std::isfinite(value)) return std::nullopt;
  return value;
}

// Hands out lines that end in LF, CR LF or CR, and knows where it is.
class Lines {
 public:
  explicit Lines(const std::string& path) : path_(path), file_(std::fopen(path.c_str(), "rb")) {
    if (!file_) throw std::runtime_error(cat("cannot open ", path, ": ", std::strerror(errno)));
  }

  // `wanted` names the line for the message if the file has ended.
  template <class Describe>
  std::string_view next(const Describe& wanted) {
    ++number_;
    line_.clear();
    int c = getc_unlocked(file_.get());
    if (c == '\n' && last_ == '\r') c = getc_unlocked(file_.get());
    for (; c != EOF && c != '\n' && c != '\r'; c = getc_unlocked(file_.get())) {
      if (c == 0) fail("this is not plain text: the file is binary, compressed or UTF-16");
      if (line_.size() == longest_line) fail("the line is longer than ", longest_line, " characters");
      line_ += static_cast<char>(c);
    }
    last_ = c;
    if (std::ferror(file_.get()) != 0)
      throw std::runtime_error(cat("cannot read ", path_, ": ", std::strerror(errno)));
    if (c == EOF && line_.empty())
      fail(number_ == 1 ? "the file is empty" : "the file is truncated: it ends before " + wanted());
    return line_;
  }

  bool rest_is_blank() {
    int c = ' ';
    while (std::isspace(c) != 0) c = getc_unlocked(file_.get());
    return c == EOF;
  }

  bool unterminated() const { return last_ == EOF; }

  template <class... Pieces>
  [[noreturn]] void fail(const Pieces&... pieces) const {
    throw InputError(path_, number_, cat(pieces...));
  }

 private:
  struct Close {
    void operator()(std::FILE* file) const { std::fclose(file); }
  };
  std::string path_;
  std::unique_ptr<std::FILE, Close> file_;
  std::string line_;
  std::int64_t number_ = 0;
  int last_ = 0;
};

bool looks_like_box(std::string_view line) {
  const auto fields = words(line);
  return (fields.size() == 3 || fields.size() == 9) &&
         std::all_of(fields.begin(), fields.end(),
                     [](auto field) { return to_number<double>(field).has_value(); });
}

// As in GROMACS, the distance between decimal points on the first atom line is the width of every number.
std::size_t field_width(const Lines& lines, std::string_view line) {
  constexpr auto none = std::string_view::npos;
  const auto x = line.find('.', first_number_column);
  const auto y = x == none ? none : line.find('.', x + 1);
  const auto z = y == none ? none : line.find('.', y + 1);
  if (z == none && lines.unterminated()) lines.fail("the file is truncated in the middle of an atom line");
  if (z == none || y - x != z - y) {
    lines.fail("expected x, y and z with decimal points in equal columns from column 21, but found ",
               excerpt(line));
  }
  return y - x;
}

Vec3d read_vector(const Lines& lines, std::string_view line, std::size_t column, std::size_t width,
                  const char* what) {
  if (line.size() < column + 3 * width) {
    if (lines.unterminated()) lines.fail("the file is truncated in the middle of an atom line");
    lines.fail("the line has ", line.size(), " characters, but the ", what, " ends in column ",
               column + 3 * width);
  }
  Vec3d vector;
  for (int axis = 0; axis < 3; ++axis, column += width) {
    const auto field = line.substr(column, width);
    const auto value = to_number<double>(field);
    // Without its point, a field is the sign of shifted columns rather than a whole number.
    if (!value || field.find('.') == std::string_view::npos) {
      lines.fail("the ", what, " in columns ", column + 1, " to ", column + width, " is ", excerpt(field),
                 ", not a decimal number");
    }
    vector[axis] = *value;
  }
  return vector;
}

void read_atoms(Lines& lines, std::int64_t count, GroFrame& frame) {
  std::size_t width = 0;
  for (std::int64_t index = 0; index < count; ++index) {
    auto line = lines.next([&] { return cat("atom ", index + 1, " of ", count); });
    line = line.substr(0, line.find_last_not_of(blanks) + 1);
    const bool has_label = line.size() >= first_number_column &&
                           line.substr(0, first_number_column).find('.') == std::string_view::npos;
    if (!has_label && looks_like_box(line)) {
      lines.fail("the box comes after ", index, " atoms, but line 2 announces ", count);
    }
    if (index == 0) width = field_width(lines, line);
    GroAtom atom;
    atom.position = read_vector(lines, line, first_number_column, width, "position");
    // As in GROMACS, each atom may have a velocity or not, and one without is at rest.
    if (const std::size_t column = first_number_column + 3 * width; line.size() > column) {
      atom.velocity = read_vector(lines, line, column, width, "velocity");
      frame.has_velocities = true;
    }
    std::copy_n(line.begin() + label_column, atom.label.size(), atom.label.begin());
    frame.atoms.push_back(atom);
  }
}

std::size_t decimals_of(std::string_view number) {
  const auto point = number.find('.');
  return point == std::string_view::npos ? 0 : number.size() - point - 1;
}

Vec3d read_box(Lines& lines, std::int64_t count) {
  const auto line = lines.next([] { return std::string("the box line"); });
  const auto fields = words(line);
  // A cut inside the last length leaves a valid number; only its missing decimals give it away.
  constexpr std::size_t machine_written = 5;
  const bool cut = fields.size() == 3 && decimals_of(fields[1]) >= machine_written &&
                   decimals_of(fields[2]) < machine_written;
  if (lines.unterminated() && (cut || (fields.size() < 9 && fields.size() != 3))) {
    lines.fail("the file is truncated in the middle of its last line");
  }
  if (!looks_like_box(line)) {
    lines.fail("expected the box (3 or 9 numbers) after the ", count,
               " atoms that line 2 announces, but found ", excerpt(line));
  }
  Vec3d box;
  for (std::size_t index = 0; index < fields.size(); ++index) {
    const double value = to_number<double>(fields[index]).value_or(0);
    if (index >= 3 && value != 0) lines.fail("the box is triclinic; only rectangular boxes are supported");
    if (index >= 3) continue;
    if (value <= 0) lines.fail("the box length ", excerpt(fields[index]), " is not positive");
    box[static_cast<int>(index)] = value;
  }
  return box;
}

GroFrame read_frame(Lines& lines) {
  GroFrame frame;
  frame.title = lines.next([] { return std::string("the title"); });
  const auto line = lines.next([] { return std::string("the number of atoms"); });
  const auto count = to_number<std::int64_t>(line).value_or(0);
  if (count < 1) lines.fail("expected the number of atoms, 1 or more, but found ", excerpt(line));
  read_atoms(lines, count, frame);
  frame.box = read_box(lines, count);
  return frame;
}

// A value that is too long for its columns gives up decimals.
void append_vector(std::string& text, Vec3d vector, int width, int decimals) {
  for (int axis = 0; axis < 3; ++axis) {
    char field[32];
    for (int kept = decimals;
         std::snprintf(field, sizeof field, "%*.*f", width, kept, vector[axis]) != width;) {
      if (--kept == 0)
        throw std::runtime_error(cat("the value ", vector[axis], " does not fit the columns of a .gro file"));
    }
    text += field;
  }
}

}  // namespace

std::string_view GroAtom::residue() const { return trim({label.data(), 5}); }
std::string_view GroAtom::name() const { return trim({label.data() + 5, 5}); }

GroFrame read_gro(const std::string& path) {
  Lines lines(path);
  return read_frame(lines);
}

bool holds_one_frame(const std::string& path) {
  Lines lines(path);
  read_frame(lines);
  return lines.rest_is_blank();
}

std::string format_gro(const GroFrame& frame, int decimals) {
  constexpr std::size_t numbers_wrap_at = 100000;
  const int width = decimals + 5;
  std::string text = cat(frame.title, "\n", frame.atoms.size(), "\n");
  for (std::size_t index = 0; index < frame.atoms.size(); ++index) {
    const GroAtom& atom = frame.atoms[index];
    char start[32];
    std::snprintf(start, sizeof start, "%5zu%.10s%5zu", (index / 3 + 1) % numbers_wrap_at, atom.label.data(),
                  (index + 1) % numbers_wrap_at);
    text += start;
    append_vector(text, atom.position, width, decimals);
    if (frame.has_velocities) append_vector(text, atom.velocity, width, decimals + 1);
    text += '\n';
  }
  const int box_decimals = std::max(decimals, 5);
  append_vector(text, frame.box, box_decimals + 6, box_decimals);
  return text + '\n';
}

}  // namespace md
