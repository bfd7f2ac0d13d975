// Guesses a rank's next call from its earlier ones. Two ranks that have made the same calls make the same
// guess, so they need to tell each other only of the calls that it misses.
#pragma once

#include <array>
#include <cstdint>

namespace halocline::detail {

// Calls are numbers other than 0. A time loop repeats itself, so the guess is that the runs of equal calls
// repeat with some period. One of up to `longest_period` runs is learnt after it has been seen twice or so.
class CallPredictor {
 public:
  static constexpr std::uint64_t longest_period = 32;

  // The number of calls so far.
  [[nodiscard]] std::uint64_t position() const { return position_; }

  // Takes the next call, and returns what had been expected in its place: 0 for the first.
  std::uint32_t follow(std::uint32_t call) {
    const std::uint32_t expected = guess();
    ++position_;
    if (call != run(0).call) runs_[++newest_ % runs_.size()] = {call, 0};
    ++runs_[newest_ % runs_.size()].length;
    if (call != expected) find_period();
    return expected;
  }

 private:
  struct Run {
    std::uint32_t call = 0;
    std::uint32_t length = 0;
    friend bool operator==(const Run&, const Run&) = default;
  };

  [[nodiscard]] const Run& run(std::uint64_t back) const { return runs_[(newest_ - back) % runs_.size()]; }

  [[nodiscard]] std::uint32_t guess() const {
    return period_ != 0 && run(0) == run(period_) ? run(period_ - 1).call : run(0).call;
  }

  // Takes the shortest of the periods that explain the most runs before this one.
  [[gnu::noinline]] void find_period() {
    std::uint64_t most = 0;
    period_ = 0;
    for (std::uint64_t period = 2; period <= longest_period; ++period) {
      if (run(period).call != run(0).call || run(period).length < run(0).length) continue;
      std::uint64_t alike = 1;
      while (alike < longest_period && run(alike).call != 0 && run(alike) == run(alike + period)) ++alike;
      if (alike <= most) continue;
      most = alike;
      period_ = period;
    }
  }

  std::uint64_t position_ = 0;
  std::uint64_t newest_ = 0;
  std::uint64_t period_ = 0;  // 0: the newest run goes on
  std::array<Run, 2 * longest_period> runs_{};
};

}  // namespace halocline::detail
