// The exchange kernel of a transport that can_be_interrupted: one launch, or one that sends in start() and
// one that receives in finish().
#pragma once

#include <halocline/detail/transport/by_kernel/launch.hpp>

namespace halocline::detail {

class SplitLaunch {
 public:
  SplitLaunch(const PlanResources& plan, int local)
      : local_(local), at_start_(plan, local), at_finish_(plan, local) {}

  [[nodiscard]] std::int64_t allowed_blocks() const { return at_start_.allowed_blocks(); }

  // `work` has at least one incoming task.
  void assign(ExchangeLaunch::Work work, bool is_interrupted) {
    if (!is_interrupted) {
      at_finish_.clear();
      return at_start_.assign(work);
    }
    KernelLinks& links = work.links;
    if (links.outgoing.empty()) {
      at_start_.clear();
    } else {
      at_start_.assign({.links = {.outgoing = std::exchange(links.outgoing, {}),
                                  .announcements = std::exchange(links.announcements, {}),
                                  .peers = links.peers},
                        .order = std::exchange(work.order, {})});
    }
    at_finish_.assign(work);
  }

  void clear() {
    at_start_.clear();
    at_finish_.clear();
  }

  // For `narrow`, see ExchangeLaunch::Manner.
  void start(const Call& call, bool narrow) { run(at_start_, call, narrow); }
  void finish(const Call& call, bool narrow) { run(at_finish_, call, narrow); }

  void list(Vector<KernelLinks>& launches) const {
    at_start_.list(launches);
    at_finish_.list(launches);
  }

 private:
  void run(ExchangeLaunch& launch, const Call& call, bool narrow) const {
    launch.run(call.streams[local_], call.bases[local_],
               {.narrow = narrow, .admits_next = !call.precedes_early_kernel});
  }

  int local_;
  ExchangeLaunch at_start_;
  ExchangeLaunch at_finish_;
};

}  // namespace halocline::detail
