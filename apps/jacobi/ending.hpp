// How the loop of either method has ended.
#pragma once

#include <optional>

#include "jacobi/convergence.hpp"

namespace jacobi {

struct Ending {
  RunState state;
  int array = 0;                   ///< the one that holds the result
  std::optional<Quality> quality;  ///< if the loop has measured the result
  bool interrupted = false;        ///< by a signal
  double seconds_measuring = 0;
};

}  // namespace jacobi
