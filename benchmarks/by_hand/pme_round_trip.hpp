// One step between particle (PP) ranks and a mesh (PME) rank: a header and coordinates there, forces back.
#pragma once

#include "by_hand/mpi.hpp"

namespace halocline::bench {

struct StepHeader {
  std::int64_t step = 0;
  std::array<float, 9> box{};
  std::uint32_t flags = 0;

  void expect_step(std::int64_t expected) const {
    if (step != expected)
      throw Error(detail::cat("the header of step ", step, " arrived in step ", expected));
  }
};

/// The scheme of GROMACS on GPU-aware MPI.
std::unique_ptr<Exchange> mpi_pme_round_trip(const Job& job, const Traffic& coordinates,
                                             const Traffic& forces, Requests requests);

/// Before each step of `round_trip`, the last PP rank sends a header over the host to the last rank.
std::unique_ptr<Exchange> with_step_header(const Job& job, std::unique_ptr<Exchange> round_trip);

}  // namespace halocline::bench
