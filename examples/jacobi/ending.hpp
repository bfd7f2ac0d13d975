// How the loop of either method has ended.
#pragma once

#include <optional>

#include "jacobi/convergence.hpp"
#include "jacobi/residual.hpp"

namespace halocline::jacobi {

struct Ending {
  RunState state;
  int array = 0;                   ///< the one that holds the result
  std::optional<Quality> quality;  ///< if the loop has measured the result
  bool norm_is_met = false;
  bool stalled = false;      ///< rounding keeps the field from getting better
  bool interrupted = false;  ///< by SIGTERM
};

}  // namespace halocline::jacobi
