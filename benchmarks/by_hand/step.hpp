// Time steps written as plain kernels. On a GPU, a block's planes must be squares whose side is a multiple
// of 32.
#pragma once

#include "by_hand/halo.hpp"
#include "by_hand/stencil.hpp"

namespace halocline::bench {

/// Computes the owned cells of `to` from `from`: one field of width 1, or four of width 2.
void plain_step(const Job& job, Stream stream, const Subdomain& from, const Subdomain& to,
                const Weights& weights);

/// Collective, and so is its destruction. A run is a step from `first` to `second` and one back, each a
/// single kernel that also writes its neighbours' ghosts. The ranks hold periodic slabs of one field, on one
/// node.
std::unique_ptr<Exchange> fused_steps(const Job& job, const Subdomain& first, const Subdomain& second,
                                      const Weights& weights);

}  // namespace halocline::bench
