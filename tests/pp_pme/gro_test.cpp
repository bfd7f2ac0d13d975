#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <unistd.h>

#include <cstdio>
#include <functional>

#include "common/file.hpp"
#include "pp_pme/water_box.hpp"

namespace {

using Text = std::vector<std::string>;

const md::GroFrame& small() {
  static const md::GroFrame frame = md::read_gro(HALOCLINE_WATER "/small.gro");
  return frame;
}

Text lines_of(const md::GroFrame& frame, int decimals = 3) {
  Text lines(1);
  for (const char c : md::format_gro(frame, decimals)) {
    if (c == '\n') {
      lines.emplace_back();
    } else {
      lines.back() += c;
    }
  }
  lines.pop_back();
  return lines;
}

std::string joined(const Text& lines, const std::string& ending = "\n") {
  std::string text;
  for (const std::string& line : lines) text += line + ending;
  return text;
}

std::string each_atom(const std::function<void(std::string&, std::size_t)>& edit) {
  Text lines = lines_of(small());
  for (std::size_t atom = 0; atom < small().atoms.size(); ++atom) edit(lines[atom + 2], atom);
  return joined(lines);
}

std::string with_line(std::size_t number, const std::string& line) {
  Text lines = lines_of(small());
  lines.at(number - 1) = line;
  return joined(lines);
}

md::GroFrame load(const std::string& text) {
  struct Scratch {
    std::string path = "gro-test-" + std::to_string(getpid()) + ".gro";
    ~Scratch() { std::remove(path.c_str()); }
  } const scratch;
  common::write_file(scratch.path, text);
  md::GroFrame frame = md::read_gro(scratch.path);
  md::prepare_water(frame, scratch.path);
  return frame;
}

void expect_small(const std::string& text) {
  const md::GroFrame frame = load(text);
  REQUIRE(frame.atoms.size() == 1530);
  REQUIRE(length(frame.box - md::Vec3d{2.5, 2.5, 2.5}) == 0);
  double worst = 0;
  for (std::size_t atom = 0; atom < frame.atoms.size(); ++atom) {
    // One image serves the whole molecule.
    const std::size_t oxygen = atom - atom % 3;
    const md::Vec3d image = md::image_of(
        frame.atoms[oxygen].position - small().atoms[oxygen].position + 0.5 * frame.box, frame.box);
    worst = std::max(worst, length(frame.atoms[atom].position - image - small().atoms[atom].position));
  }
  REQUIRE(worst < 1e-12);
}

void expect_refused(const std::string& text, int line, const std::string& cause) {
  using Catch::Matchers::ContainsSubstring;
  REQUIRE_THROWS_WITH(load(text),
                      ContainsSubstring(".gro:" + std::to_string(line) + ": ") && ContainsSubstring(cause));
}

}  // namespace

TEST_CASE("a .gro file is read by columns, and written as GROMACS writes it") {
  const md::GroAtom& atom = small().atoms[1];
  REQUIRE(atom.residue() == "SOL");
  REQUIRE(atom.name() == "HW1");
  REQUIRE(length(atom.position - md::Vec3d{0.596, 0.550, 0.503}) == 0);
  REQUIRE(length(atom.velocity - md::Vec3d{-1.0353, 1.6669, 0.7404}) == 0);
  REQUIRE(lines_of(small())[3] == "    1SOL    HW1    2   0.596   0.550   0.503 -1.0353  1.6669  0.7404");
}

TEST_CASE("line endings, padding and further frames change nothing") {
  const std::string plain = joined(lines_of(small()));
  expect_small(joined(lines_of(small()), "\r\n"));
  expect_small(joined(lines_of(small()), "\r"));
  expect_small(joined(lines_of(small()), "  \n"));
  expect_small(plain.substr(0, plain.size() - 1));
  expect_small(plain + plain);
  expect_small("\xEF\xBB\xBF" + plain + "\n\n");
  expect_small(with_line(1, ""));
  expect_small(with_line(1533, "2.5\t2.5 25e-1 0 0 0.0 -0.0 0 0"));
}

