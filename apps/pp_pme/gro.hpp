// GROMACS .gro coordinate files.
#pragma once

#include "vec.hpp"

#include <array>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace md {

// The residue name and the atom name, five columns each, padded as in the file.
using GroLabel = std::array<char, 10>;

struct GroAtom {
  GroLabel label{};
  Vec3d position;
  Vec3d velocity;

  std::string_view residue() const;
  std::string_view name() const;
};

struct GroFrame {
  std::string title;
  std::vector<GroAtom> atoms;
  Vec3d box;
  bool has_velocities = false;  // whether any atom has one; the others have zero

  static std::int64_t line_of(std::size_t atom) { return static_cast<std::int64_t>(atom) + 3; }
  std::int64_t box_line() const { return line_of(atoms.size()); }
};

// Reads "PATH:LINE: cause".
class InputError : public std::runtime_error {
 public:
  InputError(const std::string& path, std::int64_t line, const std::string& cause)
      : std::runtime_error(path + ":" + std::to_string(line) + ": " + cause) {}
};

// The first frame of a file. Triclinic boxes are refused.
GroFrame read_gro(const std::string& path);

// Whether only blank lines follow the first frame. Throws as read_gro does.
bool holds_one_frame(const std::string& path);

// Positions get `decimals` decimals and velocities one more. Every three atoms are numbered as one residue.
std::string format_gro(const GroFrame& frame, int decimals);

}  // namespace md
