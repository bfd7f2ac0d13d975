// A sum, minimum or maximum over the cells of Halo::update.
#pragma once

#include <halocline/core/element_type.hpp>
#include <halocline/core/per_rank.hpp>
#include <halocline/core/settings.hpp>

namespace halocline {

/// Combines the last value that the function returns, over the cells that a rank owns. An AllReduce then
/// makes that the whole grid's. On one kind of device, a sum has the same bits in every run and on every
/// transport.
template <Reducible T>
  requires std::is_arithmetic_v<T>
struct Reduction {
  Op op = Op::sum;             ///< With `min` and `max`, a NaN in any cell makes the result NaN.
  PerRank<Span<T>> results{};  ///< On each rank's device. The first element is replaced, in stream order.
};

}  // namespace halocline
