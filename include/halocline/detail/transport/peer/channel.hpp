// The peer transport of one plan: an endpoint for each local rank, and their collective set-up.
#pragma once

#include <halocline/detail/transport/peer/endpoint.hpp>

namespace halocline::detail {

class PeerChannel {
 public:
  explicit PeerChannel(const PlanResources& plan) : control_(plan.context.control) {
    for (int local = 0; local < plan.context.local_size(); ++local)
      endpoints_.push_back(std::make_unique<PeerEndpoint>(plan, local));
  }

  // Collective, with no exchange of this plan in flight on any rank. Calling it again reuses the inboxes and
  // the open mappings. Links are sorted by peer, and both ends of each list it.
  void connect(std::vector<PeerWork> work, const Bases* bases) {
    std::vector<std::size_t> firsts{0};
    for (const PeerWork& rank : work) firsts.push_back(firsts.back() + rank.links.size());
    std::vector<SetupMessage> in;
    std::vector<SetupMessage> out;
    try {
      step([&](PeerEndpoint& endpoint, std::size_t local) { endpoint.propose(std::move(work[local]), out); });
      in = control_.exchange(std::exchange(out, {}));
      step([&](PeerEndpoint& endpoint, std::size_t local) {
        endpoint.offer(in.data() + firsts[local], bases[local], out);
      });
      in = control_.exchange(std::exchange(out, {}));
      step([&](PeerEndpoint& endpoint, std::size_t local) {
        endpoint.accept(in.data() + firsts[local]);
        endpoint.send_test();
      });
      step([](const PeerEndpoint& endpoint, std::size_t) { endpoint.check_test(); });
    } catch (const SetupError&) {
      // Memory may be freed only after those who mapped it have let go.
      for (const auto& endpoint : endpoints_) endpoint->unmap();
      control_.barrier();
      throw;
    }
    for (const auto& endpoint : endpoints_) endpoint->commit();
  }

  [[nodiscard]] PeerEndpoint& operator[](int local) const {
    return *endpoints_[static_cast<std::size_t>(local)];
  }

 private:
  void step(const std::function<void(PeerEndpoint&, std::size_t)>& action) {
    control_.collectively([&] {
      for (std::size_t local = 0; local < endpoints_.size(); ++local) action(*endpoints_[local], local);
    });
  }

  Control& control_;
  std::vector<std::unique_ptr<PeerEndpoint>> endpoints_;
};

}  // namespace halocline::detail
