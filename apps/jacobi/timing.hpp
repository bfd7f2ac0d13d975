// Times work on all ranks, and measures the link that the model needs.
#pragma once

#include <halocline/halocline.hpp>

#include <algorithm>
#include <cmath>
#include <functional>

#include "jacobi/model.hpp"

namespace jacobi {

/// Collective. The seconds from a common start until the last rank's streams are empty.
inline double time_on_all(const hc::Communicator& comm, const hc::Streams& streams,
                          const std::function<void()>& work) {
  comm.synchronize(streams);
  comm.barrier();
  const double start = MPI_Wtime();
  work();
  comm.synchronize(streams);
  double seconds = MPI_Wtime() - start;
  comm.barrier();
  MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, comm.mpi());
  return seconds;
}

/// Collective. The seconds of one call of `work`, from the best of three series. A series takes about 10 ms.
inline double time_repeated(const hc::Communicator& comm, const hc::Streams& streams,
                            const std::function<void()>& work) {
  time_on_all(comm, streams, work);
  const int calls = static_cast<int>(std::clamp(0.01 / time_on_all(comm, streams, work), 1.0, 30.0));
  double best = HUGE_VAL;
  for (int series = 0; series < 3; ++series) {
    best = std::min(best, time_on_all(comm, streams, [&] {
                      for (int call = 0; call < calls; ++call) work();
                    }));
  }
  return best / calls;
}

/// Collective. The seconds in which every rank sends `bytes` to each of its two neighbours on a ring.
inline double time_ring(const hc::Communicator& comm, std::size_t bytes) {
  std::vector<hc::OwnedStream> streams;
  std::vector<hc::Buffer<char>> buffers;
  std::vector<hc::Message> messages;
  comm.collectively([&] {
    for (int local = 0; local < comm.local_size(); ++local) {
      streams.emplace_back(comm.device(local));
      const hc::Span<char> all = buffers.emplace_back(comm.device(local), 4 * bytes).span();
      const int rank = comm.rank(local);
      const int before = (rank + comm.size() - 1) % comm.size();
      const int after = (rank + 1) % comm.size();
      messages.push_back(hc::send(all.subspan(0, bytes), {.from = rank, .to = before}));
      messages.push_back(hc::send(all.subspan(bytes, bytes), {.from = rank, .to = after}));
      messages.push_back(hc::receive(all.subspan(2 * bytes, bytes), {.from = after, .to = rank}));
      messages.push_back(hc::receive(all.subspan(3 * bytes, bytes), {.from = before, .to = rank}));
    }
  });
  hc::Transfer ring(comm, messages, {.name = "link probe"});
  return time_repeated(comm, streams, [&] { ring.exchange(streams); });
}

/// Collective. A straight line through the times for a border of one cell and one of 16.
inline Link measure_link(const hc::Communicator& comm, const Problem& problem, const hc::Index<2>& ranks) {
  std::int64_t border = 0;
  for (int axis = 0; axis < 2; ++axis) {
    if (has_ghosts(problem, ranks, axis)) border += problem.cells()[1 - axis] / ranks[1 - axis];
  }
  constexpr int factor = 16;
  const auto bytes = static_cast<std::size_t>(std::min<std::int64_t>(border * problem.item_bytes, 1 << 18));
  const double small = time_ring(comm, bytes);
  // Noise can make the larger message look no slower.
  const double slope = std::max(time_ring(comm, factor * bytes) - small, 0.01 * small) / (factor - 1);
  return {.latency = std::max(small - slope, 0.0), .bandwidth = 2 * static_cast<double>(bytes) / slope};
}

}  // namespace jacobi
