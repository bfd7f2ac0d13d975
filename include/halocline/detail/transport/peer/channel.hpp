// The peer transport of one plan: an endpoint for each local rank, and their collective set-up.
#pragma once

#include <halocline/detail/transport/by_kernel/channel.hpp>
#include <halocline/detail/transport/peer/endpoint.hpp>

namespace halocline::detail {

class PeerChannel final : public KernelChannel<PeerEndpoint> {
 public:
  // `arenas` belong to the communicator, and are made by the first plan that needs them.
  PeerChannel(const PlanResources& plan, Vector<std::shared_ptr<PeerArena>>& arenas)
      : KernelChannel(plan), arenas_(arenas) {}

  void choose_buffers(const Vector<ChannelWork>& /*work*/) override { make_endpoints(); }
  std::byte* reserve_buffer(int local, std::size_t bytes) override {
    return endpoints_[local]->reserve_buffer(bytes);
  }

  // No exchange of this plan is in flight on any rank. Calling it again reuses the inboxes and the open
  // mappings.
  //
  // A GPU-aware MPI keeps a neighbour's memory open after that has been freed, and CUDA then refuses to open
  // what lies at the same address now. So the next attempt leaves the user's arrays out, and later ones move
  // the inboxes too.
  void connect(Vector<ChannelWork> work, const Bases* bases) override {
    constexpr int most_attempts = 8;
    make_endpoints();
    const Vector<std::size_t> firsts = first_links(work);
    for (std::size_t local = 0; local < endpoints_.size(); ++local)
      endpoints_[local]->take(std::move(work[local]));
    for (int attempt = 1;; ++attempt) {
      try {
        open_links(firsts, bases);
        break;
      } catch (const SetupError& error) {
        const bool is_taken =
            std::string_view(error.what()).find("cudaErrorAlreadyMapped") != std::string_view::npos;
        if (!is_taken || attempt == most_attempts || context().group.is_among_neighbours()) throw;
      }
      for (const auto& endpoint : endpoints_)
        attempt == 1 ? endpoint->forgo_direct() : endpoint->move_inbox();
    }
    for (const auto& endpoint : endpoints_) endpoint->commit();
  }

  [[nodiscard]] std::size_t buffer_bytes() const override {
    std::size_t bytes = 0;
    for (const auto& endpoint : endpoints_) bytes += endpoint->buffer_bytes();
    return bytes;
  }

 private:
  // Collective. `firsts` counts the links before each local rank's.
  void open_links(const Vector<std::size_t>& firsts, const Bases* bases) {
    Vector<SetupMessage> in;
    Vector<SetupMessage> out;
    try {
      step([&](PeerEndpoint& endpoint, std::size_t) { endpoint.propose(out); });
      in = context().group.exchange(std::exchange(out, {}));
      step([&](PeerEndpoint& endpoint, std::size_t local) {
        endpoint.offer(in.data() + firsts[local], bases[local], out);
      });
      in = context().group.exchange(std::exchange(out, {}));
      step([&](PeerEndpoint& endpoint, std::size_t local) {
        endpoint.accept(in.data() + firsts[local]);
        endpoint.send_test();
      });
      context().group.await_neighbours();
      step([](PeerEndpoint& endpoint, std::size_t) { endpoint.check_test(); });
    } catch (const SetupError&) {
      // Memory may be freed only after those who mapped it have let go.
      for (const auto& endpoint : endpoints_) endpoint->unmap();
      context().group.barrier();
      throw;
    }
  }

  // Collective.
  void make_endpoints() {
    if (arenas_.empty()) {
      const auto counts = std::make_shared<MapperCounts>(context().group);
      for (int local = 0; local < context().local_size(); ++local)
        arenas_.push_back(shared<PeerArena>(context().device(local), counts));
    }
    for (int local = static_cast<int>(endpoints_.size()); local < context().local_size(); ++local)
      endpoints_.push_back(shared<PeerEndpoint>(plan(), local, *arenas_[local]));
  }

  Vector<std::shared_ptr<PeerArena>>& arenas_;  // by local rank
};

}  // namespace halocline::detail
