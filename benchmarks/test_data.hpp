// Data that differs with the sender, the place and the round, and the check that it arrived.
#pragma once

#include <halocline/core/buffer.hpp>

#include "by_hand/halo.hpp"
#include "job.hpp"

namespace halocline::bench {

/// Names one array of one rank in one round.
constexpr std::uint64_t data_seed(int round, int rank, int array) {
  return static_cast<std::uint64_t>(round) << 40U | static_cast<std::uint64_t>(rank) << 16U |
         static_cast<std::uint64_t>(array);
}

/// What fill_words() writes at `index`.
HALOCLINE_HOST_DEVICE inline std::uint64_t word_at(std::uint64_t seed, std::int64_t index) {
  constexpr std::uint64_t odd = 0x9e3779b97f4a7c15;
  const std::uint64_t mixed = ((seed + 1) * odd + static_cast<std::uint64_t>(index)) * odd;
  return mixed ^ mixed >> 32U;
}

void fill_words(const Job& job, Span<std::uint64_t> words, std::uint64_t seed);
/// Small whole numbers, whose sum is exact in any order.
void fill_summands(const Job& job, Span<double> values, int round);
/// Small whole numbers. The first is number `first` of its sequence.
void fill_reals(const Job& job, Span<float> values, std::uint64_t seed, std::size_t first);
/// A ghost in `box` gets the value of the cell that it mirrors.
void fill_cells(const Job& job, const Subdomain& domain, const Box<3>& box, int round);

/// Compares on the rank's own device.
class Checker {
 public:
  explicit Checker(const Job& job) : job_(job), wrong_(job.device, 1) {}

  void expect_words(Span<const std::uint64_t> words, std::uint64_t seed);
  void expect_sums(Span<const double> sums, int round);
  void expect_reals(Span<const float> values, std::uint64_t seed, std::size_t first);
  void expect_cells(const Subdomain& domain, const Box<3>& box, int round);
  void expect(bool right) { right_ = right_ && right; }

  /// Whether everything since the last call was as expected.
  [[nodiscard]] bool passed();

 private:
  Job job_;
  Buffer<int> wrong_;
  bool right_ = true;
};

/// Stands for an application's kernel: reads and writes every element once.
void sweep(const Job& job, Span<double> values);

}  // namespace halocline::bench
