// Time, for reports and deadlines.
#pragma once

#include <ctime>

namespace halocline::detail {

// The same clock in every process of a node.
inline double seconds_now() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  return static_cast<double>(now.tv_sec) + 1e-9 * static_cast<double>(now.tv_nsec);
}

// Measures a wait in a loop that reads it often. A long gap between two readings means that the scheduler had
// suspended the job, and does not count.
class RunningClock {
 public:
  static constexpr double longest_gap = 1;

  double seconds() {
    const double now = seconds_now();
    if (now - last_ < longest_gap) total_ += now - last_;
    last_ = now;
    return total_;
  }

 private:
  double last_ = seconds_now();
  double total_ = 0;
};

}  // namespace halocline::detail
