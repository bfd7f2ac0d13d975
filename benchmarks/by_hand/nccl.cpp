#include "by_hand/nccl.hpp"

#if HALOCLINE_HAS_NCCL
#include <nccl.h>
#endif

#include <map>
#include <tuple>

namespace halocline::bench {

#if HALOCLINE_HAS_NCCL

namespace {

void check_nccl(ncclResult_t status, const char* call) {
  if (status != ncclSuccess) throw NcclError(detail::cat(call, " failed: ", ncclGetErrorString(status)));
}

class NcclExchange final : public Exchange {
 public:
  NcclExchange(Device device, ncclComm_t comm, Traffic traffic)
      : comm_(comm), traffic_(std::move(traffic)), side_(device) {}

  void run(Stream stream) override {
    traffic_.run(Phase::pack, stream);
    if (!traffic_.sends.empty() || !traffic_.receives.empty()) {
      // ncclGroupEnd reports the errors of the calls in its group.
      ncclGroupStart();
      for (const auto [data, bytes, peer] : traffic_.sends)
        ncclSend(data, bytes, ncclChar, peer, comm_, stream);
      for (const auto [data, bytes, peer] : traffic_.receives)
        ncclRecv(data, bytes, ncclChar, peer, comm_, stream);
      check_nccl(ncclGroupEnd(), "ncclGroupEnd");
    }
    traffic_.run(Phase::unpack, stream);
  }

  void start(Stream stream) override { run(side_.fork(stream)); }
  void finish(Stream stream) override { side_.join(stream); }
  bool run_only(Phase phase, Stream stream) override { return traffic_.run(phase, stream); }
  [[nodiscard]] Description describe() const override { return {"NCCL", true, traffic_.buffer_bytes}; }

 private:
  ncclComm_t comm_;
  Traffic traffic_;
  SideStream side_;
};

class NcclAllReduce final : public Exchange {
 public:
  NcclAllReduce(ncclComm_t comm, Span<const double> in, Span<double> out) : comm_(comm), in_(in), out_(out) {}

  void run(Stream stream) override {
    check_nccl(ncclAllReduce(in_.data(), out_.data(), in_.size(), ncclDouble, ncclSum, comm_, stream),
               "ncclAllReduce");
  }
  [[nodiscard]] Description describe() const override { return {"NCCL", true, 0}; }

 private:
  ncclComm_t comm_;
  Span<const double> in_;
  Span<double> out_;
};

}  // namespace

std::unique_ptr<Exchange> HandNccl::exchange(Traffic traffic) const {
  return std::make_unique<NcclExchange>(device_, comm_, std::move(traffic));
}

std::unique_ptr<Exchange> HandNccl::all_reduce(Span<const double> in, Span<double> out) const {
  return std::make_unique<NcclAllReduce>(comm_, in, out);
}

std::shared_ptr<void> HandNccl::allocate_registered([[maybe_unused]] std::size_t bytes) const {
#if NCCL_VERSION_CODE >= NCCL_VERSION(2, 19, 0)
  // NCCL remembers the addresses that a destroyed graph used, so memory is used again and never freed.
  static std::multimap<std::size_t, void*> spare;
  void* data = nullptr;
  if (const auto fitting = spare.lower_bound(bytes); fitting != spare.end()) {
    std::tie(bytes, data) = *fitting;
    spare.erase(fitting);
  } else {
    check_nccl(ncclMemAlloc(&data, bytes), "ncclMemAlloc");
  }
  const std::shared_ptr<void> memory(data, [bytes](void* unused) { spare.emplace(bytes, unused); });
  void* handle = nullptr;
  check_nccl(ncclCommRegister(comm_, data, bytes, &handle), "ncclCommRegister");
  return {data, [comm = comm_, memory, handle](void*) { ncclCommDeregister(comm, handle); }};
#else
  detail::misuse("registered buffers need NCCL 2.19");
#endif
}

#else

namespace {
[[noreturn]] void no_nccl() { detail::misuse("this program was built without NCCL"); }
}  // namespace

std::unique_ptr<Exchange> HandNccl::exchange(Traffic /*traffic*/) const { no_nccl(); }
std::unique_ptr<Exchange> HandNccl::all_reduce(Span<const double>, Span<double>) const { no_nccl(); }
std::shared_ptr<void> HandNccl::allocate_registered(std::size_t /*bytes*/) const { no_nccl(); }

#endif

}  // namespace halocline::bench
