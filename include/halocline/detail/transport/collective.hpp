// A collective, for transports that have one of their own.
#pragma once

#include <halocline/core/element_type.hpp>
#include <halocline/core/settings.hpp>

namespace halocline::detail {

// A reduction of array 0 into array 1, or a broadcast of array 0, over all ranks.
struct Collective {
  enum class Kind { all_reduce, broadcast };
  Kind kind = Kind::all_reduce;
  std::int64_t bytes = 0;
  Scalar scalar = Scalar::none;
  int root = 0;
  Op op = Op::sum;
};

}  // namespace halocline::detail
