// A Grid without its number of axes: a decomposition, made and checked by all ranks together.
#pragma once

#include <halocline/comm/communicator.hpp>
#include <halocline/detail/grid/decomposition.hpp>

namespace halocline::detail {

// All three are collective, and do what the constructors of Grid say.
Decomposition divide_grid(const Communicator& comm, const AnyGridOptions& options);
Decomposition tile_grid(const Communicator& comm, const AnyGridOptions& options,
                        const PerRank<AnyBox>& owned);
// Fills in the cells, the periods and the ranks of `options`, and returns this rank's box.
AnyBox read_cartesian(const Communicator& comm, const AnyIndex& local_cells, AnyGridOptions& options);

}  // namespace halocline::detail

#if HALOCLINE_DEFINITIONS
#include <halocline/detail/grid/any_grid_definitions.hpp>
#endif
