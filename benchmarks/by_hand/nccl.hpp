// Exchanges written directly on NCCL.
#pragma once

#include "by_hand/traffic.hpp"

struct ncclComm;

namespace halocline::bench {

/// Works on a plain blocking NCCL communicator, which must outlive everything made here.
class HandNccl {
 public:
  HandNccl(Device device, ncclComm* comm) : device_(device), comm_(comm) {}

  [[nodiscard]] std::unique_ptr<Exchange> exchange(Traffic traffic) const;
  /// Sums `in` over the ranks into `out`.
  [[nodiscard]] std::unique_ptr<Exchange> all_reduce(Span<const double> in, Span<double> out) const;
  /// Memory from ncclMemAlloc that is registered with this communicator.
  [[nodiscard]] std::shared_ptr<void> allocate_registered(std::size_t bytes) const;

 private:
  Device device_;
  ncclComm* comm_;
};

}  // namespace halocline::bench
