// What a workload needs to set itself up in one variant.
#pragma once

#include <halocline/detail/core/variables.hpp>
#include <halocline/plan/plan.hpp>

#include "by_hand/mpi.hpp"
#include "by_hand/nccl.hpp"
#include "session.hpp"

namespace halocline::bench {

/// Owns the memory that it hands out.
class Rig {
 public:
  /// Collective.
  Rig(Session& session, const Variant& variant, bool in_graph)
      : session_(&session), job_(session.job()), comm_(session.comm_for(variant)), variant_(variant) {
    options_ = {.transport = variant.transport,
                .tune = variant.twist == Twist::tuned,
                .capturable = in_graph && session.can_capture(detail::Reach::gpus)};
    if (variant.by_hand && variant.transport == Transport::nccl) nccl_.emplace(job_.device, comm_.nccl());
    registered_by_capture_ = nccl_ && in_graph && detail::env("NCCL_GRAPH_REGISTER") != "0";
  }

  [[nodiscard]] Session& session() const { return *session_; }
  [[nodiscard]] const Job& job() const { return job_; }
  [[nodiscard]] const Communicator& comm() const { return comm_; }
  [[nodiscard]] const Variant& variant() const { return variant_; }
  [[nodiscard]] const PlanOptions& options() const { return options_; }
  /// Only for the variants that are written by hand on NCCL.
  [[nodiscard]] const std::optional<HandNccl>& nccl() const { return nccl_; }
  [[nodiscard]] Requests requests() const {
    return variant_.twist == Twist::persistent ? Requests::persistent : Requests::immediate;
  }

  /// Collective, so that all ranks throw if one is out of memory.
  template <class T>
  Span<T> allocate(std::size_t count) {
    void* data = nullptr;
    comm_.collectively([&] {
      if (count == 0) return;
      if (variant_.twist == Twist::registered) {
        const HandNccl nccl(job_.device, comm_.nccl());
        data = registered_.emplace_back(nccl.allocate_registered(count * sizeof(T))).get();
      } else if (registered_by_capture_) {
        // NCCL would take new memory at the same address for this, even after the graph has gone.
        data = registered_.emplace_back(session_->lasting_memory(count * sizeof(T))).get();
      } else {
        data = buffers_.emplace_back(job_.device, count * sizeof(T)).data();
      }
    });
    return {static_cast<T*>(data), count};
  }

  [[nodiscard]] std::unique_ptr<Exchange> by_hand(Traffic traffic) const {
    return nccl_ ? nccl_->exchange(std::move(traffic)) : mpi_exchange(job_, std::move(traffic), requests());
  }

 private:
  Session* session_;
  Job job_;
  Communicator comm_;
  Variant variant_;
  PlanOptions options_;
  std::optional<HandNccl> nccl_;
  bool registered_by_capture_ = false;
  std::vector<Buffer<std::byte>> buffers_;
  std::vector<std::shared_ptr<void>> registered_;
};

}  // namespace halocline::bench
