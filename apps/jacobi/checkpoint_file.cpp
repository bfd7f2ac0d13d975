#include "jacobi/checkpoint_file.hpp"

#include <halocline/core/error.hpp>

#include <algorithm>
#include <cstddef>

#include "common/text.hpp"
#include "jacobi/checksum.hpp"
#include "jacobi/slabs.hpp"

namespace jacobi {
namespace {

using common::cat;
using common::File;

using Words = std::array<std::uint64_t, sizeof(CheckpointHeader) / 8>;

// Version 1 lacks the three words from here on: the ceiling of the norm, the level and the number of outputs.
constexpr int first_new_word = offsetof(CheckpointHeader, level) / 8 - 1;

std::int64_t header_bytes(const CheckpointHeader& header) {
  return header.version == 1 ? 224 : std::int64_t{sizeof header};
}

// Of the words before the last.
std::uint64_t checksum_of_header(const Words& words, std::int64_t bytes) {
  std::uint64_t sum = 0;
  for (std::int64_t i = 0; i + 1 < bytes / 8; ++i) sum += checksum_term(i, words[i]);
  return sum;
}

CheckpointHeader from_version_1(Words words) {
  std::shift_right(words.begin() + first_new_word, words.end(), 3);
  auto header = std::bit_cast<CheckpointHeader>(words);
  header.state.norm_ceiling = RunState{}.norm_ceiling;
  header.level = 0;
  header.outputs = 0;
  return header;
}

std::uint64_t checksum_of_lists(const CheckpointLists& lists) {
  std::int64_t position = std::ssize(lists.norms);
  std::uint64_t sum = checksum_of(lists.norms, {{}, {1, position}}, 0);
  for (const std::uint64_t output : lists.outputs) sum += checksum_term(position++, output);
  return sum;
}

// As Inputs reads a first guess from the file of --output: its rim counts as zero.
template <class T>
std::uint64_t checksum_as_output(std::vector<T> values, const hc::Box<2>& slab, const Problem& problem,
                                 const Scale& scale) {
  const hc::Box<2> interior = problem.interior();
  auto value = values.begin();
  for (std::int64_t y = slab.begin[0]; y < slab.end[0]; ++y) {
    for (std::int64_t x = slab.begin[1]; x < slab.end[1]; ++x, ++value)
      *value = interior.contains({y, x}) ? static_cast<T>(scale.from_array(*value)) : 0;
  }
  return checksum_of(values, slab, problem.nx);
}

std::int64_t start_of_norms(const CheckpointHeader& header) {
  const Identity& identity = header.identity;
  return header_bytes(header) +
         (identity.points[0] - 2 * identity.periodic) * identity.points[1] * identity.item_bytes;
}

// What the saved run had for an input that differs.
std::string difference_in(Input input, const Identity& saved, const Identity& own) {
  return cat(saved.inputs[input] == 0 ? "no "
             : own.inputs[input] == 0 ? ""
                                      : "other values in ",
             input_flags[input]);
}

// Apart from the first guess. Empty if there is none.
std::string difference(const Identity& saved, const Identity& own) {
  if (saved.periodic != own.periodic)
    return saved.periodic != 0 ? "--problem laplace-strip" : "--problem poisson";
  if (saved.multigrid != own.multigrid)
    return saved.multigrid != 0 ? "--method multigrid" : "--method jacobi";
  if (saved.item_bytes != own.item_bytes)
    return saved.item_bytes == 4 ? "--precision float" : "--precision double";
  if (saved.points != own.points) return cat("--nx ", saved.points[1], " --ny ", saved.points[0]);
  if (saved.sides != own.sides) return cat("--size ", saved.sides[1], " ", saved.sides[0]);
  for (const Input input : {rhs_input, boundary_input}) {
    if (saved.inputs[input] != own.inputs[input]) return difference_in(input, saved, own);
  }
  return "";
}

// A resumed run does not use the guess, so a new one would be dropped in silence.
void check_guess(const std::string& subject, const Identity& saved, const Identity& own,
                 const std::vector<std::uint64_t>& outputs) {
  const std::uint64_t guess = own.inputs[initial_input];
  if (guess == saved.inputs[initial_input] || std::ranges::count(outputs, guess) > 0) return;
  throw hc::Error(
      cat(subject, " is from a run with ", difference_in(initial_input, saved, own),
          ". To start afresh, remove the checkpoint or name another file. To go on from it, ",
          saved.inputs[initial_input] == 0 ? "leave --initial out" : "give that run's first guess",
          outputs.empty() ? "" : ", or pass an --output of that run as --initial"));
}

// Calls `move(offset, values, bytes)` for each piece of `slab` that is contiguous in the file, where the
// values begin at `start`.
template <class T, class Move>
void for_each_piece(std::int64_t start, const Problem& problem, const hc::Box<2>& slab,
                    std::vector<T>& values, Move move) {
  const std::int64_t rows = slab.extent(1) == problem.nx ? slab.extent(0) : 1;
  for (std::int64_t row = 0; row < slab.extent(0); row += rows) {
    const std::int64_t first = (slab.begin[0] + row) * problem.nx + slab.begin[1];
    move(start + first * problem.item_bytes, &values[row * slab.extent(1)],
         rows * slab.extent(1) * sizeof(T));
  }
}

}  // namespace

std::string damage_to(const std::string& path, const char* part) {
  return cat("the checkpoint ", path, " is damaged: the checksum of its ", part, " is wrong");
}

CheckpointHeader read_summary(const File& file, const Identity& identity, CheckpointLists& lists) {
  const CheckpointHeader known;
  Words words{};
  file.read(0, words.data(), std::min<std::size_t>(file.size(), sizeof words));
  auto header = std::bit_cast<CheckpointHeader>(words);
  if (header.magic != known.magic)
    throw hc::Error(
        cat(file.name(), " is not a checkpoint of halocline-jacobi: remove it, or name another file"));
  const std::string subject = "the checkpoint " + file.name();
  if (header.version < 1 || header.version > known.version)
    throw hc::Error(cat(subject, " has format version ", header.version,
                        ", but this release knows only 1 to ", known.version));
  if (file.size() < header_bytes(header))
    throw hc::Error(subject + " is truncated: it ends inside its header");
  if (header.version == 1) header = from_version_1(words);
  if (header.header_checksum != checksum_of_header(words, header_bytes(header)))
    throw hc::Error(damage_to(file.name(), "header"));
  if (const std::string other = difference(header.identity, identity); !other.empty())
    throw hc::Error(
        cat(subject, " is from a run with ", other,
            ": give the same, or name another file. To carry its field over, save that with --output "
            "and pass it as --initial"));

  const std::int64_t rest = file.size() - start_of_norms(header);
  const std::int64_t entries = header.norms + header.outputs;
  if (rest < 0 || rest % 8 != 0 || rest / 8 != entries)
    throw hc::Error(subject +
                    (rest < 0 || rest / 8 < entries ? " is truncated" : " is damaged: it is too long"));
  lists.norms.resize(header.norms);
  lists.outputs.resize(header.outputs);
  file.read(start_of_norms(header), lists.norms.data(), 8 * header.norms);
  file.read(start_of_norms(header) + 8 * header.norms, lists.outputs.data(), 8 * header.outputs);
  if (header.lists_checksum != checksum_of_lists(lists))
    throw hc::Error(damage_to(file.name(), "norms and outputs"));
  check_guess(subject, header.identity, identity, lists.outputs);
  return header;
}

void write_summary(const File& file, CheckpointHeader header, const CheckpointLists& lists) {
  header.norms = std::ssize(lists.norms);
  header.outputs = std::ssize(lists.outputs);
  header.lists_checksum = checksum_of_lists(lists);
  header.header_checksum = checksum_of_header(std::bit_cast<Words>(header), sizeof header);
  file.write(0, &header, sizeof header);
  file.write(start_of_norms(header), lists.norms.data(), 8 * header.norms);
  file.write(start_of_norms(header) + 8 * header.norms, lists.outputs.data(), 8 * header.outputs);
}

template <class T>
std::uint64_t read_values(const File& file, const CheckpointHeader& header, const Problem& problem,
                          Block<T>& block, hc::Stream stream) {
  std::uint64_t checksum = 0;
  for (const hc::Box<2>& slab : slabs_of(block.owned())) {
    std::vector<T> values(slab.size());
    for_each_piece(header_bytes(header), problem, slab, values, [&](auto... piece) { file.read(piece...); });
    checksum += checksum_of(values, slab, problem.nx);
    for (T& value : values)
      value = static_cast<T>(block.scale().converted(value, {header.unit, header.level}));
    block.upload(stream, 0, slab, values.data());
  }
  return checksum;
}

template <class T>
std::uint64_t write_values(const File& file, const Problem& problem, Block<T>& block, hc::Stream stream,
                           int array, std::uint64_t* as_output) {
  std::uint64_t checksum = 0;
  for (const hc::Box<2>& slab : slabs_of(block.owned())) {
    std::vector<T> values = block.download(stream, array, slab);
    for_each_piece(sizeof(CheckpointHeader), problem, slab, values,
                   [&](auto... piece) { file.write(piece...); });
    checksum += checksum_of(values, slab, problem.nx);
    if (as_output != nullptr)
      *as_output += checksum_as_output(std::move(values), slab, problem, block.scale());
  }
  return checksum;
}

template std::uint64_t read_values(const File&, const CheckpointHeader&, const Problem&, Block<float>&,
                                   hc::Stream);
template std::uint64_t read_values(const File&, const CheckpointHeader&, const Problem&, Block<double>&,
                                   hc::Stream);
template std::uint64_t write_values(const File&, const Problem&, Block<float>&, hc::Stream, int,
                                    std::uint64_t*);
template std::uint64_t write_values(const File&, const Problem&, Block<double>&, hc::Stream, int,
                                    std::uint64_t*);

}  // namespace jacobi
