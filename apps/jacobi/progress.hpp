// The progress line on standard error.
#pragma once

#include <unistd.h>

#include <chrono>
#include <cstdint>
#include <cstdio>

#include "jacobi/convergence.hpp"

namespace jacobi {

/// On a terminal it rewrites one line; in a log, and under most launchers, it adds a line now and then.
class Progress {
 public:
  Progress(bool shown, std::int64_t iterations) : shown_(shown), iterations_(iterations) {}

  void show(const Sample& sample) {
    using namespace std::chrono_literals;
    const Clock::time_point now = Clock::now();
    if (!shown_ || now - last_ < (terminal_ ? 100ms : 2000ms)) return;
    last_ = now;
    print(sample, terminal_ ? '\r' : '\n');
  }

  void finish(const Sample& sample) const {
    if (shown_) print(sample, '\n');
  }

 private:
  using Clock = std::chrono::steady_clock;

  void print(const Sample& sample, char end) const {
    std::fprintf(stderr, "iteration %lld of %lld: norm %.6e%c", static_cast<long long>(sample.iteration),
                 static_cast<long long>(iterations_), sample.norm, end);
  }

  bool shown_;
  bool terminal_ = isatty(STDERR_FILENO) != 0;
  std::int64_t iterations_;
  Clock::time_point last_ = Clock::now();
};

}  // namespace jacobi
