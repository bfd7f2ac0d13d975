// The nccl-device transport of one plan: an endpoint for each local rank, and their collective set-up.
#pragma once

#include <halocline/detail/transport/by_kernel/channel.hpp>
#include <halocline/detail/transport/nccl/device/endpoint.hpp>

namespace halocline::detail {

class WindowChannel final : public KernelChannel<WindowEndpoint> {
 public:
  WindowChannel(const PlanResources& plan, WindowPool& pool) : KernelChannel(plan), pool_(pool) {
    for (int local = 0; local < context().local_size(); ++local)
      endpoints_.push_back(shared<WindowEndpoint>(plan, local, pool));
  }

  // No exchange of this plan is in flight on any rank.
  void connect(Vector<ChannelWork> work, const Bases* /*bases*/) override {
    ProcessGroup& group = context().group;
    if (!pool_.fault.empty()) throw SetupError(pool_.fault);
    const Vector<std::size_t> firsts = first_links(work);
    Vector<SetupMessage> out;
    step([&](WindowEndpoint& end, std::size_t local) { end.propose(std::move(work[local]), out); });
    Vector<SetupMessage> in = group.exchange(std::exchange(out, {}));
    Vector<std::int64_t> bytes;
    step([&](WindowEndpoint& end, std::size_t local) {
      bytes.push_back(end.lay_out(in.data() + firsts[local]));
    });
    pool_.renew(lease_, bytes);
    step([&](WindowEndpoint& end, std::size_t local) { end.offer((*lease_)[local], out); });
    try {
      in = group.exchange(std::exchange(out, {}));
      step([&](WindowEndpoint& end, std::size_t local) { end.accept(in.data() + firsts[local]); });
      test_links();
    } catch (...) {
      // Neighbours do not wait for each other between these steps, so a pattern may be on its way.
      const auto awaits_test = [](const auto& end) { return end->awaits_test(); };
      if (group.is_among_neighbours() && any_of(endpoints_, awaits_test)) pool_.retire(lease_);
      throw;
    }
  }

  [[nodiscard]] std::size_t buffer_bytes() const override {
    std::size_t bytes = Channel::buffer_bytes();
    for (std::size_t local = 0; lease_ && local < lease_->size(); ++local)
      bytes += static_cast<std::size_t>((*lease_)[local].bytes);
    return bytes;
  }

 private:
  // Collective.
  void test_links() try {
    step([](WindowEndpoint& end, std::size_t) { end.send_test(); });
    step([](WindowEndpoint& end, std::size_t) { end.check_test(); });
  } catch (const SetupError& error) {
    if (!context().group.is_among_neighbours()) pool_.fault = error.what();
    throw;
  }

  WindowPool& pool_;
  WindowPool::Lease lease_;
};

}  // namespace halocline::detail