TEST_CASE("other spellings of the atom lines change nothing") {
  expect_small(joined(lines_of(small(), 5)));
  expect_small(each_atom([](std::string& line, std::size_t) { line.resize(44); }));
  expect_small(
      each_atom([](std::string& line, std::size_t) { line.replace(0, 5, "99999").replace(15, 5, "99999"); }));
  expect_small(each_atom([](std::string& line, std::size_t atom) {
    line.replace(5, 10, std::array{"TIP3   OH2", "TIP3    H1", "TIP3    H2"}[atom % 3]);
  }));
  expect_small(each_atom([](std::string& line, std::size_t) {
    for (std::size_t at = 0; (at = line.find(" 0.")) != std::string::npos;) line.replace(at, 3, "  .");
    for (std::size_t at = 0; (at = line.find("-0.")) != std::string::npos;) line.replace(at, 3, " -.");
  }));
}

TEST_CASE("atoms without a velocity are at rest if any other atom has one") {
  for (const bool first_moves : {true, false}) {
    const auto moves = [&](std::size_t atom) { return (atom < 300) == first_moves; };
    const md::GroFrame frame = load(each_atom([&](std::string& line, std::size_t atom) {
      if (!moves(atom)) line = line.substr(0, 44) + std::string(atom % 30, ' ');
    }));
    const md::WaterBox water(frame, {1, 1, 1}, 300, 1);
    for (std::size_t atom = 0; atom < small().atoms.size(); ++atom) {
      const md::Vec3d found = water.velocity(static_cast<std::int64_t>(atom / 3))[static_cast<int>(atom % 3)];
      CAPTURE(first_moves, atom);
      REQUIRE(length(found - (moves(atom) ? small().atoms[atom].velocity : md::Vec3d{})) == 0);
    }
  }
}

TEST_CASE("atoms in other images come back as whole molecules") {
  md::GroFrame frame = small();
  for (std::size_t atom = 0; atom < frame.atoms.size(); ++atom) {
    const auto boxes = static_cast<double>(atom * 7 % 101) - 50;
    frame.atoms[atom].position += 2.5 * md::Vec3d{boxes, -boxes, static_cast<double>(atom % 2)};
  }
  expect_small(joined(lines_of(frame)));
}

TEST_CASE("a file cut anywhere is refused") {
  md::GroFrame frame = small();
  frame.atoms.resize(3);
  const std::string text = joined(lines_of(frame));
  for (std::size_t size = 0; size + 1 < text.size(); ++size) {
    CAPTURE(size);
    REQUIRE_THROWS_AS(load(text.substr(0, size)), md::InputError);
  }
  expect_refused(text.substr(0, text.size() - 60), 5, "truncated");
  expect_refused(text.substr(0, text.size() - 6), 6, "truncated");
}

TEST_CASE("a bad .gro file is refused with the line and the cause") {
  expect_refused("", 1, "empty");
  expect_refused(std::string("S\0P\0C\0", 6), 1, "UTF-16");
  expect_refused(with_line(2, "many"), 2, "number of atoms");
  expect_refused(with_line(2, "1527"), 1530, "expected the box");
  expect_refused(with_line(2, "999999999999"), 1533, "after 1530 atoms");
  expect_refused(with_line(3, "1 SOL OW 1 0.620 0.574 0.409"), 3, "columns");
  expect_refused(with_line(4, "    1SOL    HW1    2   0.596     nan   0.503 -1.0353  1.6669  0.7404"), 4,
                 "'nan'");
  expect_refused(with_line(4, "    1SOL    HW1    2   0.596   0.550   0.503 -1.0353  1.6669"), 4, "velocity");
  expect_refused(with_line(4, "    1SOL    HW1    2   0.596   0.550   0.903 -1.0353  1.6669  0.7404"), 4,
                 "from its oxygen");
  expect_refused(with_line(6, "    2NA      NA    4   0.596   0.550   0.503 -1.0353  1.6669  0.7404"), 6,
                 "'NA'");
  expect_refused(with_line(6, "    1SOL     MW    4   0.596   0.550   0.503 -1.0353  1.6669  0.7404"), 6,
                 "four- or five-site");
  expect_refused(with_line(1533, "2.5 2.5 1.8 0 0 0 0 1.25 1.25"), 1533, "triclinic");
  expect_refused(with_line(1533, "2.5 0 2.5"), 1533, "not positive");
}
