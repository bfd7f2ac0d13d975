// A Grid without its number of axes: a decomposition, made and checked by all ranks together.
#pragma once

#include <halocline/comm/communicator.hpp>
#include <halocline/detail/decomposition/decomposition.hpp>

namespace halocline::detail {

using SharedGrid = std::shared_ptr<const Decomposition>;

// All are collective, and do what the constructors of Grid say.
SharedGrid divide_grid(const Communicator& comm, const WideGridOptions& options);
SharedGrid tile_grid(const Communicator& comm, const WideGridOptions& options, const PerRank<WideBox>& owned);
// `append` adds the boxes of all local ranks, but only once their number is known to be within the limit.
SharedGrid tile_grid_with_lists(const Communicator& comm, const WideGridOptions& options,
                                const PerRank<std::size_t>& own_counts,
                                FunctionRef<void(Vector<WideBox>&)> append);
// Fills in the cells, the periods and the ranks of `options`, and returns this rank's box.
WideBox read_cartesian(const Communicator& comm, const WideIndex& local_cells, Vector<int> cut_axes,
                       WideGridOptions& options);

// The blocks of a grid that this process owns. They are numbered from 0, rank after rank.
struct OwnBlocks {
  OwnBlocks() = default;
  OwnBlocks(const Communicator& comm, const Decomposition& decomposition)
      : first(decomposition.first_block(comm.rank(0))),
        count(decomposition.first_block(comm.rank(0) + comm.local_size()) - first),
        are_listed(decomposition.has_lists()) {}

  // Checks an argument `local`.
  [[nodiscard]] std::size_t index(int local) const;

  int first = 0;  // in the job's numbering
  int count = 0;
  bool are_listed = false;
};

}  // namespace halocline::detail
