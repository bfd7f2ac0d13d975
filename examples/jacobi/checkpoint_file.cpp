#include "jacobi/checkpoint_file.hpp"

#include <halocline/core/error.hpp>

#include "common/text.hpp"
#include "jacobi/checksum.hpp"
#include "jacobi/slabs.hpp"

namespace halocline::jacobi {
namespace {

using examples::cat;
using examples::File;

constexpr std::int64_t header_bytes = sizeof(CheckpointHeader);

std::uint64_t checksum_of_header(const CheckpointHeader& header) {
  const auto words = std::bit_cast<std::array<std::uint64_t, header_bytes / 8>>(header);
  std::uint64_t sum = 0;
  for (std::int64_t i = 0; i + 1 < std::ssize(words); ++i) sum += checksum_term(i, words[i]);
  return sum;
}

std::uint64_t checksum_of_norms(const std::vector<double>& norms) {
  return checksum_of(norms, {{}, {1, std::ssize(norms)}}, 0);
}

std::int64_t start_of_norms(const Identity& identity) {
  return header_bytes +
         (identity.points[0] - 2 * identity.periodic) * identity.points[1] * identity.item_bytes;
}

// Empty if there is none.
std::string difference(const Identity& saved, const Identity& own) {
  if (saved.periodic != own.periodic)
    return saved.periodic != 0 ? "--problem laplace-strip" : "--problem poisson";
  if (saved.multigrid != own.multigrid)
    return saved.multigrid != 0 ? "--method multigrid" : "--method jacobi";
  if (saved.item_bytes != own.item_bytes)
    return saved.item_bytes == 4 ? "--precision float" : "--precision double";
  if (saved.points != own.points) return cat("--nx ", saved.points[1], " --ny ", saved.points[0]);
  if (saved.sides != own.sides) return cat("--size ", saved.sides[1], " ", saved.sides[0]);
  for (std::size_t input = 0; input < input_count; ++input) {
    if (saved.inputs[input] != own.inputs[input])
      return cat(saved.inputs[input] == 0 ? "no "
                 : own.inputs[input] == 0 ? ""
                                          : "other values in ",
                 input_flags[input]);
  }
  return saved.unit != own.unit ? "another scale" : "";
}

// Calls `move(offset, values, bytes)` for each piece of `slab` that is contiguous in the file.
template <class T, class Move>
void for_each_piece(const Problem& problem, const Box<2>& slab, std::vector<T>& values, Move move) {
  const std::int64_t rows = slab.extent(1) == problem.nx ? slab.extent(0) : 1;
  for (std::int64_t row = 0; row < slab.extent(0); row += rows) {
    const std::int64_t first = (slab.begin[0] + row) * problem.nx + slab.begin[1];
    move(header_bytes + first * problem.item_bytes, &values[row * slab.extent(1)],
         rows * slab.extent(1) * sizeof(T));
  }
}

}  // namespace

std::string damage_to(const std::string& path, const char* part) {
  return cat("the checkpoint ", path, " is damaged: the checksum of its ", part, " is wrong");
}

CheckpointHeader read_summary(const File& file, const Identity& identity, std::vector<double>& norms) {
  const CheckpointHeader known;
  CheckpointHeader header{.magic = {}, .identity = {}, .state = {}};
  file.read(0, &header, std::min(file.size(), header_bytes));
  if (header.magic != known.magic)
    throw Error(
        cat(file.name(), " is not a checkpoint of halocline-jacobi: remove it, or name another file"));
  const std::string subject = "the checkpoint " + file.name();
  if (header.version != known.version)
    throw Error(cat(subject, " has format version ", header.version, ", but this release knows only ",
                    known.version));
  if (file.size() < header_bytes) throw Error(subject + " is truncated: it ends inside its header");
  if (header.header_checksum != checksum_of_header(header)) throw Error(damage_to(file.name(), "header"));
  if (const std::string other = difference(header.identity, identity); !other.empty())
    throw Error(cat(subject, " is from a run with ", other,
                    ": give the same, or name another file. To carry its field over, save that with --output "
                    "and pass it as --initial"));

  const std::int64_t rest = file.size() - start_of_norms(identity);
  if (rest < 0 || rest % 8 != 0 || rest / 8 != header.norms)
    throw Error(subject +
                (rest < 0 || rest / 8 < header.norms ? " is truncated" : " is damaged: it is too long"));
  norms.resize(header.norms);
  file.read(start_of_norms(identity), norms.data(), rest);
  if (header.norms_checksum != checksum_of_norms(norms)) throw Error(damage_to(file.name(), "norms"));
  return header;
}

void write_summary(const File& file, CheckpointHeader header, const std::vector<double>& norms) {
  header.norms = std::ssize(norms);
  header.norms_checksum = checksum_of_norms(norms);
  header.header_checksum = checksum_of_header(header);
  file.write(0, &header, sizeof header);
  file.write(start_of_norms(header.identity), norms.data(), norms.size() * sizeof(double));
}

template <class T>
std::uint64_t read_values(const File& file, const Problem& problem, Block<T>& block, Stream stream) {
  std::uint64_t checksum = 0;
  for (const Box<2>& slab : slabs_of(block.owned())) {
    std::vector<T> values(slab.size());
    for_each_piece(problem, slab, values, [&](auto... piece) { file.read(piece...); });
    block.upload(stream, 0, slab, values.data());
    checksum += checksum_of(values, slab, problem.nx);
  }
  return checksum;
}

template <class T>
std::uint64_t write_values(const File& file, const Problem& problem, Block<T>& block, Stream stream,
                           int array) {
  std::uint64_t checksum = 0;
  for (const Box<2>& slab : slabs_of(block.owned())) {
    std::vector<T> values = block.download(stream, array, slab);
    for_each_piece(problem, slab, values, [&](auto... piece) { file.write(piece...); });
    checksum += checksum_of(values, slab, problem.nx);
  }
  return checksum;
}

template std::uint64_t read_values(const File&, const Problem&, Block<float>&, Stream);
template std::uint64_t read_values(const File&, const Problem&, Block<double>&, Stream);
template std::uint64_t write_values(const File&, const Problem&, Block<float>&, Stream, int);
template std::uint64_t write_values(const File&, const Problem&, Block<double>&, Stream, int);

}  // namespace halocline::jacobi
