// Filling and checking where the data lies, for tests that are too long or too large to do it on the host.
#pragma once

#include <halocline/core/buffer.hpp>

#include <cstdint>

namespace testing {

// One message of a long run. Its contents depend on the sender and on a step counter that lives with it.
struct Lane {
  std::uint32_t* out = nullptr;
  std::int64_t out_count = 0;
  const std::uint32_t* in = nullptr;
  std::int64_t in_count = 0;
  int sender = 0;
};

struct Lanes {
  Lane lanes[3];
  int rank = 0;
  std::uint32_t* steps = nullptr;  // one for each of `threads`
  std::uint32_t* wrong = nullptr;  // likewise
  std::int64_t threads = 0;
};

// Counts the wrong words of the last exchange, if there was one, and fills in the next. Now and then it
// dawdles.
void advance(halocline::Device device, halocline::Stream stream, const Lanes& lanes);

// On the current GPU, a kernel whose blocks each need a multiprocessor to themselves.
void take_whole_multiprocessors(halocline::Stream stream);

}  // namespace testing
