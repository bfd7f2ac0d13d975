// The format of a checkpoint, which README.md describes: a header, the grid's values and two lists.
#pragma once

#include <array>
#include <bit>
#include <vector>

#include "common/file.hpp"
#include "jacobi/block.hpp"
#include "jacobi/convergence.hpp"
#include "jacobi/inputs.hpp"

namespace jacobi {

/// What is solved, and how. A checkpoint serves only a run that has the same, except that an output of
/// the saved run may stand for its first guess.
struct Identity {
  std::int64_t periodic = 0;
  std::int64_t multigrid = 0;
  std::int64_t item_bytes = 0;
  std::array<std::int64_t, 2> points{};
  std::array<double, 2> sides{};
  std::array<std::uint64_t, input_count> inputs{};
};

struct CheckpointHeader {
  std::array<char, 16> magic{'H', 'A', 'L', 'O', 'C', 'L', 'I', 'N', 'E', '-', 'J', 'A', 'C', 'O', 'B', 'I'};
  std::int64_t version = 2;
  Identity identity;
  double unit = 1;
  RunState state;
  double level = 0;
  std::int64_t outputs = 0;
  std::int64_t norms = 0;
  std::uint64_t values_checksum = 0;
  std::uint64_t lists_checksum = 0;
  std::uint64_t header_checksum = 0;  ///< of the words before it
};
static_assert(sizeof(CheckpointHeader) == 248 && std::endian::native == std::endian::little,
              "this is version 2");

/// What follows the values.
struct CheckpointLists {
  std::vector<double> norms;
  /// For each output that the run has written or is about to, the checksum that it has as --initial.
  std::vector<std::uint64_t> outputs;
};

/// Returns the header, and fills `lists`. Throws if the file is damaged, or is not for `identity`.
CheckpointHeader read_summary(const common::File& file, const Identity& identity, CheckpointLists& lists);
/// Completes `header`, and writes it and the lists.
void write_summary(const common::File& file, CheckpointHeader header, const CheckpointLists& lists);

/// Reads the block's values into array 0, in the block's scale, and returns their checksum.
template <class T>
std::uint64_t read_values(const common::File& file, const CheckpointHeader& header, const Problem& problem,
                          Block<T>& block, hc::Stream stream);
/// Writes the block's values of `array`, and returns their checksum. Adds to `as_output`, unless it is null,
/// the block's part of an entry of CheckpointLists::outputs.
template <class T>
std::uint64_t write_values(const common::File& file, const Problem& problem, Block<T>& block,
                           hc::Stream stream, int array, std::uint64_t* as_output);

/// The message for a file whose `part` has the wrong checksum.
std::string damage_to(const std::string& path, const char* part);

}  // namespace jacobi
