// The proxy transport of one plan. The exchange kernel packs into memory that the host can reach, a thread
// runs MPI on that, and the same launch unpacks. So any MPI gets stream order, and graphs.
#pragma once

#include <halocline/detail/core/deferred_frees.hpp>
#include <halocline/detail/transport/backends.hpp>
#include <halocline/detail/transport/by_kernel/channel.hpp>
#include <halocline/detail/transport/proxy/collective.hpp>
#include <halocline/detail/transport/proxy/messages.hpp>
#include <halocline/detail/transport/proxy/thread.hpp>

namespace halocline::detail {

class ProxyChannel final : public KernelChannel<ProxyEndpoint> {
 public:
  // `groups` belongs to the communicator, and is made by the first plan that needs it.
  ProxyChannel(const PlanResources& plan, const std::optional<Collective>& collective,
               std::optional<NodeGroups>& groups)
      : KernelChannel(plan), collective_(collective), groups_(groups) {
    for (int local = 0; local < context().local_size(); ++local)
      endpoints_.push_back(shared<ProxyEndpoint>(plan, local));
  }
  ~ProxyChannel() override { end_job(); }

  // No exchange of this plan is in flight in this process.
  void connect(Vector<ChannelWork> work, const Bases* /*bases*/) override {
    constexpr std::int64_t largest_collective = 1 << 30;
    end_job();
    const std::int64_t least_on_gpu = least_bytes_on_gpu();
    Vector<ProxyEndpoint*> linked;
    context().group.collectively([&] {
      if (collective_ && collective_->bytes > largest_collective)
        throw SetupError("it takes collectives of up to 1 GiB");
      for (std::size_t local = 0; local < work.size(); ++local) {
        if (collective_)
          work[local] = ProxyCollective::work_of(*collective_, context().rank(static_cast<int>(local)));
        endpoints_[local]->assign(work[local], least_on_gpu);
        if (!work[local].links.empty()) linked.push_back(endpoints_[local].get());
      }
    });
    if (collective_ || context().settings.proxy_join) context().group.expect_all_processes();
    JoinedMessages joined;
    if (collective_) {
      job_ = shared<ProxyCollective>(plan(), linked, *collective_, groups());
    } else if (context().settings.proxy_join) {
      joined = JoinedMessages(plan(), linked, groups());
    }
    context().group.collectively([&] {
      if (linked.empty()) return;
      if (!collective_) job_ = shared<ProxyMessages>(plan(), linked, std::move(joined));
      plan().watch.add(job_);
      ProxyThread::add(*job_);
    });
  }

  void start(const Call& call) override {
    expect_mpi("the proxy transport");
    KernelChannel::start(call);
  }

  [[nodiscard]] std::size_t buffer_bytes() const override {
    std::size_t bytes = Channel::buffer_bytes();
    for (const auto& endpoint : endpoints_) bytes += endpoint->buffer_bytes();
    return bytes;
  }

 private:
  // Collective.
  const NodeGroups& groups() { return groups_ ? *groups_ : groups_.emplace(context()); }

  // Collective. The size from which MPI is given a message for another node in GPU memory.
  [[nodiscard]] std::int64_t least_bytes_on_gpu() const {
    const std::optional<std::int64_t> wanted = context().settings.proxy_gpu_bytes;
    if (!wanted || collective_) return INT64_MAX;
    const std::string reason = context().backends->of(find_transport(Transport::mpi)).why_not(false);
    if (!reason.empty()) throw SetupError("HALOCLINE_PROXY_GPU_BYTES is set, but " + reason);
    return *wanted;
  }

  void end_job() {
    if (!job_) return;
    ProxyThread::remove(*job_);
    plan().watch.remove(job_);
    // After a failure MPI may still write to the job's memory.
    if (job_has_failed()) DeferredFrees::add(job_, [](const void*) { return false; });
    job_.reset();
  }

  std::optional<Collective> collective_;
  std::optional<NodeGroups>& groups_;
  std::shared_ptr<ProxyJob> job_;
};

}  // namespace halocline::detail
