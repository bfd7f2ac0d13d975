// Exchanges written directly on MPI, which must be able to read the ranks' memory.
#pragma once

#include "by_hand/traffic.hpp"
#include "job.hpp"

namespace halocline::bench {

enum class Requests : std::uint8_t { immediate, persistent };

/// A fixed set of sends, or of receives, that is posted again and again.
class MpiMessages {
 public:
  enum class Direction : std::uint8_t { send, receive };

  MpiMessages(const Job& job, Direction direction, std::vector<RawMessage> messages, Requests requests,
              int tag = 0);
  MpiMessages(const MpiMessages&) = delete;
  MpiMessages& operator=(const MpiMessages&) = delete;
  ~MpiMessages();

  void post();
  void wait();

 private:
  MPI_Comm comm_;
  Direction direction_;
  std::vector<RawMessage> messages_;
  bool persistent_;
  int tag_;
  std::vector<MPI_Request> requests_;
};

/// MPI knows no streams, so the host has to do this once in each exchange.
void wait_for_stream(const Job& job, Stream stream);

std::string mpi_path(const Job& job, Requests requests);

std::unique_ptr<Exchange> mpi_exchange(const Job& job, Traffic traffic, Requests requests);

/// Sums `in` over the ranks into `out`.
std::unique_ptr<Exchange> mpi_all_reduce(const Job& job, Span<const double> in, Span<double> out);

}  // namespace halocline::bench
