// One rank's end of the proxy transport: the mailboxes of its links, and the launches that fill and empty
// them.
#pragma once

#include <halocline/detail/transport/by_kernel/split_launch.hpp>
#include <halocline/detail/transport/proxy/mailbox.hpp>

namespace halocline::detail {

struct ProxyLink {
  int rank;
  int peer;
  int node;  // the peer's
  Mailbox outbox;
  Mailbox inbox;
};

class ProxyEndpoint {
 public:
  ProxyEndpoint(const PlanResources& plan, int local)
      : plan_(plan),
        local_(local),
        rank_(plan.context.rank(local)),
        node_(plan.context.topology.node()),
        device_(plan.context.device(local)),
        launch_(plan, local) {}

  // Mailboxes of `least_on_gpu` bytes or more lie in GPU memory, unless their link stays inside the node.
  // There MPI would map them by CUDA IPC, whose calls can wait for the very kernel that waits for MPI.
  void assign(const ChannelWork& work, std::int64_t least_on_gpu) {
    links_.clear();
    if (work.links.empty()) return launch_.clear();
    MailboxMemory<std::int64_t> sizes{.signals = Mailbox::line};  // the announcement comes first
    const bool receives_on_gpu = least_on_gpu != INT64_MAX && sees_network_writes();
    for (const LinkCopies& link : work.links) {
      const std::int64_t least = link.peer.node == node_ ? INT64_MAX : least_on_gpu;
      links_.push_back({rank_, link.peer.rank, link.peer.node,
                        Mailbox(link.sends, false, least, sizes, link.is_counted),
                        Mailbox(link.receives, true, receives_on_gpu ? least : INT64_MAX, sizes)});
    }
    const MailboxMemory<std::byte*> memory{
        plan_.reserve_pinned(memory_.signals, local_, sizes.signals, work),
        plan_.reserve_pinned(memory_.on_host, local_, sizes.on_host, work),
        memory_.on_gpu.reserve(device_, static_cast<std::size_t>(sizes.on_gpu))};
    std::memset(memory.signals, 0, static_cast<std::size_t>(sizes.signals));

    KernelLinks all{.announcements = {announcement()}};
    for (ProxyLink& link : links_) {
      link.outbox.attach(memory, static_cast<int>(all.peers.size()), all.outgoing);
      link.inbox.attach(memory, static_cast<int>(all.peers.size()), all.incoming);
      all.peers.push_back(link.peer);
    }
    launch_.assign({all, work.local}, work.is_interrupted);
  }

  void start(const Call& call) { launch_.start(call, true); }
  void finish(const Call& call) { launch_.finish(call, true); }
  void list_launches(Vector<KernelLinks>& launches) const { launch_.list(launches); }

  [[nodiscard]] Vector<ProxyLink>& links() { return links_; }
  [[nodiscard]] Device device() const { return device_; }

  // For the proxy thread: whether the kernel has started on this exchange.
  [[nodiscard]] bool has_begun(std::uint32_t epoch) const {
    return HostEnd::has_announced(announcement(), epoch);
  }

  [[nodiscard]] std::size_t buffer_bytes() const {
    return memory_.signals.capacity() + memory_.on_host.capacity() + memory_.on_gpu.capacity();
  }

 private:
  // Whether a running kernel that sees the thread's flag also sees what a network card wrote into GPU memory
  // before. By NCCL's rule, that takes a flush before Hopper, and where the flag travels over the coherent
  // link of a Grace CPU while the data goes over PCIe. A flush is a CUDA call, which the thread may not make.
  [[nodiscard]] bool sees_network_writes() const {
    constexpr int hopper = 9;
    int generation = 0;
    HALOCLINE_CUDA(cudaDeviceGetAttribute(&generation, cudaDevAttrComputeCapabilityMajor, device_.ordinal()));
    return generation >= hopper && !gpu::shares_host_memory(device_.ordinal());
  }

  [[nodiscard]] Signal announcement() const {
    return {reinterpret_cast<std::uint32_t*>(memory_.signals.data())};
  }

  const PlanResources& plan_;
  int local_;
  int rank_;
  int node_;
  Device device_;
  Vector<ProxyLink> links_;
  MailboxMemory<Scratch> memory_;
  SplitLaunch launch_;
};

}  // namespace halocline::detail
