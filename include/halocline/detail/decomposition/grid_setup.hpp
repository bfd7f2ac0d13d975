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
  [[nodiscard]] std::size_t index(int local) const {
    if (!are_listed) return local_index(local, static_cast<std::size_t>(count));
    if (count == 0) misuse("this process owns no block");
    if (local == only_rank && count != 1) misuse("this process owns ", count, " blocks, so say which one");
    if (local < only_rank || local >= count)
      misuse("there is no block ", local, ": this process owns ", count);
    return static_cast<std::size_t>(std::max(local, 0));
  }

  int first = 0;  // in the job's numbering
  int count = 0;
  bool are_listed = false;
};

}  // namespace halocline::detail
